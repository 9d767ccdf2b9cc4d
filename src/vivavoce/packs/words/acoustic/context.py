"""How a word's states change with its place in the phrase, and with its neighbours.

A string's last digit is longer and fainter than its first, often by more than stress would change
it. These effects are linear, and are fitted by ridge regression: first those that all words share,
and then each word's own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.learn.ridge import Ridge
from vivavoce.protocols import Floats

PAUSE_S = 0.2
"""The silence that ends a phrase."""

_BIAS, _FIRST, _SECOND, _PENULTIMATE, _LAST, _PROGRESS = _PLACES = range(6)
_ALPHA = 2.0
_FEWEST = 3  # examples of a neighbour, for it to have an effect


class WordContext(NamedTuple):
    model: int
    features: Mapping[int, float]


def contexts(models: Sequence[int], pauses: Sequence[bool]) -> list[WordContext]:
    """For words in a row, given whether a pause follows each."""
    ends = [n for n, pause in enumerate(pauses, 1) if pause or n == len(models)]
    found = []
    for phrase in (models[first:end] for first, end in pairwise([0, *ends])):
        last = len(phrase) - 1
        for n, model in enumerate(phrase):
            places = {_FIRST: 0, _SECOND: 1, _PENULTIMATE: last - 1, _LAST: last}
            features = {feature: 1.0 for feature, place in places.items() if place == n}
            features |= {_BIAS: 1.0, _PROGRESS: n / max(last, 1)}
            features |= {len(_PLACES) + 2 * word: 1.0 for word in phrase[:n][-1:]}
            features |= {len(_PLACES) + 2 * word + 1: 1.0 for word in phrase[n + 1 :][:1]}
            found.append(WordContext(model, features))
    return found


@dataclass(frozen=True, slots=True, eq=False)
class ContextEffects:
    effects: Mapping[tuple[int, int], Floats] = field(default_factory=dict)
    """By model and feature, a row for each state."""

    @classmethod
    def fit(cls, examples: Iterable[tuple[WordContext, Floats]]) -> Self:
        """From how far each word's states were from their means."""
        by_model = defaultdict(list)
        for context, residuals in examples:
            by_model[context.model].append((context, residuals))
        if not by_model:
            return cls()
        every = [example for own in by_model.values() for example in own]
        places = _design([context for context, _ in every], _PLACES[1:])
        shared = Ridge.fit(places, [rows.mean(axis=0) for _, rows in every], _ALPHA).matrix[:-1]
        effects: dict[tuple[int, int], Floats] = {}
        for model, own in by_model.items():
            counts = Counter(feature for context, _ in own for feature in context.features)
            neighbours = sorted(f for f, n in counts.items() if n >= _FEWEST and f not in _PLACES)
            features = [*_PLACES[1:], *neighbours]
            x = _design([context for context, _ in own], features)
            y = np.array([rows for _, rows in own])
            y = y - (x[:, : len(shared)] @ shared)[:, None]
            matrix = Ridge.fit(x, y.reshape(len(y), -1), _ALPHA).matrix.reshape(-1, *y.shape[1:])
            matrix[: len(shared)] += shared[:, None]
            effects |= {(model, f): m for f, m in zip([*features, _BIAS], matrix, strict=True)}
        return cls(effects)

    def __call__(self, context: WordContext) -> Floats:
        """What to add to the means of the word's states."""
        terms = (
            value * self.effects[context.model, feature]
            for feature, value in context.features.items()
            if (context.model, feature) in self.effects
        )
        return np.asarray(sum(terms), np.float32)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        if not self.effects:
            return {}
        keys = np.array([(*key, len(rows)) for key, rows in self.effects.items()], np.int32)
        return {f"{name}.keys": keys, f"{name}.rows": np.concatenate([*self.effects.values()])}

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        """A pack of format 1 has none."""
        if f"{name}.keys" not in arrays:
            return cls()
        keys = arrays[f"{name}.keys"]
        blocks = np.split(arrays[f"{name}.rows"], np.cumsum(keys[:-1, 2]))
        return cls({(m, f): rows for (m, f, _), rows in zip(keys.tolist(), blocks, strict=True)})


def _design(found: Sequence[WordContext], features: Sequence[int]) -> Floats:
    rows = [[context.features.get(feature, 0) for feature in features] for context in found]
    return np.array(rows, np.float32)
