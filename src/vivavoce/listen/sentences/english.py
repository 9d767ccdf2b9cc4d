"""Shares a window's English among the pieces that it is cut into, so none is encoded again.

Each token of the translation has the time at which the decoder looked for it. A sentence of the
English goes to the piece in which its tokens lie.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from vivavoce.document import Word
from vivavoce.learn.ngram import Ids
from vivavoce.protocols import Byproducts
from vivavoce.text.punctuation import written_sentences
from vivavoce.text.words import split_words

_STRAY = 0.15  # the share of a sentence's tokens that may look at another piece
_RATIO = 1.5  # how far a piece's share of the English may be from its share of the words
_SLACK = 0.05  # added to each share, since short sentences vary most


def share_english(whole: Byproducts, pieces: Sequence[Sequence[Word]]) -> list[Byproducts]:
    """Each piece's English. It has none if a sentence straddles it, or if the length is wrong."""
    texts = [text for text, _ in whole.english_tokens]
    if not texts:
        return [Byproducts()] * len(pieces)
    edges = [((one[-1].end or 0) + (other[0].start or 0)) / 2 for one, other in pairwise(pieces)]
    looked = np.searchsorted(edges, [time for _, time in whole.english_tokens])
    worded = np.array([any(map(str.isalnum, text)) for text in texts])
    sentences = _sentence_numbers(texts)
    counts = np.zeros((sentences[-1] + 1, len(pieces)))
    np.add.at(counts, (sentences[worded], looked[worded]), 1)
    homes = np.maximum.accumulate(counts.argmax(axis=1))
    owners = homes[sentences]
    ours = np.array([_length(word.text for word in piece) for piece in pieces])
    theirs = np.bincount(owners, [_length([text]) for text in texts], len(pieces))
    ratios = (theirs / max(theirs.sum(), 1) + _SLACK) / (ours / ours.sum() + _SLACK)
    sound = (np.abs(np.log(ratios)) < np.log(_RATIO)) & (theirs > 0)
    for home, own in zip(homes, counts, strict=True):
        # A piece with no sentence of its own may have a word in this one.
        if own.sum() - own[home] > max(1, _STRAY * own.sum()) or own[theirs == 0].any():
            sound[home] = False
            sound[own > 0] = False
    return [
        _part(whole, np.flatnonzero(owners == number)) if sound[number] else Byproducts()
        for number in range(len(pieces))
    ]


def _sentence_numbers(texts: Sequence[str]) -> Ids:
    """For each token, the sentence in which it begins."""
    sentences = written_sentences(split_words("".join(texts), "en"))
    ends = np.cumsum([_length(word.text for word in words) for words in sentences])
    starts = np.cumsum([0, *(_length([text]) for text in texts[:-1])])
    return np.asarray(np.searchsorted(ends[:-1], starts, "right"))


def _length(texts: Iterable[str]) -> int:
    return len("".join("".join(texts).split()))


def _part(whole: Byproducts, numbers: Ids) -> Byproducts:
    own = slice(numbers[0], numbers[-1] + 1)
    tokens = whole.english_tokens[own]
    return Byproducts(
        english="".join(text for text, _ in tokens).strip(),
        english_logprobs=whole.english_logprobs[own] + whole.english_logprobs[-1:],
        english_tokens=tokens,
    )
