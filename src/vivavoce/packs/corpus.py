"""The rows that a part is trained on, all checked before any training starts."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import Self

from vivavoce.audio.decode import load
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.corpus import HELD_OUT, Interval, Problem, Row, lack, refuse, scan_corpus
from vivavoce.protocols import RATE, Floats
from vivavoce.text.languages import base, normalize

log = logging.getLogger(__name__)

LONGEST_ROW_S = 60
UNCODED = "mis"
"""ISO 639's tag for a language that has none."""


class Corpus:
    """Narrows `rows` to those that serve, and gathers their faults until `check` lists them all.

    Nothing is asked of a row that is held out, or in another language.
    """

    def __init__(self, path: Path, rows: list[Row], problems: Iterable[Problem] = ()) -> None:
        self.path, self._problems = path, list(problems)
        self.rows = [row for row in rows if row.split not in HELD_OUT]
        if not self.rows:
            self.check()
            raise InputError(f"{path} has only test and dev rows, which are not trained on")
        if held := len(rows) - len(self.rows):
            log.warning("%d rows are held out by their split, and not learned from.", held)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, *scan_corpus(path))

    @property
    def languages(self) -> list[str]:
        return sorted({row.language for row in self.rows if row.language} - {UNCODED})

    def keep_language(self, given: str | None) -> str:
        """Keep the rows in this language; without one, they must agree. Returns it."""
        named = self.languages
        if not given and len({base(tag) for tag in named}) != 1:
            has = f"is in {', '.join(named)}" if named else "does not name its language"
            raise OptionError(f"{self.path} {has}; give the one to train on with --from")
        tag = normalize(given or named[0])
        others = {other for other in named if base(other) != base(tag)}
        self.rows = [row for row in self.rows if row.language not in others]
        if not self.rows:
            raise OptionError(f"{self.path} has no rows in {tag}, only in {', '.join(named)}")
        return tag

    def target(self, given: str | None) -> str:
        """The language to translate into; without one, the rows must have only one."""
        tags = sorted({tag for row in self.rows for tag in row.translations})
        if not tags and not given:
            raise OptionError(f"{self.path} has no translations")
        if len(tags) > 1 and not given:
            raise OptionError(f"{self.path} translates into {', '.join(tags)}; choose with --to")
        return normalize(given or tags[0])

    def need(self, *fields: str) -> None:
        """Require columns such as "text". A row that lacks one is reported and dropped."""
        complete = []
        for row in self.rows:
            if lacking := [cause for name in fields if (cause := lack(row, name))]:
                self.blame(row, "; ".join(lacking))
            else:
                complete.append(row)
        self.rows = complete

    def blame(self, row: Row, cause: str) -> None:
        self._problems.append(Problem(row.line, cause))

    @contextmanager
    def blaming(self, row: Row) -> Iterator[None]:
        """Record an `InputError` from the block as a fault of this row."""
        try:
            yield
        except InputError as error:
            self.blame(row, str(error))

    def check(self) -> None:
        refuse(self.path, self._problems)


def in_recording(row: Row, spans: Iterable[Interval]) -> list[Interval]:
    """A row's times count from its start."""
    origin = row.start or 0.0
    return [Interval(round(origin + a, 3), round(origin + b, 3), label) for a, b, label in spans]


def load_recording(audio: Path, start: float | None = None, end: float | None = None) -> Floats:
    """One row's sound, of which no more is read than shows that it is too long."""
    samples = load(audio, start, min(end or inf, (start or 0) + LONGEST_ROW_S + 0.1))
    if len(samples) > LONGEST_ROW_S * RATE:
        raise InputError(f"{audio} is longer than {LONGEST_ROW_S} s; cut it with start and end")
    if not samples.any():
        raise InputError(f"{audio} is silent")
    return samples
