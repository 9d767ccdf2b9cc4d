"""Changes the pitch and timing of finished speech by pitch-synchronous overlap-add."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.pitch import CEILING_HZ, FLOOR_HZ, STEP_S, track
from vivavoce.backends.synthesis.controls import Melody, Reals
from vivavoce.protocols import Floats

_MARGIN_S = 0.06
_UNVOICED_S = 0.008  # the spacing of grains where there are no pulses


def bend(samples: Floats, rate: int, melody: Melody) -> Floats:
    """Apply a melody. Only the stretches that it changes are analysed; the rest is untouched."""
    result = samples.copy()
    contour = cache(lambda: track(samples, rate))
    for start, end in melody.spans(_MARGIN_S):
        first, last = max(0, round(start * rate)), min(len(samples), round(end * rate))
        if last - first < 2 * _MARGIN_S * rate:
            continue
        whole = first == 0 and last == len(samples)
        hz = contour() if whole else track(samples[first:last], rate)
        marks, voiced = _marks(samples[first:last], rate, hz)
        marks += first
        times = (marks[:-1] + marks[1:]) / 2 / rate
        shift = melody.shift_st(times, np.where(voiced, rate / np.diff(marks), 0), contour)
        result[first:last] = _overlap_add(samples, marks, marks - first, 2 ** (voiced * shift / 12))
    return result


def retime(samples: Floats, rate: int, old: Reals, new: Reals) -> Floats:
    """Move the sample positions `old` to `new`, keeping the pitch."""
    marks, _ = _marks(samples, rate, track(samples, rate))
    places = np.interp(marks, old, new)
    return _overlap_add(samples, marks, places, np.diff(places) / np.diff(marks))


def _marks(samples: Floats, rate: int, hz: Floats) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Glottal pulses, filled in evenly to both ends; and whether each interval is a period."""
    pulses = np.unique(np.r_[0, _pulses(samples, rate, hz), len(samples)]).tolist()
    marks, voiced = [0], []
    for start, end in pairwise(pulses):
        period = start > 0 and end < len(samples) and end - start <= rate / FLOOR_HZ
        count = 1 if period else max(1, round((end - start) / rate / _UNVOICED_S))
        marks += [start + (end - start) * step // count for step in range(1, count + 1)]
        voiced += [period] * count
    return np.array(marks), np.array(voiced)


def _pulses(samples: Floats, rate: int, hz: Floats) -> NDArray[np.int64]:
    """One mark a period: from each voiced stretch's peak outward, where the wave repeats best."""
    periods = (rate / hz.clip(1, CEILING_HZ)).astype(int).tolist()
    step, pad = rate * STEP_S, 2 * rate // FLOOR_HZ
    padded = np.pad(samples, pad)
    pulses: list[int] = []
    edges = np.flatnonzero(np.diff(hz > 0, prepend=False, append=False))
    for begin, end in edges.reshape(-1, 2).tolist():
        low, high = int(begin * step), min(int(end * step), len(samples) - 1)
        peak = low + int(np.abs(samples[low:high]).argmax())
        pulses.append(peak)
        for direction in (-1, 1):
            mark = peak
            while low <= mark < high:
                period = periods[min(max(int(mark / step), begin), end - 1)]
                half, slack, guess = period // 2, period // 8, pad + mark + direction * period
                fit = np.correlate(
                    padded[guess - half - slack : guess + half + slack],
                    padded[pad + mark - half : pad + mark + half],
                )
                mark = guess - pad - slack + int(fit.argmax())
                pulses += [mark] * (low <= mark < high)
    return np.array(pulses, np.int64)


def _overlap_add(
    samples: Floats, marks: NDArray[np.int64], places: NDArray[np.number], periods: Reals
) -> Floats:
    """Fill each interval between `places` with that many `periods`, copied from around `marks`.

    Their total is rounded to a whole number, so the result meets the untouched sound in phase.
    """
    phase = np.r_[0, np.cumsum(periods)]
    beats = np.linspace(0, phase[-1], max(1, round(phase[-1])) + 1)
    targets = np.rint(np.interp(beats, phase, places)).astype(int).tolist()
    sources = np.rint(np.interp(beats, phase, np.arange(len(marks)))).astype(int).tolist()
    lengths = np.diff(marks).tolist()
    result = np.zeros(targets[-1], np.float32)
    for (start, end), (left, right) in zip(pairwise(targets), pairwise(sources), strict=True):
        left, right = min(left, len(lengths) - 1), max(right, 1)
        fall, rise = min(end - start, lengths[left]), min(end - start, lengths[right - 1])
        result[start : start + fall] += samples[marks[left] :][:fall] * (1 - _ramp(fall))
        result[end - rise : end] += samples[marks[right] - rise : marks[right]] * _ramp(rise)
    return result


@cache
def _ramp(length: int) -> Reals:
    return np.square(np.sin(np.linspace(0, np.pi / 2, length, endpoint=False)))
