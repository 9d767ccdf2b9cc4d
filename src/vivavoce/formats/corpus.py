"""Corpora: rows of recordings, transcripts and translations, as JSON Lines, CSV or TSV."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from vivavoce.errors import InputError, OptionError, VivavoceError, excerpt
from vivavoce.files import DATA_MB, NOT_TEXT, composed, parse_json, read_lines, write_text
from vivavoce.formats.table import SURPLUS, TABLES, damage, read_table
from vivavoce.text.languages import normalize

MANIFESTS = ("manifest.jsonl", "manifest.csv", "manifest.tsv")
"""What a folder that is given as a corpus may hold."""

_TRANSLATION_COLUMN = re.compile(r"translations?[._:(]{1,2}([\w-]{2,40})\)?")
_TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,5}):)?(\d{0,8}(?:[.,]\d+|\d)(?:[eE][-+]?\d\d?)?)")
_LONGEST_PATH = 4096
_LATEST_S = 1000 * 3600
_MOST_LISTED = 1000  # causes in one message

HELD_OUT = ("test", "dev", "val", "valid", "validation", "eval")
"""The splits that nothing is trained on."""


class Interval(NamedTuple):
    start: float
    end: float
    label: str


class Problem(NamedTuple):
    line: int
    cause: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    id: str
    audio: Path | None = None
    language: str | None = None
    speaker: str | None = None
    text: str = ""  # with its stress and concept marks
    translations: Mapping[str, str] = field(default_factory=dict)
    start: float | None = None
    end: float | None = None
    word_times: tuple[Interval, ...] = ()
    phones: tuple[str, ...] = ()
    intent: str | None = None
    split: str | None = None
    target_audio: Path | None = None
    extra: Mapping[str, Any] = field(default_factory=dict)  # unknown fields, as they were read
    line: int = field(default=0, compare=False)  # in the file, for messages


def read_corpus(path: Path, need: Collection[str] = ()) -> list[Row]:
    """Every row, or an error that lists every bad one.

    `need` names the fields that each row must fill, such as "text" or "translations.en". The
    recordings of a needed "audio" or "target_audio" must exist.
    """
    rows, problems = scan_corpus(path, need)
    refuse(path, problems)
    return rows


def scan_corpus(path: Path, need: Collection[str] = ()) -> tuple[list[Row], list[Problem]]:
    """The good rows and the others' problems, for a caller with more to check before `refuse`."""
    path = manifest(path)
    rows: dict[str, Row] = {}
    problems: list[Problem] = []
    for line, values in _records(path):
        try:
            if isinstance(values, str):
                raise ValueError(values)
            row = _row(values, line, path.parent, number=len(rows) + len(problems) + 1)
            if row.id in rows:
                raise ValueError(f"the id {excerpt(row.id)!r} is also on line {rows[row.id].line}")
            if lacking := [cause for name in need if (cause := lack(row, name))]:
                raise ValueError("; ".join(lacking))
            rows[row.id] = row
        except ValueError as error:
            problems.append(Problem(line, str(error)))
    if not rows and not problems:
        raise InputError(f"{path} has no rows")
    return list(rows.values()), problems


def refuse(path: Path, problems: Iterable[Problem]) -> None:
    """Raise one error that lists all the problems, if there are any."""
    lines: dict[str, list[str]] = {}
    for line, cause in sorted(problems):
        lines.setdefault(cause, []).append(str(line))
    if lines:
        listed = [f"{_named(at)}: {cause}" for cause, at in islice(lines.items(), _MOST_LISTED)]
        more = [f"and {len(lines) - len(listed):,} more"] * (len(lines) > len(listed))
        raise InputError("\n  ".join([f"{manifest(path)} cannot be used:", *listed, *more]))


def _named(lines: list[str], most: int = 20) -> str:
    more = f" and {len(lines) - most} more" * (len(lines) > most)
    return f"line{'s' * (len(lines) > 1)} {', '.join(lines[:most])}{more}"


def manifest(path: Path) -> Path:
    """The corpus's file, when given that or its folder."""
    if not path.is_dir():
        return path
    for name in MANIFESTS:
        if (path / name).is_file():
            return path / name
    raise InputError(f"{path} is a folder without a {' or '.join(MANIFESTS)}")


def write_corpus(path: Path, rows: Iterable[Row], *, home: Path | None = None) -> None:
    """Write JSON Lines. Recordings are named relative to `home`, by default the file's folder."""
    home = (home or path.parent).resolve()

    def portable(audio: Path) -> str:
        audio = audio.resolve()
        same_drive = audio.anchor == home.anchor
        return (Path(os.path.relpath(audio, home)) if same_drive else audio).as_posix()

    lines = []
    for row in rows:
        values = {name: getattr(row, name) for name in _READERS} | {"phones": " ".join(row.phones)}
        filled = {name: value for name, value in values.items() if value or value == 0}
        lines.append(json.dumps(filled | dict(row.extra), ensure_ascii=False, default=portable))
    write_text(path, "".join(f"{line}\n" for line in lines))


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each row's line, and its values or what is wrong with it."""
    if path.suffix.lower() in TABLES:
        for record in read_table(path, list(_READERS), DATA_MB):
            texts = (v for k, v in record.cells.items() if k == "text" or _translated_into(k))
            cause = SURPLUS if record.surplus else next(filter(None, map(damage, texts)), None)
            yield record.line, cause or dict(record.cells)
        return
    # Composing would join an accent to the letter of an escape, so values are composed instead.
    lines = [line.strip() for line in read_lines(path, DATA_MB, compose=False)]
    if any(lines) and not any(line[:1] + line[-1:] == "{}" for line in lines):
        raise InputError(f"{path} is not a corpus: give one JSON object a line, a .csv or a .tsv")
    for line, source in enumerate(lines, 1):
        if source:
            try:
                values = parse_json(source)
            except ValueError as error:
                yield line, f"not valid JSON ({getattr(error, 'msg', error)})"
            else:
                yield line, values if isinstance(values, dict) else "not a JSON object"


