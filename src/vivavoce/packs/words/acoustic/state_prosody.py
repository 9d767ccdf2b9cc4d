"""Kano's vector: a word's frames, power, delta and delta-delta in each state of its model.

As a profile, the mean of its stretches is the whole word's, and so is the mean of its gains. The
slices' departures from those means say how the word shares its time and power among its states.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, pairwise
from statistics import median_low
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.features import with_deltas
from vivavoce.document import Profile
from vivavoce.packs.words.acoustic.context import PAUSE_S, ContextEffects, WordContext, contexts
from vivavoce.packs.words.acoustic.durations import align_states
from vivavoce.packs.words.acoustic.word_models import HOP_S, Visit, WordModels
from vivavoce.protocols import Floats

_LIMITS = np.array([2.0, 20.0, 3.0, 1.0])  # Beyond these, a change is no longer speech.


class MeasuredWord(NamedTuple):
    model: int
    states: Floats  # those four numbers, in a row for each state
    pause: bool  # whether one follows


def measure(
    models: WordModels, visits: Sequence[Visit], frames: Floats, power_db: Floats
) -> list[MeasuredWord]:
    power = with_deltas(power_db[:, None])
    measured = []
    for visit, pause in zip(
        align_states(models, frames, visits), pauses_after(visits), strict=True
    ):
        sums = np.add.reduceat(power[: visit.edges[-1]], visit.edges[:-1])
        states = np.column_stack([visit.durations, sums / visit.durations[:, None]])
        measured.append(MeasuredWord(visit.model, states.astype(np.float32), pause))
    return measured


def pauses_after(visits: Sequence[Visit]) -> list[bool]:
    gaps = (after.frames.start - before.frames.stop for before, after in pairwise(visits))
    return [*(gap * HOP_S >= PAUSE_S for gap in gaps), True][: len(visits)]


@dataclass(frozen=True, slots=True, eq=False)
class Norms:
    """The neutral reading of every word, in any place and between any neighbours."""

    models: WordModels
    states: Floats  # a row of the four numbers for each state
    context: ContextEffects = field(default_factory=ContextEffects)  # on the log of the frames

    @classmethod
    def fit(
        cls, models: WordModels, lines: Sequence[tuple[Sequence[MeasuredWord], Sequence[bool]]]
    ) -> Self:
        """From lines of words, and which are stressed: those only stand in for neutral ones."""
        sums, counts = np.zeros((len(models.stay), 4)), np.zeros((len(models.stay), 1))
        for words, stresses in lines:
            level_db = median_level_db(word.states for word in words)
            for (model, states, _), stressed in zip(words, stresses, strict=True):
                weight = 1e-3 if stressed else 1.0
                sums[models.states(model)] += weight * (states - [0, level_db, 0, 0])
                counts[models.states(model)] += weight
        norms = cls(models, (sums / counts.clip(1e-6)).astype(np.float32))
        for _ in range(3):  # A line's pace and level, and its words' contexts, settle each other.
            examples = [one for line in lines for one in norms._residuals(*line)]
            norms = replace(norms, context=ContextEffects.fit(examples))
        return norms

    def _residuals(
        self, words: Sequence[MeasuredWord], stresses: Sequence[bool]
    ) -> list[tuple[WordContext, Floats]]:
        """Of the line's neutral words, beyond its pace and level. One word alone shows nothing."""
        neutral = np.logical_not(stresses)
        if neutral.sum() < 2:
            return []
        line = np.r_[self._departures(words)[neutral].mean(axis=0), 0, 0]
        return [
            (context, (_logged(word.states) - _logged(self[word.model]) - line).astype(np.float32))
            for word, context in compress(zip(words, _contexts(words), strict=True), neutral)
        ]

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        own = {f"{name}.norms": self.states} | self.context.arrays(f"{name}.context")
        return self.models.arrays(name) | own

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], name: str) -> Self:
        context = ContextEffects.of(arrays, f"{name}.context")
        return cls(WordModels.of(arrays, name), arrays[f"{name}.norms"], context)

    def __getitem__(self, model: int) -> Floats:
        """Averaged over its contexts."""
        return self.states[self.models.states(model)]

    def neutral(self, context: WordContext) -> Floats:
        states = _logged(self[context.model]) + self.context(context)
        return np.column_stack([np.exp(states[:, 0]), states[:, 1:]])

    def neutrals(self, words: Sequence[MeasuredWord]) -> list[Floats]:
        return list(map(self.neutral, _contexts(words)))

    def pace(self, words: Sequence[MeasuredWord]) -> float:
        """Above 1 if the median word is shorter than its neutral reading."""
        return math.exp(-median_low(self._departures(words)[:, 0])) if words else 1.0

    def profiles(self, words: Sequence[MeasuredWord]) -> list[Profile]:
        """How each word departs from neutral, beyond the pace and level of the words around it."""
        if not words:
            return []
        wholes = self._departures(words)
        wholes -= [median_low(column) for column in wholes.T]
        profiles = []
        for word, neutral, whole in zip(words, self.neutrals(words), wholes, strict=True):
            change = _logged(word.states) - _logged(neutral)
            change[:, :2] += whole - change[:, :2].mean(axis=0)
            stretch, gain_db, slope, curve = map(tuple, change.T.round(3).tolist())
            profiles.append(Profile(stretch, gain_db, gain_slope=slope, gain_curve=curve))
        return profiles

    def _departures(self, words: Sequence[MeasuredWord]) -> Floats:
        pairs = zip(words, self.neutrals(words), strict=True)
        return np.array([_whole(word.states) - _whole(neutral) for word, neutral in pairs])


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


def median_level_db(words: Iterable[Floats]) -> float:
    return float(median_low(_whole(states)[1] for states in words))


def _contexts(words: Sequence[MeasuredWord]) -> list[WordContext]:
    return contexts([word.model for word in words], [word.pause for word in words])


def _logged(states: Floats) -> Floats:
    return np.column_stack([np.log(states[:, 0].clip(1e-3)), states[:, 1:]])


def _whole(states: Floats) -> Floats:
    """The log of a word's frames, and its mean power in dB."""
    power = np.average(10 ** (states[:, 1] / 10), weights=states[:, 0])
    return np.array([np.log(states[:, 0].sum()), 10 * np.log10(power)], np.float32)
