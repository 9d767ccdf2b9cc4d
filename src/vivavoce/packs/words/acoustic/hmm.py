"""Hidden Markov models of any shape: the best path, and every state's posterior."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.learn.compiled import compiled
from vivavoce.protocols import Floats

Indices = NDArray[np.intp]
Doubles = NDArray[np.float64]
Arc = tuple[int, int, float]
"""From a node, to a node, with a log probability."""


class Hmm(NamedTuple):
    """Nodes joined by arcs. Each node emits by one column of a table of log likelihoods."""

    emits: Indices
    offsets: Indices  # node i's arcs are offsets[i]:offsets[i + 1]
    targets: Indices
    weights: Doubles
    first: Doubles  # the log probability of starting in each node
    last: Doubles

    @classmethod
    def of(
        cls,
        emits: Iterable[int],
        arcs: Iterable[Arc],
        first: Mapping[int, float],
        last: Mapping[int, float],
    ) -> Self:
        columns = np.fromiter(emits, np.intp)
        sources, targets, weights = map(np.array, zip(*sorted(arcs), strict=True))
        ends = np.full((2, len(columns)), -np.inf)
        ends[0, list(first)], ends[1, list(last)] = list(first.values()), list(last.values())
        offsets = np.searchsorted(sources, np.arange(len(columns) + 1))
        return cls(columns, offsets, targets, weights.astype(np.float64), ends[0], ends[1])


def viterbi(graph: Hmm, scores: Floats, beam: float = np.inf) -> tuple[Indices, float]:
    """The best path's node at each frame, and its log likelihood: -inf if no path fits.

    `scores` has one row a frame. Paths that fall more than `beam` behind are dropped, unless
    that leaves none that ends.
    """
    if not len(scores):
        return np.zeros(0, np.intp), -np.inf
    path, likelihood = _viterbi(np.ascontiguousarray(scores), graph, beam)
    return viterbi(graph, scores) if likelihood == -np.inf and beam < np.inf else (path, likelihood)


def forward_backward(graph: Hmm, scores: Floats) -> tuple[Floats, float]:
    """The posterior of each of `scores`' cells, and the log likelihood over all paths."""
    return _posteriors(np.ascontiguousarray(scores), graph)


@compiled()
def _viterbi(scores: Floats, graph: Hmm, beam: float) -> tuple[Indices, float]:
    emits, offsets, targets, weights, first, last = graph
    length, nodes = len(scores), len(emits)
    came_from = np.empty((length, nodes), np.int32)
    now, ahead = first.copy(), first.copy()
    # Few of a large dictionary's nodes are within the beam, so only those are visited.
    live, reached = np.arange(nodes), np.arange(nodes)
    size = count = nodes
    for t in range(length):
        live, reached, size, count, best = reached, live, count, 0, -np.inf
        for i in range(size):
            now[i], ahead[live[i]] = ahead[live[i]] + scores[t, emits[live[i]]], -np.inf
            best = max(best, now[i])
        for i in range(size):
            if now[i] > best - beam:
                for arc in range(offsets[live[i]], offsets[live[i] + 1]):
                    target, score = targets[arc], now[i] + weights[arc]
                    if score > ahead[target]:
                        if ahead[target] == -np.inf:
                            reached[count] = target
                            count += 1
                        ahead[target], came_from[t, target] = score, live[i]
    path, best = np.zeros(length, np.intp), -np.inf
    for i in range(size):
        if now[i] + last[live[i]] > best:
            path[-1], best = live[i], now[i] + last[live[i]]
    if best > -np.inf:
        for t in range(length - 2, -1, -1):
            path[t] = came_from[t, path[t + 1]]
    return path, best


@compiled()
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + float(np.log(1 + np.exp(low - high))) if low > high - 15 else high


@compiled()
def _posteriors(scores: Floats, graph: Hmm) -> tuple[Floats, float]:
    emits, offsets, targets, weights, first, last = graph
    length, nodes = len(scores), len(emits)
    beta = np.full((length, nodes), -np.inf)  # includes its own frame's score
    for t in range(length - 1, -1, -1):
        for node in range(nodes):
            rest = last[node] if t == length - 1 else -np.inf
            if t < length - 1:
                for arc in range(offsets[node], offsets[node + 1]):
                    rest = _log_add(rest, weights[arc] + beta[t + 1, targets[arc]])
            beta[t, node] = rest + scores[t, emits[node]]
    total = -np.inf
    for node in range(nodes):
        total = _log_add(total, first[node] + beta[0, node])

    # With beta known, the forward pass need only follow nodes whose posterior counts.
    posteriors = np.zeros(scores.shape, np.float32)
    alpha, ahead = first.copy(), first.copy()
    for t in range(length):
        alpha, ahead = ahead, alpha
        ahead[:] = -np.inf
        for node in range(nodes):
            if alpha[node] + beta[t, node] > total - 12:
                posteriors[t, emits[node]] += np.exp(alpha[node] + beta[t, node] - total)
                here = alpha[node] + scores[t, emits[node]]
                for arc in range(offsets[node], offsets[node + 1]):
                    ahead[targets[arc]] = _log_add(ahead[targets[arc]], here + weights[arc])
    return posteriors, total
