"""A generated sentence as text, and the links from the source's words to its words."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from vivavoce.document import Line, Link, Word
from vivavoce.packs.concepts.lexicon import COPY, Renderings
from vivavoce.packs.concepts.parser import Tree
from vivavoce.text.marks import plain_text
from vivavoce.text.words import split_words

UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3001-\u9fff"
_SPACED = rf"[^\W\d{UNSPACED}]"  # a letter of a script with spaces
_RUN_TOGETHER = re.compile(rf"{_SPACED}{_SPACED}|\d\d")

Pieces = list[tuple[str, int | None]]
"""Stretches of a translation, each with the source token that it renders."""


def spell(
    tree: Tree, renderings: Renderings, order: Sequence[int], joints: Sequence[str]
) -> Pieces:
    pieces: Pieces = []

    def add(text: str, place: int | None) -> None:
        if pieces and _RUN_TOGETHER.fullmatch(pieces[-1][0][-1] + text[:1]):
            pieces.append((" ", None))
        if text:
            pieces.append((text, place))

    for before, place, joint in zip([None, *order], order, joints, strict=False):
        token = tree.tokens[place]
        copied = renderings[place] == COPY
        follows_copy = before == place - 1 and renderings[place - 1] == COPY
        if copied and follows_copy and tree.concepts[place - 1] == tree.concepts[place]:
            joint = tree.text[tree.tokens[place - 1].end : token.start]  # A name's own marks.
        add(joint, None)
        add(token.text if copied else renderings[place], place)
    add(joints[-1], None)
    return pieces


def text_of(pieces: Pieces) -> str:
    return "".join(text for text, _ in pieces)


def links(line: Line, tree: Tree, pieces: Pieces, to: str) -> tuple[Link, ...]:
    """Characters other than spaces lead from words to tokens, and from pieces to words."""
    sources = _owners(line.words)
    targets = _owners(split_words(text_of(pieces), to))
    origins = _origins(_squeezed(plain_text(line)), _squeezed(tree.text))
    places = [place for text, place in pieces for _ in _squeezed(text)]
    found = set()
    for place, target in set(zip(places, targets, strict=True)):
        if place is not None and sources:
            token = tree.tokens[place]
            first, after = (len(_squeezed(tree.text[:at])) for at in (token.start, token.end))
            found |= {(sources[at], target) for origin in origins[first:after] for at in origin}
    return tuple(sorted(found))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _owners(words: Sequence[Word]) -> list[int]:
    return [number for number, word in enumerate(words) for _ in _squeezed(word.text)]


def _origins(original: str, changed: str) -> list[range]:
    """For each character of a text with digits, those of the original that it stands for."""
    origins = []
    for _, a, b, c, d in SequenceMatcher(None, original, changed, autojunk=False).get_opcodes():
        one_to_one = b - a == d - c
        origins += [range(n, n + 1) for n in range(a, b)] if one_to_one else [range(a, b)] * (d - c)
    return origins
