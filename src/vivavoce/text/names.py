"""Names: their spellings, and those that only a capital tells from a word (Bill and bill)."""

import re
from functools import cache
from itertools import product

from rapidfuzz import fuzz
from rapidfuzz.distance import Prefix

from vivavoce.document import Line
from vivavoce.text.languages import base
from vivavoce.text.wordlists import wordlists
from vivavoce.text.words import bare, peel


def wordlike_names(language: str) -> frozenset[str]:
    return _listed("names", base(language))


def is_wordlike_name(word: str, before: str, language: str) -> bool:
    """For a word whose capital proves nothing: "to Bill" is the name, and "the Bill" is not."""
    stem = re.split("['’]", peel(word)[1])[0]
    determined = bare(before) in _listed("determiners", base(language))
    return stem in wordlike_names(language) and not determined


def name_in(word: str) -> str:
    """The capitalised part of a word, without punctuation, "d'" or "'s"; empty if it has none."""
    parts = re.split("['’]", peel(word)[1])
    return next((part for part in parts if len(part) >= 3 and part.istitle()), "")


def respelled_names(text: str, source: Line) -> dict[str, str]:
    """The names in a text that the source spells otherwise, each with the source's spelling."""
    written = dict.fromkeys(filter(None, map(name_in, text.split())))
    said = dict.fromkeys(filter(None, (name_in(word.text) for word in source.words)))
    pairs = product((n for n in written if n not in said), [n for n in said if n not in written])
    return {wrong: right for wrong, right in pairs if is_respelling(wrong, right)}


def is_respelling(one: str, other: str) -> bool:
    """Whether they are one name in two spellings. Two endings are grammar: Praha and Prahy."""
    shared = Prefix.similarity(one, other)
    return shared < min(len(one), len(other)) - 2 and fuzz.ratio(one, other) >= 70


@cache
def _listed(kind: str, code: str) -> frozenset[str]:
    return frozenset(wordlists("names").get(code, {}).get(kind, "").split())
