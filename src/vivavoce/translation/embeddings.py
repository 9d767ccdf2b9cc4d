"""Vectors for a line's words, from a multilingual encoder. Links and estimates both read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from vivavoce.document import Line
from vivavoce.models import bert
from vivavoce.models.catalogue import Model, catalogue
from vivavoce.models.store import Store
from vivavoce.protocols import Floats
from vivavoce.text.words import peel


@dataclass(frozen=True, eq=False)
class Embedding:
    words: Floats  # [layers, words, width], at unit length; the first layer is best for links
    last: Floats  # [words, width]: the last layer as it is
    sentence: Floats  # the mean of the last layer, which the model was trained to compare
    pieces: list[list[int]]  # each word's ids; common pieces have low ones


class Embedder:
    def __init__(self, folder: Path, model: Model) -> None:
        self.name, self.languages = model.name, frozenset(model.details["trained_on"].split())
        self._bert = bert.Bert(folder)
        self._cached = lru_cache(maxsize=64)(self._embed)  # A source meets each alternative.

    @classmethod
    def load(cls, store: Store) -> Self:
        (model,) = catalogue("linker")
        convert = partial(bert.convert, layers=model.details["layers"])
        return cls(store.prepare(model, convert), model)

    def embed(self, line: Line) -> Embedding:
        """The line must have words."""
        return self._cached(tuple((word.text, word.joined) for word in line.words))

    def alone(self, words: Sequence[str]) -> Floats:
        """Each word's vector out of context: the mean of its pieces' rows. No layer is run."""
        return np.array([self._bert.rows(self._bert.tokenize(word)).mean(axis=0) for word in words])

    def _embed(self, words: tuple[tuple[str, bool], ...]) -> Embedding:
        """A word's vector is the mean over its pieces, without those of its punctuation."""
        ids: list[int] = []
        spans, tokenize = [], self._bert.tokenize
        for text, joined in words:
            before, core, after = peel(text)
            ids += tokenize(before, joined) if before else []
            start = len(ids)
            ids += tokenize(core or after or " ", joined or bool(before))
            spans.append(slice(start, len(ids)))
            ids += tokenize(after, joined=True) if core and after else []
        states = self._bert.encode(ids)
        means = np.stack([states[:, span].mean(axis=1) for span in spans], axis=1)
        # This model spreads a sentence's gist over its words.
        vectors = means - means.mean(axis=1, keepdims=True) / 2
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
        return Embedding(vectors, means[-1], states[-1].mean(axis=0), [ids[s] for s in spans])
