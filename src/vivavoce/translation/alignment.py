"""Finds which clauses of a person's translation belong to which sentences of the speech.

As in Gale and Church's method, a dynamic programme cuts both texts into beads. A bead is scored
by meaning, by length and, where the translation has them, by times. The search keeps to a band
around anchors, so that its cost grows in step with the texts.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vivavoce.document import Line, Sentence
from vivavoce.formats.subtitles.markup import width
from vivavoce.protocols import Floats
from vivavoce.text.punctuation import asks

Array = NDArray[np.float64]
Embed = Callable[[Line], Floats]
"""The sum of a line's word vectors, in a space that all languages share."""

_MOST_SENTENCES, _MOST_CLAUSES = 4, 16  # in a bead
_MARGIN = 20  # clauses on each side of the band
_SLOP_S = 0.5  # by which a cue may differ from its speech
_ANCHOR = 0.3  # the least cosine

# A bead's score, as chosen with benchmarks/given_text.py --tuning.
_MEANING = 3.0
_CHANCE = 0.05  # the cosine at which a bead is neither good nor bad
_LENGTH = 0.2
_TIME = 3.0  # for each second in common
_QUESTION = 0.5  # lost if only one side asks
_SKIP = 0.3  # lost for a sentence or a clause without a partner
_MERGE = 2.0  # lost for each sentence after the first
_TURN = 1.0  # more, if the speaker changes or pauses long


@dataclass(frozen=True, slots=True)
class Clause:
    line: Line
    cut: float  # how unlikely a sentence begins with it, from 0 to 1 or more


@dataclass(frozen=True, slots=True)
class Bead:
    """Either side may be empty."""

    sentences: range
    clauses: range


class Alignment(NamedTuple):
    beads: list[Bead]
    clauses: list[Clause]  # with their times corrected, if those are of another version
    anchors: int = 0  # sentences whose meaning alone found their translation


def align(sentences: Sequence[Sentence], clauses: Sequence[Clause], embed: Embed) -> Alignment:
    if not sentences or not clauses:
        beads = [Bead(range(i, i + 1), range(0)) for i in range(len(sentences))]
        beads += [Bead(range(0), range(j, j + 1)) for j in range(len(clauses))]
        return Alignment(beads, list(clauses))
    said, given = (
        _centred(np.array([embed(line) for line in lines]), lines)
        for lines in ([s.source for s in sentences], [clause.line for clause in clauses])
    )
    anchors = _anchors(said, given, clauses)
    clauses = _retimed(sentences, clauses, anchors)
    beads = _BeadSearch(sentences, clauses, said, given, anchors).beads()
    return Alignment(beads, clauses, len(anchors))


def _centred(vectors: Floats, lines: Sequence[Line]) -> Floats:
    """Without what all of a text shares: its language and its topic."""
    counts = np.array([len(line.words) for line in lines], np.float32)
    return np.asarray(vectors - np.outer(counts, vectors.sum(axis=0) / (counts.sum() + 40)))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))


def _anchors(said: Floats, given: Floats, clauses: Sequence[Clause]) -> list[tuple[int, int, int]]:
    """Sentences and written sentences that are each other's nearest, in the longest rising chain.

    Each is a sentence, its first clause and the clause after its last.
    """
    firsts = [j for j, clause in enumerate(clauses) if not j or not clause.cut]
    ours, theirs = _unit(said), _unit(np.add.reduceat(given, firsts))

    def nearest(these: Floats, those: Floats) -> list[int]:
        blocks = (these[at : at + 256] @ those.T for at in range(0, len(these), 256))
        return [index for block in blocks for index in block.argmax(axis=1).tolist()]

    back = nearest(theirs, ours)
    pairs = [
        (i, k)
        for i, k in enumerate(nearest(ours, theirs))
        if back[k] == i and ours[i] @ theirs[k] > _ANCHOR
    ]
    tails: list[int] = []
    ranks = []
    for _, k in pairs:
        ranks.append(rank := bisect_left(tails, k))
        tails[rank : rank + 1] = [k]
    chain: list[tuple[int, int, int]] = []
    ends = [*firsts[1:], len(clauses)]
    for (i, k), rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(tails) - 1 - len(chain):
            chain.append((i, firsts[k], ends[k]))
    return chain[::-1]


def _retimed(
    sentences: Sequence[Sentence],
    clauses: Sequence[Clause],
    anchors: Sequence[tuple[int, int, int]],
) -> list[Clause]:
    """Subtitles of another cut or frame rate are moved by the running median of their lag."""
    starts = [(sentences[i].source.start, clauses[j].line.start) for i, j, _ in anchors]
    known = np.array([pair for pair in starts if None not in pair], float).reshape(-1, 2)
    lags = known[:, 0] - known[:, 1]
    if len(lags) < 3 or np.mean(np.abs(lags) > 1) < 0.5:
        return list(clauses)
    smooth = [np.median(lags[max(0, n - 4) : n + 5]) for n in range(len(lags))]
    moves = np.interp([clause.line.start or 0 for clause in clauses], known[:, 1], smooth).tolist()
    return [replace(c, line=c.line.shifted(move)) for c, move in zip(clauses, moves, strict=True)]


def _size(line: Line) -> float:
    """In letters. An East Asian character says about as much as three."""
    return len(line.text) + 2 * (width(line.text) - len(line.text)) + 1


def _sums(values: Sequence[float] | Floats) -> Array:
    """Running sums from zero, so that any stretch is one subtraction."""
    return np.insert(np.cumsum(values, axis=0, dtype=np.float64), 0, 0, axis=0)


