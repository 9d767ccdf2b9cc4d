"""Groups segments of speech by speaker: agglomerative clustering, refined by Viterbi decoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vivavoce.learn.ngram import Ids, Reals
from vivavoce.listen.segmentation import Segment

SAME = 0.62
"""The similarity from which two clusters are one speaker."""

_INSEPARABLE = 0.97  # Even a given number of speakers does not part clusters so alike.
_NOISE_S = 0.8  # A voiceprint of this much speech is half noise.
_CONSISTENCY = 0.8  # the usual cosine of two long voiceprints of one speaker
_PRIOR_PAIRS = 6.0  # the weight of that usual value against a cluster's own
_VOTE, _VOTE_PRIOR = 0.15, 1.0  # the segmentation model's say, and the votes that give half of it
# Long clusters are well measured, so must be more alike. One sentence must differ plainly.
_HEARD_S, _STRICTER = (1.2, 2.5, 4.0, 12.0), (-0.38, -0.27, 0.0, 0.1)
_OWN_CHANNEL = 0.15  # added within a channel, where people have one each
_FOUNDING_S, _FOUNDING_SHARE, _ALWAYS_FOUNDING_S = 1.1, 0.03, 8.0  # the speech that makes a speaker
_NEWCOMER_S = 1.5  # the least that makes one beside known speakers, whose short replies vary
_BATCH = 400  # segments that are compared at once
_CHANGE_COST = 0.1


@dataclass(frozen=True, slots=True, eq=False)
class SpeakerCluster:
    """Weighted sums over segments, from which mean cosines follow without the segments."""

    total: Reals  # of the voiceprints, each lengthened by as much as noise shrinks its cosines
    weight: float
    squares: float  # what the products of each segment with itself add to `total @ total`
    squared_weights: float
    speech_s: float
    channel: int

    @classmethod
    def of(cls, segment: Segment) -> "SpeakerCluster":
        weight = segment.heard_s / (segment.heard_s + _NOISE_S)
        total, speech_s = np.sqrt(weight) * segment.voiceprint, segment.end - segment.start
        return cls(total, weight, weight, weight**2, speech_s, segment.channel)

    def __add__(self, other: "SpeakerCluster") -> "SpeakerCluster":
        return SpeakerCluster(
            self.total + other.total,
            self.weight + other.weight,
            self.squares + other.squares,
            self.squared_weights + other.squared_weights,
            self.speech_s + other.speech_s,
            self.channel,
        )

    def direction(self) -> Reals:
        """The dot product of two is their mean cosine, relative to the mean cosine within each.

        So one threshold serves for clean speech and for noisy, in which all cosines are low.
        """
        pairs = self.weight**2 - self.squared_weights
        within = float(self.total @ self.total) - self.squares
        within = (within + _PRIOR_PAIRS * _CONSISTENCY) / (pairs + _PRIOR_PAIRS)
        return np.asarray(self.total / self.weight / np.sqrt(max(within, 0.1)))


def cluster(
    segments: Sequence[Segment], known: Sequence[SpeakerCluster], most: int, fewest: int = 1
) -> Ids:
    """Each segment's speaker. The `known` speakers keep their numbers, and others follow."""
    if not segments:
        return np.zeros(0, np.int64)
    tree = _Agglomeration(known, several_channels=len({s.channel for s in segments}) > 1)
    for first in range(0, len(segments), _BATCH):
        while len(tree.clusters) > _BATCH + len(known):
            tree.merge_nearest()
        tree.add(segments[first : first + _BATCH])
    speech_s = sum(segment.end - segment.start for segment in segments)
    least_s = _NEWCOMER_S if known else _FOUNDING_S
    founding_s = float(np.clip(_FOUNDING_SHARE * speech_s, least_s, _ALWAYS_FOUNDING_S))
    found = tree.speakers(founding_s, most, fewest)
    labels = _follow(segments, found)
    refined = [*known, *(None for _ in found[len(known) :])]
    for segment, label in zip(segments, labels.tolist(), strict=True):
        own, before = SpeakerCluster.of(segment), refined[label]
        refined[label] = before + own if before else own
    again = _follow(segments, [new or old for new, old in zip(refined, found, strict=True)])
    return again if len(set(again.tolist())) >= fewest else labels


