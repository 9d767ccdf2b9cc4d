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
        *_high_accent(cues, measures),
        *_low_accent(cues),
    ]
    return np.column_stack(columns).astype(np.float32)


def _high_accent(cues: AcousticCues, measures: Floats) -> list[Floats]:
    """Pitch steps up to it and stays lower after it; more surely if it is also long and loud."""
    low, mid, high = map(_filled, (cues.low_st, cues.mid_st, cues.high_st))
    up = (high - np.r_[low[0], mid[:-1]]).clip(0, 10)
    down = (high - _over_later(np.maximum, high, low[-1])).clip(0, 10)
    longer, louder = measures[:, 0].clip(0), measures[:, 3].clip(0)
    range_st = max(cues.range_st, 3)  # A lively speaker must step further.
    pairs = (down, up), (down, longer), (down, louder), (up, longer), (louder, longer)
    return [
        (high - np.r_[mid[1:], low[-1]]).clip(-4, 10),
        up,
        *(step / range_st for step in (down, up, high - np.median(mid))),
        *(np.sqrt(first * second) for first, second in pairs),
        np.full(len(up), min(range_st, 14)),
    ]


def _low_accent(cues: AcousticCues) -> list[Floats]:
    """In a yes-no question pitch dips on the accent, and is high from there to the end."""
    low, mid, first, last = map(_filled, (cues.low_st, cues.mid_st, cues.onset_st, cues.offset_st))
    before = np.tri(len(low), k=-1) * cues.seconds
    dip = (before @ mid + 0.05 * np.median(mid)) / (before.sum(axis=1) + 0.05) - low
    rise = _over_later(np.minimum, mid, last[-1]) - low
    return [
        dip.clip(0, 4),
        rise.clip(0, 8),
        (_over_later(np.minimum, low, last[-1]) - low).clip(0, 6),
        (np.r_[mid[1:], last[-1]] - low).clip(0, 8),
        (low - low.min()).clip(0, 4),
        np.minimum(rise / 2, 3 + dip.clip(max=0)).clip(0, 3),
        (last - first).clip(-8, 8),
    ]


def _filled(pitches: Floats) -> Floats:
    """A word without voice takes its pitch from those around it."""
    known = np.flatnonzero(np.isfinite(pitches))
    if not len(known):
        return np.zeros_like(pitches)
    return np.interp(np.arange(len(pitches)), known, pitches[known]).astype(np.float32)


def _over_later(extreme: np.ufunc, values: Floats, for_last: float) -> Floats:
    """For each word, the highest or lowest value of the words after it."""
    return np.append(extreme.accumulate(values[:0:-1])[::-1], np.float32(for_last))


def _mean(measures: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ measures / (weights.sum(axis=1, keepdims=True) + 0.05))


def _lead(values: Floats, rivals: NDArray[np.bool_]) -> Floats:
    """By how much each word tops its rivals, if it does."""
    return np.asarray((values - (rivals * values).max(axis=1)).clip(0))
