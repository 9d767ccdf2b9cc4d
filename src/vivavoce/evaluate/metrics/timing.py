"""Scores of how a dub keeps time. Who speaks when is measured in the sound."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from vivavoce.document import Line
from vivavoce.evaluate.metrics.scores import Metric, Tally, fraction, ratio
from vivavoce.protocols import Floats

Spans = Sequence[tuple[float, float]]

_STEP_S = 0.01
_SILENCE_DB, _ABOVE_FLOOR_DB, _ALWAYS_LOUD_DB = 30, 8, 15
_CLICK_S = 0.06
_FILLED_S, _ON_TIME_S = 0.3, 0.25
_PACES = 0.8, 1.25

OVERLAP = Metric(
    "speech_overlap", "Both speak, over either", fraction, "", f"gaps under {_FILLED_S} s filled"
)
ON_TIME = Metric(
    "phrases_on_time", "Phrases on time", ratio, settings=f"after a pause, within {_ON_TIME_S} s"
)
EASY_PACE = Metric("easy_pace", "Phrases at an easy pace", ratio, settings="0.8 to 1.25, as set")


def speech_spans(samples: Floats, rate: int, shortest_pause_s: float = _FILLED_S) -> Spans:
    """When someone speaks: within 30 dB of the loud frames, and well above the quiet ones."""
    hop = round(rate * _STEP_S)
    power = np.mean(samples[: len(samples) // hop * hop].reshape(-1, hop) ** 2, axis=1)
    if not power.any():
        return []
    loud, floor = np.quantile(power[power > 0], 0.95), np.quantile(power, 0.1)
    over_noise = min(floor * 10 ** (_ABOVE_FLOOR_DB / 10), loud * 10 ** (-_ALWAYS_LOUD_DB / 10))
    active = np.flatnonzero(power > max(loud * 10 ** (-_SILENCE_DB / 10), over_noise))
    runs = np.split(active, 1 + np.flatnonzero(np.diff(active) > shortest_pause_s / _STEP_S))
    heard = (run for run in runs if len(run) * _STEP_S >= _CLICK_S)
    return [(int(run[0]) * hop / rate, (int(run[-1]) + 1) * hop / rate) for run in heard]


def timing_tally(source: Spans, dub: Spans) -> Tally:
    both = sum(max(0.0, min(b, d) - max(a, c)) for a, b in source for c, d in dub)
    either = sum(end - start for start, end in (*source, *dub)) - both
    on_time = sum(any(abs(a - c) <= _ON_TIME_S for c, _ in dub) for a, _ in source)
    return {OVERLAP: (both, either), ON_TIME: (on_time, len(source))}


def pace_tally(targets: Iterable[Line]) -> Tally:
    """Of the paces at which the voice was told to say the phrases, against its own."""
    paces = []
    for line in targets:
        phrase_numbers = np.cumsum([0, *(word.pause_s > 0 for word in line.words)])
        for _, words in groupby(zip(phrase_numbers, line.words, strict=False), lambda w: w[0]):
            paces.append(line.delivery.pace * next(words)[1].pace)
    return {EASY_PACE: (sum(_PACES[0] <= pace <= _PACES[1] for pace in paces), len(paces))}