class _Agglomeration:
    """Clusters that merge pair by pair. The known ones come first, and never merge together."""

    def __init__(self, known: Sequence[SpeakerCluster], several_channels: bool) -> None:
        self.clusters, self._fixed = list(known), len(known)
        self._bonus = _OWN_CHANNEL * several_channels
        self._votes = np.zeros((2, len(known), len(known)))  # for one speaker minus against; all
        self._directions = [one.direction() for one in known]
        self._similarity = np.zeros((0, 0))

    def add(self, segments: Sequence[Segment]) -> None:
        before = len(self.clusters)
        self.clusters += map(SpeakerCluster.of, segments)
        self._directions += [one.direction() for one in self.clusters[before:]]
        self._votes = np.pad(self._votes, ((0, 0), (0, len(segments)), (0, len(segments))))
        self._votes[:, before:, before:] = _votes(segments)
        self._similarity = self._compare(np.arange(len(self.clusters)))

    def merge_nearest(self) -> None:
        kept, gone = sorted(divmod(int(self._similarity.argmax()), len(self.clusters)))
        self.clusters[kept] += self.clusters.pop(gone)
        self._directions[kept] = self.clusters[kept].direction()
        del self._directions[gone]
        self._votes[:, kept] += self._votes[:, gone]
        self._votes[:, :, kept] += self._votes[:, :, gone]
        self._votes = np.delete(np.delete(self._votes, gone, 1), gone, 2)
        self._similarity = np.delete(np.delete(self._similarity, gone, 0), gone, 1)
        self._similarity[kept] = self._similarity[:, kept] = self._compare(np.array([kept]))[0]

    def speakers(self, founding_s: float, most: int, fewest: int) -> list[SpeakerCluster]:
        """Merge until the clusters differ, and return those with speech enough to be speakers."""
        enough: list[SpeakerCluster] = []  # the last that were at least `fewest`
        while True:
            nearest = self._similarity.max()
            found = self._founded(founding_s)
            if fewest > 1 and nearest < _INSEPARABLE:
                shorter = [] if enough else self._founded(0.0)[:fewest]
                enough = next((some for some in (found, shorter) if len(some) >= fewest), enough)
            if nearest == -np.inf or (nearest < SAME and len(found) <= most):
                return found if len(found) >= fewest else enough[:most] or found
            self.merge_nearest()

    def _founded(self, founding_s: float) -> list[SpeakerCluster]:
        new = sorted(self.clusters[self._fixed :], key=lambda one: -one.speech_s)
        found = self.clusters[: self._fixed]
        channels = {one.channel for one in found}
        for one in new:
            if one.speech_s >= founding_s or one.channel not in channels:
                found.append(one)
                channels.add(one.channel)
        return found

    def _compare(self, rows: Ids) -> Reals:
        directions = np.array(self._directions)
        channels = np.array([one.channel for one in self.clusters])
        balance, count = self._votes[:, rows]
        similarity = directions[rows] @ directions.T + _VOTE * balance / (count + _VOTE_PRIOR)
        speech_s = np.array([one.speech_s for one in self.clusters])
        similarity -= np.interp(np.minimum(speech_s[rows, None], speech_s), _HEARD_S, _STRICTER)
        similarity += np.where(channels[rows, None] == channels, self._bonus, -10)
        similarity[rows < self._fixed, : self._fixed] = -np.inf
        similarity[np.arange(len(rows)), rows] = -np.inf
        return np.asarray(similarity)


def _votes(segments: Sequence[Segment]) -> Reals:
    """What the segmentation model says of the pairs that it heard in one chunk."""
    votes = np.zeros((2, len(segments), len(segments)))
    for i, one in enumerate(segments):
        for j, other in enumerate(segments[i + 1 : i + 20], i + 1):
            if (one.channel, one.chunk) == (other.channel, other.chunk):
                same = float(one.local @ other.local)
            elif j == i + 1 and other.continues is not None:
                same = other.continues
            else:
                break
            weight = min(one.heard_s, other.heard_s, 1.0)
            votes[:, i, j] = votes[:, j, i] = weight * (2 * same - 1), weight
    return votes


def _follow(segments: Sequence[Segment], speakers: Sequence[SpeakerCluster]) -> Ids:
    """The likeliest speaker of each segment, given its voiceprint and whether its voice goes on."""
    totals = np.array([one.total for one in speakers])
    directions = totals / (np.linalg.norm(totals, axis=1, keepdims=True) + 1e-9)
    channels = np.array([one.channel for one in speakers])
    scores = [
        directions @ s.voiceprint * np.sqrt(min(s.heard_s, 3)) - 10 * (channels != s.channel)
        for s in segments
    ]
    same = (np.clip(0.6 if s.continues is None else s.continues, 0.1, 0.9) for s in segments[1:])
    return viterbi(np.array(scores), [_CHANGE_COST * np.log(p / (1 - p)) for p in same])


def viterbi(scores: Reals, change_costs: Sequence[float]) -> Ids:
    """The column for each row that gives the highest sum, less a cost for each change."""
    best, changes, pointers = scores[0], 1 - np.eye(scores.shape[1]), []
    for row, cost in zip(scores[1:], change_costs, strict=True):
        options = best - cost * changes
        pointers.append(options.argmax(axis=1))
        best = options.max(axis=1) + row
    path = [int(best.argmax())]
    for pointer in reversed(pointers):
        path.append(int(pointer[path[-1]]))
    return np.array(path[::-1])
