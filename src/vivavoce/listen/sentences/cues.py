"""The evidence for an event that a recogniser's output holds: pauses and its own punctuation."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from vivavoce.document import Word
from vivavoce.errors import InputError
from vivavoce.files import read_bytes
from vivavoce.learn.ngram import Ids, Reals
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.languages import base, language
from vivavoce.text.punctuation import Event, initial, is_title, marked
from vivavoce.text.words import bare

Row = Sequence[float]
"""For each event, ln P(cue | event) but for a constant."""

_LEAF = 20  # the fewest gaps in a leaf of the pause tree
_HESITATION = -5.5  # Read speech has next to none, but any pause can fall inside a clause.
_FAST = 0.4  # the share of sentences that are taken to end with hardly a pause
_MAY_END = {"to", "of", "das", "ein", "sich", "zu", "y", "se", "si"}  # weak, yet may end one
_GAIN = 4.0  # the log likelihood that a split must add


@dataclass(frozen=True, slots=True)
class Gap:
    """What can be observed between two words."""

    pause_s: float
    setting: str  # what decides how far the mark is to be trusted
    mark: str
    closed: bool = False  # no sentence can end here


def find_gaps(windows: Sequence[Sequence[Word]], tag: str = "und") -> list[Gap]:
    """A gap for each pair of words. A recogniser tends to close any window with a full stop."""
    words = [(word, n == len(window)) for window in windows for n, word in enumerate(window, 1)]
    cased = 2 * sum(word.text.lower() != word.text.upper() for word, _ in words) >= len(words)
    punctuated = any(marked(word) or initial(word).isupper() for word, _ in words)
    # Whisper is prompted to punctuate Mandarin, so its marks tell more than in Japanese or Hindi.
    script = "cased" if cased else "mandarin" if base(tag) == "zh" else "caseless"
    gaps = []
    for (word, last), (following, _) in pairwise(words):
        setting = f"{'between' if last else 'within'} {script}"
        capital = " capital" if cased and not initial(following).islower() else ""
        gaps.append(
            Gap(
                max(0.0, (following.start or 0.0) - (word.end or 0.0)),
                setting if punctuated else "unpunctuated",
                marked(word).name.lower() + capital,
                closed=is_title(word) or (_leans_on_next(word, tag) and (last or not marked(word))),
            )
        )
    return gaps


def _leans_on_next(word: Word, tag: str) -> bool:
    """An article, after which a speaker hesitates but does not stop."""
    weak = language(tag).spaced and weight(word.text, tag) == Weight.WEAK
    return weak and bare(word.text) not in _MAY_END and word.text[-1] not in "?!"


@dataclass(frozen=True, slots=True)
class BoundaryCues:
    """The pause model is a decision tree on the pause's length, kept as its thresholds."""

    thresholds_s: Sequence[float]
    pauses: Sequence[Row]
    marks: Mapping[str, Mapping[str, Row]]  # by setting, then by mark

    def of_pauses(self, gaps: Sequence[Gap]) -> Reals:
        leaves = np.searchsorted(self.thresholds_s, [gap.pause_s for gap in gaps])
        read, rows = np.array(self.pauses), np.array(self.pauses)
        # The tree is grown on read speech. In fast speech, sentences end in its first two leaves.
        fast = np.log(np.where(np.arange(len(rows)) < 2, _FAST / 2, 1e-9))
        rows[:, Event.SENTENCE] = np.logaddexp(rows[:, Event.SENTENCE] + np.log(1 - _FAST), fast)
        # With no marks to speak against it, that would cut plain sentences to pieces.
        unmarked = np.array([gap.setting == "unpunctuated" for gap in gaps], bool)
        return np.where(unmarked[:, None], read[leaves], rows[leaves])

    def of_marks(self, gaps: Sequence[Gap]) -> Reals:
        rows = [self.marks.get(gap.setting, {}).get(gap.mark, (0.0, 0.0, 0.0)) for gap in gaps]
        return np.array(rows, float).reshape(-1, len(Event))

    def with_pauses(self, pauses_s: Sequence[float], events: Sequence[Event]) -> Self:
        """The same cues with a pause tree grown on these gaps."""
        order = np.argsort(pauses_s)
        lengths, classes = np.array(pauses_s)[order], np.array(events, dtype=np.int64)[order]
        thresholds = _grow(lengths, classes)
        while True:  # Leaves are merged until no longer pause speaks less for a sentence's end.
            rows = np.array(_likelihoods(np.searchsorted(thresholds, lengths), classes))
            falls = np.flatnonzero(np.diff(rows[:, Event.SENTENCE] - rows[:, Event.NOTHING]) < 0)
            if not len(falls):
                break
            del thresholds[falls[0]]
        rows[:, Event.NOTHING] = np.maximum(rows[:, Event.NOTHING], _HESITATION)
        return replace(self, thresholds_s=thresholds, pauses=rows.tolist())

    def with_marks(self, gaps: Sequence[Gap], events: Sequence[Event]) -> Self:
        """The same cues with the marks' tables counted on a recogniser's gaps."""
        by_setting = defaultdict(list)
        for gap, event in zip(gaps, events, strict=True):
            by_setting[gap.setting].append((gap.mark, event))
        by_setting.pop("unpunctuated", None)
        marks = {}
        for setting, examples in sorted(by_setting.items()):
            names, values = np.unique([mark for mark, _ in examples], return_inverse=True)
            rows = _likelihoods(values, np.array([event for _, event in examples]))
            marks[setting] = dict(zip(names.tolist(), rows, strict=True))
        for case in ("cased", "caseless"):  # A mark that no window ended in keeps its usual sense.
            usual = marks.get(f"within {case}", {})
            marks[f"between {case}"] = usual | marks.get(f"between {case}", {})
        return replace(self, marks=marks)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(**json.loads(read_bytes(path)))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is not a pause model: {error}") from error


def _likelihoods(values: Ids, events: Ids) -> list[Row]:
    counts = np.full((values.max() + 1, len(Event)), 0.5)
    np.add.at(counts, (values, events), 1)
    rows: list[Row] = np.log(counts / counts.sum(axis=0)).round(2).tolist()
    return rows


def _grow(lengths: Reals, events: Ids) -> list[float]:
    """The thresholds of a tree on sorted lengths, split where the entropy falls most."""
    if len(lengths) < 2 * _LEAF:
        return []
    below = np.cumsum(np.eye(len(Event))[events], axis=0)
    gains = _fit(below[:-1]) + _fit(below[-1] - below[:-1]) - _fit(below[-1:])
    gains[np.diff(lengths) < 1e-3] = gains[: _LEAF - 1] = gains[1 - _LEAF :] = 0
    cut = int(gains.argmax()) + 1
    if gains[cut - 1] < _GAIN:
        return []
    threshold = round(float(lengths[cut - 1 : cut + 1].mean()), 4)
    return [*_grow(lengths[:cut], events[:cut]), threshold, *_grow(lengths[cut:], events[cut:])]


def _fit(counts: Reals) -> Reals:
    """The log likelihood of each row of counts under its own frequencies."""
    shares = np.maximum(counts, 1e-9) / counts.sum(axis=1, keepdims=True)
    return np.asarray((counts * np.log(shares)).sum(axis=1))
