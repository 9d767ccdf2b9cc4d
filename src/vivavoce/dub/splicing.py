"""AAC and Opus, encoded in segments: on all cores, and after an edit only where the sound changed.

Each segment has an encoder of its own, which also gets some sound from before and after it. The
packets for that sound are dropped. By the seam, both encoders cut the sound into the same windows,
so a decoder joins their packets as it joins any others.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from io import BytesIO
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import av
import numpy as np

from vivavoce.audio.blocks import regrouped, resampled
from vivavoce.audio.encode import Packets, add_track, packets
from vivavoce.cache import MIX, Record, cached
from vivavoce.models.runtime import most_workers
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Cache, Floats

_CODECS = ("aac", "libopus")  # A packet of MP3 keeps some of its bits in those before it.
_MARGIN = 15_360  # samples: whole frames of either codec
_SEGMENT = 32 * _MARGIN


class _SoundSegment(NamedTuple):
    """With its margins, which are empty at the ends of the sound."""

    start: int
    before: Floats
    samples: Floats
    after: Floats


def spliced_packets(
    track: av.AudioStream,
    blocks: Iterable[Floats],
    rate: int,
    channels: Sequence[str],
    cache: Cache | None = None,
) -> Packets:
    """Like `encode.packets`."""
    codec, own_rate = track.codec_context.name, track.rate
    if codec not in _CODECS:
        yield from packets(track, blocks, rate, channels)
        return

    def encoded(segment: _SoundSegment) -> list["av.Packet[Any]"]:
        """Timed from the segment's start."""
        _, before, samples, after = segment
        with av.open(BytesIO(), "w", "matroska") as scratch:
            encoder = add_track(scratch, codec, own_rate, channels)
            made = list(packets(encoder, segment[1:], own_rate, channels))
        for packet in made:
            packet.pts = (packet.pts or 0) - len(before)
        first, last = 0 if len(before) else -math.inf, len(samples) if len(after) else math.inf
        return [packet for packet in made if first <= (packet.pts or 0) < last]

    def record(segment: _SoundSegment) -> Record:
        made = encoded(segment)
        data = np.frombuffer(b"".join(map(bytes, made)), np.uint8)
        return [made[0].pts, made[0].duration, [packet.size for packet in made]], data

    def work(segment: _SoundSegment) -> tuple[int, Iterable["av.Packet[Any]"]]:
        if not (len(segment.before) and len(segment.after)):
            return segment.start, encoded(segment)  # The ends tell a player how much to skip.
        inputs = av.__version__, codec, own_rate, tuple(channels), track.bit_rate, *segment[1:]
        (first, duration, sizes), data = cached(cache, MIX, inputs, lambda: record(segment))
        assert data is not None
        return segment.start, _restored(first, duration, sizes, data.tobytes())

    unit, segments = Fraction(1, own_rate), _segments(resampled(blocks, rate, own_rate))
    for start, made in ordered_map(work, segments, most_workers() + 1):
        for packet in made:
            packet.stream, packet.time_base = track, unit
            packet.pts = packet.dts = start + (packet.pts or 0)
            yield packet


def _segments(blocks: Iterable[Floats]) -> Iterator[_SoundSegment]:
    before = None
    for number, (samples, after) in enumerate(pairwise(chain(regrouped(blocks, _SEGMENT), [None]))):
        assert samples is not None
        none = samples[:0]
        yield _SoundSegment(
            number * _SEGMENT,
            none if before is None else before[-_MARGIN:],
            samples,
            none if after is None else after[:_MARGIN],
        )
        before = samples


def _restored(first: int, duration: int, sizes: list[int], data: bytes) -> Packets:
    for number, (start, end) in enumerate(pairwise(accumulate(sizes, initial=0))):
        packet = av.Packet(data[start:end])
        packet.pts, packet.duration, packet.is_keyframe = first + number * duration, duration, True
        yield packet
