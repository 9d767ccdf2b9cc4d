"""A corpus's row as a pair of trees, with the concepts that are marked in it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import groupby

from vivavoce.errors import InputError
from vivavoce.formats.corpus import Row
from vivavoce.packs.concepts.parser import ConceptPhrase, Tree
from vivavoce.packs.concepts.tokens import MOST_TOKENS, NUMBER, standard, tokenize, with_terms
from vivavoce.text import languages
from vivavoce.text.concepts import parse_concepts
from vivavoce.text.marks import strip_marks
from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.script import to_script

_NEEDED_SPACE = re.compile(r"(?<=[A-Za-zÀ-ɏ\d,.:]) (?=[A-Za-zÀ-ɏ\d])")
_LONE_NUMERALS = {"两": "2"} | {han: str(n) for n, han in enumerate("一二三四五六七八九十", 1)}
_HAN_NUMERAL = re.compile(f"(?<![周期])[{''.join(_LONE_NUMERALS)}百千]+")  # not a weekday's


@dataclass(frozen=True, slots=True)
class TreePair:
    source: Tree
    target: Tree


def read_example(row: Row, language: str, to: str, terms: Mapping[str, str]) -> TreePair:
    """Raises `InputError` with the cause if the row cannot be learned from."""
    source = _tree(standard(strip_marks(row.text), language), language, row.intent or "", terms)
    numbers = {token.text for token in source.tokens if token.key == NUMBER}
    target = _with_digits(to_script(strip_marks(row.translations[to]), to), to, numbers)
    return TreePair(source, _tree(target, to, "", {}))


def _with_digits(text: str, language: str, numbers: Collection[str]) -> str:
    """The source's numbers are learned as carried over, even where they were written out."""

    def as_digits(match: re.Match[str]) -> str:
        digits = _LONE_NUMERALS.get(match[0]) or to_digits(match[0], language)
        return digits if digits in numbers and digits not in text else match[0]

    if languages.language(language).spaced:
        return to_digits(text, language)
    return _HAN_NUMERAL.sub(as_digits, text)


def _tree(marked: str, language: str, intent: str, terms: Mapping[str, str]) -> Tree:
    text, concepts = parse_concepts(" ".join(marked.split()))
    if "](" in text or any(not concept.name for concept in concepts):
        raise InputError("a concept is badly marked; write [words](name), one not inside another")
    kept = list(range(len(text)))
    if not languages.language(language).spaced:  # Some corpora put spaces between their words.
        needed = {space.start() for space in _NEEDED_SPACE.finditer(text)}
        kept = [at for at in kept if text[at] != " " or at in needed]
        text = "".join(text[at] for at in kept)
    tokens = list(with_terms(tokenize(text, language), text, terms))
    if not 0 < len(tokens) <= MOST_TOKENS:
        raise InputError(f"a sentence and its translation must each have 1 to {MOST_TOKENS} words")
    owners = [
        next((c for c in concepts if c.start <= kept[token.start] < c.end), None)
        for token in tokens
    ]
    phrases = []
    for concept, group in groupby(range(len(tokens)), owners.__getitem__):
        places = list(group)
        if concept:
            phrases.append(ConceptPhrase(concept.name, range(places[0], places[-1] + 1)))
        else:
            phrases += [ConceptPhrase("", range(place, place + 1)) for place in places]
    return Tree(text, tokens, intent, phrases)
