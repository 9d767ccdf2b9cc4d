"""How well a row or a cue may end between two words."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from vivavoce.document import Word
from vivavoce.formats.subtitles.markup import width
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.languages import base
from vivavoce.text.punctuation import Event, is_title, marked
from vivavoce.text.words import peel

_POSTPOSITIONS = ("zh", "yue", "ja", "ko", "hi", "tr")  # Their small words follow their phrase.


def break_costs(words: Sequence[Word], language: str) -> list[float]:
    """The cost of a break before each word, and after the last; 1 between ordinary words."""
    inner = (_cost(before, after, language) for before, after in pairwise(words))
    return [0.0, *inner, 0.0]


def edges(words: Sequence[Word]) -> list[int]:
    """The column at which each word begins, with its space, and at which the last ends."""
    return list(accumulate((width(word.text) + (not word.joined) for word in words), initial=0))


def _cost(before: Word, after: Word, language: str) -> float:
    if is_title(before):
        return 3.0
    if event := marked(before):
        return -0.5 if event == Event.SENTENCE else 0.0
    if peel(before.text)[2] or peel(after.text)[0]:
        return 0.3
    left, right = (weight(word.text, language) for word in (before, after))
    if base(language) in _POSTPOSITIONS:
        return 3.0 if right == Weight.WEAK else 0.5 if left < Weight.FULL else 1.0
    if left < Weight.FULL:  # "his / mom", "of / the"
        return 4.0 if left == Weight.WEAK or right == Weight.FULL else 2.0
    capitals = before.text[:1].isupper() and after.text[:1].isupper()
    if capitals or before.text[-1:].isdigit() or after.joined:  # a name, or a number and its unit
        return 3.0
    if right < Weight.FULL:  # before a conjunction, a preposition or a noun phrase
        return 0.5
    return 1.8 if width(before.text) <= 3 else 1.0  # Short words lean on the next one.
