"""Sound as a stream of blocks: regrouped, cut, downmixed and resampled in constant memory."""

import threading
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sized

import av
import numpy as np

from vivavoce.protocols import Floats

_OPPOSED = -0.5  # the correlation below which two channels would cancel each other


class Tape:
    """Reads stretches of a stream by position. It winds forward only, and is silent elsewhere."""

    def __init__(self, blocks: Iterable[Floats]):
        self._blocks = iter(blocks)
        self._held: deque[Floats] = deque()
        self.earliest = self._last = 0  # the positions between which samples are held

    def reach(self, position: int) -> int:
        """Read on to a position; returns it, or the stream's length if that is less."""
        while self._last < position and (block := next(self._blocks, None)) is not None:
            self._held.append(block)
            self._last += len(block)
        return min(position, self._last)

    def read(self, first: int, last: int) -> Floats:
        while self.reach(self.earliest + 1) > self.earliest:  # let go of all before `first`
            if self.earliest + len(self._held[0]) > first:
                break
            self.earliest += len(self._held.popleft())
        self.reach(last)
        samples = np.zeros(last - first, np.float32)
        part = joined(self._held)[max(0, first - self.earliest) : max(0, last - self.earliest)]
        samples[max(0, self.earliest - first) :][: len(part)] = part
        return samples


class RecentStreams:
    """Keeps the latest streams that were read to their ends, as far as they fit."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._kept: dict[Hashable, tuple[list[Floats], int]] = {}
        self._lock = threading.Lock()

    def replayed(self, key: Hashable, blocks: Iterable[Floats], faults: Sized) -> Iterator[Floats]:
        """`blocks` is read only if it was not kept, and is kept only if it leaves no `faults`."""
        if kept := self._kept.get(key):
            yield from (block.copy() for block in kept[0])
            return
        copies: list[Floats] = []
        size = 0
        for block in blocks:
            size += block.nbytes
            if size <= self._most_bytes // 2:
                copies.append(block.copy())
            else:
                copies.clear()
            yield block
        if copies and not faults:
            with self._lock:
                self._kept[key] = copies, size
                while sum(size for _, size in self._kept.values()) > self._most_bytes:
                    del self._kept[next(iter(self._kept))]


def joined(blocks: Iterable[Floats]) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def regrouped(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """The same samples in blocks of `size`; only the last may be shorter."""
    held: list[Floats] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= size:
            samples, whole = np.concatenate(held), count - count % size
            yield from (samples[first : first + size] for first in range(0, whole, size))
            held, count = [samples[whole:]], count - whole
    if count:
        yield np.concatenate(held)


def cut(blocks: Iterable[Floats], first: int, last: int | None = None) -> Iterator[Floats]:
    """Samples `first` to `last`. Nothing is read beyond them."""
    position = 0
    for block in blocks:
        part = block[max(0, first - position) : None if last is None else last - position]
        if len(part):
            yield part
        position += len(block)
        if last is not None and position >= last:
            return


def downmixed(blocks: Iterable[Floats], weights: Floats) -> Iterator[Floats]:
    """Blocks of (samples, channels) as mono, at the level of the loudest channel.

    A plain mean would halve speech that is on one channel, and cancel speech of opposite polarity.
    """
    loudest = mixed = 1e-20  # energies so far, so that the gain settles and does not pump
    for block in blocks:
        if len(weights) == 1:
            yield block[:, 0]
            continue
        products = (block.T @ block).astype(np.float64)
        energies = np.diag(products) * (weights > 0)
        lead = energies.argmax()
        signs = np.where(products[lead] < _OPPOSED * np.sqrt(energies * energies[lead]), -1, 1)
        mix = weights * signs * signs[0]
        loudest += energies[lead]
        mixed += mix @ products @ mix
        yield block @ (mix * min(1.0, np.sqrt(loudest / mixed))).astype(np.float32)


def as_frame(samples: Floats, rate: int) -> av.AudioFrame:
    planes = np.ascontiguousarray(samples, np.float32)[None]
    frame = av.AudioFrame.from_ndarray(planes, format="flt", layout="mono")
    frame.sample_rate = rate
    return frame


def resampled(blocks: Iterable[Floats], rate: int, to: int) -> Iterator[Floats]:
    """Blocks at another rate, with no delay. They are mono, or (samples, channels)."""
    if rate == to:
        yield from blocks
        return
    resamplers: list[av.AudioResampler] = []
    mono = True

    def converted(frames: Iterable[av.AudioFrame | None]) -> Iterator[Floats]:
        channels = [
            joined(part.to_ndarray()[0] for part in resampler.resample(frame))
            for resampler, frame in zip(resamplers, frames, strict=True)
        ]
        if channels and len(channels[0]):
            yield channels[0] if mono else np.column_stack(channels)

    # Its buffers grow with the blocks, and linger in a reference cycle until the next collection.
    for block in regrouped(blocks, 16384):
        mono, channels = block.ndim == 1, np.atleast_2d(block.T)
        resamplers = resamplers or [
            av.AudioResampler("flt", "mono", to, threads=1) for _ in channels
        ]
        yield from converted(as_frame(channel, rate) for channel in channels)
    yield from converted([None] * len(resamplers))
