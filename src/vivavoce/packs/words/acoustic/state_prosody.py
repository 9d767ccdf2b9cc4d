"""Kano's vector: a word's frames, power, delta and delta-delta in each state of its model.

As a profile, the mean of its stretches is the whole word's, and so is the mean of its gains. The
slices' departures from those means say how the word shares its time and power among its states.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_high, median_low
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.features import with_deltas
from vivavoce.document import Profile
from vivavoce.packs.words.acoustic.durations import settled
from vivavoce.packs.words.acoustic.word_models import Visit, WordModels
from vivavoce.protocols import Floats

Measured = tuple[int, Floats]
"""A model, and those four numbers in a row for each of its states."""

_LIMITS = np.array([2.0, 20.0, 3.0, 1.0])  # Beyond these, a change is no longer speech.


def measure(
    models: WordModels, visits: Sequence[Visit], frames: Floats, power_db: Floats
) -> list[Measured]:
    power = with_deltas(power_db[:, None])
    measured = []
    for visit in settled(models, frames, visits):
        sums = np.add.reduceat(power[: visit.edges[-1]], visit.edges[:-1])
        states = np.column_stack([visit.durations, sums / visit.durations[:, None]])
        measured.append((visit.model, states.astype(np.float32)))
    return measured


@dataclass(frozen=True, slots=True, eq=False)
class Norms:
    """The neutral reading of every word."""

    models: WordModels
    states: Floats  # a row of the four numbers for each state

    @classmethod
    def fit(
        cls, models: WordModels, lines: Iterable[tuple[Sequence[Measured], Sequence[bool]]]
    ) -> Self:
        """From lines of words, and which are stressed: those only stand in for neutral ones."""
        sums, counts = np.zeros((len(models.stay), 4)), np.zeros((len(models.stay), 1))
        for words, stresses in lines:
            level_db = median_level_db(words)
            for (model, states), stressed in zip(words, stresses, strict=True):
                weight = 1e-3 if stressed else 1.0
                sums[models.states(model)] += weight * (states - [0, level_db, 0, 0])
                counts[models.states(model)] += weight
        return cls(models, (sums / counts.clip(1e-6)).astype(np.float32))

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return self.models.arrays(name) | {f"{name}.norms": self.states}

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(WordModels.of(arrays, name), arrays[f"{name}.norms"])

    def __getitem__(self, model: int) -> Floats:
        return self.states[self.models.states(model)]

    def pace(self, words: Sequence[Measured]) -> float:
        """Above 1 if the median word is shorter than its neutral reading."""
        ratios = [self[model][:, 0].sum() / states[:, 0].sum() for model, states in words]
        return float(median_high(ratios or [1.0]))

    def profiles(self, words: Sequence[Measured]) -> list[Profile]:
        """How each word departs from neutral, beyond the pace and level of the words around it."""
        if not words:
            return []
        wholes = np.array([_whole(states) - _whole(self[model]) for model, states in words])
        wholes -= [median_low(column) for column in wholes.T]
        profiles = []
        for (model, states), whole in zip(words, wholes, strict=True):
            change = np.c_[np.log(states[:, 0] / self[model][:, 0]), (states - self[model])[:, 1:]]
            change[:, :2] += whole - change[:, :2].mean(axis=0)
            stretch, gain_db, slope, curve = map(tuple, change.T.round(3).tolist())
            profiles.append(Profile(stretch, gain_db, gain_slope=slope, gain_curve=curve))
        return profiles


def reading(neutral: Floats, profile: Profile) -> Floats:
    """The states' four numbers when a word is said with a profile, of any number of slices."""
    measures = profile.stretch, profile.gain_db, profile.gain_slope, profile.gain_curve
    change = np.column_stack([by_state(values, len(neutral)) for values in measures]).clip(
        -_LIMITS, _LIMITS
    )
    states = np.c_[neutral[:, 0] * np.exp(change[:, 0]), (neutral + change)[:, 1:]]
    stretch, gain_db = _whole(neutral) + change[:, :2].mean(axis=0) - _whole(states)
    return np.asarray(states * [np.exp(stretch), 1, 1, 1] + [0, gain_db, 0, 0], np.float32)


def by_state(slices: Sequence[float], states: int) -> Floats:
    return np.asarray(np.repeat(slices or [0], states).reshape(states, -1).mean(axis=1), np.float32)


def median_level_db(words: Sequence[Measured]) -> float:
    return float(median_low(_whole(states)[1] for _, states in words))


def _whole(states: Floats) -> Floats:
    """The log of a word's frames, and its mean power in dB."""
    power = np.average(10 ** (states[:, 1] / 10), weights=states[:, 0])
    return np.array([np.log(states[:, 0].sum()), 10 * np.log10(power)], np.float32)
