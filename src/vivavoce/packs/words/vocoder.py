"""A source-filter vocoder: speech into slowly changing parameters, and back.

A frame holds its power in dB, its pitch in semitones, whether it is voiced, the mel cepstrum of its
spectral envelope, and the share of noise in each of five bands, for mixed excitation.
The envelope is only a shape, so power can be changed by itself.
"""

from functools import cache

import numpy as np

from vivavoce.audio import pitch
from vivavoce.audio.features import FLOOR, cosines, frames, hann
from vivavoce.protocols import RATE, Floats

POWER, PITCH, VOICED, SHAPE, APERIODICITY = 0, 1, 2, slice(3, 42), slice(42, None)
SILENCE_DB = -80.0

_HOP = RATE // 200
_SIZE = 1024
_HZ = np.fft.rfftfreq(_SIZE, 1 / RATE)
_POINTS, _ORDER = 256, 40
_UNVOICED_HZ = 300  # Its three periods make a window short enough for a burst.
_BAND_HZ = (0, 1500, 3000, 5000, 8000)  # Each band is a triangle that peaks at one of these.
_BANDS = np.array([np.interp(_HZ, _BAND_HZ, peak) for peak in np.eye(5)], np.float32)
_USUAL_APERIODICITY = np.clip((_HZ - 2000) / 8000, 0.002, 1)  # for a voice that has not its own


def analyse(samples: Floats) -> Floats:
    """A frame every 5 ms. Pitch runs on through unvoiced sound, and is NaN if none is voiced."""
    pieces = frames(samples, _SIZE, _HOP)
    tracked = pitch.track(samples, RATE)
    at = (np.arange(len(pieces)) * _HOP / RATE / pitch.STEP_S).astype(int)
    hz = np.append(tracked, 0)[at]
    voiced = np.flatnonzero(hz)
    tones = (
        np.interp(range(len(hz)), voiced, pitch.semitones(hz[voiced]))
        if len(voiced)
        else hz * np.nan
    )
    hz = np.where(hz > 0, hz, _UNVOICED_HZ)[:, None]

    # A window of three periods, and a mean over one harmonic's width, leave no trace of the pitch.
    phase = (np.arange(_SIZE) - _SIZE // 2) * hz / (1.5 * RATE)
    windows = (1 + np.cos(np.pi * phase.clip(-1, 1))).astype(np.float32)
    windows /= np.linalg.norm(windows, axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(pieces * windows)) ** 2
    aperiodicity = _aperiodicity(pieces, hz)
    below = np.pad(power.cumsum(axis=1, dtype=np.float64), [(0, 0), (1, 0)])
    low, high = (
        np.rint((_mel_points() + side * hz / 2) / _HZ[1]).clip(0, len(_HZ)).astype(int)
        for side in (-1, 1)
    )
    envelope = (np.take_along_axis(below, high, 1) - np.take_along_axis(below, low, 1)) / (
        high - low
    )
    mean = power.mean(axis=1, keepdims=True) + FLOOR
    shape = np.log(envelope / mean + 1e-6) @ cosines(_POINTS, _ORDER)[:, 1:]
    power_db = np.maximum(10 * np.log10(mean), SILENCE_DB)
    is_voiced = np.isin(range(len(hz)), voiced)
    return np.column_stack([power_db, tones, is_voiced, shape, aperiodicity]).astype(np.float32)


def _aperiodicity(pieces: Floats, hz: Floats) -> Floats:
    """In each band, one less the coherence of two stretches that lie a period apart.

    Its magnitude is taken, so a small error in the period, which only turns the phase, is no noise.
    """
    offsets, period = np.arange(_SIZE) - _SIZE // 2, RATE / hz
    early, late = (
        np.fft.rfft(pieces * (1 + np.cos(np.pi * ((offsets + shift) / period / 1.5).clip(-1, 1))))
        for shift in (period / 2, -period / 2)
    )
    cross = early * late.conj() * np.exp(-2j * np.pi * _HZ / hz)
    powers = [np.abs(spectrum) ** 2 @ _BANDS.T + FLOOR for spectrum in (early, late)]
    return np.asarray(1 - np.abs(cross @ _BANDS.T) / np.sqrt(powers[0] * powers[1]), np.float32)


def synthesise(parameters: Floats) -> Floats:
    """Pulses and noise through each frame's minimum-phase filter; the same each time."""
    times = np.arange(len(parameters) * _HOP) / _HOP
    hz = np.interp(times, range(len(parameters)), 100 * 2 ** (parameters[:, PITCH] / 12))
    half_phase, harmonics = np.cumsum(np.pi * hz / RATE) % np.pi + 1e-9, RATE // 2 // hz
    cosines_summed = np.sin((2 * harmonics + 1) * half_phase) / (2 * np.sin(half_phase)) - 0.5
    pulses = (cosines_summed * np.sqrt(2 / harmonics)).astype(np.float32)
    noise = np.random.default_rng(0).standard_normal(len(times), np.float32)
    sources = frames(pulses, 2 * _HOP, _HOP), frames(noise, 2 * _HOP, _HOP)

    sound = np.zeros(len(times) + _SIZE + _HOP, np.float32)
    for first in range(0, len(parameters), 500):
        block = parameters[first : first + 500]
        tone, hiss = (np.fft.rfft(s[first : first + 500] * hann(2 * _HOP), _SIZE) for s in sources)
        bands = block[:, APERIODICITY].clip(0.002, 1)
        share = (bands @ _BANDS).clip(0, 1) if bands.size else _USUAL_APERIODICITY
        share = np.where(block[:, VOICED, None] > 0.5, share, 1)
        excitation = tone * np.sqrt(1 - share) + hiss * np.sqrt(share)
        for index, piece in enumerate(np.fft.irfft(excitation * _filters(block)), first):
            sound[index * _HOP : index * _HOP + _SIZE] += piece
    return sound[_HOP : _HOP + len(times)]


def _filters(parameters: Floats) -> np.ndarray:
    cepstrum = np.fft.irfft(parameters[:, SHAPE] @ _unwarped() / 2)
    cepstrum[:, 1 : _SIZE // 2] *= 2  # Folding the cepstrum forward gives the minimum phase.
    cepstrum[:, _SIZE // 2 + 1 :] = 0
    filters = np.exp(np.fft.rfft(cepstrum))
    wanted = 10 ** (parameters[:, POWER, None] / 10)
    return np.asarray(
        filters * np.sqrt(wanted / (np.abs(filters) ** 2).mean(axis=1, keepdims=True))
    )


@cache
def _mel_points() -> Floats:
    top = np.log1p(RATE / 2 / 1000)
    return np.asarray(1000 * np.expm1((np.arange(_POINTS) + 0.5) / _POINTS * top), np.float32)


@cache
def _unwarped() -> Floats:
    """Each cepstral coefficient's cosine, at the FFT's frequencies."""
    basis = cosines(_POINTS, _ORDER).T[1:]
    return np.array([np.interp(_HZ, _mel_points(), cosine) for cosine in basis], np.float32)
