"""Changes the pitch and timing of finished speech by pitch-synchronous overlap-add."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.pitch import CEILING_HZ, FLOOR_HZ, STEP_S, track
from vivavoce.backends.synthesis.controls import AUDIBLE_ST, Melody, Reals
from vivavoce.protocols import Floats

_MARGIN = 2  # frames of unvoiced sound on each side of a voiced stretch
_UNVOICED_S = 0.008  # the spacing of grains where there are no pulses


def bend(samples: Floats, rate: int, melody: Melody) -> Floats:
    """Apply a melody. Only the voiced stretches that it audibly changes are resynthesised."""
    if melody.is_flat():
        return samples
    hz, result = track(samples, rate), samples.copy()
    clock = (np.arange(len(hz)) + 0.5) * STEP_S
    shift_st = melody.shift_st(clock, hz)
    # Stretches whose margins would overlap are taken as one.
    near = np.convolve(np.r_[hz, 0] > 0, np.ones(2 * _MARGIN + 1))[_MARGIN:][: len(hz)] > 0
    for begin, end in _runs(near):
        sung = begin + np.flatnonzero(hz[begin:end])
        if np.abs(shift_st[sung]).max() < AUDIBLE_ST:
            continue
        span = slice(round(begin * STEP_S * rate), round(end * STEP_S * rate))
        marks, voiced = _marks(samples[span], rate, hz[begin:end])
        times = (span.start + (marks[:-1] + marks[1:]) / 2) / rate
        shifts = voiced * np.interp(times, clock[sung], shift_st[sung])
        result[span] = _overlap_add(samples[span], marks, marks, 2 ** (shifts / 12))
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
    for begin, end in _runs(hz > 0):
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

    The last period takes up what is left over, so the result meets the untouched sound in phase.
    """
    phase = np.r_[0, np.cumsum(periods)]
    beats = np.r_[np.arange(max(1, round(phase[-1]))), phase[-1]]
    targets = np.rint(np.interp(beats, phase, places)).astype(int)
    sources = np.rint(np.interp(beats, phase, np.arange(len(marks)))).astype(int)
    lengths, gaps = np.diff(marks), np.diff(targets)
    left, right = sources[:-1].clip(max=len(lengths) - 1), sources[1:].clip(1)
    positions = np.arange(targets[0], targets[-1])

    def half_grains(centres: NDArray[np.int64], at: NDArray[np.int64], most: Reals) -> Floats:
        """In each gap, the sound beside a mark under half a Hann window, with that mark `at`."""
        offsets = positions - np.repeat(at, gaps)
        widths = np.repeat(np.minimum(gaps, most).astype(np.float32), gaps)
        window = np.cos(np.float32(np.pi) * (offsets.astype(np.float32) / widths).clip(-1, 1))
        grains = samples.take(offsets + np.repeat(centres, gaps), mode="clip")
        return np.asarray(grains * (1 + window) / 2, np.float32)

    falling = half_grains(marks[left], targets[:-1], lengths[left])
    rising = half_grains(marks[right], targets[1:], lengths[right - 1])
    return np.pad(falling + rising, (targets[0], 0))


def _runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """The start and end of each run of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(edges.reshape(-1, 2).tolist())
