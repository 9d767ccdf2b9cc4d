"""Where in a translation the source's stresses and pauses belong."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vivavoce.document import STRESSED, Line, Link, Word
from vivavoce.prosody.digits import digits_of
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.languages import language
from vivavoce.text.words import peel

_BREAK_S = 0.3  # A shorter pause is not worth a new phrase, which changes the voice's melody.
_BREATH_S = 0.6  # After a shorter pause, pitch stays as low as it was.
_LONGEST_PAUSE_S = 2.0
_MAIN_ACCENT, _OTHER_ACCENT = 0.05, 0.2  # the emphasis from which each is carried
# Shares of a stress, for an accent without a mark. A main accent must outdo the voice's own.
_WEAKEST_MAIN, _WEAKEST_OTHER, _STRONGEST = 0.65, 0.4, 0.95
_RIVAL = 0.5  # of the highest emphasis; a contrast has two main accents
_FLATTEST, _LONGEST_TAIL = 0.8, 8  # the share of an accent that goes, and in how many words


def origins(source: Line, target: Line, links: Sequence[Link]) -> dict[int, Word]:
    """By a target word's index, the source word whose stress it takes: the strongest of several.

    A stress without a counterpart is dropped, since on a neighbour it would mean something else.
    """
    result: dict[int, Word] = {}
    for index, word in sorted(enumerate(source.words), key=lambda item: item[1].emphasis):
        result |= dict.fromkeys(_counterparts(index, source, target, links), word)
    return result


def weak_share(word: Word, source: Line) -> float:
    """The share of a stress that a word without a mark gets.

    A main accent is carried even if it is slight. Others, such as the further accents of a
    stressed phrase, must be clearer.
    """
    main = word.emphasis >= _RIVAL * max(other.emphasis for other in source.words)
    if word.stressed or word.emphasis < (_MAIN_ACCENT if main else _OTHER_ACCENT):
        return 0.0
    # Emphasis is a probability, so its logarithm follows the strength.
    place = math.log(word.emphasis / _MAIN_ACCENT) / math.log(STRESSED / _MAIN_ACCENT)
    weakest, way = (_WEAKEST_MAIN, place) if main else (_WEAKEST_OTHER, place**3)
    return round(weakest + (_STRONGEST - weakest) * way, 2)


def deaccented(words: Sequence[Word], weak: Mapping[int, float]) -> tuple[Word, ...]:
    """After an accent the voice's own accents go, as far as the phrase's end.

    `weak` gives, by index, the strength of the accents that have no mark.
    """
    result, share, left = [], 0.0, 0
    for index, word in enumerate(words):
        share = share if left else 0.0
        result.append(replace(word, deaccent=0.0 if word.profile else round(_FLATTEST * share, 2)))
        if accent := 1.0 if word.stressed else weak.get(index, 0.0):
            share, left = max(accent, share), _LONGEST_TAIL + 1
        left = 0 if word.pause_s >= _BREATH_S or _punctuated(word) else max(0, left - 1)
    return tuple(result)


def pauses(source: Line, target: Line, links: Sequence[Link]) -> list[float]:
    """The silence after each target word. A pause goes to the boundary that fewest links cross."""
    result = [0.0] * len(target.words)
    for index, word in enumerate(source.words[:-1]):
        if not word.pause_s or not links or len(target.words) < 2:
            continue
        costs = boundary_costs(index, source, target, links)
        cost, place = costs.min(), int(costs.argmin())
        exists = cost <= max(1, len(links) / 5)  # Reordering may leave no such boundary.
        if exists and (word.pause_s >= _BREAK_S or _punctuated(target.words[place])):
            result[place] = max(result[place], min(word.pause_s, _LONGEST_PAUSE_S))
    return result


def _counterparts(index: int, source: Line, target: Line, links: Sequence[Link]) -> list[int]:
    """Of a word's links, those most like it in weight.

    Only an article stresses an article, or a number: "un" also means one.
    """
    own = _weight(source, index)
    weights = {j: _weight(target, j) for i, j in links if i == index}
    for j in [j for j in weights if weights[j] == Weight.WEAK < own]:
        number = digits_of(source.words[index], source.language)
        if not number or number != digits_of(target.words[j], target.language):
            del weights[j]
    nearest = min((abs(other - own) for other in weights.values()), default=0)
    return [j for j, other in weights.items() if abs(other - own) == nearest]


def boundary_costs(
    index: int, source: Line, target: Line, links: Sequence[Link]
) -> NDArray[np.float64]:
    """For each gap in the target, how badly a pause there matches one after the source word."""
    places = np.arange(len(target.words) - 1)
    lefts, rights = np.array(links, int).reshape(-1, 2).T[:, :, None]
    crossings = ((lefts <= index) != (rights <= places)).sum(axis=0)
    beside = sum(((lefts == index + n) & (rights == places + n)).any(axis=0) for n in (0, 1))
    punctuated, leaning, inside_word = _gaps(target)
    awkward = leaning & (not _leans_forward(source, index))
    awkward |= inside_word & (not source.words[index + 1].joined)
    return np.asarray(crossings - beside / 4 - punctuated + 1.25 * awkward)


def _gaps(line: Line) -> NDArray[np.bool_]:
    """Whether each follows punctuation, follows a word that needs the next, and is in a word."""
    spaced = language(line.language).spaced
    facts = [
        (_punctuated(word), _leans_forward(line, index), following.joined and spaced)
        for index, (word, following) in enumerate(pairwise(line.words))
    ]
    return np.array(facts, bool).reshape(-1, 3).T


def _leans_forward(line: Line, index: int) -> bool:
    """An article needs the next word, whereas a Chinese or Japanese particle needs the last."""
    leaning = index if language(line.language).spaced else index + 1
    return _weight(line, leaning) == Weight.WEAK and not _punctuated(line.words[index])


def _weight(line: Line, index: int) -> Weight:
    return weight(line.words[index].text, line.language)


def _punctuated(word: Word) -> bool:
    return bool(peel(word.text)[2])
