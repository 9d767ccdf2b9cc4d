"""Whether a sentence is of the kind that the corpus holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vivavoce.learn.ngram import NGram
from vivavoce.packs.concepts.parser import Parser, Tree

_LEAST_DEVIATION = 0.5  # A corpus made from templates varies less than real speech will.


@dataclass(frozen=True)
class Domain:
    """A trigram of words and concepts, and how it scores unseen sentences of the domain."""

    ngram: NGram
    mean: float
    deviation: float

    @classmethod
    def fit(cls, trees: Sequence[Tree]) -> Self:
        """Fit the trigram, and its usual score on every fifth sentence, which is held out."""
        rest = [tree for number, tree in enumerate(trees) if number % 5]
        parser, ngram = Parser.fit(rest), _trigram(rest)
        unseen = (parser.parse(tree.text, tree.tokens) for tree in trees[::5])
        scores = np.array([ngram.score(tree.symbols).mean() for tree in unseen])
        return cls(
            _trigram(trees), float(scores.mean()), max(float(scores.std()), _LEAST_DEVIATION)
        )

    def strangeness(self, tree: Tree) -> float:
        """By how many standard deviations the sentence is less likely than the domain's own."""
        return float(self.mean - self.ngram.score(tree.symbols).mean()) / self.deviation


def _trigram(trees: Sequence[Tree]) -> NGram:
    return NGram.fit([tree.symbols for tree in trees], 3)
