"""How surely each word was stressed: logistic regression, calibrated on left-out speech."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vivavoce.prosody.cues import AcousticCues
from vivavoce.prosody.shipped import shipped
from vivavoce.protocols import Floats

ACOUSTIC = "acoustic"

_SECOND_STRESS = 0.7  # Once a sentence has one stress, another needs this much less of a score.
_USUAL_WORDS = 9
_BASELINE = 0.0  # the share of the sentence's median score that is taken from every word


def inputs(contrasts: Floats, cues: AcousticCues, states: Floats | None) -> Floats:
    """A row a word. A mean over more frames is surer, so states count by the root of its length."""
    if states is None:
        return contrasts
    sureness = np.sqrt(cues.seconds.clip(max=0.8) / 0.35)[:, None]
    return np.hstack([contrasts, sureness, sureness * states], dtype=np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class StressModel:
    """A word is evidence for itself and its neighbours, which stress makes flatter and softer.

    In a yes-no question the accent is low and what follows is high, so a second set of weights is
    added to the first as far as the sentence is asking.
    """

    weights: Floats  # [set, input or bias, vote for the next word, itself and the previous]
    calibration: Floats  # the score at which a word counts as stressed, and the log odds per unit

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
        own -= np.log(max(len(rows) / _USUAL_WORDS, 1)) + _BASELINE * np.median(own)
        return np.asarray(np.minimum(own + _SECOND_STRESS, own.max()), np.float32)

    def __call__(self, rows: Floats, asking: float) -> Floats:
        if len(rows) == 1:  # Stress is a contrast, and there is nothing to contrast with.
            return np.zeros(1, np.float32)
        threshold, slope = self.calibration
        return np.asarray(0.5 + 0.5 * np.tanh(slope * (self.scores(rows, asking) - threshold) / 2))
