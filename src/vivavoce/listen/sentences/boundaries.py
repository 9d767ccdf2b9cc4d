"""Where sentences end, after Tomalin et al. (2007), with punctuation as further evidence."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vivavoce.document import Word
from vivavoce.files import read_text
from vivavoce.learn.ngram import NGram, Reals
from vivavoce.listen.sentences.clauses import ClauseModel
from vivavoce.listen.sentences.cues import BoundaryCues, Gap, find_gaps
from vivavoce.listen.sentences.hidden_events import HiddenEvents, decode
from vivavoce.text.languages import base
from vivavoce.text.punctuation import Event

SHIPPED = Path(__file__).parent / "weights"
CUES_FILE = "cues.json"
WEIGHTS_FILE = "weights.json"

GRAMMAR_SCALE = 0.8
SILENCE_S = 0.9
SEGMENT_S = 20.0
POSTERIOR = 0.25

_PRIOR = np.log([0.87, 0.07, 0.06])  # each event's share of the gaps in prose


def ngram_file(language: str) -> str:
    return f"events.{base(language)}.safetensors"


def clauses_file(language: str) -> str:
    return f"clauses.{base(language)}.json"


@dataclass(frozen=True, slots=True)
class BoundaryModel:
    language: str
    cues: BoundaryCues
    grammars: Sequence[tuple[float, HiddenEvents]] = ()  # with weights that sum to one
    clauses: ClauseModel | None = None

    def scores(
        self, words: Sequence[Word], evidence: Reals, scale: float, merge: np.ufunc
    ) -> Reals:
        if not self.grammars:
            return np.asarray(scale * _PRIOR + evidence)
        return decode(
            [(scale * w, grammar) for w, grammar in self.grammars], words, evidence, merge
        )

    def with_grammar(self, grammar: HiddenEvents, weight: float) -> "BoundaryModel":
        """The same with another grammar, interpolated log-linearly with any that it has."""
        rest = [(share * (1 - weight), old) for share, old in self.grammars]
        return replace(self, grammars=[*rest, (weight if rest else 1.0, grammar)])


def load_model(language: str, part: Path | None = None) -> BoundaryModel:
    """What ships for the language, and what a pack's `sentences` part adds to it."""
    model = BoundaryModel(language, BoundaryCues.load(SHIPPED / CUES_FILE))
    name = ngram_file(language)
    if (SHIPPED / name).exists():
        model = model.with_grammar(HiddenEvents(NGram.load(SHIPPED / name)), 1.0)
    if (path := SHIPPED / clauses_file(language)).exists():
        model = replace(model, clauses=ClauseModel.load(path))
    if part and (part / name).exists():
        weight = json.loads(read_text(part / WEIGHTS_FILE))[base(language)]
        model = model.with_grammar(HiddenEvents(NGram.load(part / name)), weight)
    if part and (part / CUES_FILE).exists():
        own = BoundaryCues.load(part / CUES_FILE)  # A pack learns only the pauses.
        model = replace(model, cues=replace(own, marks=model.cues.marks))
    return model


Method = Callable[[BoundaryModel, Sequence[Sequence[Word]]], Reals]
"""Scores each event in each gap of consecutive windows; the highest is the one chosen."""


def pfm_ngram(model: BoundaryModel, windows: Sequence[Sequence[Word]]) -> Reals:
    """Pauses, marks and the 4-gram, decoded together by Viterbi."""
    gaps = find_gaps(windows, model.language)
    evidence = model.cues.of_pauses(gaps) + _written(model, gaps)
    words = [word for window in windows for word in window]
    if model.clauses:
        evidence[:, Event.SENTENCE] += model.clauses.evidence(words)
    return model.scores(words, evidence, GRAMMAR_SCALE, np.maximum)


def ssp_ngram(model: BoundaryModel, windows: Sequence[Sequence[Word]]) -> Reals:
    """Cuts at silences, and then wherever marks and the 4-gram make a boundary likely enough."""
    gaps = find_gaps(windows, model.language)
    words = [word for window in windows for word in window]
    pauses = np.array([-1 if gap.closed else gap.pause_s for gap in gaps])
    silences = limit_length(words, pauses > SILENCE_S, pauses, SEGMENT_S)
    evidence = _written(model, gaps)
    evidence[silences, : Event.SENTENCE] = -np.inf
    scores = model.scores(words, evidence, 1.0, np.logaddexp)
    others = np.logaddexp(scores[:, Event.NOTHING], scores[:, Event.CLAUSE])
    likely = scores[:, Event.SENTENCE] - others > np.log(POSTERIOR / (1 - POSTERIOR))
    scores[likely, : Event.SENTENCE] = -np.inf
    return scores


def limit_length(
    words: Sequence[Word], cuts: NDArray[np.bool_], merit: Reals, longest_s: float
) -> NDArray[np.bool_]:
    """The cuts, and more at the best gaps until no stretch of words lasts over `longest_s`."""
    cuts = cuts.copy()
    ends = [0, *(np.flatnonzero(cuts) + 1), len(words)]
    stretches = list(pairwise(ends))
    while stretches:
        first, after = stretches.pop()
        if (
            after - first > 1
            and (words[after - 1].end or 0) - (words[first].start or 0) > longest_s
        ):
            place = np.arange(1, after - first) / (after - first)
            balance = np.minimum(place * (1 - place), 0.16)  # level over the middle three fifths
            gap = first + int(np.argmax(merit[first : after - 1] + np.log(balance)))
            cuts[gap] = True
            stretches += [(first, gap + 1), (gap + 1, after)]
    return cuts


def _written(model: BoundaryModel, gaps: Sequence[Gap]) -> Reals:
    evidence = model.cues.of_marks(gaps)
    evidence[[gap.closed for gap in gaps], Event.CLAUSE :] = -np.inf
    return evidence
