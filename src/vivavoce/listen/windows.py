"""Cuts a stream of sound into windows of speech, at pauses."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from vivavoce.audio.blocks import regrouped
from vivavoce.listen.vad import (
    HOP,
    HOP_S,
    LEAST_SPEECH,
    OFFSET,
    ONSET,
    SpeechDetector,
    runs,
    weakest,
)
from vivavoce.protocols import Clip, Floats

_MARGIN = 9  # hops kept on either side, since the detector misses weak edges
_TURN = round(6 / HOP_S)  # the shortest window that a change of speaker closes
_SNAP = 4  # hops by which a change moves to a quieter one
_SURE = 0.8  # Silero's probability from which the other is believed in the whole window
_HINT = 0.25  # Silero's probability from which it does not contradict the other detector
_LONGEST = round(26 / HOP_S)

# A short window is worth keeping open for the context, and a long one is worth closing.
_LENGTHS_S = (2.0, 10.0, 16.0, 20.0)
_CLOSING_PAUSES_S = (1.0, 0.7, 0.3, 0.1)


def speech_windows(
    blocks: Iterable[Floats],
    start: float = 0.0,
    activity: Floats | None = None,
    changes: Sequence[float] = (),
) -> Iterator[Clip]:
    """Windows that do not overlap, of at most 27 s; `start` is the time of the first sample.

    `activity` is a second detector's probability for each hop. A window holds what either of them
    takes for speech, and its `speech` is what both do. `changes` are the times at which the speaker
    changes: they close a window that is long enough, since Whisper skips turns in a longer one.
    """
    detector = SpeechDetector()
    samples, own = np.zeros(0, np.float32), np.zeros(0, np.float32)
    change_hops = np.rint((np.array(changes) - start) / HOP_S).astype(np.int64)
    dropped = 0  # hops before those that are held

    def settled(final: bool) -> Iterator[Clip]:
        nonlocal samples, own, dropped
        while len(own):
            other = own[:0] if activity is None else activity[dropped : dropped + len(own)]
            other = np.pad(other, (0, len(own) - len(other)))
            near = slice(*np.searchsorted(change_hops, [dropped, dropped + len(own) - _SNAP]))
            cuts = [_quietest(samples, hop - dropped) for hop in change_hops[near].tolist()]
            chances = np.maximum(own, other)
            first, last, speech = _next_window(chances, cuts, final)
            if speech:
                begin = start + (dropped + first) * HOP_S
                chances[cuts] = 0
                agreed = _agreed(chances[first:last], own[first:last], other[first:last], begin)
                window = samples[first * HOP : last * HOP].copy()
                doubtful = bool(own[first:last].max() < _SURE)
                yield Clip(window, begin, None if activity is None else agreed, doubtful)
            if not last:
                return
            samples, own, dropped = samples[last * HOP :], own[last:], dropped + last

    for block in regrouped(blocks, 64 * HOP):
        samples = np.concatenate([samples, block])
        own = np.concatenate([own, detector.feed(block)])
        yield from settled(final=False)
    # The detector is late, so it needs a little silence to report a word at the very end.
    tail = detector.feed(np.zeros(4 * HOP, np.float32))
    if len(tail):
        own = np.append(own, tail.max())
    yield from settled(final=True)


def _quietest(samples: Floats, hop: int) -> int:
    first = max(0, hop - _SNAP)
    nearby = samples[first * HOP : (hop + _SNAP) * HOP].reshape(-1, HOP)
    return first + int(np.square(nearby).sum(axis=1).argmin())


def _agreed(
    either: Floats, own: Floats, other: Floats, start: float
) -> tuple[tuple[float, float], ...]:
    """Silero alone is fooled by crowds, and the segmentation model by cries and instruments."""
    hint = 0 if own.max(initial=0) >= _SURE else _HINT
    return tuple(
        (start + first * HOP_S, start + after * HOP_S)
        for first, after in runs(either >= ONSET)
        if own[first:after].max() >= hint and other[first:after].max() >= ONSET
    )


def _next_window(chances: Floats, changes: Sequence[int], final: bool) -> tuple[int, int, bool]:
    """The first stretch of hops that is settled, and whether it is speech; empty if none is yet."""
    onsets = np.flatnonzero(chances >= ONSET)
    if not len(onsets):
        return 0, len(chances) if final else max(0, len(chances) - _MARGIN), False
    onset = int(onsets[0])
    first = max(0, onset - _MARGIN)
    change = next((hop for hop in changes if _TURN <= hop - onset <= _LONGEST), None)
    for begin, end in _pauses(chances, onset):
        needed_s = np.interp((begin - onset) * HOP_S, _LENGTHS_S, _CLOSING_PAUSES_S)
        open_ended = end == len(chances)
        if change is not None and begin > change:
            break
        if begin - onset > _LONGEST or (open_ended and not final and end - begin < 2 * _MARGIN):
            break
        if (end - begin) * HOP_S >= needed_s or (open_ended and final):
            last = min(begin + _MARGIN, end if open_ended else (begin + end) // 2)
            return first, last, begin - onset >= LEAST_SPEECH
    if change is not None and (final or len(chances) - change > 4 * _MARGIN):
        return first, change, True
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
