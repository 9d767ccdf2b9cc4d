"""The fundamental frequency of speech, by Praat's autocorrelation method."""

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
    return hz


def semitones(hz: ArrayLike) -> Floats:
    """Semitones above 100 Hz; NaN for the zeros that stand for unvoiced frames."""
    values = np.asarray(hz, np.float32)
    return np.asarray(12 * np.log2(np.where(values > 0, values, np.nan) / 100), np.float32)
