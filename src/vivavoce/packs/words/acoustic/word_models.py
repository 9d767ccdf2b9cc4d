"""Whole-word HMMs: a left-to-right run of states for each word, and one for silence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.packs.words.acoustic.hmm import Arc, Hmm, Indices, viterbi
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.protocols import Floats

HOP_S = 0.005
"""The time between frames."""

SILENCE = 0
"""The model that comes before the words, which count from 1."""


@dataclass(frozen=True, slots=True, eq=False)
class Visit:
    """A path's way through one model."""

    model: int
    edges: Indices  # the frame at which each state begins, and then the end

    @property
    def frames(self) -> slice:
        return slice(int(self.edges[0]), int(self.edges[-1]))

    @property
    def durations(self) -> Indices:
        return np.diff(self.edges)


@dataclass(frozen=True, slots=True, eq=False)
class WordNetwork:
    """Copies of models, in slots, joined into one graph."""

    graph: Hmm
    models: Sequence[int]  # by slot
    heads: Indices  # each slot's first node, and then the number of nodes

    def decode(self, scores: Floats, beam: float = np.inf) -> list[Visit]:
        """What the best path visits, without the silences; nothing if no path fits."""
        path, likelihood = viterbi(self.graph, scores, beam)
        if likelihood == -np.inf:
            return []
        edges = np.append(np.flatnonzero(np.diff(path, prepend=-1)), len(path))
        nodes = path[edges[:-1]]
        slots = np.searchsorted(self.heads, nodes, "right") - 1
        entries = np.append(np.flatnonzero(nodes == self.heads[slots]), len(nodes))
        return [
            Visit(self.models[slots[first]], edges[first : after + 1])
            for first, after in pairwise(entries)
            if self.models[slots[first]] != SILENCE
        ]


@dataclass(frozen=True, eq=False)
class WordModels:
    sizes: Indices  # the states of each model, two or more
    stay: Floats  # each state's probability of lasting another frame
    mixtures: Mixtures

    @cached_property
    def heads(self) -> Indices:
        return np.append(0, np.cumsum(self.sizes))

    def states(self, model: int) -> Indices:
        return np.arange(self.heads[model], self.heads[model + 1])

    def path(self, visit: Visit) -> Indices:
        """The state at each of the visit's frames."""
        return np.repeat(self.states(visit.model), visit.durations)

    def paths(self, visits: Iterable[Visit], length: int) -> Indices:
        """The state at each of `length` frames, and -1 between the visits."""
        states = np.full(length, -1)
        for visit in visits:
            states[visit.frames] = self.path(visit)
        return states

    def network(
        self,
        models: Sequence[int],
        links: Iterable[Arc],
        first: Mapping[int, float],
        last: Mapping[int, float],
    ) -> WordNetwork:
        """Put a model in each slot; links, first and last name slots. Silence may repeat."""
        states = np.concatenate([self.states(model) for model in models])
        heads = np.append(0, np.cumsum(self.sizes[list(models)]))
        head, tail = heads.tolist(), (heads[1:] - 1).tolist()
        stay, leave = np.log([self.stay[states], 1 - self.stay[states]]).tolist()
        repeats = [(slot, slot, 0.0) for slot, model in enumerate(models) if model == SILENCE]
        arcs = [(node, node, weight) for node, weight in enumerate(stay)]
        arcs += [(n, n + 1, leave[n]) for a, b in pairwise(head) for n in range(a, b - 1)]
        arcs += [(tail[a], head[b], leave[tail[a]] + p) for a, b, p in (*links, *repeats)]
        starts = {head[slot]: weight for slot, weight in first.items()}
        ends = {tail[slot]: weight for slot, weight in last.items()}
        return WordNetwork(Hmm.of(states, arcs, starts, ends), models, heads)

    def chain(self, words: Sequence[int]) -> WordNetwork:
        """These words in order, with or without silence around each."""
        models = [SILENCE, *(model for word in words for model in (word, SILENCE))]
        end = len(models) - 1
        links = [(slot, slot + 1, 0.0) for slot in range(end)]
        links += [(slot, slot + 2, 0.0) for slot in range(1, end - 1, 2)]
        return self.network(models, links, {0: 0.0, 1: 0.0}, {end - 1: 0.0, end: 0.0})

    def align(self, frames: Floats, words: Sequence[int]) -> list[Visit]:
        """Where each of the words is said; nothing if there are too few frames for them."""
        return self.chain(words).decode(self.mixtures.log_likelihood(frames))

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return {
            f"{name}.sizes": self.sizes,
            f"{name}.stay": self.stay,
            **self.mixtures.arrays(name),
        }

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(arrays[f"{name}.sizes"], arrays[f"{name}.stay"], Mixtures.of(arrays, name))
