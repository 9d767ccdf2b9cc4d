"""Cuts a line into phrases that are said in one breath.

That bounds memory, and the engines, which learned from single sentences, tire beyond it.
"""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from vivavoce.document import Word
from vivavoce.text.pronunciation.phonemes import STOPS, closing_mark

_BREATH = 180  # Latin letters
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 30
_AFTER_SENTENCE_S, _AFTER_PHRASE_S = 0.35, 0.15


def pieces(word: Word) -> list[Word]:
    """The word itself or, if it is longer than a breath, its parts."""
    if _size([word]) <= _BREATH:
        return [word]
    parts = [replace(word, text=text) for text in textwrap.wrap(word.text, _BREATH // 5)] or [word]
    return [*(replace(part, pause_s=0) for part in parts[:-1]), parts[-1]]


def phrases(words: Sequence[Word]) -> Iterator[list[Word]]:
    """Cut at each pause and each sentence's end, and where too long, at punctuation if any.

    Each phrase but the last ends with the pause that is to follow it.
    """
    phrase: list[Word] = []
    for word in words:
        if phrase and (phrase[-1].pause_s or closing_mark(phrase[-1]) in STOPS):
            yield _closed(phrase, _AFTER_SENTENCE_S)
            phrase = []
        while phrase and _size([*phrase, word]) > _BREATH:
            marked = [index for index, other in enumerate(phrase) if closing_mark(other)]
            cut = max(marked, default=len(phrase) * 2 // 3) + 1
            yield _closed(phrase[:cut], _AFTER_PHRASE_S)
            phrase = phrase[cut:]
        heard = word.pause_s >= _SHORTEST_PAUSE_S
        phrase.append(replace(word, pause_s=min(word.pause_s, _LONGEST_PAUSE_S) if heard else 0))
    if phrase:
        yield [*phrase[:-1], replace(phrase[-1], pause_s=0)]


def _size(words: Sequence[Word]) -> int:
    return sum(_phonemes(word.text) for word in words)


@lru_cache(4096)
def _phonemes(text: str) -> int:
    """About how many it has: a Han character is a syllable or two, and so is a digit."""
    return 1 + sum(4 if character.isdigit() or character >= "\u3400" else 1 for character in text)


def _closed(phrase: list[Word], pause_s: float) -> list[Word]:
    return [*phrase[:-1], replace(phrase[-1], pause_s=phrase[-1].pause_s or pause_s)]
