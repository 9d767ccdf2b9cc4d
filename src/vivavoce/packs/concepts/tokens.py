"""Text as the tokens that the domain translator learns from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.script import to_script
from vivavoce.text.words import peel, split_words

NUMBER = "0"
MOST_TOKENS = 60

_PART = re.compile(r"\d+(?:[.,:：/]\d+)*|(?:[^\W\d]|[^\w\s\-.,:;!?/()\"，。：、])+")


class WordToken(NamedTuple):
    """A word without its punctuation. Digits stand apart from letters, as in 4|pm."""

    text: str
    key: str  # without case, and the same for all numbers
    start: int  # in the sentence's characters
    end: int
    term: str | None = None  # its translation, if a glossary fixes it


def standard(text: str, language: str) -> str:
    """The form in which text is learned and translated: one script, and numbers as digits."""
    return to_digits(to_script(text, language), language)


def tokenize(text: str, language: str) -> list[WordToken]:
    tokens, at = [], 0
    for word in split_words(text, language):
        core = peel(word.text)[1].split(" ")[0]
        at = text.index(core, at)
        for part in _PART.finditer(core):
            key = NUMBER if part[0][0].isdecimal() else part[0].casefold().replace("’", "'")
            tokens.append(WordToken(part[0], key, at + part.start(), at + part.end()))
        at += len(core)
    return tokens


def index_terms(pairs: Sequence[tuple[str, str]], language: str) -> dict[str, str]:
    """A glossary's pairs, as `with_terms` takes them."""
    return {spelling(tokenize(standard(term, language), language)): said for term, said in pairs}


def spelling(tokens: Sequence[WordToken]) -> str:
    return " ".join(token.text.casefold() for token in tokens)


def with_terms(
    tokens: Sequence[WordToken], text: str, terms: Mapping[str, str]
) -> Iterator[WordToken]:
    """The tokens, with those of each glossary term made one; the longest term wins."""
    first = 0
    while first < len(tokens):
        runs = (tokens[first : first + length] for length in range(8 if terms else 0, 0, -1))
        if run := next((run for run in runs if spelling(run) in terms), None):
            start, end = run[0].start, run[-1].end
            yield WordToken(text[start:end], spelling(run), start, end, terms[spelling(run)])
        else:
            yield tokens[first]
        first += len(run) if run else 1


def shape(token: WordToken) -> str:
    if token.key == NUMBER:
        return re.sub(r"\d", NUMBER, token.text)
    return "upper" if token.text.isupper() else "title" if token.text[0].isupper() else "lower"
