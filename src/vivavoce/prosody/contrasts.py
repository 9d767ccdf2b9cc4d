"""Describes each word by how it stands out from its sentence and from its speaker's norm."""

import numpy as np
from numpy.typing import NDArray

from vivavoce.prosody.cues import AcousticCues
from vivavoce.prosody.norm import Norm
from vivavoce.protocols import Floats

_REACH = 3  # words on either side
_UNITS = np.array([0.3, 2.5, 2.5, 5, 5])  # of slowness, two pitches and two levels


def contrasts(cues: AcousticCues, norm: Norm) -> Floats:
    """A row of features a word."""
    places = np.arange(len(cues.seconds))
    offsets = places - places[:, None]
    slowness = np.log(cues.seconds + 0.03) - 0.8 * np.log(cues.syllables)
    high, mid = (np.nan_to_num(pitch - norm.pitch_st) for pitch in (cues.high_st, cues.mid_st))
    measures = np.column_stack([slowness, high, mid, cues.peak_db, cues.level_db])
    measures = ((measures - np.median(measures, axis=0)) / _UNITS).clip(-4, 4)

    # A stressed word flattens and softens what follows it, in most languages.
    before, after, near = offsets < 0, offsets > 0, np.abs(offsets) <= _REACH
    around = [_mean(measures, side * cues.seconds) for side in (before & near, after & near, after)]
    height = np.nan_to_num(cues.high_st - norm.floor_st).clip(0, 16)
    loudness = (cues.peak_db - cues.peak_db.max() + 15).clip(0)
    last = places == places[-1]
    # A word before a pause is drawn out whether it is stressed or not.
    drawl = measures[:, 0] * (last | (cues.gap_s > 0.15))
    columns = [
        measures,
        *around,
        *(_lead(height, side) for side in (before, after, before | after)),
        _lead(loudness, after) * ~last,
        height,
        (height - 6).clip(0),
        high.clip(-10, 10),
        np.nan_to_num(cues.high_st - cues.low_st).clip(0, 14),
        np.nan_to_num(cues.fall_st).clip(-8, 8),
        loudness,
        (cues.peak_db - norm.level_db).clip(-20, 20),
        slowness,
        drawl,
        (drawl - 1).clip(0),
        np.log(cues.syllables),
        cues.voiced_s.clip(0, 0.3),
        cues.gap_s.clip(0, 0.3),
        np.roll(cues.gap_s, 1).clip(0, 0.3),
        places == 0,
        last,
        np.full(len(places), np.log(len(places))),
    ]
    return np.column_stack(columns).astype(np.float32)


def _mean(measures: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ measures / (weights.sum(axis=1, keepdims=True) + 0.05))


def _lead(values: Floats, rivals: NDArray[np.bool_]) -> Floats:
    """By how much each word tops its rivals, if it does."""
    return np.asarray((values - (rivals * values).max(axis=1)).clip(0))
