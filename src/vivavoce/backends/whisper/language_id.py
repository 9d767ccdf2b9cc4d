"""Decides each window's language steadily, so that one doubtful second does not flip it."""

import math
from collections import Counter
from collections.abc import Mapping

DIFFERENT = 4.5
"""The `difference` from which two stretches are in different languages."""

_CONVINCING_S = 2.5  # Less speech than this counts for less.
_NEWCOMER = 0.02  # the prior of a language that nothing around the window suggests


def trust(speech_s: float) -> float:
    return min(1.0, math.sqrt(max(0.0, speech_s) / _CONVINCING_S))


def difference(first: Mapping[str, float], second: Mapping[str, float], shorter_s: float) -> float:
    """How far two stretches' log probabilities each favour their own language over the other's."""
    one, other = (max(scores, key=scores.__getitem__) for scores in (first, second))
    return trust(shorter_s) * (first[one] - first[other] + second[other] - second[one])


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
