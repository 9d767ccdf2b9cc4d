"""Relabelling words so that a speaker's like sounds are one word, and unlike sounds are not.

Adaptation learns from the first pass, so it keeps a steady mistake, such as every "two" heard as
"four". But those do not sound like the speaker's real "four". So the labels are chosen to maximise

    sum over tokens of the word model's score  -  weight * sum over words of their tokens' scatter

which is k-means under dynamic time warping (DTW), with the models' scores as a prior.
"""

from collections.abc import Sequence

import numpy as np

from vivavoce.errors import needing_extra
from vivavoce.learn.compiled import compiled
from vivavoce.packs.words.acoustic.hmm import Doubles, Indices
from vivavoce.protocols import Floats

with needing_extra("packs", "Training or using a pack"):
    from scipy.cluster.hierarchy import linkage

_WEIGHT = 15.0  # in log likelihood a frame, for the distance between two different words
_ALIKE = 0.55  # of that distance; nearer tokens attract, and further ones repel


def consistent_labels(scores: Doubles, distances: Doubles, labels: Indices) -> Indices:
    """`scores[token, word]` is a log likelihood a frame. Groups of like tokens move together."""
    different = labels[:, None] != labels
    if not different.any():
        return labels
    costs = _WEIGHT * (distances / np.median(distances[different]) - _ALIKE)
    np.fill_diagonal(costs, 0)
    labels = labels.copy()
    for _ in labels:
        members = np.eye(scores.shape[1])[labels]
        sizes, sums = members.sum(axis=0), (members * (costs @ members)).sum(axis=0) / 2
        groups = _groups(distances, labels)
        rows, old = np.arange(len(groups)), labels[groups.argmax(axis=1)]
        size, inner = groups.sum(axis=1), ((groups @ costs) * groups).sum(axis=1) / 2
        across = groups @ costs @ members
        scatter = sums / sizes.clip(1)
        joined = (sums + across + inner[:, None]) / (sizes + size[:, None]) - scatter
        left = (sums[old] - across[rows, old] + inner) / (sizes[old] - size).clip(1) - scatter[old]
        gains = groups @ scores
        gains -= gains[rows, old, None] + joined + left[:, None]
        gains[rows, old] = 0
        group, word = np.unravel_index(gains.argmax(), gains.shape)
        if gains[group, word] <= 1e-6:
            break
        labels[groups[group] > 0] = word
    return labels


def _groups(distances: Doubles, labels: Indices) -> Doubles:
    """A row of ones and zeros for each token, and for each cluster of one word's tokens."""
    groups = []
    for word in np.unique(labels):
        own = np.flatnonzero(labels == word)
        tree = list(np.eye(len(labels))[own])
        if len(own) > 1:
            merges = linkage(distances[np.ix_(own, own)][np.triu_indices(len(own), 1)], "average")
            for first, second in merges[:, :2].astype(int):
                tree.append(tree[first] + tree[second])
        groups += tree
    return np.array(groups)


def dtw_distances(tokens: Sequence[Floats]) -> Doubles:
    """Between every two tokens, the mean squared distance of frames along their best warping."""
    frames = np.concatenate(tokens)
    squares = np.square(frames).sum(axis=1)
    edges = np.cumsum([0, *map(len, tokens)])
    return _warp(squares[:, None] + squares - 2 * frames @ frames.T, edges)


@compiled()
def _warp(costs: Floats, edges: Indices) -> Doubles:
    distances = np.zeros((len(edges) - 1, len(edges) - 1))
    for a in range(len(distances)):
        for b in range(a):
            rows, columns = edges[a + 1] - edges[a], edges[b + 1] - edges[b]
            best = np.full((rows + 1, columns + 1), np.inf)
            best[0, 0] = 0
            for i in range(rows):
                for j in range(columns):
                    cost = costs[edges[a] + i, edges[b] + j]
                    best[i + 1, j + 1] = cost + min(
                        best[i, j] + cost, best[i, j + 1], best[i + 1, j]
                    )
            distances[a, b] = distances[b, a] = best[rows, columns] / (rows + columns)
    return distances
