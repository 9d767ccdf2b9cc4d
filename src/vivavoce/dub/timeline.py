"""When each sentence of a dub starts, pauses and ends, settled before any of it is spoken.

A sentence's slot runs from where its source starts to where the next one does, so it includes the
silence that follows. Every start is reckoned from the source's clock in whole milliseconds, never
by adding up lengths, so nothing drifts.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from vivavoce.document import Flag, Line, Sentence
from vivavoce.dub.pacing import (
    CLEAR_PAUSE_S,
    SHORTEST_PAUSE_S,
    SLOWEST,
    UNNOTICED_S,
    Pacing,
    Slot,
    pace,
)
from vivavoce.dub.phrasing import BoundaryCosts, TimedPhrase, phrases, size
from vivavoce.options import Timing
from vivavoce.protocols import Speech, Voice
from vivavoce.text.marks import make_line
from vivavoce.text.pronunciation.phonemes import STOPS, closing_mark
from vivavoce.text.pronunciation.spelling import spell

_GAP_MS = 80  # the least silence between sentences
_BREATH_MS = 350  # the silence between sentences that have no times of their own
_EARLY_MS = 300  # how far a sentence may reach into the silence before it
_NEIGHBOUR_MS = 1500  # a speaker's pace is remembered across a silence this long
_ONSET_S, _DECAY_S = 0.05, 0.08  # of a voice's sound before its first word, and after its last
_STOP_S = 0.2  # after a full stop at which the source does not pause
_SLOWEST_IN_A_CUE = 0.92  # A subtitle stays up for longer than its words take.
_SECOND_BEST, _EACH_RANK = 0.5, 0.1  # what another translation must gain, in the pacing's cost
_SIZE_S = 0.135  # what a unit of `size` takes in a usual voice
_ROUNDS = 3


class _PacedDraft(NamedTuple):
    """A translation cut into phrases, and paced by their lengths at a pace of 1."""

    sentence: Sentence
    phrases: list[TimedPhrase]
    lengths: list[float]
    slot: Slot
    pacing: Pacing


class Timeline:
    """The dub of one recording, from `start` to `end` on its clock. Give it sentences in order.

    `until` is always the time at which the next source sentence starts, or None after the last.
    Without `boundary_costs`, the source's pauses are not carried.
    """

    def __init__(
        self,
        timing: Timing,
        start: float | None = None,
        end: float | None = None,
        boundary_costs: BoundaryCosts | None = None,
    ):
        self._synced = timing == "synced"
        self._origin = start or 0.0
        self._end = end
        self._boundary_costs = boundary_costs
        self._free_ms = 0  # when the dub may speak again
        self._quiet_ms = 0  # when the source fell silent
        self._last: Sentence | None = None

    def place(
        self, candidates: Sequence[Sentence], voice: Voice, until: float | None = None
    ) -> Sentence:
        """The translation that is best by meaning and length, with its times, pauses and paces.

        What does not fit at the fastest pace overruns, and is flagged.
        """
        sentence = candidates[0]
        if math.isinf(self._limit(sentence, until)) or sentence.source.end is None:
            words = tuple(replace(word, pace=1.0) for word in _target(sentence).words)
            line = replace(_target(sentence), words=words)
            return self._settle(sentence, _at(line, self._due(sentence), voice), until)
        best = self._draft(sentence, voice, until, _SIZE_S)
        # A voice takes long to read a line, so it reads only the most promising alternative.
        size_s, others = sum(best.lengths) / size(_target(sentence).words), []
        for rank, other in enumerate(candidates[1:]):
            if (handicap := _SECOND_BEST + _EACH_RANK * rank) < best.pacing.cost:
                guess = self._draft(other, None, until, size_s)
                others.append((guess.pacing.cost + handicap, handicap, other))
        if others and min(others)[0] < best.pacing.cost:
            _, handicap, other = min(others)
            draft = self._draft(other, voice, until, size_s)
            best = draft if draft.pacing.cost + handicap < best.pacing.cost else best
        return self._settle(best.sentence, _fitted(best, voice), until)

    def skip(self, sentence: Sentence) -> Sentence:
        """Pass over a sentence that has nothing to say."""
        self._pass(sentence)
        return sentence.unplaced()

    def keep(self, sentence: Sentence, until: float | None = None) -> Sentence:
        """Place a sentence that keeps its own sound, so that its target has the source's times."""
        return self.hold(replace(sentence, target=_target(sentence).shifted(-self._origin)), until)

    def hold(self, sentence: Sentence, until: float | None = None) -> Sentence:
        """Place a sentence whose sound exists. It moves only as a delay comes or goes."""
        line = _target(sentence)
        assert line.start is not None, "only sound that was placed before can be held"
        start_ms = max(self._free_ms, min(round(line.start * 1000), self._due(sentence)))
        delay = start_ms / 1000 - line.start
        return self._settle(sentence, line.shifted(delay) if delay else line, until)

    def _draft(
        self, sentence: Sentence, voice: Voice | None, until: float | None, size_s: float
    ) -> _PacedDraft:
        """Lengths are guessed at `size_s` for each unit of `size`, until a voice gives them."""
        line = _target(sentence)
        cut = self._cut(sentence, size_s * size(line.words))
        if voice is None:
            lengths = [size_s * size(line.words[phrase.words]) for phrase in cut]
        else:
            lengths = _lengths(_paced(line, cut), cut, voice)
            if (better := self._cut(sentence, sum(lengths))) != cut:
                cut, lengths = better, _lengths(_paced(line, better), better, voice)
        slot = self._slot(sentence, cut, until)
        return _PacedDraft(sentence, cut, lengths, slot, pace(lengths, slot))

    def _cut(self, sentence: Sentence, length_s: float) -> list[TimedPhrase]:
        if self._boundary_costs:
            return phrases(sentence, length_s, self._boundary_costs)
        source = sentence.source
        assert source.start is not None and source.end is not None
        return [TimedPhrase(slice(0, len(_target(sentence).words)), source.start, source.end)]

    def _slot(self, sentence: Sentence, cut: Sequence[TimedPhrase], until: float | None) -> Slot:
        spans = [(self._ms(phrase.start) / 1000, self._ms(phrase.end) / 1000) for phrase in cut]
        spans[-1] = spans[-1][0], spans[-1][1] + _DECAY_S
        due_ms, last = self._due(sentence), self._last
        earliest_ms = min(due_ms, max(self._free_ms, self._quiet_ms, due_ms - _EARLY_MS))
        previous = None
        if last and last.speaker == sentence.speaker and due_ms - self._free_ms < _NEIGHBOUR_MS:
            previous = _target(last).delivery.pace * _target(last).words[-1].pace
        timed_words = any(word.start is not None for word in sentence.source.words)
        rest = limit = self._limit(sentence, until) / 1000
        if until is not None:
            limit -= _GAP_MS / 1000
            rest -= min(until - cut[-1].end + 0.05, CLEAR_PAUSE_S) - _ONSET_S - _DECAY_S
        return Slot(
            spans,
            earliest_ms / 1000,
            min(rest, limit),
            limit,
            slack_s=UNNOTICED_S * (until is not None),
            own_pace=_target(sentence).delivery.pace,
            previous_pace=previous,
            slowest=SLOWEST if timed_words else _SLOWEST_IN_A_CUE,
        )

    def _due(self, sentence: Sentence) -> int:
        if sentence.source.start is None:
            return self._free_ms - _GAP_MS + _BREATH_MS if self._free_ms else 0
        return max(self._free_ms, self._ms(sentence.source.start))

    def _limit(self, sentence: Sentence, until: float | None) -> float:
        """Subtitles tell nothing of what follows them, so their last slot ends with its cue."""
        limit = until if until is not None else self._end or sentence.source.end
        if not self._synced or limit is None or sentence.source.start is None:
            return math.inf
        return self._ms(limit)

    def _settle(self, sentence: Sentence, line: Line, until: float | None) -> Sentence:
        end_ms = round((line.end or 0) * 1000)
        self._free_ms = end_ms + _GAP_MS
        self._pass(sentence)
        flags = tuple(flag for flag in sentence.flags if flag != Flag.OVERRUN)
        settled = replace(sentence, target=line, flags=flags)
        self._last = settled if line.words else None
        # The next sentence may be delayed by as much as nobody notices.
        grace_ms = 0 if until is None else UNNOTICED_S * 1000 - _GAP_MS
        overruns = end_ms > self._limit(sentence, until) + grace_ms
        return settled.flagged(Flag.OVERRUN) if overruns else settled

    def _pass(self, sentence: Sentence) -> None:
        if sentence.source.end is not None:
            self._quiet_ms = self._ms(sentence.source.end)

    def _ms(self, source_s: float) -> int:
        return round((source_s - self._origin) * 1000)


