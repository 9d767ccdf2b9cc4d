"""Scores for an unwritten language: where words were cut, and which sentence was chosen."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from vivavoce.evaluate.metrics.scores import Counts, Metric, Tally, f1, ratio
from vivavoce.formats.corpus import Row
from vivavoce.packs.lexicon.phone_set import without_accents
from vivavoce.text.concepts import unmarked
from vivavoce.text.words import bare

TOLERANCE_S = 0.05

_TONELESS = "case:lc|punctuation:no|accents:no"
BOUNDARY = Metric("boundary_f", "Boundary F", f1, unit="", settings=f"{_TONELESS}|edges:no")
TOKEN = Metric("token_f", "Token F", f1, unit="", settings=_TONELESS)
TYPE = Metric("type_f", "Type F", f1, unit="", settings=_TONELESS, per_row=False)
TIMED = Metric(
    "timed_boundary_f", "Boundary F in time", f1, unit="", settings="within:50ms|edges:no"
)
TONELESS_CER = Metric(
    "toneless_cer", "CER without accents", ratio, settings=f"{_TONELESS}|spaces:no"
)
TASK_ERROR = Metric("task_error", "Wrong sentence", ratio)


def lexicon_tallies(
    rows: Sequence[Row], outputs: Sequence[Row], to: str | None = None
) -> list[Tally]:
    """For each row, the scores that it and its output allow. A failed row's output is empty."""
    tallies: list[Tally] = [{} for _ in rows]
    timed = any(output.word_times for output in outputs)
    wanted: set[str] = set()
    found: set[str] = set()
    for tally, row, output in zip(tallies, rows, outputs, strict=True):
        if reference := _words(row.text):
            guess = _words(output.text)
            letters = "".join(reference)
            tally[TONELESS_CER] = Levenshtein.distance(letters, "".join(guess)), len(letters)
            tally |= _cuts(reference, guess)
            # A row counts the types that it adds, so that the rows sum to the whole corpus.
            before = len(wanted & found), len(found), len(wanted)
            wanted |= set(reference)
            found |= set(guess)
            after = len(wanted & found), len(found), len(wanted)
            tally[TYPE] = tuple(now - then for now, then in zip(after, before, strict=True))
        if timed and (starts := word_starts(row)):
            tally[TIMED] = near(starts[1:], [span.start for span in output.word_times[1:]])
        if to and to in row.translations:
            chosen = _words(output.translations.get(to, ""))
            tally[TASK_ERROR] = float(chosen != _words(row.translations[to])), 1
    return tallies


def word_starts(row: Row) -> list[float]:
    """Empty unless the times are those of the text's words, in order; aligners do fail."""
    starts = [span.start for span in row.word_times if span.label != "SIL"]
    matching = not row.text or len(starts) == len(_words(row.text))
    return starts if matching and starts == sorted(starts) else []


def near(wanted: Sequence[float], found: Sequence[float]) -> Counts:
    """Hits, found and wanted, where each time can be matched once. Both are in order."""
    hits = free = 0
    for time in wanted:
        free = bisect_left(found, time - TOLERANCE_S - 1e-6, free)
        if free < len(found) and found[free] <= time + TOLERANCE_S + 1e-6:
            hits, free = hits + 1, free + 1
    return hits, len(found), len(wanted)


def _cuts(reference: Sequence[str], guess: Sequence[str]) -> Tally:
    """Where the letters differ, the guess's cuts are carried over by the fewest edits."""
    letters = "".join(reference)
    places = {}
    for block in Levenshtein.opcodes("".join(guess), letters):
        for step in range(block.src_end - block.src_start):
            places[block.src_start + step] = min(block.dest_start + step, block.dest_end)
    true = list(accumulate(map(len, reference), initial=0))
    inner = [places[start] for start in accumulate(map(len, guess[:-1]))]
    tokens = set(pairwise([0, *inner, len(letters)])) if guess else set()
    return {
        BOUNDARY: (len(set(inner) & set(true[1:-1])), len(inner), len(reference) - 1),
        TOKEN: (len(tokens & set(pairwise(true))), len(guess), len(reference)),
    }


def _words(text: str) -> list[str]:
    return [word for word in map(bare, without_accents(unmarked(text)).split()) if word]
