"""What can be measured of each word in its sound."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.features import FLOOR, power_spectrum
from vivavoce.audio.pitch import STEP_S, semitones, track
from vivavoce.document import Word
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.punctuation import asks
from vivavoce.text.syllables import syllables

Frames = NDArray[np.int64]

_WINDOW = 512
_BAND = slice(200 * _WINDOW // RATE, 3400 * _WINDOW // RATE)  # about what a telephone passes
_OCTAVE_ERROR_ST = 14  # from the sentence's median
_CONSONANT, _LONGEST_CLUSTER, _SYLLABLE = 8, 25, 22  # frames
_ENDING = 40  # voiced frames over which a question rises
_HIGH_END_ST = 5  # over the lowest tenth; after an early accent, most of a question is high
_ASKING = {True: ((3, 5), (0, 1)), False: ((4.5, 7.5), (0, 0.8))}  # by the end, and by a "?"
_TUNE = 20  # voiced frames, the fewest that have a range


@dataclass(frozen=True, slots=True, eq=False)
class AcousticCues:
    """One value a word in each array. Pitch is NaN for a word without voice."""

    syllables: Floats
    seconds: Floats
    gap_s: Floats  # to the next word
    voiced_s: Floats
    level_db: Floats
    peak_db: Floats  # of the loudest 50 ms
    low_st: Floats
    mid_st: Floats
    high_st: Floats
    fall_st: Floats  # from the word's first half to its second
    onset_st: Floats  # of the word's first voiced frames
    offset_st: Floats  # and of its last
    rise_st: float  # at the sentence's end, over the dip before it
    asking: float  # from 0 to 1: how surely it ends high, as a yes-no question does
    range_st: float  # from the 10th to the 90th percentile; 0 if too little is voiced


def measure_cues(clip: Clip, words: Sequence[Word]) -> AcousticCues:
    """The words must have times within the clip."""
    samples = np.pad(clip.samples, (0, _WINDOW))
    pitch = semitones(track(samples, RATE))
    power = power_spectrum(samples, _WINDOW, round(STEP_S * RATE))[:, _BAND].sum(axis=1) + FLOOR
    times = np.array([(word.start, word.end) for word in words], np.float64) - clip.start
    firsts, lasts = np.rint(times / STEP_S).astype(int).clip(0, len(power) - 1).T
    spans = [np.arange(a, max(b, a + 1)) for a, b in zip(firsts, lasts, strict=True)]

    voiced = [span[np.isfinite(pitch[span])] for span in spans]
    # A recogniser gives a cough to the nearest word, so length and loudness follow the voice.
    counts = np.array([syllables(word.text) for word in words], np.float32)
    spans = list(map(_around_voice, spans, voiced, counts))
    levels = np.array(
        [_levels(power[v if len(v) > 2 else s]) for v, s in zip(voiced, spans, strict=True)],
        np.float32,
    )
    voiceless = np.array([len(frames) <= 2 for frames in voiced])
    if voiceless.mean() <= 0.5:  # Else it is whispered.
        levels[voiceless] = np.minimum(levels[voiceless], np.median(levels[~voiceless], axis=0))
    level_db, peak_db = levels.T
    gaps = [after[0] - before[-1] - 1 for before, after in pairwise(spans)]
    tones = _without_octave_errors([pitch[frames] for frames in voiced])
    shapes = np.array([_shape(tone) for tone in tones], np.float32).T
    low_st, mid_st, high_st, fall_st, onset_st, offset_st = shapes
    tune = np.concatenate(tones)
    low, high = np.percentile(tune, [10, 90]) if len(tune) >= _TUNE else (0, 0)
    end_st = float(np.median(tune[-7:]) - low) if len(tune) >= _TUNE else 0.0
    question = asks(words[-1].text)
    return AcousticCues(
        syllables=counts,
        seconds=np.array([len(span) * STEP_S for span in spans], np.float32),
        gap_s=np.array([*gaps, 0], np.float32).clip(0) * STEP_S,
        voiced_s=np.array([len(tone) * STEP_S for tone in tones], np.float32),
        level_db=level_db,
        peak_db=peak_db,
        low_st=low_st,
        mid_st=mid_st,
        high_st=high_st,
        fall_st=fall_st,
        onset_st=onset_st,
        offset_st=offset_st,
        # A question may rise early, after its accent, and stay high.
        rise_st=max(_final_rise(tune), end_st if question and end_st >= _HIGH_END_ST else 0),
        asking=float(np.interp(end_st, *_ASKING[question])),
        range_st=float(high - low),
    )


def _around_voice(span: Frames, voiced: Frames, count: float) -> Frames:
    """The span without any voiceless edge that is too long for a word of `count` syllables.

    Creak and breath have no pitch either, and often fill the last syllables of a sentence.
    """
    if len(voiced) <= 2:
        return span
    unheard = max(0, round(_SYLLABLE * count) - (voiced[-1] - voiced[0]))
    longest, kept = _LONGEST_CLUSTER + unheard, _CONSONANT + unheard
    first = voiced[0] - kept if voiced[0] - span[0] > longest else span[0]
    last = voiced[-1] + kept if span[-1] - voiced[-1] > longest else span[-1]
    return np.arange(first, last + 1)


def _levels(power: Floats) -> tuple[float, float]:
    return 10 * np.log10(power.mean()), 10 * np.log10(np.convolve(power, np.full(5, 0.2)).max())


def _without_octave_errors(tones: list[Floats]) -> list[Floats]:
    if not any(map(len, tones)):
        return tones
    median = np.median(np.concatenate(tones))
    return [tone[np.abs(tone - median) < _OCTAVE_ERROR_ST] for tone in tones]


def _shape(tone: Floats) -> tuple[float, ...]:
    """A word's low, middle and high pitch, its fall, and its first and last pitch."""
    if len(tone) < 3:
        return (np.nan,) * 6
    half, edge, ordered = len(tone) // 2, max(1, len(tone) // 10), np.sort(tone)
    fall = tone[:half].mean() - tone[half:].mean()
    return ordered[edge], ordered[half], ordered[-1 - edge], fall, tone[:4].mean(), tone[-4:].mean()


def _final_rise(tone: Floats) -> float:
    """How far the last frames stand above the dip before them."""
    ending = tone[-_ENDING:]
    if len(ending) < 10:
        return 0.0
    return max(0.0, float(np.median(ending[-7:]) - np.quantile(ending[:-7], 0.2)))
