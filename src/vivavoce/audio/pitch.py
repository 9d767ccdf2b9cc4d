"""The fundamental frequency of speech, by Praat's autocorrelation method."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from vivavoce.protocols import Floats

STEP_S = 0.01
FLOOR_HZ = 60
CEILING_HZ = 600

_ANALYSIS_RATE = 4000  # The harmonics below 2 kHz fix the pitch, at half the cost of them all.
# Noise and whispers pass for voiced only in flickers, which are short or never clearly periodic.
_SHORTEST_RUN = 4
_CLEAR = 0.8
_JUMP_ST = 4  # No voice moves so far in one frame.
_LONGEST_STRAY, _AROUND = 15, 25  # frames
_STRAY_ST = 6
_FAINT = 0.1  # of the power of the voice around it


def track(samples: Floats, rate: int) -> Floats:
    """Hz in each 10 ms of mono sound, 0 where it is unvoiced. Frame i begins at i * STEP_S."""
    import parselmouth  # type: ignore[import-not-found]

    hz = np.zeros(round(len(samples) / rate / STEP_S), np.float32)
    if len(hz) < 2 * _SHORTEST_RUN:
        return hz
    factor = max(1, rate // _ANALYSIS_RATE)
    low_pass = np.sinc(np.arange(-3 * factor, 3 * factor + 1) / factor) * np.hanning(6 * factor + 1)
    narrow = np.convolve(samples, low_pass.astype(np.float32), "same")[::factor]
    pitch = parselmouth.Sound(narrow.astype(np.float64), rate / factor).to_pitch_ac(
        STEP_S,
        FLOOR_HZ,
        max_number_of_candidates=6,
        voicing_threshold=0.5,
        pitch_ceiling=CEILING_HZ,
    )
    frames = pitch.selected_array
    first = int(pitch.x1 / STEP_S)
    edges = np.flatnonzero(np.diff(frames["frequency"] > 0, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        if end - start >= _SHORTEST_RUN and frames["strength"][start:end].max() >= _CLEAR:
            hz[first + start : first + end] = frames["frequency"][start:end]
    starts = (np.arange(len(hz)) * STEP_S * rate / factor).astype(int)
    return _without_strays(hz, np.add.reduceat(narrow**2, starts))


def semitones(hz: ArrayLike) -> Floats:
    """Semitones above 100 Hz; NaN for the zeros that stand for unvoiced frames."""
    values = np.asarray(hz, np.float32)
    return np.asarray(12 * np.log2(np.where(values > 0, values, np.nan) / 100), np.float32)


def _without_strays(hz: Floats, power: Floats) -> Floats:
    """Mend each short stretch that is far from all the louder voice around it, and less usual.

    The burst of a "t" or a hiss rings at a formant, which passes for a very high pitch. Creak
    passes for half the pitch. A real leap, as at a question's end, is loud and follows a gap.
    """
    if not hz.any():
        return hz
    tones, mended = semitones(hz / np.median(hz[hz > 0]) * 100), hz.copy()  # from the median
    steady = np.abs(np.diff(tones, prepend=np.nan, append=np.nan)) < _JUMP_ST
    for start, end in pairwise(np.flatnonzero(~steady).tolist()):
        if not hz[start] or end - start > _LONGEST_STRAY:
            continue
        near = np.r_[max(0, start - _AROUND) : start, end : min(end + _AROUND, len(hz))]
        level, own = power[start:end].mean(), tones[start:end]
        near = near[(hz[near] > 0) & (power[near] > level)]
        if len(near) < _SHORTEST_RUN or abs(own.mean()) < abs(tones[near].mean()):
            continue
        leaps = own - tones[near, None]
        joined = hz[max(0, start - 2) : start].any() or hz[end : end + 2].any()
        if joined and leaps.max() < -_STRAY_ST:
            mended[start:end] *= 2 if np.abs(leaps + 12).min() < _JUMP_ST else 0
        elif leaps.min() > _STRAY_ST and (joined or level < _FAINT * power[near].mean()):
            mended[start:end] = 0
    return mended
