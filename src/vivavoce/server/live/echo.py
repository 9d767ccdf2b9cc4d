"""Detects the interpreter's own voice when it comes back from a loudspeaker.

The sound is compared and not the words, since people do repeat what they have just heard.
"""

import numpy as np

from vivavoce.protocols import RATE, Floats

_STEP = 4  # Pitch harmonics below 2 kHz are enough, and they tolerate clocks that drift.
_REMEMBERED = 45 * RATE // _STEP
_FRAME = RATE // _STEP // 10
_PEAK = 20  # in standard deviations of the correlation
_COVERED = 0.75  # the share of a turn's energy that must fall where the voice spoke


class EchoDetector:
    def __init__(self) -> None:
        self._said = np.zeros(0, np.float32)

    def remember(self, samples: Floats) -> None:
        self._said = np.concatenate([self._said, _decimated(samples)])[-_REMEMBERED:]

    def is_echo(self, samples: Floats) -> bool:
        """Whether the sound is mostly a delayed, filtered copy of what was lately said."""
        heard = _decimated(samples)
        latest = self._said[-len(heard) :]  # A faint echo stands out better from less.
        return _contains(latest, heard) or _contains(self._said, heard)


def _contains(said: Floats, heard: Floats) -> bool:
    if min(len(said), len(heard)) < _FRAME:
        return False
    size = 1 << (len(said) + len(heard)).bit_length()
    cross = np.fft.rfft(said, size) * np.fft.rfft(heard, size).conj()
    # Phase alone (GCC-PHAT) gives one sharp peak at the delay, whatever the room has done.
    correlation = np.abs(np.fft.irfft(cross / (np.abs(cross) + 1e-12), size))
    lag = int(correlation.argmax())
    overlaps = len(said) + len(heard)
    if correlation[lag] < _PEAK * np.sqrt(np.sum(correlation**2) / overlaps):
        return False
    aligned = np.pad(said, (0, size - len(said))).take(lag + np.arange(len(heard)), mode="wrap")
    voice, turn = _energies(aligned), _energies(heard)
    return bool(turn[voice > 1e-3 * voice.max()].sum() > _COVERED * turn.sum())


def _decimated(samples: Floats) -> Floats:
    kernel = np.hanning(4 * _STEP + 1).astype(np.float32)
    return np.convolve(np.pad(samples, (0, 1)), kernel)[::_STEP].astype(np.float32)


def _energies(samples: Floats) -> Floats:
    return np.add.reduceat(samples**2, np.arange(0, len(samples), _FRAME))
