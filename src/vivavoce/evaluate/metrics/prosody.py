"""Scores of how it was said. Sound is measured here afresh, never taken from what was planned."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.pitch import STEP_S, semitones, track
from vivavoce.document import Line, Link, Word
from vivavoce.evaluate.metrics.scores import Counts, Metric, Table, Tally, f1, ratio, rms, spearman
from vivavoce.evaluate.metrics.text import normalized
from vivavoce.evaluate.metrics.timing import speech_spans
from vivavoce.protocols import Floats
from vivavoce.text.marks import make_line

CUES = np.array([math.log(1.3), 3.0, 2.0])
"""What counts as one cue of stress: 30% longer, 3 dB louder, 2 semitones higher."""

PAUSE_S = 0.25

EMPHASIS_F1 = Metric("emphasis_f1", "Emphasis F1", f1, "")
FALSE_ALARMS = Metric("false_alarms", "False alarms", ratio, settings="rows without a mark")
STRESS_FOUND = Metric(
    "stress_found", "Stress found in the audio", ratio, settings="rises most over off, by 2 cues"
)
PAUSE_F1 = Metric("pause_f1", "Pause F1", f1, "", f"silences of {PAUSE_S} s, placed by the links")
PACE = Metric("pace_correlation", "Pace correlation", spearman, "", per_row=False)


@dataclass(frozen=True, slots=True, eq=False)
class MeasuredSpeech:
    """A line, and what its sound measures."""

    line: Line
    measures: Table  # see `measure_words`
    pauses: dict[int, float]  # see `pauses`

    @classmethod
    def of(cls, samples: Floats, rate: int, line: Line) -> "MeasuredSpeech":
        """Word times count from the first sample."""
        words = line.words
        return cls(line, measure_words(samples, rate, words), pauses(samples, rate, words))

    @classmethod
    def joined(cls, readings: Sequence["MeasuredSpeech"], language: str) -> "MeasuredSpeech":
        """Consecutive sentences as one."""
        words: list[Word] = []
        silences: dict[int, float] = {}
        for reading in readings:
            silences |= {len(words) + index: s for index, s in reading.pauses.items()}
            words += reading.line.words
        measures = np.vstack([np.empty((0, 3)), *(reading.measures for reading in readings)])
        return cls(make_line(words, language), measures, silences)


def pair_words(reference: Line, hypothesis: Line) -> list[Link]:
    """Which words stand for each other, by aligning their letters; one may stand for several."""
    (first, owners), (second, others) = _letters(reference), _letters(hypothesis)
    shared = Counter(
        (owners[i], others[j])
        for step in Levenshtein.opcodes(first, second)
        for i, j in zip(
            range(step.src_start, step.src_end), range(step.dest_start, step.dest_end), strict=False
        )
    )
    sizes, other_sizes = np.bincount(owners), np.bincount(others)
    return [
        (i, j) for (i, j), count in shared.items() if 2 * count >= min(sizes[i], other_sizes[j])
    ]


def same_words(reference: Line, hypothesis: Line) -> list[Link]:
    """The words that both lines have, in order."""
    blocks = Levenshtein.editops(_spellings(reference), _spellings(hypothesis)).as_matching_blocks()
    return [(block.a + k, block.b + k) for block in blocks for k in range(block.size)]


def stress_counts(reference: Line, hypothesis: Line) -> Counts:
    """(hits, found, wanted). A marked word that was not recognised at all is missed."""
    wanted, found = _stressed(reference), _stressed(hypothesis)
    met = [(i, j) for i, j in pair_words(reference, hypothesis) if i in wanted and j in found]
    hits, false = {i for i, _ in met}, found - {j for _, j in met}
    return len(hits), len(hits) + len(false), len(wanted)


def emphasis_tally(reference: Line, hypothesis: Line) -> Tally:
    hits, found, wanted = stress_counts(reference, hypothesis)
    return {EMPHASIS_F1: (hits, found, wanted)} | ({} if wanted else {FALSE_ALARMS: (found > 0, 1)})


def measure_words(samples: Floats, rate: int, words: Sequence[Word]) -> Table:
    """For each word: seconds, mean power in dB, and high pitch in semitones (NaN if unvoiced)."""
    pitch = semitones(track(samples, rate))
    measures = np.full((len(words), 3), np.nan)
    for row, word in zip(measures, words, strict=True):
        if word.start is None or word.end is None:
            continue
        start = max(word.start, 0)
        if len(sound := samples[round(start * rate) : round(word.end * rate)]):
            row[:2] = word.end - start, 10 * np.log10(np.mean(sound**2) + 1e-10)
        tones = pitch[round(start / STEP_S) : round(word.end / STEP_S)]
        if np.isfinite(tones).any():
            row[2] = np.nanquantile(tones, 0.75)
    return measures


def rises(spoken: Table, neutral: Table) -> Table:
    """How far each word rose over a neutral reading, in `CUES`, beyond what the median word did.

    So a sentence that is slower or louder as a whole stresses nothing.
    """
    change = np.column_stack([np.log(spoken[:, 0] / neutral[:, 0]), (spoken - neutral)[:, 1:]])
    if len(change) > 2:
        change = np.column_stack([_centred(column) for column in change.T])
    result: Table = np.nan_to_num(change / CUES)
    return result


def stress_tally(reference: Line, spoken: MeasuredSpeech, neutral: MeasuredSpeech) -> Tally:
    """Whether the word that rises most is a marked one, where the translation has any of them."""
    marked = {j for i, j in same_words(reference, spoken.line) if reference.words[i].stressed}
    if not marked:
        return {}
    rise = rises(spoken.measures, neutral.measures).sum(axis=1)
    return {STRESS_FOUND: (int(rise.argmax()) in marked and rise.max() >= 2, 1)}


def rmse_tally(reference: MeasuredSpeech, spoken: MeasuredSpeech, mode: str) -> Tally:
    """Errors against a person's reading of the words that both have; levels are relative."""
    pairs = np.array(same_words(reference.line, spoken.line), int).reshape(-1, 2)
    error = spoken.measures[pairs[:, 1], :2] - reference.measures[pairs[:, 0], :2]
    error = error[np.isfinite(error).all(axis=1)]
    if not len(error):
        return {}
    duration_ms, level_db = 1000 * error[:, 0], error[:, 1] - error[:, 1].mean()
    duration = Metric(f"duration_rmse_{mode}", f"Duration RMSE, {mode}", rms, "ms")
    level = Metric(f"level_rmse_{mode}", f"Level RMSE, {mode}", rms, "dB")
    return {
        duration: (float(duration_ms @ duration_ms), len(error)),
        level: (float(level_db @ level_db), len(error)),
    }


