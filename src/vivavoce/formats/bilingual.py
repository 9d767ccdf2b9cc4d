"""Sheets with a column for each language, as glossaries and phrasebooks are."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vivavoce.errors import InputError, OptionError
from vivavoce.formats.table import TITLE_ROWS, Cells, damage, read_cells
from vivavoce.text.languages import base, languages, normalize

SOURCE, TARGET = "source", "target"
"""Stand for the languages of columns that name none."""

MOST_ROWS = 20_000
_LONGEST_NAME = 80
_NOTES = re.compile("(note|comment|description|definition|context)s?", re.IGNORECASE)
_SIDES = {"source": SOURCE, "term": SOURCE, "target": TARGET, "translation": TARGET}


@dataclass(frozen=True, slots=True)
class Column:
    language: str | None  # None if it only names its role
    role: str = "text"


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int
    cells: Mapping[Column, str]  # without the empty ones

    def texts(self) -> dict[str, str]:
        return {c.language: v for c, v in self.cells.items() if c.language and c.role == "text"}


def read_sheet(path: Path, roles: Mapping[str, str]) -> list[SheetRow]:
    """`roles` maps the patterns of further columns' names to their roles; others are ignored.

    Without a header, the first two columns are `SOURCE` and `TARGET`.
    """
    rows = read_cells(path, lambda cell: _known([_column(cell, roles)]) > 0)
    columns: list[Column | None] = [Column(SOURCE), Column(TARGET)]
    single = all(len(cells) == 1 for _, cells in rows)
    for index, (line, cells) in enumerate(rows[:TITLE_ROWS]):
        named = [_column(cell, roles) for cell in cells]
        if _is_header(cells, named, single) and not _amid_terms(rows[: index + 1], named):
            if twice := [c for c, n in zip(cells, named, strict=True) if n and named.count(n) > 1]:
                raise InputError(f"{path}, line {line}: {twice[0]!r} and {twice[1]!r} are the same")
            columns, rows = named, [row for row in rows[index + 1 :] if row[1] != cells]
            break
    check_length(path, rows)
    return list(_filled(path, columns, rows))


def check_length(path: Path, rows: Sized) -> None:
    if len(rows) > MOST_ROWS:
        raise InputError(f"{path} has more than the limit of {MOST_ROWS:,} rows")


def _filled(path: Path, columns: list[Column | None], rows: list[Cells]) -> Iterator[SheetRow]:
    # A column of numbers headed "ID" or "No" is neither Indonesian nor Norwegian.
    worded = {i for _, cells in rows for i, cell in enumerate(cells) if any(map(str.isalpha, cell))}
    for line, cells in rows:
        if len(cells) > len(columns):
            raise InputError(
                f"{path}, line {line}: more cells than the {len(columns)} columns; name each "
                "column in a header row (such as en,fr), and quote cells that hold a comma"
            )
        named = {i: cell for i, cell in enumerate(cells) if columns[i] and cell}
        if cause := next(filter(None, map(damage, named.values())), None):
            raise InputError(f"{path}, line {line}: {cause}")
        filled = {c: " ".join(named[i].split()) for i in named if i in worded and (c := columns[i])}
        if filled:
            yield SheetRow(line, filled)


def _column(name: str, roles: Mapping[str, str]) -> Column | None:
    """`fr`, `French`, `variants`, `variants_fr`, `Pronunciation (French)`."""
    if len(name) > _LONGEST_NAME:
        return None
    name = " ".join(re.sub(r"[_():\[\]]", " ", name.lower()).split())
    for pattern, role in roles.items():
        rest, found = re.subn(rf"(?:^|[ -])(?:{pattern})(?:$|[ -])", " ", name)
        if found:
            tag = column_language(rest.strip())
            return Column(tag, role) if tag or not rest.strip() else None
    tag = column_language(name)
    return Column(tag) if tag else None


def column_language(name: str) -> str | None:
    words = name.split()
    for candidate in ("-".join(words), name, *(w for w in words[:2] if w not in _SIDES)):
        with suppress(OptionError):
            tag = normalize(candidate)
            if len(words) == 1 or base(tag) in languages():
                return tag
    return _SIDES.get(words[0].removesuffix("s")) if words else None


def _is_header(cells: list[str], columns: list[Column | None], single: bool) -> bool:
    """Tell `en,fr` and `fr,mdw` from a first row such as `cat,chat`."""
    named = [column for column in columns if column]
    notes = any(_NOTES.fullmatch(cell) for cell in cells)
    return bool(_known(named)) and (single or notes or len(named) >= 2 or Column(SOURCE) in named)


def _amid_terms(rows: list[Cells], columns: list[Column | None]) -> bool:
    """Whether the last row only continues a list, as `no,non` does below `yes,oui`."""
    if len(rows) == 1 or _known(columns) > 1:
        return False
    (above, terms), (line, cells) = rows[-2:]
    return line == above + 1 and len(terms) >= len(cells)


def _known(columns: Iterable[Column | None]) -> int:
    """How many are unmistakable, since almost any three letters are some language's code."""
    tags = (base(column.language or SOURCE) for column in columns if column)
    return sum(tag in languages() or tag in (SOURCE, TARGET) for tag in tags)


def side(tags: Collection[str], language: str) -> str | None:
    """The column for a language: pt-BR itself, or else any Portuguese."""
    if language in tags:
        return language
    return next((tag for tag in sorted(tags) if base(tag) == base(language)), None)
