"""Cuts a line into the sentences that are translated apart, and joins their translations."""

import re
from collections.abc import Sequence
from itertools import chain

from vivavoce.document import Word
from vivavoce.protocols import Translation
from vivavoce.text.languages import base, language
from vivavoce.text.punctuation import written_sentences
from vivavoce.text.words import join_words, split_words

_NEXT_SPEAKER = re.compile(r"(?<=[.!?…])\s+(?=[-–—])")  # That dash belongs to what follows.
_DOTTED_ORDINALS = re.compile("cs|d[ae]|et|fi|h[ru]|is|lv|no|pl|s[klr]|tr")


def sentences(text: str, tag: str) -> list[str]:
    """Cut only where a sentence surely ends: a fragment translates worse than two sentences."""
    parts: list[list[Word]] = []
    turns = (split_words(turn, tag) for turn in _NEXT_SPEAKER.split(text))
    for words in chain.from_iterable(map(written_sentences, turns)):
        if parts and _runs_on(parts[-1][-1].text, words[0].text, base(tag)):
            parts[-1] += words
        else:
            parts.append(list(words))
    return [join_words(words) for words in parts]


def joined(parts: Sequence[Translation], to: str) -> Translation:
    texts, glue = [part.text for part in parts], " " if language(to).spaced else ""
    return Translation(
        glue.join(filter(None, texts)),
        min((part.confidence for part in parts), default=1.0),
        tuple(dict.fromkeys(flag for part in parts for flag in part.flags)),
        alternatives=tuple(
            glue.join([*texts[:index], other, *texts[index + 1 :]])
            for index, part in enumerate(parts)
            for other in part.alternatives
        ),
    )


def _runs_on(last: str, first: str, code: str) -> bool:
    """Jan. 2020; am 15. März; 「止まれ！」と言った. Models take a lone "No." for "number"."""
    ordinal = _DOTTED_ORDINALS.fullmatch(code) and re.fullmatch(r"\d\d?\.", last)
    quoted = code == "ja" and last.endswith(("」", "』"))
    numbered = last.endswith("No.") or (last.endswith(".") and first[0].isdecimal())
    return bool(ordinal or quoted or numbered)
