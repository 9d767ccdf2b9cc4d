"""A person's script or translation, which may be subtitles, a plain text or a sheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

from vivavoce.document import Cue, Layout, Line, Sentence, Span
from vivavoce.errors import InputError
from vivavoce.files import read_lines
from vivavoce.formats.bilingual import column_language, side
from vivavoce.formats.subtitles.reading import read_cues
from vivavoce.formats.subtitles.sentences import Part, find_parts, group_sentences
from vivavoce.formats.table import TABLES, TITLE_ROWS, damage, read_cells

_TIME = re.compile(r"(?:(?:(\d{1,2}):)?(\d{1,2}):)?(\d{1,5}(?:[.,]\d+)?)")
_WORD_PROCESSED = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf")
_START, _END = ("start", "in", "begin", "start time"), ("end", "out", "end time")


@dataclass(frozen=True, slots=True)
class GivenText:
    sentences: list[Sentence]
    rows: list[tuple[Sentence, Line]]  # the speech, row by row as it was typed, and whose it is
    layout: Layout | None  # if it is subtitles


def read_given(path: Path, language: str | None, role: str, spoken: str = "") -> GivenText:
    """Read a script or translation. `role` names the column of a sheet: source or target."""
    layout = None
    if path.suffix.lower() in _WORD_PROCESSED:
        raise InputError(f"{path} cannot be read in this format; save it as plain text (.txt)")
    if path.suffix.lower() in TABLES:
        cues = list(_sheet(path, language, role))
    elif path.suffix.lower() in (".txt", ".md", "") and not _has_times(
        lines := read_lines(path, strict=False)
    ):
        cues = [Cue(0, 0, (Span(line),), "txt") for line in lines if line.strip()]
    else:
        layout = read_cues(path, language)
        cues = list(layout.cues)
    parts = find_parts(cues, language or "und", spoken)
    sentences, cues = group_sentences(parts, cues, language or "und")
    if all(sentence.silent for sentence in sentences):
        raise InputError(f"{path} is empty: it holds nothing to say")
    timed = any(cue.end for cue in cues)
    if not timed:
        sentences = [replace(s, source=replace(s.source, start=None, end=None)) for s in sentences]
    flat = sorted((part for own in parts for part in own), key=lambda part: part.sentence)
    rows = [(sentences[part.sentence - 1], _row(part, timed)) for part in flat]
    return GivenText(sentences, rows, layout and replace(layout, cues=tuple(cues)))


def _has_times(lines: list[str]) -> bool:
    return any(re.match(r"[\d:,.]+ --> \d", line) for line in lines[:50])


def _row(part: Part, timed: bool) -> Line:
    """Its words share its time by their length."""
    line = part.line
    if not timed:
        return replace(line, start=None, end=None)
    places = list(accumulate((len(word.text) + 1 for word in line.words), initial=0))
    start, end = line.start or 0, line.end or 0
    times = pairwise(start + (end - start) * place / places[-1] for place in places)
    words = (replace(word, start=a, end=b) for word, (a, b) in zip(line.words, times, strict=True))
    return replace(line, words=tuple(words))


def _text_column(names: list[str], language: str | None, role: str) -> int | None:
    """The column that is headed by the language, or else by the role, or else by "text"."""
    tags = [column_language(name) for name in names]
    own = language and side([tag for tag in tags if tag], language)
    # "id" and "no" are Indonesian and Norwegian, but also head the numbers of the rows.
    if own and (names[tags.index(own)] not in ("id", "no") or role not in tags):
        return tags.index(own)
    if role in tags:
        return tags.index(role)
    return names.index("text") if "text" in names else None


def _sheet(path: Path, language: str | None, role: str) -> Iterator[Cue]:
    column = partial(_text_column, language=language, role=role)
    rows = read_cells(path, lambda cell: column([cell.lower()]) is not None)
    tops = [[cell.lower() for cell in cells] for _, cells in rows[:TITLE_ROWS]]
    header = next((names for names in tops if column(names) is not None), [])
    rows, index = rows[tops.index(header) + 1 if header else 0 :], column(header) or 0
    if not header and any(len(cells) > 1 for _, cells in rows):
        names = " or ".join(filter(None, [role, language]))
        raise InputError(f"{path} has several columns; head the one to use with {names}")
    timing = [
        next((n for n, name in enumerate(header) if name in kind), -1) for kind in (_START, _END)
    ]
    filled = [
        (line, dict(enumerate(cells))) for line, cells in rows if any(cells[index : index + 1])
    ]
    times = [[_seconds(cells.get(n, "")) for n in timing] for _, cells in filled]
    timed = all(0 <= start <= end for start, end in times) and times == sorted(times)
    for (line, cells), (start, end) in zip(filled, times, strict=True):
        if cause := damage(cells[index]):
            raise InputError(f"{path}, line {line}: {cause}")
        yield Cue(start * timed, end * timed, (Span(cells[index]),), "txt")


def _seconds(text: str) -> float:
    """Negative if it is no time."""
    if not (found := _TIME.fullmatch(text)):
        return -1.0
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in found.groups("0"))
    return hours * 3600 + minutes * 60 + seconds
