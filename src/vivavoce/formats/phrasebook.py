"""Approved sentences: one a line, or a sheet with a column for each language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vivavoce.errors import InputError
from vivavoce.files import read_lines
from vivavoce.formats.bilingual import SOURCE, TARGET, check_length, read_sheet, side
from vivavoce.formats.table import TABLES, WORKBOOKS
from vivavoce.formats.text import at_line, check_sentence
from vivavoce.text.identify import is_foreign, likeness
from vivavoce.text.marks import strip_marks


@dataclass(frozen=True, eq=False)
class Phrasebook:
    path: Path
    rows: Sequence[Mapping[str, str]]  # each by column

    def sentences(self, column: str) -> list[str]:
        return [row[column] for row in self.rows if column in row]

    def column(self, language: str) -> str | None:
        """The column that is headed by a language or, without a header, reads most like it."""
        fits = {name: self._fit(name, language) for name in (SOURCE, TARGET)}
        likest = max(fits, key=fits.__getitem__)
        return side(self._names, language) or (likest if fits[likest] >= 0 else None)

    def columns(self, language: str, to: str) -> tuple[str | None, str | None]:
        """The columns for a pair; None for a language that the book lacks."""
        source, target = self.column(language), self.column(to)
        if source != target or source not in (SOURCE, TARGET):
            return source, target
        # Both read like one column. The likelier takes it; on a tie, a lone list is the target's.
        other = SOURCE if source == TARGET else TARGET
        gain = self._fit(source, language) - self._fit(source, to)
        if gain > 0 or (gain == 0 and other == TARGET and TARGET in self._names):
            return source, other if self._fit(other, to) >= 0 else None
        return other if self._fit(other, language) >= 0 else None, target

    @cached_property
    def _names(self) -> set[str]:
        return {name for row in self.rows for name in row}

    def _fit(self, column: str, language: str) -> float:
        sample = " ".join(self.sentences(column)[:200])
        return likeness(sample, language) if sample and not is_foreign(sample, language) else -1


def read_phrasebook(path: Path) -> Phrasebook:
    workbook = path.suffix.lower() in WORKBOOKS
    typed = [] if workbook else read_lines(path)
    lines = {number: line.strip() for number, line in enumerate(typed, 1) if line.strip()}
    tabbed = sum("\t" in line for line in lines.values()) > len(lines) / 2
    if tabbed or path.suffix.lower() in TABLES:
        rows = {row.line: texts for row in read_sheet(path, {}) if (texts := row.texts())}
        _check_pairs(path, rows)
    else:
        check_length(path, lines)
        rows = {number: {SOURCE: " ".join(line.split())} for number, line in lines.items()}
    if not rows:
        raise InputError(f"{path} has no sentences; give one a line, or pairs under a header")
    for number, row in rows.items():
        with at_line(path, number):
            row.update({name: strip_marks(check_sentence(text)) for name, text in row.items()})
    return Phrasebook(path, list(rows.values()))


def _check_pairs(path: Path, rows: Mapping[int, Mapping[str, str]]) -> None:
    """Without a header, pairs among lone sentences may be sentences that a comma has cut."""
    lone = [number for number, row in rows.items() if row.keys() == {SOURCE}]
    paired = [number for number, row in rows.items() if TARGET in row]
    if lone and paired:
        raise InputError(
            f"{path}: line {paired[0]} is a pair, and line {lone[0]} is not; "
            "name the language of each column in a header row, such as en,es or just en"
        )
