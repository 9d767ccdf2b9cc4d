"""Leans Whisper toward a glossary's terms, by shallow fusion with a tree of their tokens."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from vivavoce.protocols import Floats

# In nats. With 3 and 6, terms that were not said began to appear.
_BEGIN, _GO_ON = 2.0, 4.5


class TermBias:
    """Adds to the log probability of each token that begins or continues a term.

    The bonuses are bounded, so a term wins only where the sound already made it a near choice.
    """

    def __init__(self, terms: Iterable[str], tokens: Callable[[str], Sequence[int]]) -> None:
        tree: dict[tuple[int, ...], set[int]] = defaultdict(set)
        for term in terms:
            spellings = {f" {term}", f" {term[0].upper()}{term[1:]}"}
            if ord(term[0]) > 0xDFF:  # Scripts from Thai onward may have no space before a word.
                spellings.add(term)
            for spelling in spellings:
                path = tuple(tokens(spelling))
                for depth, token in enumerate(path):
                    tree[path[:depth]].add(token)
        self._next = {path: np.array(sorted(after)) for path, after in tree.items()}
        self._depth = max(map(len, tree), default=-1)

    def __call__(self, so_far: Sequence[int], scores: Floats) -> None:
        bonus = np.zeros_like(scores)
        for depth in range(min(self._depth, len(so_far)) + 1):
            after = self._next.get(tuple(so_far[len(so_far) - depth :]))
            if after is not None:
                bonus[after] = _GO_ON if depth else _BEGIN
        scores += bonus