def pauses(samples: Floats, rate: int, words: Sequence[Word]) -> dict[int, float]:
    """The seconds of each silence between the words, by the index of the word before it."""
    gaps = {
        index: (before.end + after.start) / 2
        for index, (before, after) in enumerate(pairwise(words))
        if before.end is not None and after.start is not None
    }
    first, last = (words[0].start or 0, words[-1].end or math.inf) if gaps else (0, 0)
    return {
        min(gaps, key=lambda index: abs(gaps[index] - (start + end) / 2)): end - start
        for (_, start), (end, _) in pairwise(speech_spans(samples, rate, PAUSE_S))
        if first < start and end < last
    }


def delivery_tally(source: MeasuredSpeech, spoken: MeasuredSpeech, links: Sequence[Link]) -> Tally:
    """Two pauses agree if no other place in the translation has fewer links that cross it.

    The words right beside a pause are seldom each other's translation, so all the links count.
    """
    agreed = []
    for i in source.pauses if links else ():
        places = range(len(spoken.line.words) - 1)
        crossings = [sum((a <= i) != (b <= j) for a, b in links) for j in places]
        agreed += [(i, j) for j in spoken.pauses if crossings[j] == min(crossings)]
    hits = min(len({i for i, _ in agreed}), len({j for _, j in agreed}))
    paces = _pace(source), _pace(spoken)
    return {PAUSE_F1: (hits, len(spoken.pauses), len(source.pauses))} | (
        {PACE: paces} if all(paces) else {}
    )


def _pace(reading: MeasuredSpeech) -> float:
    """Letters a second, over the words alone."""
    seconds = float(np.nansum(reading.measures[:, 0]))
    return len(_letters(reading.line)[0]) / seconds if seconds else 0.0


def _centred(values: Table) -> Table:
    known = values[np.isfinite(values)]
    return values - np.median(known) if len(known) else values


def _stressed(line: Line) -> set[int]:
    return {index for index, word in enumerate(line.words) if word.stressed}


def _spellings(line: Line) -> list[str]:
    return [normalized(word.text, line.language).replace(" ", "") for word in line.words]


def _letters(line: Line) -> tuple[str, list[int]]:
    """The line's letters, and for each the index of its word."""
    spellings = _spellings(line)
    return "".join(spellings), [index for index, word in enumerate(spellings) for _ in word]
