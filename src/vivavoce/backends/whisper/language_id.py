"""Decides each window's language steadily, so that one doubtful second does not flip it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

_CONVINCING_S = 2.5  # Less speech than this counts for less.
_NEWCOMER = 0.02  # the prior of a language that nothing around the window suggests


def trust(speech_s: float) -> float:
    return min(1.0, speech_s / _CONVINCING_S)


def language_change(
    evidence: Sequence[Mapping[str, float]], spans: Sequence[tuple[float, float]]
) -> float | None:
    """The start of the first span that is plainly in another language than the first span."""
    first = None
    for scores, (begin, end) in zip(evidence, spans, strict=True):
        best = max(scores, key=scores.__getitem__)
        first = first or best
        if trust(end - begin) * (scores[best] - scores[first]) > -math.log(_NEWCOMER):
            return begin
    return None


class LanguageTracker:
    """Follows one recording."""

    def __init__(self) -> None:
        self._heard: Counter[str] = Counter()
        self._last: str | None = None

    def decide(
        self, evidence: Mapping[str, float], speech_s: float, upcoming: Mapping[str, float]
    ) -> str:
        """`evidence` and `upcoming` are log probabilities, of this window and the next."""
        total = self._heard.total()

        def score(code: str) -> float:
            prior = _NEWCOMER + 0.4 * math.exp(upcoming.get(code, -math.inf))
            if total:
                prior += (0.3 * (code == self._last) + 0.5 * self._heard[code] / total) * trust(
                    total
                )
            return trust(speech_s) * evidence[code] + math.log(prior)

        self._last = max(evidence, key=score)
        self._heard[self._last] += math.ceil(speech_s)
        return self._last
