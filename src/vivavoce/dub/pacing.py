"""When each phrase of a sentence starts and how fast it goes: the cheapest way, by Viterbi search.

Costs are in seconds during which only one side speaks. They are set so that a phrase that is too
long first uses the silence after it, then is hurried, then starts early, then delays what follows
a little, and only then goes faster than `BRISK`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SLOWEST, BRISK, FASTEST = 0.81, 1.24, 1.35
"""Paces, against a voice's own. Only to prevent an overrun does it go faster than `BRISK`."""

SHORTEST_PAUSE_S = 0.15
CLEAR_PAUSE_S = 0.38
"""A phrase has time for as long as it leaves this much of the pause that follows it."""

UNNOTICED_S = 0.18
"""A phrase may start this much before or after its source."""

Reals = NDArray[np.floating]

_EARLY_S = np.array([0, 0.06, 0.12, UNNOTICED_S, 0.3, 0.6, np.inf])
_CLOCK_STEP_S = 0.03


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a sentence must go, on the dub's clock."""

    spans: Sequence[tuple[float, float]]  # of the source's phrases
    earliest: float
    rest: float  # when it should be over, so that the source's next pause is heard
    limit: float  # when it must be
    slack_s: float  # how much later it may end, if the next sentence can wait
    own_pace: float  # the speaker's
    previous_pace: float | None  # of their last phrase, if it was a moment ago
    slowest: float = SLOWEST


class Pacing(NamedTuple):
    starts: list[float]
    paces: list[float]
    cost: float


def pace(lengths: Sequence[float], slot: Slot) -> Pacing:
    """For phrases that take these seconds at a pace of 1."""
    own = round(min(max(slot.own_pace, slot.slowest), BRISK), 3)
    steps = np.geomspace(slot.slowest, FASTEST, 42).round(3)
    paces = np.unique([*steps, 1.0, own, BRISK])
    # A state is one way to have said the phrases so far. The axes are state, start and pace.
    costs, free = np.zeros(1), np.array([slot.earliest])
    last = np.array([min(slot.previous_pace or own, max(own, 1))])
    trail = []
    for index, (length, (onset, end)) in enumerate(zip(lengths, slot.spans, strict=True)):
        starts = np.maximum(free[:, None], onset - _EARLY_S)[:, :, None]
        ends = starts + length / paces
        unevenness = 4 if index else 2 * (slot.previous_pace is not None)
        total = costs[:, None, None] + _start_cost(starts - onset) + np.abs(ends - end)
        if index:
            wanted_s = min(onset - slot.spans[index - 1][1] + 0.05, CLEAR_PAUSE_S)
            pauses_s = starts - free[:, None, None] + SHORTEST_PAUSE_S
            total += _lost_rest_cost(wanted_s - pauses_s)
        total += _pace_cost(paces, own, length)
        total += unevenness * np.log(paces / last[:, None, None]) ** 2
        if index == len(lengths) - 1:
            over = ends - slot.limit
            total += _lost_rest_cost(ends - slot.rest)
            total += 4 * np.maximum(over, 0) + 30 * np.maximum(over - slot.slack_s, 0)
        # Of the ways that end at about the same time, only the cheapest can be part of the best.
        order = total.ravel().argsort(kind="stable")
        _, firsts = np.unique((ends.ravel()[order] / _CLOCK_STEP_S).astype(int), return_index=True)
        kept = state, start, step = np.unravel_index(order[firsts], total.shape)
        costs, free, last = total[kept], ends[kept] + SHORTEST_PAUSE_S, paces[step]
        trail.append((state, starts[state, start, 0], last))
    result, best = Pacing([], [], float(costs.min())), costs.argmin()
    for before, chosen_starts, chosen_paces in reversed(trail):
        result.starts.insert(0, float(chosen_starts[best]))
        result.paces.insert(0, float(chosen_paces[best]))
        best = before[best]
    return result


def _start_cost(late_s: Reals) -> Reals:
    noticed = np.maximum(np.abs(late_s) - UNNOTICED_S - 1e-6, 0)
    return np.asarray(np.maximum(-2.2 * late_s, late_s) + 3 * noticed + 0.5 * (noticed > 0))


def _lost_rest_cost(lost_s: Reals) -> Reals:
    return np.asarray(1.5 * lost_s.clip(0, CLEAR_PAUSE_S) + 0.6 * (lost_s > 0.03))


def _pace_cost(paces: Reals, own: float, length: float) -> Reals:
    """Hurrying costs more than it saves, so nothing is hurried just to end when its source does."""
    logs = np.log(paces)
    hurry = np.maximum(logs - math.log(max(own, 1)), 0)
    gabble = np.maximum(logs - math.log(BRISK), 0)
    return np.asarray(length * (1.3 * (logs - math.log(own)) ** 2 + 1.15 * hurry + 12 * gabble))
