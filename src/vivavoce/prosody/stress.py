"""How surely each word was stressed: logistic regression, calibrated on left-out speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vivavoce.prosody.cues import AcousticCues
from vivavoce.prosody.shipped import shipped
from vivavoce.protocols import Floats

ACOUSTIC = "acoustic"

_SECOND_STRESS = 0.5  # Once a sentence has one stress, another needs this much less of a score.
_USUAL_WORDS = 9
_PRIOR_WORDS = 25  # Until a speaker has said this many, the usual scores count for more.
_CENTRING = 0.4


def inputs(contrasts: Floats, cues: AcousticCues, states: Floats | None) -> Floats:
    """A row a word. A mean over more frames is surer, so states count by the root of its length.

    Length counts only as far as the spelling explains it, since a drawl adds no evidence. Part of
    the sentence's mean state is taken away. It is mostly the voice, the language and the room, but
    it also tells whether the sentence has a focus.
    """
    if states is None:
        return contrasts
    seconds = np.minimum(cues.seconds, 0.1 + 0.2 * cues.syllables).clip(max=0.8)
    states = states - _CENTRING * (seconds @ states) / seconds.sum()
    sureness = np.sqrt(seconds / 0.35)[:, None]
    return np.hstack([contrasts, sureness, sureness * states], dtype=np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class StressModel:
    """A word is evidence for itself and its neighbours, which stress makes flatter and softer.

    In a yes-no question the accent is low and what follows is high, so a second set of weights is
    added to the first as far as the sentence is asking.
    """

    weights: Floats  # [set, input or bias, vote for the next word, itself and the previous]
    calibration: Floats  # the threshold, the log odds per unit of score, and the mean background

    @classmethod
    def load(cls, name: str) -> Self | None:
        """The model for the states of the recogniser of that name, if there is one."""
        tensors = shipped("stress")
        if f"{name}/weights" not in tensors:
            return None
        return cls(tensors[f"{name}/weights"], tensors[f"{name}/calibration"])

    @classmethod
    def acoustic(cls) -> Self:
        """The model that needs no states, and so serves any recogniser."""
        model = cls.load(ACOUSTIC)
        assert model
        return model

    def tensors(self, name: str) -> dict[str, Floats]:
        return {f"{name}/weights": self.weights, f"{name}/calibration": self.calibration}

    def scores(self, rows: Floats, asking: float) -> Floats:
        """For the words of one sentence. A long one is no likelier to hold a stress."""
        weights = self.weights[0] + np.float32(asking) * self.weights[1]
        votes = np.pad(rows @ weights[:-1] + weights[-1], ((1, 1), (0, 0)))
        own = votes[:-2, 0] + votes[1:-1, 1] + votes[2:, 2]
        return np.asarray(own - np.log(max(len(rows) / _USUAL_WORDS, 1)), np.float32)

    def margins(self, scores: Floats, asking: float, earlier: Sequence[float] = ()) -> Floats:
        """How far each word is above the threshold, given the speaker's earlier `background`.

        Some voices, languages and styles raise the score of every word. The threshold follows them.
        """
        threshold, _, usual = self.calibration
        own = np.r_[earlier, background(scores)]
        threshold += (own - usual).sum() / (len(own) + _PRIOR_WORDS)
        eased = np.minimum(scores + _SECOND_STRESS * (1 - asking), scores.max())
        return np.asarray(eased - threshold, np.float32)

    def emphases(self, scores: Floats, asking: float, earlier: Sequence[float] = ()) -> Floats:
        if len(scores) == 1:  # Stress is a contrast, and there is nothing to contrast with.
            return np.zeros(1, np.float32)
        log_odds = self.calibration[1] * self.margins(scores, asking, earlier)
        return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def background(scores: Floats) -> Floats:
    """A sentence's scores but for its highest. Their mean is the same with or without a stress."""
    return np.sort(scores)[:-1]
