"""Short-time spectra: frames, mel bands, cepstra and their slopes.

Every array has one row a frame, and frame t is centred on sample t * hop.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vivavoce.protocols import RATE, Floats

FLOOR = 1e-10
"""The least power that a logarithm is taken of."""


def frames(samples: Floats, length: int, hop: int) -> Floats:
    """A view of `len(samples) // hop` overlapping frames; the ends are mirrored."""
    if len(samples) < hop:
        return np.zeros((0, length), np.float32)
    padded = np.pad(samples, length // 2, mode="reflect")
    return sliding_window_view(padded, length)[::hop][: len(samples) // hop]


@cache
def hann(length: int) -> Floats:
    return np.hanning(length + 1)[:-1].astype(np.float32)


def rfft(samples: Floats) -> NDArray[np.complex64]:
    """Unless it normalises, NumPy works in double precision, at several times the cost."""
    spectra = np.fft.rfft(samples, norm="forward")
    spectra *= np.float32(samples.shape[-1])
    return np.asarray(spectra, np.complex64)


def power_spectrum(samples: Floats, length: int, hop: int) -> Floats:
    spectrum = rfft(frames(samples, length, hop) * hann(length))
    return np.asarray(spectrum.real**2 + spectrum.imag**2, np.float32)


@cache
def mel_filters(
    rate: int, n_fft: int, bands: int, low_hz: float = 0.0, high_hz: float | None = None
) -> Floats:
    """Triangles of equal area, one a row, on Slaney's scale: linear to 1 kHz, then logarithmic."""
    step = np.log(6.4) / 27
    limits = np.array([low_hz, high_hz or rate / 2])
    low, high = np.minimum(limits, 1000) * 0.015 + np.log(np.maximum(limits, 1000) / 1000) / step
    mels = np.linspace(low, high, bands + 2)[:, None]
    edges = np.where(mels < 15, mels / 0.015, 1000 * np.exp(step * (mels - 15)))
    left, centre, right = edges[:-2], edges[1:-1], edges[2:]
    hz = np.fft.rfftfreq(n_fft, 1 / rate)
    triangles = np.minimum((hz - left) / (centre - left), (right - hz) / (right - centre))
    return np.asarray(np.maximum(triangles, 0) * 2 / (right - left), np.float32)


def log_mel(
    samples: Floats,
    rate: int = RATE,
    bands: int = 80,
    *,
    hop_s: float = 0.01,
    window_s: float = 0.025,
    low_hz: float = 0.0,
    high_hz: float | None = None,
) -> Floats:
    """The natural logarithm of each band's power. The defaults are Whisper's analysis."""
    length = round(window_s * rate)
    power = power_spectrum(samples, length, round(hop_s * rate))
    filters = mel_filters(rate, length, bands, low_hz, high_hz)
    return np.asarray(np.log(np.maximum(power @ filters.T, FLOOR)))


@cache
def cosines(bands: int, count: int) -> Floats:
    """The orthonormal DCT-II."""
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(count)))
    return np.asarray(basis / np.linalg.norm(basis, axis=0), np.float32)


def cepstra(log_bands: Floats, count: int = 13) -> Floats:
    return log_bands @ cosines(log_bands.shape[1], count)


def deltas(features: Floats, reach: int = 2) -> Floats:
    """The least-squares slope per frame, over `reach` frames on each side."""
    at, last = np.arange(len(features)), len(features) - 1
    slope = np.zeros_like(features)
    for lag in range(1, reach + 1):
        slope += lag * (features[np.minimum(at + lag, last)] - features[np.maximum(at - lag, 0)])
    return slope / np.float32(reach * (reach + 1) * (2 * reach + 1) / 3)


def with_deltas(features: Floats, reach: int = 2) -> Floats:
    """Each frame beside its delta and delta-delta."""
    slope = deltas(features, reach)
    return np.column_stack([features, slope, deltas(slope, reach)])
