"""What an evaluation found, row by row and in sum."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from vivavoce.document import Flag
from vivavoce.evaluate.metrics.lexicon import lexicon_tallies
from vivavoce.evaluate.metrics.scores import CONFIDENCE, RESAMPLES, Score, Tally, summarize
from vivavoce.formats.corpus import Interval, Row


@dataclass(frozen=True, slots=True)
class Output:
    """What a system made of one row. Texts carry stress marks, and are None if not attempted."""

    text: str | None = None
    translation: str | None = None
    heard: str | None = None  # the spoken translation, as a recogniser heard it
    word_times: tuple[Interval, ...] = ()
    flags: tuple[Flag, ...] = ()
    measured: Tally = field(default_factory=dict)  # from sound, which is not kept
    models: Mapping[str, str] = field(default_factory=dict)
    error: str | None = None


@dataclass(frozen=True, slots=True)
class RowResult:
    row: Row
    output: Output
    tally: Tally


@dataclass(frozen=True)
class Evaluation:
    outcomes: Sequence[RowResult]
    settings: Mapping[str, Any]

    @cached_property
    def scores(self) -> dict[str, Score]:
        return summarize([outcome.tally for outcome in self.outcomes])

    @property
    def failed(self) -> list[RowResult]:
        """The rows that gave no output. They are scored as if it were empty."""
        return [outcome for outcome in self.outcomes if outcome.output.error]

    @property
    def models(self) -> dict[str, str]:
        """By stage, all that ran."""
        ran = sorted({pair for o in self.outcomes for pair in o.output.models.items() if pair[1]})
        return {stage: ", ".join(n for s, n in ran if s == stage) for stage, _ in ran}

    def with_lexicon_scores(self, to: str | None = None) -> "Evaluation":
        """Also how words were cut, and with `to`, how often the wrong sentence was chosen."""
        outputs = [
            Row(
                id=outcome.row.id,
                text=outcome.output.text or "",
                word_times=outcome.output.word_times,
                translations={to: outcome.output.translation or ""} if to else {},
            )
            for outcome in self.outcomes
        ]
        tallies = lexicon_tallies([outcome.row for outcome in self.outcomes], outputs, to)
        pairs = zip(self.outcomes, tallies, strict=True)
        return Evaluation([replace(o, tally=o.tally | more) for o, more in pairs], self.settings)

    def by(self, column: str) -> dict[str, "Evaluation"]:
        """The rows grouped by one of the corpus's columns."""
        groups: dict[str, list[RowResult]] = {}
        for outcome in self.outcomes:
            groups.setdefault(cell(outcome.row, column) or "(none)", []).append(outcome)
        return {name: Evaluation(groups[name], self.settings) for name in sorted(groups)}

    def totals(self) -> dict[str, Any]:
        scores = {
            name: {
                "value": _number(score.value),
                "interval": [_number(score.low), _number(score.high)],
                "unit": score.metric.unit,
                "rows": score.rows,
                "signature": score.metric.settings,
            }
            for name, score in self.scores.items()
        }
        return {"count": len(self.outcomes), "failed": len(self.failed), "scores": scores}

    def rows(self) -> list[dict[str, Any]]:
        """Each row's output and scores, in a form that can be read back as a system's outputs."""
        to = self.settings.get("to")
        return [
            {
                "id": outcome.row.id,
                "language": outcome.row.language,
                "text": outcome.output.text,
                "translations": {to: outcome.output.translation} if to else None,
                "heard": outcome.output.heard,
                "reference": outcome.row.text,
                "reference_translation": outcome.row.translations.get(to or ""),
                "flags": list(outcome.output.flags),
                "error": outcome.output.error,
                "scores": {
                    metric.name: _number(metric.of(counts))
                    for metric, counts in outcome.tally.items()
                    if metric.per_row
                },
            }
            for outcome in self.outcomes
        ]

    def to_dict(self, by: str | None = None) -> dict[str, Any]:
        bootstrap = {"resamples": RESAMPLES, "confidence": CONFIDENCE}
        groups = {name: group.totals() for name, group in self.by(by).items()} if by else {}
        return {
            "settings": {**self.settings, "models": self.models, "bootstrap": bootstrap},
            **self.totals(),
            "groups": groups,
            "rows": self.rows(),
        }


def cell(row: Row, column: str) -> str | None:
    """A row's value in a known or unknown column, as text."""
    value = row.extra.get(column, getattr(row, column, None))
    return None if value is None else str(value)


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)
