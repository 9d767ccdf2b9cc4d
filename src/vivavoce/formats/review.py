"""The sheet for a reviewer: one row a sentence, and the corrections that come back in it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.document import Flag, Line, Sentence
from vivavoce.errors import InputError, excerpt
from vivavoce.formats.subtitles.subrip import clock
from vivavoce.formats.table import SURPLUS, Record, damage, read_table, write_table, write_workbook
from vivavoce.formats.text import at_line, check_sentence
from vivavoce.text.marks import strip_marks

_WIDTHS = {
    "id": 6,
    "start": 13,
    "end": 13,
    "speaker": 12,
    "source": 60,
    "target": 60,
    "check": 28,
    "key": 20,
}
_EDITABLE = ("speaker", "source", "target")
_CHECKS = {
    Flag.UNCLEAR: "unclear speech",
    Flag.UNTRANSLATED: "not translated",
    Flag.OVERRUN: "too long for its time",
    Flag.SCRIPT: "differs from the script",
    Flag.UNPLACED: "matches no speech",
}


def write_sheet(path: Path, sentences: Sequence[Sentence]) -> None:
    """As XLSX or CSV. A row's key tells later which of its cells a person changed."""
    rows = [list(_WIDTHS)]
    for sentence in sentences:
        source, cells = sentence.source, _cells(sentence)
        times = ("" if time is None else clock(time) for time in (source.start, source.end))
        checks = "; ".join(_CHECKS.get(flag, flag.replace("_", " ")) for flag in sentence.flags)
        checks = checks or "not spoken" * sentence.silent
        key = "k" + "".join(map(_digest, cells.values()))
        rows.append([str(sentence.id), *times, *cells.values(), checks, key])
    if path.suffix == ".xlsx":
        write_workbook(path, rows, list(_WIDTHS.values()))
    else:
        write_table(path, rows)


def with_sheet(sentences: Sequence[Sentence], path: Path) -> list[Sentence]:
    """The sentences with the sheet's changed cells as their texts. Its rows may be in any order."""
    records = read_table(path, list(_WIDTHS))
    by_id = {str(sentence.id): sentence for sentence in sentences}
    columns = [name for name in _EDITABLE if any(name in record.cells for record in records)]
    lines: dict[str, int] = {}
    strangers = 0
    for record in records:
        with at_line(path, record.line):
            if record.surplus:
                raise InputError(SURPLUS)
            number = record.cells.get("id", "").replace(",", ".").partition(".")[0]
            if number not in by_id:
                raise InputError(
                    f"the document has no sentence with the id {excerpt(number)!r}; "
                    "keep the id column, and put new text into a row that is there"
                )
            if lines.setdefault(number, record.line) != record.line:
                raise InputError(f"sentence {number} is on line {lines[number]} too")
            was, key = _cells(by_id[number]), record.cells.get("key", "")
            strangers += _digest(was["source"]) not in (
                key[7:13],
                _digest(record.cells.get("source", was["source"])),
            )
            by_id[number] = _edited(by_id[number], dict(_changes(record, was, columns)))
    if strangers > max(1, len(records) / 2):
        raise InputError(f"{path} is the sheet of another document: most of its sources differ")
    return list(by_id.values())


def _cells(sentence: Sentence) -> dict[str, str]:
    texts = sentence.speaker, sentence.source.text, sentence.target.text if sentence.target else ""
    return dict(zip(_EDITABLE, texts, strict=True))


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:6]


def _changes(
    record: Record, was: Mapping[str, str], columns: Sequence[str]
) -> Iterator[tuple[str, str]]:
    key = record.cells.get("key", "")
    for index, name in enumerate(_EDITABLE):
        text = " ".join(record.cells.get(name, "").split())
        if name not in columns or _digest(text) in (key[1 + 6 * index :][:6], _digest(was[name])):
            continue
        pairs = list(zip(was[name], text, strict=False))
        if any(new == "?" and old.isalpha() and not old.isascii() for old, new in pairs[:-1]):
            raise InputError('letters have become "?"; save the sheet as XLSX or as "CSV UTF-8"')
        if cause := damage(text):
            raise InputError(cause)
        strip_marks(check_sentence(text))
        yield name, text


def _edited(sentence: Sentence, changes: Mapping[str, str]) -> Sentence:
    source, target = sentence.source, sentence.target
    source = replace(source, text=changes.get("source", source.text))
    if "target" in changes:
        if not isinstance(target, Line):
            raise InputError(
                "a transcript has no target; give the sheet to `translate --translation`"
            )
        target = replace(target, text=changes["target"])
    return replace(
        sentence, source=source, target=target, speaker=changes.get("speaker") or sentence.speaker
    )
