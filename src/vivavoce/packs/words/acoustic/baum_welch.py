"""Training word models from transcripts without times, by embedded Baum-Welch.

Throughout, `floor` is the least variance of a state, as a share of the variance of all frames.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vivavoce.packs.words.acoustic.hmm import Hmm, Indices, forward_backward
from vivavoce.packs.words.acoustic.mixture import Statistics
from vivavoce.packs.words.acoustic.word_models import SILENCE, WordModels
from vivavoce.protocols import Floats

_SILENCE_STATES = 5
_FEWEST_STATES = 3
# The first guess at silence is this far below the loudest frame, and this near the quietest.
_BELOW_LOUDEST_DB, _ABOVE_QUIETEST_DB = 30, 15
_SILENCE_STAYS = 0.9


@dataclass(frozen=True, slots=True, eq=False)
class TrainingUtterance:
    frames: Floats
    power_db: Floats
    words: tuple[int, ...]


def fit(examples: Sequence[TrainingUtterance], states: int, floor: float) -> WordModels:
    """Models of one Gaussian a state. The words count from 1, and each has an example."""
    models = _flat_start(examples, states, floor)
    for _ in range(5):
        models = reestimate(models, examples, floor)
    return models


def _flat_start(examples: Sequence[TrainingUtterance], states: int, floor: float) -> WordModels:
    """First models, from sharing each example's loud frames equally among its words' states.

    A word gets fewer than `states` if its shorter sayings would not give each two frames.
    """
    loud = [_sounding(example.power_db) for example in examples]
    words = np.concatenate([example.words for example in examples])
    counts = [len(example.words) for example in examples]
    lengths = np.repeat([mask.sum() for mask in loud], counts) / np.repeat(counts, counts)
    short = [np.quantile(lengths[words == word], 0.1) for word in range(1, words.max() + 1)]
    fitting = np.clip(np.array(short) // 2, _FEWEST_STATES, states)
    sizes = np.append(_SILENCE_STATES, fitting).astype(np.intp)
    runs = np.split(np.arange(sizes.sum()), np.cumsum(sizes))
    paths = [np.full(len(mask), -1) for mask in loud]
    for example, mask, path in zip(examples, loud, paths, strict=True):
        path[mask] = evenly(np.concatenate([runs[word] for word in example.words]), mask.sum())
    return from_paths(sizes, examples, paths, floor)


def _sounding(power_db: Floats) -> NDArray[np.bool_]:
    least = min(power_db.max() - _BELOW_LOUDEST_DB, power_db.min() + _ABOVE_QUIETEST_DB)
    return np.asarray(power_db > least)


def evenly(states: Indices, frames: int) -> Indices:
    return states[np.arange(frames) * len(states) // max(frames, 1)]


def from_paths(
    sizes: Indices, examples: Sequence[TrainingUtterance], paths: Iterable[Indices], floor: float
) -> WordModels:
    """Models of one Gaussian a state, from each frame's state; -1 stands for silence."""
    statistics = Statistics(1, sizes.sum(), examples[0].frames.shape[1])
    for example, spoken in zip(examples, paths, strict=True):
        path = spoken.copy()
        silent = np.flatnonzero(spoken < 0)
        path[silent] = evenly(np.arange(sizes[SILENCE]), len(silent))
        used = np.unique(path)
        statistics.add(example.frames, (path == used[None, :, None]).astype(np.float32), used)
    return _estimate(sizes, statistics, examples, floor)


def reestimate(
    models: WordModels,
    examples: Sequence[TrainingUtterance],
    floor: float,
    onto: Sequence[TrainingUtterance] | None = None,
) -> WordModels:
    """One round of EM. With `onto`, the same speech as another front end hears it, the examples
    decide the alignment and the new models describe those frames (single-pass retraining)."""

    @cache
    def chain(words: tuple[int, ...]) -> tuple[Hmm, Indices]:
        graph = models.chain(words).graph
        used, columns = np.unique(graph.emits, return_inverse=True)
        return graph._replace(emits=columns), used

    statistics = Statistics(*models.mixtures.means.shape)
    for example, counted in zip(examples, onto or examples, strict=True):
        graph, used = chain(example.words)
        scores, shares = models.mixtures.posteriors(example.frames, used)
        shares *= forward_backward(graph, scores.T)[0].T
        statistics.add(counted.frames, shares, used)
    return _estimate(models.sizes, statistics, examples, floor)


def grow(
    models: WordModels, examples: Sequence[TrainingUtterance], floor: float, components: int
) -> WordModels:
    """Double each state's Gaussians until it has `components`, with rounds of EM after each."""
    while len(models.mixtures.weights) < components:
        models = replace(models, mixtures=models.mixtures.split())
        for _ in range(2):
            models = reestimate(models, examples, floor)
    return models


def _estimate(
    sizes: Indices, statistics: Statistics, examples: Sequence[TrainingUtterance], floor: float
) -> WordModels:
    # No state is skipped, so each is left once whenever its word is said.
    said = np.bincount(np.concatenate([example.words for example in examples]))
    stay = np.clip(1 - np.repeat(said, sizes) / (statistics.counts + 1e-3), 0.1, 0.99)
    stay[: sizes[SILENCE]] = _SILENCE_STAYS
    return WordModels(sizes, stay.astype(np.float32), statistics.estimate(floor))
