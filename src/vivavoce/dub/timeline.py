"""When each sentence of a dub starts and how fast it goes, settled before any of it is spoken.

A sentence's slot runs from where its source starts to where the next one does, so it includes the
silence that follows. Every start is reckoned from the source's clock in whole milliseconds, never
by adding up lengths, so nothing drifts.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from vivavoce.document import Flag, Line, Sentence
from vivavoce.options import Timing
from vivavoce.protocols import Speech, Voice

FASTEST = 1.35
"""The most by which a voice is hurried."""

_UNNOTICED = 1.12  # a pace that is better than a second-best translation or an early start
_GAP_MS = 80  # the least silence between sentences
_BREATH_MS = 350  # the silence between sentences that have no times of their own
_EARLY_MS = 300  # how far a sentence may reach into the silence before it
_ROUNDS = 4


class Timeline:
    """The dub of one recording, from `start` to `end` on its clock. Give it sentences in order.

    `until` is always the time at which the next source sentence starts, or None after the last.
    """

    def __init__(self, timing: Timing, start: float | None = None, end: float | None = None):
        self._synced = timing == "synced"
        self._origin = start or 0.0
        self._end = end
        self._free_ms = 0  # when the dub may speak again
        self._quiet_ms = 0  # when the source fell silent

    def place(
        self, candidates: Sequence[Sentence], voice: Voice, until: float | None = None
    ) -> Sentence:
        """The best of these translations that fits, with its target's start, end and pace set.

        What does not fit is helped by, in turn: a slightly faster pace, a shorter candidate, an
        earlier start, and a pace of up to `FASTEST`. After that it overruns, and is flagged.
        """
        sentence = candidates[0]
        start_ms = self._due(sentence)
        limit_ms = self._limit(sentence, until)
        room_ms = limit_ms - start_ms - (0 if until is None else _GAP_MS)
        sentence, length_ms = _chosen(candidates, room_ms, voice)
        if not _fits(_target(sentence), length_ms, room_ms):
            earliest_ms = max(self._free_ms, self._quiet_ms, start_ms - _EARLY_MS)
            early_ms = max(0, min(start_ms - earliest_ms, length_ms - int(room_ms)))
            start_ms, room_ms = start_ms - early_ms, room_ms + early_ms
        line, length_ms = _hurried(_target(sentence), length_ms, room_ms, voice)
        line = replace(line, start=start_ms / 1000, end=(start_ms + length_ms) / 1000)
        return self._settle(sentence, line, limit_ms)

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
        moved = line.shifted(start_ms / 1000 - line.start)
        return self._settle(sentence, moved, self._limit(sentence, until))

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

    def _settle(self, sentence: Sentence, line: Line, limit_ms: float) -> Sentence:
        end_ms = round((line.end or 0) * 1000)
        self._free_ms = end_ms + _GAP_MS
        self._pass(sentence)
        flags = tuple(flag for flag in sentence.flags if flag != Flag.OVERRUN)
        settled = replace(sentence, target=line, flags=flags)
        return settled.flagged(Flag.OVERRUN) if end_ms > limit_ms else settled

    def _pass(self, sentence: Sentence) -> None:
        if sentence.source.end is not None:
            self._quiet_ms = self._ms(sentence.source.end)

    def _ms(self, source_s: float) -> int:
        return round((source_s - self._origin) * 1000)


def timed(sentence: Sentence, speech: Speech) -> Sentence:
    """A placed sentence with the times at which its words were then spoken."""
    line = _target(sentence)
    shifted = (word.shifted(line.start or 0.0) for word in speech.line.words)
    words = tuple(
        replace(w, start=round(w.start or 0, 3), end=round(w.end or 0, 3)) for w in shifted
    )
    return replace(sentence, target=replace(line, words=words))


def _target(sentence: Sentence) -> Line:
    assert sentence.target is not None, "only translated sentences are placed"
    return sentence.target


def _length_ms(line: Line, voice: Voice) -> int:
    return math.ceil(round(voice.duration(line) * 1000, 6))


def _fits(line: Line, length_ms: int, room_ms: float) -> bool:
    return length_ms * min(1, line.delivery.pace / _UNNOTICED) <= room_ms


def _chosen(candidates: Sequence[Sentence], room_ms: float, voice: Voice) -> tuple[Sentence, int]:
    """The first that fits, or else the shortest, and its length."""
    tried = []
    for sentence in candidates:
        length_ms = _length_ms(_target(sentence), voice)
        if _fits(_target(sentence), length_ms, room_ms):
            return sentence, length_ms
        tried.append((sentence, length_ms))
    return min(tried, key=lambda pair: pair[1])


def _hurried(line: Line, length_ms: int, room_ms: float, voice: Voice) -> tuple[Line, int]:
    """The line at the pace that fits. Pauses and whole frames do not scale, so it takes rounds."""
    for _ in range(_ROUNDS):
        if length_ms <= room_ms or line.delivery.pace >= FASTEST:
            break
        pace = line.delivery.pace * 1.01 * length_ms / max(room_ms, 1)
        line = replace(line, delivery=replace(line.delivery, pace=min(FASTEST, round(pace, 3))))
        length_ms = _length_ms(line, voice)
    return line, length_ms
