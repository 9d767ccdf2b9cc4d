"""Who speaks when. A first pass finds the turns, and words are then given to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from string import ascii_uppercase

import numpy as np

from vivavoce.document import Flag, Word
from vivavoce.learn.ngram import Ids, Reals
from vivavoce.listen.clustering import SpeakerCluster, cluster, viterbi
from vivavoce.listen.segmentation import Chunk, Segment, Segmenter
from vivavoce.listen.sentences.splicing import cut
from vivavoce.models.runtime import most_workers
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Floats, Utterance
from vivavoce.text.punctuation import Event, marked

_MOST = 50
_OVERLAP_S = 1.0  # Less is mostly a "yeah", or a turn that begins early.
_CHANGE_COSTS_S = {Event.NOTHING: 0.7, Event.CLAUSE: 0.35, Event.SENTENCE: 0.05}


@dataclass(frozen=True, slots=True, eq=False)
class Diarization:
    """One channel's speech."""

    activity: Floats | None = None  # the probability of speech in each hop
    spans: Reals | None = None  # the start and end of each segment, in order
    speakers: Ids | None = None  # each segment's
    changes: tuple[float, ...] = ()  # the times at which one speaker surely follows another
    overlaps_s: Reals | None = None  # for each segment, the time in which two people speak


class Diarizer:
    """One recording's or conversation's speakers. Without a segmenter, a channel is one."""

    def __init__(self, segmenter: Segmenter | None, count: int | None = None) -> None:
        self.segmenter, self._count = segmenter, count
        self._clusters: list[SpeakerCluster] = []
        self.names: dict[int, str] = {}  # of those who have said something, by number

    def diarize(self, channels: Sequence[Iterable[Chunk]], *, whole: bool) -> list[Diarization]:
        """A later call goes on with the same speakers, so only a `whole` recording has them all."""
        if self.segmenter is None:
            numbers = np.arange(len(channels)) * (self._count != 1)
            return [Diarization(None, np.array([[0, np.inf]]), np.array([n])) for n in numbers]
        activities: list[list[Floats]] = [[np.zeros(0, np.float32)] for _ in channels]
        segments: list[Segment] = []
        for number, chunks in enumerate(channels):
            work = partial(self.segmenter.segment, channel=number)
            for activity, found in ordered_map(work, chunks, most_workers()):
                activities[number].append(activity)
                segments += found
        fewest = (self._count or 1) if whole else 1
        labels = self._learn(
            segments, cluster(segments, self._clusters, self._count or _MOST, fewest)
        )
        return [
            _diarization(np.concatenate(activity), segments, labels, number)
            for number, activity in enumerate(activities)
        ]

    def named(self, turn: Utterance) -> Utterance:
        """With its speaker's number replaced by A, B and so on, in order of appearance."""
        lap, letter = divmod(len(self.names), len(ascii_uppercase))
        new = ascii_uppercase[letter] + (str(lap + 1) if lap else "")
        name = self.names.setdefault(int(turn.sentence.speaker), new)
        return replace(turn, sentence=replace(turn.sentence, speaker=name))

    def _learn(self, segments: Sequence[Segment], labels: Ids) -> Ids:
        """Add the segments to their speakers, and return their numbers, with none left out."""
        numbers = {number: number for number in range(len(self._clusters))}
        for segment, label in zip(segments, labels.tolist(), strict=True):
            if label in numbers:
                self._clusters[numbers[label]] += SpeakerCluster.of(segment)
            else:
                numbers[label] = len(self._clusters)
                self._clusters.append(SpeakerCluster.of(segment))
        return np.array([numbers[label] for label in labels.tolist()], np.int64)


def speaker_turns(windows: Iterable[Utterance], diarization: Diarization) -> Iterator[Utterance]:
    """The windows, cut where the speaker changes. Each has its speaker's number for a name."""
    for window in windows:
        line = window.sentence.source
        path = _speakers_of(line.words or (Word("", line.start, line.end),), diarization)
        places = (np.flatnonzero(np.diff(path)) + 1).tolist()
        for first, turn in zip([0, *places], cut(window, places), strict=True):
            yield replace(turn, sentence=replace(turn.sentence, speaker=str(path[first])))


def flag_overlap(diarization: Diarization, utterance: Utterance) -> Utterance:
    """Of people who talk at once, only one is written down, so a person must listen."""
    spans, line = diarization.spans, utterance.sentence.source
    if spans is None or diarization.overlaps_s is None or line.start is None or line.end is None:
        return utterance
    near = _near(spans, line.start, line.end)
    shares = np.diff(spans[near].clip(line.start, line.end)) / np.diff(spans[near])
    if diarization.overlaps_s[near] @ shares[:, 0] < _OVERLAP_S:
        return utterance
    return replace(utterance, sentence=utterance.sentence.flagged(Flag.UNCLEAR))


def _near(spans: Reals, start: float, end: float) -> slice:
    """The segments that begin between the times, and one more on each side."""
    first, last = np.searchsorted(spans[:, 0], [start, end])
    return slice(max(0, first - 1), last + 1)


def _speakers_of(words: Sequence[Word], diarization: Diarization) -> Ids:
    """By the time that each word shares with each speaker. A change is likeliest at a full stop."""
    spans, speakers = diarization.spans, diarization.speakers
    if spans is None or speakers is None:
        return np.zeros(len(words), np.int64)
    starts, ends = np.array([(word.start or 0, word.end or 0) for word in words], float).T
    near = _near(spans, starts[0], ends[-1])
    shared = np.minimum(ends[:, None], spans[near, 1]) - np.maximum(starts[:, None], spans[near, 0])
    candidates, columns = np.unique(speakers[near], return_inverse=True)
    scores = shared.clip(0) @ np.eye(len(candidates))[columns]
    scores[np.arange(len(words)), columns[shared.argmax(axis=1)]] += 0.02  # or else the nearest
    costs = np.array([_CHANGE_COSTS_S[marked(word)] for word in words[:-1]])
    costs *= np.interp(starts[1:] - ends[:-1], [0.05, 0.4], [1, 0.3])
    return np.asarray(candidates[viterbi(scores, costs.tolist())])


def _diarization(
    activity: Floats, segments: Sequence[Segment], labels: Ids, channel: int
) -> Diarization:
    own = [(s, label) for s, label in zip(segments, labels, strict=True) if s.channel == channel]
    if not own:
        return Diarization(activity)
    changes = tuple(
        (one.end + other.start) / 2
        for (one, before), (other, after) in pairwise(own)
        if before != after
        and (other.continues or 0) < 0.5
        and min(one.heard_s, other.heard_s) > 0.6
    )
    spans = np.array([(segment.start, segment.end) for segment, _ in own])
    overlaps_s = np.array([segment.overlap_s for segment, _ in own])
    return Diarization(activity, spans, np.array([label for _, label in own]), changes, overlaps_s)
