"""A score is a statistic of per-row counts, so resampling the rows gives any score an interval."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 1000
CONFIDENCE = 0.95

Counts = tuple[float, ...]
Table = NDArray[np.float64]
"""The counts of several rows, one row each."""


@dataclass(frozen=True, slots=True)
class Metric:
    name: str  # its key in JSON
    label: str
    statistic: Callable[[Table], float] = field(compare=False)  # NaN where it is undefined
    unit: str = "%"
    settings: str = ""
    per_row: bool = True  # it means something for a single row

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def digits(self) -> int:
        """Decimals worth showing: more for a score that runs from 0 to 1."""
        return 2 if self.statistic in (f1, fraction, spearman) else 1

    def of(self, counts: Counts) -> float:
        return float(self.statistic(np.array([counts], float)))

    def score(self, rows: Sequence[Counts]) -> "Score":
        """The value over the rows, with a seeded percentile bootstrap."""
        table = np.array(rows, float)
        rng = np.random.default_rng(0)
        draws = [
            self.statistic(table[rng.integers(len(table), size=len(table))])
            for _ in range(RESAMPLES)
        ]
        defined = [draw for draw in draws if not math.isnan(draw)] or [math.nan]
        low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return Score(self, float(self.statistic(table)), float(low), float(high), len(table))


@dataclass(frozen=True, slots=True)
class Score:
    metric: Metric
    value: float
    low: float
    high: float
    rows: int


Tally = dict[Metric, Counts]
"""What one row adds to each metric that applies to it."""


def summarize(tallies: Sequence[Tally]) -> dict[str, Score]:
    """Each metric that is defined over these rows, by name."""
    fullest_first = sorted(tallies, key=len, reverse=True)  # for the metrics' order
    metrics = dict.fromkeys(metric for tally in fullest_first for metric in tally)
    scores = (m.score([tally[m] for tally in tallies if m in tally]) for m in metrics)
    return {score.metric.name: score for score in scores if not math.isnan(score.value)}


def ratio(table: Table) -> float:
    """Percent, from (part, whole)."""
    part, whole = table.sum(axis=0)
    return float(100 * part / whole) if whole else math.nan


def fraction(table: Table) -> float:
    """From 0 to 1, from (part, whole)."""
    return ratio(table) / 100


def lowest(table: Table) -> float:
    return float(table.min())


def highest(table: Table) -> float:
    return float(table.max())


def farthest(table: Table) -> float:
    """The value that is farthest from zero."""
    return float(table.flat[np.abs(table).argmax()])


def decibels(table: Table) -> float:
    """From the energies of (part, whole)."""
    return 10 * math.log10(max(fraction(table), 1e-10))


def f1(table: Table) -> float:
    """From 0 to 1, from (hits, found, wanted)."""
    hits, found, wanted = table.sum(axis=0)
    return float(2 * hits / (found + wanted)) if found + wanted else math.nan


def rms(table: Table) -> float:
    """From (sum of squares, how many)."""
    return math.sqrt(ratio(table) / 100)


def spearman(table: Table) -> float:
    """The rank correlation of two columns; ties share their mean rank."""
    x, y = (_ranks(column) - (len(column) - 1) / 2 for column in table.T)
    scale = math.sqrt((x @ x) * (y @ y))
    return float(x @ y / scale) if len(table) > 2 and scale else math.nan


def _ranks(values: Table) -> Table:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2