def timed(sentence: Sentence, speech: Speech) -> Sentence:
    """A placed sentence with the times at which its words were then spoken."""
    line = _target(sentence)
    at = line.start or 0.0
    words = tuple(
        replace(word, start=round(at + (word.start or 0), 3), end=round(at + (word.end or 0), 3))
        for word in speech.line.words
    )
    return replace(sentence, target=replace(line, words=words))


def _target(sentence: Sentence) -> Line:
    assert sentence.target is not None, "only translated sentences are placed"
    return sentence.target


def _at(line: Line, start_ms: int, voice: Voice) -> Line:
    length_ms = math.ceil(round(voice.duration(line) * 1000, 6))
    return replace(line, start=start_ms / 1000, end=(start_ms + length_ms) / 1000)


def _fitted(draft: _PacedDraft, voice: Voice) -> Line:
    """The target as it will be said. Whole frames do not scale evenly, so it takes rounds."""
    line, cut, slot, pacing = _target(draft.sentence), draft.phrases, draft.slot, draft.pacing
    for attempt in range(_ROUNDS):
        paced = _paced(line, cut, pacing.paces)
        lengths = _lengths(paced, cut, voice)
        starts = [pacing.starts[0]]
        for planned, length in zip(pacing.starts[1:], lengths, strict=False):
            starts.append(max(planned, starts[-1] + length + SHORTEST_PAUSE_S))
        if attempt and starts[-1] + lengths[-1] <= slot.limit + slot.slack_s:
            break
        margin = 1 + 0.01 * attempt
        better = pace([margin * s * p for s, p in zip(lengths, pacing.paces, strict=True)], slot)
        if better[:2] == pacing[:2]:
            break
        pacing = better
    words = list(paced.words)
    for phrase, length, (start, following) in zip(cut, lengths, pairwise(starts), strict=False):
        last = phrase.words.stop - 1
        words[last] = replace(words[last], pause_s=round(following - start - length, 3))
    return _at(replace(paced, words=tuple(words)), round(starts[0] * 1000), voice)


