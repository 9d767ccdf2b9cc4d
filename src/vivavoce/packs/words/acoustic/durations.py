"""Aligning a word's states under an explicit duration model, as in a hidden semi-Markov model.

An HMM rushes through some states in one frame and lingers in others, differently each time. Here
a state of d frames, where its share of the word would be e, costs stiffness e ln²(d / e) / 2.
"""

from collections.abc import Sequence

import numpy as np

from vivavoce.learn.compiled import compiled
from vivavoce.packs.words.acoustic.baum_welch import TrainingUtterance, evenly, from_paths
from vivavoce.packs.words.acoustic.hmm import Doubles, Indices
from vivavoce.packs.words.acoustic.word_models import Visit, WordModels
from vivavoce.protocols import Floats

_STIFFNESS = 40.0
_MOST = 4  # times its share that a state may last


def retrain_with_durations(
    models: WordModels, examples: Sequence[TrainingUtterance], floor: float
) -> WordModels:
    """Retrain, from states that share each word equally, with the durations held in check."""
    paths = [np.full(len(example.frames), -1) for example in examples]
    for example, path in zip(examples, paths, strict=True):
        for visit in models.align(example.frames, example.words):
            path[visit.frames] = evenly(models.states(visit.model), visit.durations.sum())
    for _ in range(3):
        models = from_paths(models.sizes, examples, paths, floor)
        paths = [_aligned_path(models, example) for example in examples]
    return from_paths(models.sizes, examples, paths, floor)


def _aligned_path(models: WordModels, example: TrainingUtterance) -> Indices:
    visits = align_states(models, example.frames, models.align(example.frames, example.words))
    return models.paths(visits, len(example.frames))


def align_states(models: WordModels, frames: Floats, visits: Sequence[Visit]) -> list[Visit]:
    """The same words at the same times, with new edges between their states."""
    found = []
    for visit in visits:
        states = models.states(visit.model)
        scores = models.mixtures.log_likelihood(frames[visit.frames], states)
        sums = np.pad(scores.cumsum(axis=0, dtype=np.float64), [(1, 0), (0, 0)])
        usual = 1 / (1 - models.stay[states].astype(np.float64))
        edges = _best_edges(
            np.ascontiguousarray(sums), usual * len(scores) / usual.sum(), _STIFFNESS
        )
        found.append(Visit(visit.model, visit.edges[0] + edges))
    return found


@compiled()
def _best_edges(sums: Doubles, shares: Doubles, stiffness: float) -> Indices:
    ends, states = sums.shape
    best = np.full((states + 1, ends), -np.inf)
    lengths = np.zeros((states + 1, ends), np.intp)
    best[0, 0] = 0
    for state in range(states):
        for length in range(1, min(int(_MOST * shares[state]) + 2, ends)):
            cost = stiffness * shares[state] * np.log(length / shares[state]) ** 2 / 2
            for end in range(length, ends):
                start = end - length
                score = best[state, start] + sums[end, state] - sums[start, state] - cost
                if score > best[state + 1, end]:
                    best[state + 1, end], lengths[state + 1, end] = score, length
    edges = np.full(states + 1, ends - 1, np.intp)
    for state in range(states, 0, -1):
        edges[state - 1] = edges[state] - lengths[state, edges[state]]
    return edges
