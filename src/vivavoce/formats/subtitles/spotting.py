"""When each cue appears and goes: with its speech, and for long enough to be read."""

import math
from collections.abc import Sequence

import numpy as np

from vivavoce.formats.subtitles.style import Style

_BLINK_S = 0.5  # A shorter gap between cues is closed, since it would flicker.


def spot(speech: Sequence[tuple[float, float, int]], style: Style) -> list[tuple[float, float]]:
    """The start and end of each cue, given those of its speech and its length in columns.

    Fast speech borrows time from the slower speech and the pauses around it. A cue that cannot
    get enough within the style's shift is shown for as long as it is spoken.
    """
    if not speech:
        return []
    rate = style.frame_rate or 1000  # All is counted in frames, or else in milliseconds.

    def ticks(seconds: float) -> int:
        return math.ceil(seconds * rate - 1e-6)

    gap, shift = ticks(style.gap_s), int(style.max_shift * rate)
    longest, least = int(style.max_duration * rate), ticks(0.04)
    starts = np.array([max(0, round(start * rate)) for start, _, _ in speech])
    needs = [min(longest, ticks(style.reading_s(columns))) for _, _, columns in speech]
    earliest = 0
    for index in range(len(needs) - 1):
        earliest = max(earliest, int(starts[index]) - shift)
        room = int(starts[index + 1]) + shift - gap - earliest
        needs[index] = max(least, min(needs[index], room))
        earliest += needs[index] + gap
    # Less the time that earlier cues need, starts must not fall. Halfway between moving cues only
    # later and only earlier is the isotonic regression with the smallest greatest shift.
    taken = np.cumsum([0, *needs[:-1]]) + gap * np.arange(len(needs))
    free = starts - taken
    later, earlier = np.maximum.accumulate(free), np.minimum.accumulate(free[::-1])[::-1]
    shown = (np.maximum(0, (later + earlier) // 2) + taken).tolist()
    times = []
    for start, due, need, (_, end, _) in zip(
        shown, [*shown[1:], math.inf], needs, speech, strict=True
    ):
        stop = max(start + need, ticks(end))
        stop = due - gap if due - stop < max(gap, _BLINK_S * rate) else stop
        times.append((round(start / rate, 3), round(min(stop, start + longest) / rate, 3)))
    return times