def _paced(line: Line, cut: Sequence[TimedPhrase], paces: Sequence[float] = ()) -> Line:
    """With the shortest pause between the phrases. The line's pace is the mean of theirs."""
    paces = paces or [1.0] * len(cut)
    weights = [max(phrase.end - phrase.start, 0.1) for phrase in cut]
    mean = round(sum(p * w for p, w in zip(paces, weights, strict=True)) / sum(weights), 3)
    words, spelled = [], list(spell(line.words, line.language))  # "Mr." ends no sentence
    for phrase, own in zip(cut, paces, strict=True):
        for word, said in zip(line.words[phrase.words], spelled[phrase.words], strict=True):
            pause_s = _STOP_S * (closing_mark(said) in STOPS)
            words.append(replace(word, pace=round(own / mean, 3), pause_s=pause_s))
        words[-1] = replace(words[-1], pause_s=SHORTEST_PAUSE_S * (phrase is not cut[-1]))
    delivery = replace(line.delivery, pace=mean, absolute_pace=False)  # The limits are the voice's.
    return replace(line, words=tuple(words), delivery=delivery)


def _lengths(line: Line, cut: Sequence[TimedPhrase], voice: Voice) -> list[float]:
    """The seconds of each phrase. Alone it would be read as an ending, so the last follows it."""

    def duration(*parts: TimedPhrase) -> float:
        words = [word for part in parts for word in line.words[part.words]]
        return voice.duration(replace(make_line(words, line.language), delivery=line.delivery))

    last = duration(cut[-1])
    others = (duration(phrase, cut[-1]) - last - SHORTEST_PAUSE_S for phrase in cut[:-1])
    return [max(length, 0.01) for length in (*others, last)]
