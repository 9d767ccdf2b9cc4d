"""Loudness and true peak by ITU-R BS.1770, and a limiter. Sound is (samples, channels)."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from vivavoce.audio.features import rfft
from vivavoce.protocols import Floats

BLOCK_S = 0.1
LIMITER_REACH_S = 0.06
"""The limiter's gain at a sample depends on no sound that is further away."""

# The standard's high shelf and high pass, as numerators and denominators at 48 kHz.
_K_FILTERS = (
    (
        (1.53512485958697, -2.69169618940638, 1.19839281085285),
        (1, -1.69065929318241, 0.73248077421585),
    ),
    ((1, -2, 1), (1, -1.99004745483398, 0.99007225036621)),
)
_CHANNEL_WEIGHTS = {"LFE": 0.0, "SL": 1.41, "SR": 1.41, "BL": 1.41, "BR": 1.41}
_OFFSET_DB, _ABSOLUTE_GATE, _RELATIVE_GATE = -0.691, 10**-6.9309, 0.1

_TAPS = np.arange(-11, 13)
_DISTANCES = _TAPS[:, None] - np.arange(1, 4) / 4
_INTERPOLATOR = (np.sinc(_DISTANCES) * np.cos(np.pi * _DISTANCES / 25) ** 2).astype(np.float32)
_MOST_OVERSHOOT = 2  # of a peak between two samples, over the larger of them
_STEP, _GLIDE_S = 32, 0.016


@cache
def k_weighting(size: int, rate: int) -> Floats:
    """Weights that sum the squared bins of a real FFT into the K-weighted mean square."""
    z = np.exp(2j * np.pi * np.minimum(np.fft.rfftfreq(size, 1 / rate), 24_000) / 48_000)
    gains = np.prod([np.polyval(b, z) / np.polyval(a, z) for b, a in _K_FILTERS], axis=0)
    return np.asarray(2 * np.abs(gains / size) ** 2, np.float32)


def channel_weights(channels: Sequence[str]) -> Floats:
    return np.array([_CHANNEL_WEIGHTS.get(name, 1.0) for name in channels], np.float32)


def block_powers(samples: Floats, rate: int, channels: Sequence[str] = ("FC",)) -> Floats:
    """The K-weighted power in each 100 ms. The last block is filled up with silence."""
    size = 5 * round(rate * BLOCK_S / 5)
    planes = np.pad(samples.T, ((0, 0), (0, -len(samples) % size)))
    spectra = rfft(planes.reshape(len(planes), -1, size))
    powers = (spectra.real**2 + spectra.imag**2) @ k_weighting(size, rate)
    return np.asarray(channel_weights(channels) @ powers, np.float32)


def integrated_lufs(powers: ArrayLike) -> float:
    """The gated loudness of consecutive blocks. Silence has minus infinity."""
    blocks = np.asarray(powers, np.float64)
    if not blocks.any():
        return -math.inf
    windows = sliding_window_view(blocks, min(4, len(blocks))).mean(axis=1)
    if not len(audible := windows[windows > _ABSOLUTE_GATE]):
        return -math.inf
    return _OFFSET_DB + 10 * math.log10(audible[audible > _RELATIVE_GATE * audible.mean()].mean())


def true_peak_db(samples: Floats) -> float:
    highest = float(np.abs(samples).max(initial=0))
    return 20 * math.log10(_true_peaks(samples, highest).max(initial=1e-10))


def limiter_gains(
    samples: Floats, rate: int, ceiling_db: float, first: int = 0, glide_s: float = _GLIDE_S
) -> Floats | None:
    """A smooth gain for each sample that holds true peaks to the ceiling, or None if they are.

    `first` is the samples' position in a longer sound, whose parts then get matching gains.
    """
    ceiling = 10 ** (ceiling_db / 20)
    if np.abs(samples).max(initial=0) * _MOST_OVERSHOOT <= ceiling:
        return None
    if (peaks := _true_peaks(samples, ceiling)).max() <= ceiling:
        return None
    lead, reach = first % _STEP, max(1, round(glide_s * rate / _STEP))
    peaks = np.pad(peaks, (lead, -(lead + len(peaks)) % _STEP)).reshape(-1, _STEP).max(axis=1)
    room = ceiling / np.maximum(peaks, ceiling)
    # A minimum over a wider window than the mean that follows keeps every peak within its room.
    lowest = sliding_window_view(np.pad(room, 2 * reach + 1, "edge"), 2 * reach + 3).min(axis=1)
    window = np.hanning(2 * reach + 3)[1:-1]
    gains = 1 - np.convolve(1 - lowest, window / window.sum(), "valid")
    middles = (np.arange(len(gains)) + 0.5) * _STEP - lead
    return np.asarray(np.interp(np.arange(len(samples)), middles, gains)[:, None], np.float32)


def _true_peaks(samples: Floats, level: float) -> Floats:
    """The peak from each sample to the next, four times oversampled where it may pass `level`."""
    peaks = np.zeros(len(samples), np.float32)
    for channel in samples.T:
        size = np.abs(channel)
        near = np.flatnonzero(np.maximum(size[:-1], size[1:]) * _MOST_OVERSHOOT > level)
        around = sliding_window_view(np.pad(channel, (-_TAPS[0], _TAPS[-1] + 1)), len(_TAPS))
        between = np.abs(around[near] @ _INTERPOLATOR).max(axis=1, initial=0)
        size[near] = np.maximum(size[near], between)
        np.maximum(peaks, size, out=peaks)
    return peaks
