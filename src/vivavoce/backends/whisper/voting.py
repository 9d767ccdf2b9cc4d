"""Combines several transcripts of the same speech by voting in a confusion network."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from vivavoce.document import Word
from vivavoce.text.words import bare

Words = Sequence[Word]


def vote(transcripts: Sequence[Words]) -> list[Word]:
    """Align all to the one that is nearest the rest, and take the majority at each word and gap.

    That one breaks ties, and lends its spelling and punctuation wherever it agrees.
    """

    def disagreement(words: Words) -> int:
        return sum(Levenshtein.distance(_key(words), _key(other)) for other in transcripts)

    ranked = sorted(transcripts, key=disagreement)
    result: list[Word] = []
    for choices in zip(*(_slots(ranked[0], words) for words in ranked), strict=True):
        votes = Counter(map(_key, choices))
        result += max(choices, key=lambda choice: votes[_key(choice)])
    return result


def _slots(backbone: Words, words: Words) -> list[Words]:
    """What `words` has before the backbone's first word, in its place, after it, and so on."""
    slots: list[Words] = [()] * (2 * len(backbone) + 1)
    for step in Levenshtein.opcodes(_key(backbone), _key(words)):
        own = words[step.dest_start : step.dest_end]
        if step.tag == "insert":
            slots[2 * step.src_start] = own
        else:
            for place, word in enumerate(own, step.src_start):
                slots[2 * place + 1] = (word,)
    return slots


def _key(words: Words) -> tuple[str, ...]:
    return tuple(bare(word.text) for word in words)
