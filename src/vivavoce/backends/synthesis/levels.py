"""The loudness of synthetic speech: measuring it, and changing it without clicks or clipping."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vivavoce.backends.synthesis.controls import STEP_S, Reals
from vivavoce.protocols import Floats

_STANDARD_DB = -22  # below full scale; it leaves room for a stressed word in a loud sentence
_SILENCE_DB = -27  # below the level of the speech
_CEILING = 0.95
_LIMITER_STEPS = 3
_FADE_S = 0.01


def power(samples: Floats, rate: int) -> Reals:
    """The mean square of each step."""
    return np.add.reduceat(samples.astype(float) ** 2, _steps(samples, rate)) / (rate * STEP_S)


def to_standard_db(power: Reals) -> float:
    """The gain that makes every voice equally loud."""
    return float(_STANDARD_DB - 10 * np.log10(_speech_power(power)))


def audible(power: Reals) -> Reals:
    """The times of the steps that are not silent."""
    loud = power >= min(power.max(), _speech_power(power) * 10 ** (_SILENCE_DB / 10))
    return np.flatnonzero(loud) * STEP_S


def amplify(samples: Floats, rate: int, gains_db: Reals) -> Floats:
    """Apply a gain for each step, eased down around any peak that would pass the ceiling."""
    steps = _steps(samples, rate)
    room = _CEILING / np.maximum(np.maximum.reduceat(np.abs(samples), steps), 1e-9)
    gains = 10 ** (gains_db / 20)
    # A minimum over a wider window than the mean that follows keeps every sample within its room.
    limit = _around(np.minimum(room / _around(gains, 1).max(axis=1), 1), _LIMITER_STEPS + 1)
    gains = gains * _around(limit.min(axis=1), _LIMITER_STEPS).mean(axis=1)
    curve = np.interp(np.arange(len(samples)), steps + rate * STEP_S / 2, gains)
    return np.asarray(samples * curve, np.float32)


def faded(samples: Floats, rate: int) -> Floats:
    distance = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1])
    return (samples * np.minimum(distance / (_FADE_S * rate), 1)).astype(np.float32)


def _speech_power(power: Reals) -> float:
    return max(float(power[power >= power.mean() / 100].mean()), 1e-8)


def _steps(samples: Floats, rate: int) -> np.ndarray:
    return np.arange(0, len(samples) - 0.5, rate * STEP_S).astype(int)


def _around(values: Reals, reach: int) -> Reals:
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
