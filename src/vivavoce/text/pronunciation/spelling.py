"""Text normalisation: written words into the words that a voice says."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from vivavoce.document import Word
from vivavoce.text.pronunciation.numerals import numerals
from vivavoce.text.pronunciation.rules import amounts, dates, numbers, roman, symbols
from vivavoce.text.words import join_words, split_words

# Each rule spells what it is sure of, and leaves the other digits to those after it.
_RULES = (
    symbols.capitals,
    symbols.addresses,
    roman.numerals,
    symbols.abbreviations,
    numbers.thousands,
    dates.numeric_dates,
    numbers.telephones,
    amounts.currency_last,
    numbers.ranges,
    numbers.signs,
    dates.times,
    dates.days,
    amounts.scales,
    amounts.measures,
    numbers.fractions,
    numbers.ordinals,
    numbers.cardinals,
    symbols.symbols,
)


def spell_out(text: str, language: str) -> str:
    return join_words(word for word in spell(split_words(text, language), language) if word.text)


def spell(words: Sequence[Word], language: str) -> list[Word]:
    """The same words, each with the text that is to be said for it."""
    written = [symbols.clean(word.text if word.spoken is None else word.spoken) for word in words]
    text = _spelled("\n".join(written), language)
    said = (" ".join(each.split()) for each in text.split("\n"))
    # Digits that stress marks split are separate words in speech: 5*8*1 is five eight one.
    return [
        replace(word, text=text, joined=word.joined and not re.search(r"\d", previous + word.text))
        for word, text, previous in zip(words, said, ["", *written], strict=False)
    ]


@lru_cache(256)  # A line is timed at several paces before it is spoken.
def _spelled(text: str, language: str) -> str:
    for rule in _RULES:
        text = rule(text, numerals(language))
    return text
