"""Cuts a translation into phrases, each to be said while a phrase of the source is."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vivavoce.document import Line, Link, Sentence, Word
from vivavoce.dub.pacing import BRISK, SLOWEST, Reals
from vivavoce.text.syllables import syllables

PAUSE_S = 0.25
"""The shortest silence that ends a phrase."""

BoundaryCosts = Callable[[int, Line, Line, Sequence[Link]], Reals]
"""How badly a pause after a word of the source is matched by one in each gap of the target."""

# Costs are in seconds during which only one side speaks.
_GRAMMAR, _CROSSING = 1.0, 0.5
_DROPPED = 1.2  # for a pause that is not carried, besides its length


class TimedPhrase(NamedTuple):
    words: slice  # of the target
    start: float  # of what it translates, in the source
    end: float


class _SourcePhrase(NamedTuple):
    last_word: int
    start: float
    end: float


def phrases(
    sentence: Sentence, length_s: float, boundary_costs: BoundaryCosts
) -> list[TimedPhrase]:
    """The best cuts by the links and by length, for a target that takes `length_s` uncut.

    A pause for which the translation has no fitting place is dropped.
    """
    source, target = sentence.source, sentence.target
    assert target
    heard, count = _source_phrases(source), len(target.words)
    if len(heard) == 1:
        return [TimedPhrase(slice(0, count), heard[0].start, heard[0].end)]
    sizes = np.cumsum([0, *(size([word]) for word in target.words)])
    lengths = (sizes[None] - sizes[:, None]) * length_s / sizes[-1]  # from one word up to another
    mean_pace = length_s / max(sum(phrase.end - phrase.start for phrase in heard), 0.1)
    # costs[k, j] is the least for saying j target words during the first k source phrases.
    costs = np.full((len(heard) + 1, count + 1), np.inf)
    costs[0, 0] = 0
    came_from = np.zeros((*costs.shape, 2), int)
    for k, last in enumerate(heard, 1):
        room_end = heard[k].start if k < len(heard) else last.end + 0.3
        for before in range(k):
            start = heard[before].start
            dropped = sum(_DROPPED + b.start - a.end for a, b in pairwise(heard[before:k]))
            misfits = _misfit(lengths, last.end - start, room_end - start, mean_pace)
            ways = costs[before][:, None] + misfits + dropped
            better = ways.min(axis=0) < costs[k]
            costs[k, better] = ways.min(axis=0)[better]
            came_from[k, better, 0], came_from[k, better, 1] = before, ways.argmin(axis=0)[better]
        if k < len(heard):
            costs[k, 1:count] += _cut_costs(last.last_word, sentence, boundary_costs)
    result, k, j = [], len(heard), count
    while k:
        before, first = came_from[k, j].tolist()
        result.append(TimedPhrase(slice(first, j), heard[before].start, heard[k - 1].end))
        k, j = before, first
    return result[::-1]


def size(words: Sequence[Word]) -> float:
    """In proportion to the time that they take to say."""
    return sum(syllables(word.text) + 0.5 for word in words)


def _cut_costs(word: int, sentence: Sentence, boundary_costs: BoundaryCosts) -> Reals:
    """Where the order of words differs much, a cut that reads well is still better than none."""
    assert sentence.target
    grammar = boundary_costs(word, sentence.source, sentence.target, ())
    crossing = boundary_costs(word, sentence.source, sentence.target, sentence.links) - grammar
    return np.asarray(_GRAMMAR * grammar + _CROSSING * np.minimum(crossing, 1.5 + crossing / 4))


def _source_phrases(source: Line) -> list[_SourcePhrase]:
    assert source.start is not None and source.end is not None
    result, start = [], source.start
    for index, (word, following) in enumerate(pairwise(source.words)):
        if word.end is not None and following.start is not None:
            # A recogniser stretches words into a silence, which `pause_s` has as it was measured.
            end = max(start, min(word.end, following.start - word.pause_s))
            if following.start - end >= PAUSE_S:
                result.append(_SourcePhrase(index, start, end))
                start = following.start
    return [*result, _SourcePhrase(len(source.words) - 1, start, max(start, source.end))]


def _misfit(lengths: np.ndarray, span_s: float, room_s: float, mean_pace: float) -> np.ndarray:
    """For phrases of these lengths in one place. Those without words are impossible."""
    short = np.maximum(span_s - lengths / SLOWEST, 0)
    long = np.maximum(lengths - span_s, 0) / 2 + 3 * np.maximum(lengths / BRISK - room_s, 0)
    uneven = np.abs(lengths / mean_pace - span_s) / 4
    return np.where(lengths > 0, short + long + uneven, np.inf)
