"""Whether a comma or a full stop belongs between two Mandarin clauses.

Both are heard as a pause, and a 4-gram sees only three characters on each side. But a clause that
begins with 如果 (if) cannot end a sentence, however long it is. A logistic regression reads both.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from vivavoce.document import Word
from vivavoce.learn.ngram import Reals
from vivavoce.listen.sentences.hidden_events import word_tokens
from vivavoce.text.punctuation import Event, marked

_SCALE = 2.5
_ENOUGH = -1.8  # log odds of a full stop. Writers join whole sentences with commas, too.
_WHOLE, _FRAGMENT = 8, -2.5  # A clause of fewer tokens translates badly by itself.
# So does one that opens with a copula, an auxiliary or an adverb, as its subject was said before.
_NO_SUBJECT = re.compile(
    "(?:而且|并且|但是|而|但)?"
    "(?:是|不是|正是|能(?!源|力)|可以|会(?!议)|应该|已|也(?!许)|都|还|就(?!业)|又|才|却|并|被|把)"
)


@dataclass(frozen=True, slots=True)
class ClauseModel:
    weights: Mapping[str, float]

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(json.loads(path.read_bytes()))

    def evidence(self, words: Sequence[Word]) -> Reals:
        """For each gap, how much its clauses speak for a sentence's end; 0 if it has no comma."""
        evidence = np.zeros(len(words) - 1)
        for gap, before, after in marked_gaps(words):
            if marked(words[gap]) == Event.CLAUSE:
                odds = sum(self.weights.get(name, 0.0) for name in features(before, after))
                short = min(len(before), len(after)) < _WHOLE
                fragment = short or _NO_SUBJECT.match("".join(after))
                evidence[gap] = _FRAGMENT if fragment else _SCALE * (odds - _ENOUGH)
        return evidence


def marked_gaps(words: Sequence[Word]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each gap that has a mark, with the tokens of the clauses on its two sides."""
    ends = [n for n, word in enumerate(words[:-1], 1) if marked(word)]
    clauses = [
        [token for word in words[first:after] for token in word_tokens(word)]
        for first, after in pairwise([0, *ends, len(words)])
    ]
    for end, (before, after) in zip(ends, pairwise(clauses), strict=True):
        yield end - 1, before, after


def features(before: Sequence[str], after: Sequence[str]) -> set[str]:
    return {"bias", *_features("<", before), *_features(">", after)}


def _features(side: str, tokens: Sequence[str]) -> Iterator[str]:
    yield f"{side}#{min(round(3 * math.log(len(tokens))), 10)}"
    for size in (1, 2, 3):
        yield f"{side}^{''.join(tokens[:size])}"
        yield f"{side}{''.join(tokens[-size:])}$"
    yield from (side + token for token in tokens)
    yield from (side + one + other for one, other in pairwise(tokens))
