"""Finds the approved sentence that a text is a reading or a rewording of, and how surely."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Postfix

from vivavoce.text.meaning.checks import negations_differ, numbers_differ, size
from vivavoce.text.meaning.negation import negations
from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.meaning.quantities import quantities
from vivavoce.text.script import to_script
from vivavoce.text.words import bare, split_words

ACCEPTED = 0.7
"""The confidence from which a sentence fits."""

# Logistic weights of 1, likeness and lead, from `benchmarks/phrasebook.py --half dev`.
_HEARD = (-19.7, 19.7, 26.1)
_TRANSLATED = (-5.3, 5.6, 18.1)
_SHORTLIST = 12
_CLEAR_LEAD = 0.15
# Beginnings that turn a word into its opposite: unlocked, desbloqueada, decrease, hypotension.
_OPPOSING = re.compile(
    "un|i[lmnr]|di?s|des?|non?|mis+|anti?|ent|hyp(?:o|er)|hip(?:o|er)|ex|on|n[ei]e?|не"
)


@dataclass(frozen=True, slots=True)
class Match:
    index: int
    likeness: float  # of letters and of words, from 0 to 1
    lead: float  # over the next best
    confidence: float  # the chance that this is the sentence meant


class Approved:
    """Sentences in one language."""

    def __init__(self, sentences: Sequence[str], language: str) -> None:
        self._sentences, self._language = sentences, language
        self._words = [self._plain_words(sentence) for sentence in sentences]
        self._letters = ["".join(words) for words in self._words]
        self._spread = Counter(word for words in self._words for word in set(words))

    def best(self, text: str, *, translated: bool = False) -> Match | None:
        """The likest that is not contrary. A transcript must come closer than a translation."""
        words = self._plain_words(text)
        if not words:
            return None
        nearest = process.extract(
            "".join(words), self._letters, scorer=fuzz.ratio, limit=_SHORTLIST
        )
        ranked: dict[str, tuple[float, int]] = {}
        for letters, ratio, index in nearest:
            if not self._contradicts(text, words, index, translated):
                likeness = (ratio / 100 + self._overlap(words, self._words[index])) / 2
                ranked.setdefault(letters, (likeness, index))
        if not ranked:
            return None
        (likeness, index), *others = sorted(ranked.values(), key=lambda entry: -entry[0])
        lead = min(_CLEAR_LEAD, likeness - others[0][0] if others else 1.0)
        if likeness == 1:
            lead = _CLEAR_LEAD
        bias, by_likeness, by_lead = _TRANSLATED if translated else _HEARD
        odds = math.exp(bias + by_likeness * likeness + by_lead * lead)
        return Match(index, likeness, lead, odds / (1 + odds))

    def _contradicts(self, text: str, words: list[str], index: int, translated: bool) -> bool:
        sentence, other, language = self._sentences[index], self._words[index], self._language
        mine, theirs = _leftovers(words, other), _leftovers(other, words)
        if (
            numbers_differ(text, language, sentence, language)
            or negations_differ(text, language, sentence, language)
            or any(_opposites(a, b) for a, b in product(mine, theirs))
        ):
            return True
        if translated:
            return False
        # A transcript has no reason to reword, and a mishearing sounds like the right word.
        said, written = (_signs(each, language) for each in (text, sentence))
        digits, listed = ([word for word in each if word.isdecimal()] for each in (words, other))
        return (
            said.negations != written.negations
            or bool(said.numbers - written.numbers and written.numbers - said.numbers)  # months
            or (digits != listed and sorted(digits) == sorted(listed))  # "1 or 2", "2 or 1"
            or (_has_stranger(mine, theirs) and _has_stranger(theirs, mine))  # "left", "right"
        )

    def _overlap(self, words: list[str], other: list[str]) -> float:
        """The share of each side's words that the other has, rare ones counting for more."""
        shares = []
        for side, opposite in ((words, other), (other, words)):
            weights = [math.log((len(self._words) + 2) / (self._spread[w] + 1)) for w in side]
            found = [max(0.0, _likest(word, opposite) / 50 - 1) for word in side]
            total = sum(weight * share for weight, share in zip(weights, found, strict=True))
            shares.append(total / (sum(weights) or 1))
        return sum(shares) / 2

    def _plain_words(self, text: str) -> list[str]:
        """Without case, punctuation and Latin accents, and with numbers as digits."""
        text = to_digits(to_script(text, self._language), self._language, lone=True)
        text = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text.replace("-", " "))
        return [core for word in split_words(text, self._language) if (core := bare(word.text))]


class _Signs(NamedTuple):
    negations: int
    numbers: set[Decimal]


def _signs(text: str, language: str) -> _Signs:
    """Everything that even may be a negation or a number."""
    found, mentions = negations(text, language), quantities(text, language).mentions
    numbers = {value for mention in mentions for value in mention.readings}
    return _Signs(found.sure + found.maybe if found else 0, numbers)


def _leftovers(words: list[str], other: list[str]) -> list[str]:
    return list(Counter(words) - Counter(other))


def _likest(word: str, others: Sequence[str]) -> float:
    return max((fuzz.ratio(word, other) for other in others), default=0.0)


def _has_stranger(words: list[str], others: list[str]) -> bool:
    return any(size(word) >= 2.5 and _likest(word, others) < 50 for word in words)


def _opposites(first: str, second: str) -> bool:
    for shared in range(4, Postfix.similarity(first, second) + 1):
        beginnings = (first[:-shared], second[:-shared])
        if all(not each or _OPPOSING.fullmatch(each) for each in beginnings):
            return True
    return False