def _row(values: Mapping[str, Any], line: int, folder: Path, number: int) -> Row:
    known: dict[str, Any] = {"id": str(number)}
    extra: dict[str, Any] = {}
    translations: dict[str, str] = {}
    for key, value in values.items():
        name = key.strip().lower()
        try:
            if value is None or value == "":
                continue
            if language := _translated_into(name):
                translations |= _translations({language: value})
            elif name in _READERS:
                known[name] = _READERS[name](value)
            else:
                extra[key] = value
        except (ValueError, TypeError, VivavoceError) as error:
            raise ValueError(f"{excerpt(name)}: {excerpt(str(error), 200)}") from error
    for name in {"audio", "target_audio"} & known.keys():
        known[name] = _recording(folder, known[name])
    known["translations"] = known.get("translations", {}) | translations
    if known.get("end", math.inf) <= known.get("start", 0):
        raise ValueError("end must come after start")
    return Row(**known, extra=extra, line=line)


@lru_cache(maxsize=1024)
def _translated_into(column: str) -> str | None:
    """The language of `translations.en` or `Translation (English)`; None for `translation_ok`."""
    found = _TRANSLATION_COLUMN.fullmatch(column)
    try:
        return normalize(found[1]) if found else None
    except OptionError:
        return None


def _recording(folder: Path, name: str) -> Path:
    """A Mac stores a name's accents apart from their letters; elsewhere that is another name."""
    if name.isascii():
        return folder / name
    paths = [folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD")]
    return next(filter(os.path.isfile, [folder / name, *paths]), folder / name)


def lack(row: Row, name: str) -> str | None:
    """What is wrong, if the row does not fill a field such as "audio" or "translations.en"."""
    name, _, language = name.partition(".")
    value = getattr(row, name)
    if language and normalize(language) not in value:
        return f"no translation into {language} (in a table, the column translations.{language})"
    if not value and value != 0:
        return f"no {name}"
    if isinstance(value, Path) and not os.path.isfile(value):  # noqa: PTH113 (it never raises)
        return f"{value} is missing"
    return None


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or value != value:
        raise TypeError("must be text")
    if found := NOT_TEXT.search(text := str(value)):
        raise ValueError(f"it holds {found[0]!a}, which is not text")
    return composed(text).strip()


def _path(value: object) -> str:
    if not isinstance(value, str) or len(value) > _LONGEST_PATH or b"\0" in os.fsencode(value):
        raise TypeError("must be a file's name")
    return value.strip().replace("\\", "/")


def _seconds(value: object) -> float:
    """A number, or text such as "1,5" or "01:02.5"."""
    seconds = math.nan
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and (time := _TIME.fullmatch(value.strip())):
        hours, minutes = int(time[1] or 0), int(time[2] or 0)
        seconds = hours * 3600 + minutes * 60 + float(time[3].replace(",", "."))
    if not 0 <= seconds <= _LATEST_S:
        raise ValueError(f"{excerpt(repr(value))} is not a time in seconds or [HH:]MM:SS")
    return float(seconds)


def _translations(value: object) -> dict[str, str]:
    value = parse_json(value) if isinstance(value, str) and value.startswith("{") else value
    if not isinstance(value, dict):
        raise TypeError('must be like {"en": "..."}, or in a column such as translations.en')
    return {normalize(tag): _text(text) for tag, text in value.items() if text and _text(text)}


def read_spans(value: object) -> tuple[Interval, ...]:
    """A list of `[start, end, label]`, or the JSON of one: `word_times`, and extras like it."""
    value = parse_json(value) if isinstance(value, str) and value.startswith("[") else value
    if not isinstance(value, list) or any(not isinstance(s, list) or len(s) != 3 for s in value):
        raise TypeError("must be a list of [start, end, word]")
    return tuple(
        Interval(_seconds(start), _seconds(end), _text(text)) for start, end, text in value
    )


_SPECIAL: dict[str, Callable[[Any], object]] = {
    "audio": _path,
    "language": lambda value: normalize(_text(value)),
    "translations": _translations,
    "start": _seconds,
    "end": _seconds,
    "word_times": read_spans,
    "phones": lambda value: tuple(
        map(_text, value) if isinstance(value, list) else _text(value).split()
    ),
    "split": lambda value: _text(value).lower(),
    "target_audio": _path,
}
_READERS = {
    column.name: _SPECIAL.get(column.name, _text)
    for column in fields(Row)
    if column.name not in ("extra", "line")
}
