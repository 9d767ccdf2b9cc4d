"""Finds the words with which a sentence says "not"."""

import re
import unicodedata
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from vivavoce.document import Line, Link
from vivavoce.text.languages import base
from vivavoce.text.terms import covered
from vivavoce.text.wordlists import any_of, wordlists
from vivavoce.text.words import bare, join_words, split_words

# negations.toml explains them; the first wins a tie.
_KINDS = ("idiom", "sure", "echo", "implied", "maybe")
_SCOPE = 2  # words on each side of a negation that it may bear on
_REACH = 4  # words between their translations and the negation that answers it
_CLAUSE_END = re.compile(r"[,;:.!?–—，、；：。！？]")


@dataclass(frozen=True, slots=True)
class Negations:
    sure: int  # "no veo nada" has one
    maybe: int  # words that a negation may have become, such as "unable" or "without"
    implied: int  # those of them that negate in any setting, as "unable" does


@dataclass(frozen=True, slots=True)
class _NegationCue:
    kind: str
    start: int
    end: int
    clause: int


def negations(text: str, language: str) -> Negations | None:
    """None if the language's negations are not listed."""
    if not _patterns(base(language)):
        return None
    kinds = Counter(cue.kind for cue in _cues(_folded(text), language))
    return Negations(kinds["sure"], kinds["maybe"] + kinds["implied"], kinds["implied"])


def is_unanswered(source: Line, target: Line, links: Sequence[Link]) -> bool:
    """Whether one side negates words whose translations the other side does not negate."""
    if not (_patterns(base(source.language)) and _patterns(base(target.language))):
        return False
    backward = [(j, i) for i, j in links]
    return _lacks_answer(source, target, links) or _lacks_answer(target, source, backward)


def _lacks_answer(line: Line, other: Line, links: Sequence[Link]) -> bool:
    """Each negation needs a cue of its own, near the words that its neighbours are linked to."""
    answers = [words for _, words in _placed(other)]
    # Two negations are linked to each other wherever they stand, which shows nothing.
    links = [(i, j) for i, j in links if not any(j in answer for answer in answers)]
    for words in (words for kind, words in _placed(line) if kind != "maybe"):
        scope = range(words[0] - _SCOPE, words[-1] + _SCOPE + 1)
        linked = [j for i, j in links if i in scope] or range(len(other.words))
        distances = [min(abs(j - k) for j in linked for k in answer) for answer in answers]
        if not distances or min(distances) > _REACH:
            return True
        del answers[distances.index(min(distances))]
    return False


def _placed(line: Line) -> list[tuple[str, range]]:
    """Each cue's kind, and the words that it covers."""
    words = [replace(word, text=_folded(word.text)) for word in line.words]
    cues = _cues(join_words(words), line.language)
    return [(cue.kind, covered(words, cue.start, cue.end)) for cue in cues]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower()).replace("’", "'")


def _cues(text: str, language: str) -> list[_NegationCue]:
    """Idioms are left out. An echo is too, unless it is its clause's only negation."""
    found = sorted(
        (match.start(), -match.end(), rank)
        for rank, pattern in enumerate(_patterns(base(language)))
        for match in pattern.finditer(text)
    )
    ends, read = [match.end() for match in _CLAUSE_END.finditer(text)], 0
    cues = []
    for start, minus_end, rank in found:
        if start >= read and -minus_end > start:
            kind, read = _KINDS[rank], -minus_end
            if kind == "sure" and base(language) == "zh" and _in_set_phrase(text, start):
                kind = "maybe"
            cues.append(_NegationCue(kind, start, read, bisect(ends, start)))
    negated = {cue.clause for cue in cues if cue.kind == "sure"}
    alone = {c.clause: c for c in cues if c.kind == "echo" and c.clause not in negated}.values()
    kept = [cue for cue in cues if cue.kind not in ("idiom", "echo")]
    return kept + [replace(cue, kind="sure") for cue in alone]


def _in_set_phrase(text: str, at: int) -> bool:
    """A Chinese word of four characters is an idiom: 必不可少 is "essential"."""
    words = (bare(word.text) for word in split_words(text[max(0, at - 3) : at + 4], "zh"))
    return any(len(word) == 4 and text[at] in word for word in words)


@cache
def _patterns(code: str) -> tuple[re.Pattern[str], ...]:
    table = wordlists("negations").get(code)
    return tuple(any_of(table.get(kind, ""), code) for kind in _KINDS) if table else ()
