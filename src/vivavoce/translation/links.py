"""Which words translate which, by the likeness of their vectors in a multilingual encoder.

It needs only the two texts, so it works after any translator and after a person's edit.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from vivavoce.document import Line, Link
from vivavoce.models.store import Store
from vivavoce.protocols import Floats
from vivavoce.translation.embeddings import Embedder

_TEMPERATURE = 0.1
_DISORDER = 0.2  # likeness lost from one end of the sentence to the other; it breaks ties
_SHARE = 0.35  # of either word's probability, which a link must hold
_LIKENESS = 0.15  # below this cosine, words that are merely left over stay unlinked


class WordLinker:
    def __init__(self, embedder: Embedder) -> None:
        self.name, self.embedder = embedder.name, embedder

    @classmethod
    def load(cls, store: Store) -> Self:
        return cls(Embedder.load(store))

    def link(self, pairs: Sequence[tuple[Line, Line]]) -> list[tuple[Link, ...]]:
        return [self._link(source, target) for source, target in pairs]

    def embed(self, line: Line) -> Floats:
        return np.asarray(self.embedder.embed(line).words[0].sum(axis=0))

    def _link(self, source: Line, target: Line) -> tuple[Link, ...]:
        if not source.words or not target.words:
            return ()
        first, second = (self.embedder.embed(line).words[0] for line in (source, target))
        return match(first @ second.T)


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
