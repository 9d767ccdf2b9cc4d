"""Finds speech and changes of speaker with pyannote's segmentation model, 10 s at a time.

The model tells up to three people apart within one chunk, and holds up under loud music, where
Silero misses whole phrases. It does not know who they are in the next chunk.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.blocks import regrouped
from vivavoce.listen.vad import HOP, HOP_S, LEAST_SPEECH, ONSET, runs, weakest
from vivavoce.listen.voiceprints import voiceprint
from vivavoce.models.catalogue import catalogue
from vivavoce.models.runtime import open_session
from vivavoce.models.store import Store
from vivavoce.protocols import Clip, Floats

_CORE, _CONTEXT = 250, 31  # hops that a chunk decides, and hops that it sees on either side
_FRAME, _FIRST_FRAME = 270, 495  # the model's step, and its first frame's centre, in samples
_SHORTEST = 32 * HOP
_LONGEST, _CLEAR = 110, 15  # hops in a segment, and hops without overlap that give a voiceprint
_OWN = 31  # hops at the core's edge that give a voiceprint with no help from the context
# The model's classes are nobody, each of the three, and each pair of them.
_SPEAKING = np.array([[0, 1, 0, 0, 1, 1, 0], [0, 0, 1, 0, 1, 0, 1], [0, 0, 0, 1, 0, 1, 1]], "f4").T


@dataclass(frozen=True, slots=True, eq=False)
class Chunk:
    clip: Clip
    core: slice  # its hops for which no other chunk answers


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    """A few seconds in which one person speaks, or speaks loudest."""

    start: float
    end: float
    voiceprint: Floats
    heard_s: float  # the speech without overlap from which the voiceprint was made
    channel: int
    chunk: float  # the start of the chunk that it was found in
    local: Floats  # the probability that it is each of that chunk's three speakers
    continues: float | None  # the probability that the speech before it is the same person's
    overlap_s: float = 0.0  # during which someone else speaks too


class Segmenter:
    def __init__(self, store: Store) -> None:
        model, folder = store.first(catalogue("segmenter"))
        self._session = open_session(folder / model.files[0])

    def segment(self, chunk: Chunk, channel: int = 0) -> tuple[Floats, list[Segment]]:
        """The probability of speech in each hop of the chunk's core, and the segments there."""
        classes = self._classes(chunk.clip.samples)
        return 1 - classes[chunk.core, 0], list(_segments(chunk, classes, channel))

    def _classes(self, samples: Floats) -> Floats:
        padded = np.pad(samples, (0, max(0, _SHORTEST - len(samples))))
        # The model levels its input too, but gives up on a very quiet one.
        padded *= np.float32(0.1 / (padded.std() + 1e-5))
        classes = np.exp(self._session.run(None, {"input_values": padded[None, None]})[0][0])
        centres = _FIRST_FRAME + _FRAME * np.arange(len(classes))
        hops = np.arange(0, len(samples), HOP) + HOP / 2
        return np.column_stack([np.interp(hops, centres, c) for c in classes.T]).astype(np.float32)


def _segments(chunk: Chunk, classes: Floats, channel: int) -> Iterator[Segment]:
    speakers, clip = classes @ _SPEAKING, chunk.clip
    alone = classes[:, 4:].sum(axis=1) < ONSET
    previous: Floats | None = None
    for first, after in _pieces(clip.samples, speakers, classes[:, 0] < ONSET):
        local = np.square(speakers[first:after].mean(axis=0))
        local /= local.sum()
        continues = None if previous is None else float(previous @ local)
        previous = local
        begin, end = max(first, chunk.core.start), min(after, chunk.core.stop)
        if begin >= end:
            continue
        if begin - first >= LEAST_SPEECH:  # The last chunk's last segment is this same piece.
            continues = 1.0
        # Two voiceprints of the same sound would make a speaker seem steadier than they are.
        first, after = max(first, min(begin, end - _OWN)), min(after, max(end, begin + _OWN))
        samples = clip.samples[first * HOP : after * HOP]
        clear = samples[np.repeat(alone[first:after], HOP)[: len(samples)]]
        print_ = voiceprint(clear if len(clear) >= _CLEAR * HOP else samples)
        heard_s = max(float(alone[begin:end].mean()), 0.25) * (end - begin) * HOP_S
        times = clip.start + begin * HOP_S, clip.start + end * HOP_S
        overlap_s = np.count_nonzero(~alone[begin:end]) * HOP_S
        yield Segment(*times, print_, heard_s, channel, clip.start, local, continues, overlap_s)


def _pieces(samples: Floats, speakers: Floats, speech: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Runs of hops that one speaker leads. Long ones are cut, as the model misses some changes."""
    leader = np.column_stack([np.convolve(p, np.ones(7), "full")[3:-3] for p in speakers.T]).argmax(
        1
    )
    power = np.square(np.pad(samples, (0, -len(samples) % HOP))).reshape(-1, HOP).mean(axis=1)
    pending = [run for local in range(3) for run in runs(speech & (leader == local))]
    pieces = []
    for first, after in pending:
        if after - first > _LONGEST:
            middle = first + _LONGEST // 3
            middle += weakest(np.log(power[middle : after - _LONGEST // 3] + 1e-12))
            pending += [(first, middle), (middle, after)]
        elif after - first >= LEAST_SPEECH:
            pieces.append((first, after))
    return sorted(pieces)


def chunks(blocks: Iterable[Floats], start: float) -> Iterator[Chunk]:
    """Overlapping chunks whose cores tile the stream. The last reaches back to be as long."""
    length = _CORE + 2 * _CONTEXT
    held, first, done = np.zeros(0, np.float32), 0, 0  # `first` and `done` count hops
    for block in regrouped(blocks, _CORE * HOP):
        held = np.concatenate([held, block])
        while len(held) >= (max(0, done - _CONTEXT) - first + length) * HOP:
            begin = max(0, done - _CONTEXT)
            held, first = held[(begin - first) * HOP :], begin
            core = slice(done - first, length - _CONTEXT)
            yield Chunk(Clip(held[: length * HOP], start + first * HOP_S), core)
            done = first + core.stop
    hops = -(-len(held) // HOP)
    if first + hops > done:
        skipped = min(max(0, hops - length), done - first)
        clip = Clip(held[skipped * HOP :], start + (first + skipped) * HOP_S)
        yield Chunk(clip, slice(done - first - skipped, hops - skipped))
