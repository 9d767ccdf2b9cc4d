"""Who speaks when, decided along a recording with a bounded look ahead."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from vivavoce.audio.noise import estimate_snr
from vivavoce.listen.clustering import Passage, SpeakerCluster, group
from vivavoce.listen.sentences.splicing import cut
from vivavoce.listen.voiceprints import Voiceprints
from vivavoce.protocols import Utterance
from vivavoce.text.punctuation import Event, marked

_AHEAD_S = 20.0
_MOST = 50
_EXPECTED = 0.12  # more likeness is asked of a known voice while an announced one is missing


class _PendingWindow(NamedTuple):
    utterance: Utterance
    passage: Passage
    stretches: list[SpeakerCluster]


class Diarizer:
    """One recording's or one conversation's speakers. Without `prints`, all is one speaker's."""

    def __init__(self, prints: Voiceprints | None, count: int | None = None) -> None:
        self._prints = None if count == 1 else prints
        self._count = count
        self._voices: list[SpeakerCluster] = []
        self._previous = 0

    def label(self, windows: Iterable[Utterance]) -> Iterator[Utterance]:
        """The windows that have words, cut where the speaker changes, and labelled A, B and so on.

        Each waits for 20 s more of speech. A later call goes on with the same speakers.
        """
        spoken = (window for window in windows if window.sentence.source.words)
        if self._prints is None:
            yield from (_named(window, 0) for window in spoken)
            return
        waiting: deque[_PendingWindow] = deque()
        for window in spoken:
            passage = _passage(window, self._prints)
            waiting.append(_PendingWindow(window, passage, passage.stretches()))
            while sum(w.passage.durations_s.sum() for w in [*waiting][1:]) >= _AHEAD_S:
                yield from self._settle(waiting)
        while waiting:
            yield from self._settle(waiting)

    def _settle(self, waiting: deque[_PendingWindow]) -> Iterator[Utterance]:
        """Label the first window. The others help to tell whether its voice is a new one."""
        stretches = [stretch for window in waiting for stretch in window.stretches]
        strictness = _EXPECTED if len(self._voices) < (self._count or 0) else 0.0
        voices = group(self._voices, stretches, strictness, self._count or _MOST)
        utterance, passage, _ = waiting.popleft()
        path = passage.follow(voices, self._previous)
        places = (np.flatnonzero(np.diff(path)) + 1).tolist()
        numbers = {number: number for number in range(len(self._voices))}
        spans = pairwise([0, *places, len(path)])
        for (first, after), turn in zip(spans, cut(utterance, places), strict=True):
            number = numbers.setdefault(int(path[first]), len(self._voices))
            if number < len(self._voices):
                self._voices[number] += passage[first:after].voice()
            else:
                self._voices.append(passage[first:after].voice())
            self._previous = number
            yield _named(turn, number)


def _named(turn: Utterance, number: int) -> Utterance:
    lap, letter = divmod(number, len(ascii_uppercase))
    name = ascii_uppercase[letter] + (str(lap + 1) if lap else "")
    return replace(turn, sentence=replace(turn.sentence, speaker=name))


def _passage(window: Utterance, voiceprints: Voiceprints) -> Passage:
    words = window.sentence.source.words
    starts, ends = np.array([(word.start, word.end) for word in words], dtype=float).T
    pauses_s = np.append(starts[1:] - ends[:-1], 0.0)
    stops = np.array([marked(word) == Event.SENTENCE for word in words])
    return Passage(
        prints=voiceprints(window).astype(np.float64),
        durations_s=np.clip(ends - starts, 0.02, 1.0),
        ease=np.interp(pauses_s + 0.15 * stops, [0.0, 0.3], [0.6, 1.0]),
        snr_db=estimate_snr(window.clip.samples) if window.clip else np.inf,
    )