class _BeadSearch:
    def __init__(
        self,
        sentences: Sequence[Sentence],
        clauses: Sequence[Clause],
        said: Floats,
        given: Floats,
        anchors: Sequence[tuple[int, int, int]],
    ) -> None:
        self._sentences, self._said, self._given = (sentences, _sums(said), _sums(given))
        sources, lines = [s.source for s in sentences], [clause.line for clause in clauses]
        self._ours, self._theirs = _sums(list(map(_size, sources))), _sums(list(map(_size, lines)))
        ratios = [(self._theirs[k] - self._theirs[j]) / _size(sources[i]) for i, j, k in anchors]
        self._ratio = float(np.median([*ratios, 1, 1]))
        self._timed = all(line.start is not None for line in (*sources, *lines))
        self._starts, self._ends = np.array([(x.start or 0, x.end or 0) for x in lines]).T
        self._shown = _sums((self._ends - self._starts).tolist())
        self._asks = np.array([asks(line.text, line.language) for line in lines])
        self._cuts = np.array([clause.cut for clause in clauses])
        self._skips = _sums((_SKIP + self._cuts).tolist())
        self._norms = np.ones((_MOST_CLAUSES, len(clauses) + 1))  # by the count and the end
        for count in range(1, min(_MOST_CLAUSES, len(clauses)) + 1):
            self._norms[count - 1, count:] = np.linalg.norm(
                self._given[count:] - self._given[:-count], axis=1
            )
        self._bands = self._banded(anchors, len(clauses))

    def beads(self) -> list[Bead]:
        """`totals[i]` has the best score of i sentences with each number of clauses in its band."""
        totals: list[Array] = []
        moves: list[NDArray[np.int64]] = []  # how many of each side the last bead took
        for i, band in enumerate(self._bands):
            ends = np.arange(band.start, band.stop)
            best, move = (
                np.where((ends == 0) & (i == 0), 0.0, -np.inf),
                np.zeros((len(ends), 2), int),
            )
            for taken in range(1, min(i, _MOST_SENTENCES) + 1):
                begins = ends - np.arange(_MOST_CLAUSES + 1)[:, None]
                earlier = self._bands[i - taken]
                reached = (begins >= earlier.start) & (begins < earlier.stop)
                before = totals[i - taken][np.where(reached, begins - earlier.start, 0)]
                scores = np.where(reached, before + self._scores(i - taken, i, ends), -np.inf)
                better = scores.max(axis=0) > best
                best[better] = scores.max(axis=0)[better]
                move[better, 0], move[better, 1] = taken, scores.argmax(axis=0)[better]
            skipping = np.maximum.accumulate(best + self._skips[ends]) - self._skips[ends]
            move[skipping > best + 1e-6] = 0, 1
            totals.append(skipping)
            moves.append(move)
        beads, i, j = [], len(self._bands) - 1, self._bands[-1].stop - 1
        while i or j:
            sentences, clauses = moves[i][j - self._bands[i].start].tolist()
            beads.append(Bead(range(i - sentences, i), range(j - clauses, j)))
            i, j = i - sentences, j - clauses
        return beads[::-1]

    def _banded(self, anchors: Sequence[tuple[int, int, int]], count: int) -> list[range]:
        """From the second anchor before to the second after, since one may be wrong."""
        places, firsts = (
            [i for i, _, _ in anchors],
            [0, 0, *(j for _, j, _ in anchors), count, count],
        )
        nexts = (bisect_left(places, i) for i in range(len(self._sentences) + 1))
        return [
            range(max(0, firsts[n] - _MARGIN), min(count, firsts[n + 3] + _MARGIN) + 1)
            for n in nexts
        ]

    def _scores(self, first: int, last: int, ends: NDArray[np.int64]) -> Array:
        """Of these sentences with no clause, one, two and so on, for each end of the clauses."""
        own = self._sentences[first:last]
        begins = np.maximum(0, ends - np.arange(1, _MOST_CLAUSES + 1)[:, None])
        vector, low = self._said[last] - self._said[first], int(begins.min())
        dots = self._given[low : ends[-1] + 1] @ vector / (np.linalg.norm(vector) + 1e-9)
        cosine = (dots[ends - low] - dots[begins - low]) / (self._norms[:, ends] + 1e-9)
        ours = self._ours[last] - self._ours[first]
        theirs = (self._theirs[ends] - self._theirs[begins]) / self._ratio
        scores = _MEANING * np.sqrt(np.minimum(ours, theirs)) * (cosine - _CHANCE)
        scores -= _LENGTH * (ours - theirs) ** 2 / (ours + theirs + 10)
        begins = np.minimum(begins, len(self._cuts) - 1)
        is_question = asks(own[-1].source.text, own[-1].source.language)
        scores -= self._cuts[begins] + _QUESTION * (self._asks[ends - 1] != is_question)
        for one, following in pairwise(own):
            paused = (following.source.start or 0) - (one.source.end or 0) > 2
            scores -= _MERGE + _TURN * (paused + (one.speaker != following.speaker))
        if self._timed:
            start, end = own[0].source.start or 0, own[-1].source.end or 0
            shown, gone = self._starts[begins], self._ends[ends - 1]
            apart = sum(np.maximum(0, np.abs(by) - _SLOP_S) for by in (shown - start, gone - end))
            speech = sum((one.source.end or 0) - (one.source.start or 0) for one in own)
            covered = np.minimum(speech, self._shown[ends] - self._shown[begins] + _SLOP_S)
            shared = np.minimum(gone, end) - np.maximum(shown, start) + 2 * _SLOP_S
            scores += _TIME * (np.minimum(shared, covered) - apart - (speech - covered) / 2)
        alone = np.full(len(ends), -_SKIP if len(own) == 1 else -math.inf)
        return np.vstack([alone, scores])
