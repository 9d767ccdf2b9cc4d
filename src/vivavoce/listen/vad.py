"""Voice activity detection by Silero VAD, behind an automatic gain control."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from vivavoce.models.runtime import Session, open_session
from vivavoce.parallel import once
from vivavoce.protocols import RATE, Floats

HOP = 512
"""Samples for each probability: 32 ms."""
HOP_S = HOP / RATE

ONSET, OFFSET = 0.5, 0.3  # probabilities at which speech begins, and ends
LEAST_SPEECH = 3  # hops

_CONTEXT = 64
_PEAK = 0.5  # what the detector is shown of the loudest recent sound
_RELEASE_DB_PER_S = 3.0
_QUIETEST = 3e-4  # Sound below -70 dB is not raised any further.


@once
def _silero() -> Session:
    return open_session(Path(__file__).with_name("weights") / "silero_vad.onnx")


def runs(mask: ArrayLike) -> list[tuple[int, int]]:
    """The first index of each run of true values, and the index after it."""
    edges = np.flatnonzero(np.diff(np.asarray(mask, bool), prepend=False, append=False))
    return [(first, after) for first, after in edges.reshape(-1, 2).tolist()]


def weakest(chances: ArrayLike) -> int:
    """The hop at which speech without a pause is best cut."""
    return 1 + int(np.convolve(np.asarray(chances), np.ones(3), "valid").argmin())


class SpeechDetector:
    """A streaming detector, which holds the state of one recording or microphone."""

    def __init__(self) -> None:
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._held = np.zeros(_CONTEXT, np.float32)
        self._peak = 0.0
        self.feed(np.zeros(16 * HOP, np.float32))  # Cold, it misses a word that begins at once.

    def feed(self, samples: Floats) -> Floats:
        """The probability of speech in each hop that these samples complete."""
        held = np.concatenate([self._held, samples])
        count = (len(held) - _CONTEXT) // HOP
        self._held = held[count * HOP :]
        if not count:
            return np.zeros(0, np.float32)
        hops = np.lib.stride_tricks.sliding_window_view(held, _CONTEXT + HOP)[::HOP]
        release = 10 ** (-_RELEASE_DB_PER_S * count * HOP / RATE / 20)
        self._peak = max(float(np.abs(hops).max()), self._peak * release, _QUIETEST)
        inputs = {"input": hops * np.float32(_PEAK / self._peak), **self._state}
        probabilities, self._state["h"], self._state["c"] = _silero().run(None, inputs)
        return np.asarray(probabilities, np.float32).reshape(-1)
