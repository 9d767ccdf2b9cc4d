"""Scores of a dub's mix, against a source whose speech and background are known apart."""

import math
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from vivavoce.dub.loudness import block_powers, integrated_lufs, true_peak_db
from vivavoce.evaluate.metrics.scores import (
    Metric,
    Tally,
    decibels,
    farthest,
    highest,
    lowest,
    ratio,
)
from vivavoce.evaluate.metrics.text import normalized
from vivavoce.evaluate.metrics.timing import Spans
from vivavoce.protocols import Floats
from vivavoce.text.languages import language as facts

_FIT = "least squares, under each sentence"
BACKGROUND_KEPT = Metric("background_kept", "Background kept, at worst", lowest, "dB", _FIT)
VOICE_LEFT = Metric("voice_left", "Old voice left", decibels, "dB", _FIT)
WORDS_LEFT = Metric("words_left", "Old words left", ratio, settings="heard in the background stem")
LOUDNESS = Metric(
    "loudness_error", "Loudness against the source, at worst", farthest, "LU", "BS.1770"
)
TRUE_PEAK = Metric("true_peak", "True peak", highest, "dB", "BS.1770")


def separation_tally(
    stem: Floats, speech: Floats, background: Floats, rate: int, sentences: Spans
) -> Tally:
    """The gains with which the speech and the background best add up to the background stem."""
    kept, left, whole = [], 0.0, 0.0
    for start, end in sentences:
        part = slice(round(start * rate), min(round(end * rate), len(speech)))
        known = np.column_stack([speech[part].ravel(), background[part].ravel()]).astype(float)
        energies = (known**2).sum(axis=0)
        if energies.all():
            voice_gain, gain = np.linalg.lstsq(known.T @ known, known.T @ stem[part].ravel())[0]
            kept.append(20 * math.log10(max(gain, 1e-5)))
            left, whole = left + voice_gain**2 * energies[0], whole + energies[0]
    return {BACKGROUND_KEPT: (min(kept),), VOICE_LEFT: (left, whole)} if kept else {}


def loudness_tally(source: Floats, dub: Floats, rate: int, channels: Sequence[str]) -> Tally:
    """Both are (samples, channels)."""
    before, after = (integrated_lufs(block_powers(one, rate, channels)) for one in (source, dub))
    error = {LOUDNESS: (after - before,)} if math.isfinite(after - before) else {}
    return error | {TRUE_PEAK: (true_peak_db(dub),)}


def words_tally(said: str, heard: str, language: str) -> Tally:
    """How many of the words that were said are heard in the background, in their order."""
    old, found = (normalized(text, language).split() for text in (said, heard))
    if not facts(language).spaced:
        old, found = list("".join(old)), list("".join(found))
    return {WORDS_LEFT: (LCSseq.similarity(old, found), len(old))}
