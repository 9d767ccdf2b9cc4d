"""The best words for a stretch of phone scores: the dictionary's, or new ones phone by phone."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vivavoce.packs.lexicon.phone_set import PHONES
from vivavoce.packs.words.acoustic.hmm import Arc, Hmm, viterbi
from vivavoce.protocols import Floats, Phones

SILENCE = 2 * len(PHONES)
"""The last column of the scores. Before it, each phone has one for either half."""


_COLUMN = {phone: 2 * index for index, phone in enumerate(PHONES)}
_BEAM = 50.0
_WEIGHT = 2.0  # of the language model against the sound
_BONUS = 6.5  # for each phone, or the language model would have them dropped
_PAUSE = -3.0


class DecodedWord(NamedTuple):
    """A word, with the frames at which each of its phones begins, and at which it ends."""

    phones: Phones
    edges: tuple[int, ...]


class _SearchGraph:
    """Phones of two states each, joined into words. Node 0 is silence."""

    def __init__(self) -> None:
        self.emits = [SILENCE]
        self.arcs: list[Arc] = [(0, 0, 0.0)]
        self.starts: dict[int, float] = {}  # a word's first node, and the cost of entering there
        self.ends: dict[int, float] = {}

    def phone(self, phone: str) -> int:
        """Add a phone's two nodes, and return the first."""
        node = len(self.emits)
        self.emits += [_COLUMN[phone], _COLUMN[phone] + 1]
        self.arcs += [(node, node, 0.0), (node, node + 1, 0.0), (node + 1, node + 1, 0.0)]
        return node

    def words(self, path: NDArray[np.intp], emits: NDArray[np.intp]) -> list[DecodedWord]:
        changes = np.flatnonzero(np.diff(path, prepend=-1) * (emits[path] % 2 == 0)).tolist()
        words: list[DecodedWord] = []
        for start, end in pairwise([*changes, len(path)]):
            if node := int(path[start]):
                phones, edges = ((), (start,)) if node in self.starts else words.pop()
                words.append(DecodedWord((*phones, PHONES[emits[node] // 2]), (*edges, end)))
        return words


class Search:
    """A unigram model of words, given by their counts. All counts equal make it a 0-gram.

    `novelty` is the chance that a word is not among them. Such a word follows a bigram model of
    the known words' phones; with no known words, this is a plain phone recogniser.
    """

    def __init__(self, counts: Mapping[Phones, float], novelty: float) -> None:
        self._network = network = _SearchGraph()
        if novelty < 1:
            _add_tree(network, counts, math.log((1 - novelty) / sum(counts.values())))
        if novelty > 0:
            _add_loop(network, counts, math.log(novelty))
        entries = {0: _PAUSE} | network.starts
        for end, leaving in ({0: 0.0} | network.ends).items():
            network.arcs += [(end, n, leaving + cost) for n, cost in entries.items() if end or n]
        first, last = {0: 0.0} | network.starts, {0: 0.0} | network.ends
        self._graph = Hmm.of(network.emits, network.arcs, first, last)
        network.arcs.clear()

    def __call__(self, scores: Floats) -> list[DecodedWord]:
        path, _ = viterbi(self._graph, scores, _BEAM)
        return self._network.words(path, self._graph.emits)


def align(words: Sequence[Phones], scores: Floats) -> list[DecodedWord]:
    """Times for words that are known to have been said; none if the sound is too short."""
    network, before = _SearchGraph(), [0]
    for word in words:
        for index, phone in enumerate(word):
            node = network.phone(phone)
            network.arcs += [(previous, node, 0.0) for previous in before]
            network.starts |= {} if index else {node: 0.0}
            before = [node + 1]
        pause = len(network.emits)
        network.emits.append(SILENCE)
        network.arcs += [(before[0], pause, _PAUSE), (pause, pause, 0.0)]
        before.append(pause)
    graph = Hmm.of(network.emits, network.arcs, {0: 0.0, 1: 0.0}, dict.fromkeys(before, 0.0))
    path, likelihood = viterbi(graph, scores)
    path[graph.emits[path] == SILENCE] = 0
    return network.words(path, graph.emits) if likelihood > -np.inf else []


def columns(words: Sequence[DecodedWord], frames: int) -> NDArray[np.intp]:
    """Each frame's column of the scores, with every phone cut in the middle."""
    labels = np.full(frames, SILENCE)
    for word in words:
        for phone, (start, end) in zip(word.phones, pairwise(word.edges), strict=True):
            labels[start:end] = _COLUMN[phone]
            labels[(start + end + 1) // 2 : end] += 1
    return labels


def _add_tree(network: _SearchGraph, counts: Mapping[Phones, float], share: float) -> None:
    nodes: dict[Phones, int] = {}
    for word, count in counts.items():
        for size in range(1, len(word) + 1):
            if word[:size] not in nodes:
                nodes[word[:size]] = node = network.phone(word[size - 1])
                if size == 1:
                    network.starts[node] = _BONUS
                else:
                    network.arcs.append((nodes[word[: size - 1]] + 1, node, _BONUS))
        network.ends[nodes[word] + 1] = _WEIGHT * (share + math.log(count))


def _add_loop(network: _SearchGraph, counts: Mapping[Phones, float], share: float) -> None:
    edge = len(PHONES)
    pairs = np.zeros((edge + 1, edge + 1))
    for word in counts:
        indices = [edge, *(_COLUMN[phone] // 2 for phone in word), edge]
        np.add.at(pairs, (indices[:-1], indices[1:]), 1)
    singles = pairs.sum(axis=0) + 1
    pairs += 10 * singles / singles.sum()
    costs = _WEIGHT * np.log(pairs / pairs.sum(axis=1, keepdims=True))
    firsts, others = ([network.phone(phone) for phone in PHONES] for _ in range(2))
    for a, (first, other) in enumerate(zip(firsts, others, strict=True)):
        network.starts[first] = _WEIGHT * share + costs[edge, a] + _BONUS
        for node in (first + 1, other + 1):
            network.ends[node] = costs[a, edge]
            network.arcs += [(node, to, costs[a, b] + _BONUS) for b, to in enumerate(others)]
