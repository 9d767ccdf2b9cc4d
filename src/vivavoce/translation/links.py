"""Which words translate which, by the likeness of their vectors in a multilingual encoder.

It needs only the two texts, so it works after any translator and after a person's edit.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from vivavoce.document import Line, Link, Word
from vivavoce.models import bert
from vivavoce.models.catalogue import catalogue
from vivavoce.models.store import Store
from vivavoce.protocols import Floats
from vivavoce.text.words import peel

_TEMPERATURE = 0.1
_DISORDER = 0.2  # likeness lost from one end of the sentence to the other; it breaks ties
_SHARE = 0.35  # of either word's probability, which a link must hold
_LIKENESS = 0.15  # below this cosine, words that are merely left over stay unlinked


class WordLinker:
    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self._bert = bert.Bert(folder)
        self._vectors = lru_cache(maxsize=16)(self._encode)  # A source meets each alternative.

    @classmethod
    def load(cls, store: Store) -> Self:
        (model,) = catalogue("linker")
        folder = store.prepare(model, partial(bert.convert, layer=model.details["layer"]))
        return cls(folder, model.name)

    def link(self, pairs: Sequence[tuple[Line, Line]]) -> list[tuple[Link, ...]]:
        return [self._link(source, target) for source, target in pairs]

    def embed(self, line: Line) -> Floats:
        return np.asarray(self._encode(line.words).sum(axis=0))

    def _link(self, source: Line, target: Line) -> tuple[Link, ...]:
        if not source.words or not target.words:
            return ()
        return match(self._vectors(source.words) @ self._encode(target.words).T)

    def _encode(self, words: tuple[Word, ...]) -> Floats:
        """For each word, the mean over its pieces but those of its punctuation, at unit length."""
        ids: list[int] = []
        spans = []
        for word in words:
            before, core, after = peel(word.text)
            encode = self._bert.tokenize
            ids += encode(before, word.joined) if before else []
            start = len(ids)
            ids += encode(core or after or " ", word.joined or bool(before))
            spans.append(slice(start, len(ids)))
            ids += encode(after, joined=True) if core and after else []
        states = self._bert.encode(ids)
        vectors = np.array([states[span].mean(axis=0) for span in spans])
        vectors -= vectors.mean(axis=0) / 2  # This model spreads a sentence's gist over its words.
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def match(likeness: Floats) -> tuple[Link, ...]:
    """Links from a matrix of cosines. Sinkhorn's scaling makes words compete for each other."""
    rows, columns = ((np.arange(size) + 0.5) / size for size in likeness.shape)
    odds = np.exp((likeness - _DISORDER * np.abs(rows[:, None] - columns)) / _TEMPERATURE)
    for _ in range(5):
        odds /= np.sqrt(odds.sum(axis=0) * odds.sum(axis=1, keepdims=True))
    share = np.maximum(odds / odds.sum(axis=0), odds / odds.sum(axis=1, keepdims=True))
    mutual = (odds == odds.max(axis=0)) & (odds == odds.max(axis=1, keepdims=True))
    linked = (mutual | (share > _SHARE)) & (likeness > _LIKENESS)
    return tuple((i, j) for i, j in np.argwhere(linked).tolist())
