"""Cuts a stream of sound into windows of speech, at pauses."""

from collections.abc import Iterable, Iterator

import numpy as np

from vivavoce.audio.blocks import regrouped
from vivavoce.listen.vad import HOP, LEAST_SPEECH, OFFSET, ONSET, SpeechDetector, weakest
from vivavoce.protocols import RATE, Clip, Floats

_HOP_S = HOP / RATE
_MARGIN = 9  # hops kept on either side, since the detector misses weak edges
_LONGEST = round(26 / _HOP_S)

# A short window is worth keeping open for the context, and a long one is worth closing.
_LENGTHS_S = (1.0, 3.0, 8.0, 12.0, 17.0)
_CLOSING_PAUSES_S = (1.0, 0.7, 0.45, 0.25, 0.1)


def speech_windows(blocks: Iterable[Floats], start: float = 0.0) -> Iterator[Clip]:
    """Windows that do not overlap, of at most 27 s; `start` is the time of the first sample."""
    detector = SpeechDetector()
    samples, chances = np.zeros(0, np.float32), np.zeros(0, np.float32)
    dropped = 0  # hops before those that are held

    def settled(final: bool) -> Iterator[Clip]:
        nonlocal samples, chances, dropped
        while len(chances):
            first, last, speech = _next_window(chances, final)
            if speech:
                window = samples[first * HOP : last * HOP].copy()
                yield Clip(window, start + (dropped + first) * _HOP_S)
            if not last:
                return
            samples, chances, dropped = samples[last * HOP :], chances[last:], dropped + last

    for block in regrouped(blocks, 64 * HOP):
        samples = np.concatenate([samples, block])
        chances = np.concatenate([chances, detector.feed(block)])
        yield from settled(final=False)
    # The detector is late, so it needs a little silence to report a word at the very end.
    tail = detector.feed(np.zeros(4 * HOP, np.float32))
    if len(tail):
        chances = np.append(chances, tail.max())
    yield from settled(final=True)


def _next_window(chances: Floats, final: bool) -> tuple[int, int, bool]:
    """The first stretch of hops that is settled, and whether it is speech; empty if none is yet."""
    onsets = np.flatnonzero(chances >= ONSET)
    if not len(onsets):
        return 0, len(chances) if final else max(0, len(chances) - _MARGIN), False
    onset = int(onsets[0])
    first = max(0, onset - _MARGIN)
    for begin, end in _pauses(chances, onset):
        needed_s = np.interp((begin - onset) * _HOP_S, _LENGTHS_S, _CLOSING_PAUSES_S)
        open_ended = end == len(chances)
        if begin - onset > _LONGEST or (open_ended and not final and end - begin < 2 * _MARGIN):
            break
        if (end - begin) * _HOP_S >= needed_s or (open_ended and final):
            last = min(begin + _MARGIN, end if open_ended else (begin + end) // 2)
            return first, last, begin - onset >= LEAST_SPEECH
    if len(chances) - onset > _LONGEST + 2 * _MARGIN:
        middle = onset + _LONGEST // 2
        return first, middle + weakest(chances[middle : onset + _LONGEST]), True
    return (first, len(chances), True) if final else (0, 0, False)


def _pauses(chances: Floats, onset: int) -> Iterator[tuple[int, int]]:
    begin = None
    for index, chance in enumerate(chances[onset:].tolist(), onset):
        if begin is None and chance < OFFSET:
            begin = index
        elif begin is not None and chance >= ONSET:
            yield begin, index
            begin = None
    if begin is not None:
        yield begin, len(chances)
