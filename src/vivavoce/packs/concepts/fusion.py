"""A domain's word n-gram, interpolated with Whisper's own scores at each step of decoding."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from vivavoce.learn.ngram import START, NGram, Reals
from vivavoce.protocols import Floats
from vivavoce.text.meaning.numbers import to_digits

FILE = "domain.safetensors"

Words = tuple[str, ...]

_WORD = re.compile(r"[\u3041-\u30ff\u3400-\u9fff]|\d+|(?:[^\W\d\u3041-\u30ff\u3400-\u9fff]|')+")
_CANDIDATES = 16
_REACH = 9.0  # nats below Whisper's best token, beyond which the domain has no say


def fit_domain(texts: Iterable[str], language: str) -> NGram:
    """A trigram of the texts, with numbers as written and as digits: Whisper may write either."""
    spellings = (dict.fromkeys([text, to_digits(text, language, lone=True)]) for text in texts)
    return NGram.fit((_words(text) for own in spellings for text in own), 3)


class DomainBias:
    """Scores a token by p_whisper * ((p_general + p_domain) / p_general) ** weight.

    Whisper's score already holds a general language model, which this trades for a mixture with
    the domain's; so any word can still be heard. The tokens that spell words keep their total
    probability, and digits, punctuation and the end remain Whisper's decision.
    """

    def __init__(
        self,
        ngram: NGram,
        text: Callable[[Sequence[int]], str],
        weight: float = 0.7,
    ) -> None:
        self._ngram, self._text, self._weight = ngram, text, weight
        self._words = sorted(ngram.vocabulary)
        self._order = ngram.encode(self._words)
        self._cumulative = lru_cache(maxsize=256)(self._cumulate)

    @classmethod
    def load(cls, part: Path, text: Callable[[Sequence[int]], str]) -> "DomainBias":
        """From a pack's `translator` part; `text` spells Whisper's tokens."""
        return cls(NGram.load(part / FILE), text)

    def __call__(self, so_far: Sequence[int], scores: Floats) -> None:
        near = np.flatnonzero(scores[:-1] > scores.max() - _REACH)
        if len(near) < 2:
            return
        recent = list(so_far[-16:])
        before = _words(self._text(recent))
        readings: dict[int, Words] = {}
        general: dict[Words, float] = {}  # Tokens that differ only in case are judged alike.
        for token in near[np.argsort(-scores[near])[:_CANDIDATES]].tolist():
            after, piece = _words(self._text([*recent, token])), self._text([token])
            if after != before and not any(map(str.isdecimal, piece)):
                readings[token] = after
                general[after] = max(general.get(after, 0.0), _general(token, piece))
        if readings:
            ratios = [self._chance(before, after) / general[after] for after in readings.values()]
            own = scores[list(readings)]
            fused = own + self._weight * np.log1p(ratios)
            scores[list(readings)] = fused + np.logaddexp.reduce(own) - np.logaddexp.reduce(fused)

    def _chance(self, before: Words, after: Words) -> float:
        """P(the text goes on as `after`), where the last word of each may be unfinished."""
        last = max(len(before) - 1, 0)
        known = self._mass(before, last, whole=False) if before else 1.0
        chance = 1.0
        for place in range(last, len(after)):
            mass = self._mass(after, place, whole=place < len(after) - 1)
            if place < len(before):  # A word that the domain lacks may end anywhere.
                mass = mass / known if known else float(place < len(after) - 1)
            chance *= mass
        return chance

    def _mass(self, words: Words, place: int, whole: bool) -> float:
        """The probability there of that word or, if it is not whole, of all that begin so."""
        cumulative = self._cumulative((START, *words[:place])[-2:])
        bounds = words[place], words[place] + ("\0" if whole else "\U0010ffff")
        first, after = (bisect_left(self._words, bound) for bound in bounds)
        return float(cumulative[after] - cumulative[first])

    def _cumulate(self, history: Words) -> Reals:
        return np.append(0.0, np.cumsum(np.exp(self._ngram.logprobs(history)[self._order])))


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.casefold()))


def _general(token: int, piece: str) -> float:
    """A token's chance in general text: by Zipf's law, since tokens are numbered by frequency,
    or for a fragment that of its letters, since it begins many words."""
    return max(0.2 / max(token - 255, 1), 0.15 ** len(piece.strip().encode()), 2e-5)
