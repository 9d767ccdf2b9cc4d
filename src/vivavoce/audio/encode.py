"""Mono samples into WAV, FLAC, MP3, M4A or Opus, block by block."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from vivavoce.audio.blocks import as_frame, regrouped
from vivavoce.errors import OptionError
from vivavoce.files import staged
from vivavoce.protocols import Floats


class Kind(NamedTuple):
    container: str
    codec: str


KINDS = {
    "wav": Kind("wav", "pcm_s16le"),
    "flac": Kind("flac", "flac"),
    "mp3": Kind("mp3", "libmp3lame"),
    "m4a": Kind("ipod", "aac"),
    "aac": Kind("adts", "aac"),
    "opus": Kind("ogg", "libopus"),
}
_BITS_PER_SAMPLE = {"libmp3lame": 3, "aac": 2, "libopus": 2}  # ample for one channel
# At these rates, the encoders' longer searches take twice the time and come no closer.
_HASTE = {"aac": {"aac_coder": "fast"}, "libmp3lame": {"compression_level": "7"}}


def write_audio(path: Path, sound: Floats | Iterable[Floats], rate: int) -> None:
    """Write the kind of file that the suffix names, whole or not at all."""
    kind = _kind(path.suffix.lstrip("."))
    with created(path, kind.container) as file:
        _encode(file, kind.codec, sound, rate)


def audio_bytes(sound: Floats | Iterable[Floats], rate: int, kind: str = "wav") -> bytes:
    buffer, (container, codec) = BytesIO(), _kind(kind)
    with av.open(buffer, "w", container, container_options=_options(container)) as file:
        _encode(file, codec, sound, rate)
    return buffer.getvalue()


@contextmanager
def created(path: Path, container: str) -> Iterator[OutputContainer]:
    """A media file that appears when the block succeeds. Its name is never read as a URL."""
    with (
        staged(path) as draft,
        av.open(f"file:{draft}", "w", container, container_options=_options(container)) as file,
    ):
        yield file


def add_track(container: OutputContainer, codec: str, rate: int) -> av.AudioStream:
    """A mono track, at the lowest rate that the codec has and that loses nothing."""
    rates = av.Codec(codec, "w").audio_rates or [rate]
    rate = min((other for other in rates if other >= rate), default=max(rates))
    track = container.add_stream(codec, rate, _HASTE.get(codec), layout="mono")
    assert isinstance(track, av.AudioStream)
    track.bit_rate = _BITS_PER_SAMPLE.get(codec, 0) * rate
    return track


def packets(
    track: av.AudioStream, blocks: Iterable[Floats], rate: int
) -> Iterator["av.Packet[av.AudioStream]"]:
    position = 0
    for block in regrouped(blocks, rate):
        frame = as_frame(np.clip(block, -1, 1), rate)
        frame.pts, frame.time_base = position, Fraction(1, rate)
        position += len(block)
        yield from track.encode(frame)
    yield from track.encode(None)


def _kind(name: str) -> Kind:
    if name.lower() not in KINDS:
        raise OptionError(f"cannot write sound as {name!r}; choose from {', '.join(KINDS)}")
    return KINDS[name.lower()]


def _options(container: str) -> dict[str, str]:
    exact = {"fflags": "+bitexact"}  # the same sound gives the same bytes
    return exact | ({"rf64": "auto"} if container == "wav" else {})  # plain WAV ends at 4 GB


def _encode(file: OutputContainer, codec: str, sound: Floats | Iterable[Floats], rate: int) -> None:
    track = add_track(file, codec, rate)
    file.start_encoding()
    for packet in packets(track, [sound] if isinstance(sound, np.ndarray) else sound, rate):
        file.mux(packet)
