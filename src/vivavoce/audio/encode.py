"""Samples into WAV, FLAC, MP3, M4A or Opus, block by block: mono, or (samples, channels)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import av
import numpy as np
from av.container import OutputContainer

from vivavoce.audio.blocks import regrouped
from vivavoce.errors import OptionError
from vivavoce.files import staged
from vivavoce.protocols import Floats

Packets: TypeAlias = Iterator["av.Packet[Any]"]
Encoder: TypeAlias = Callable[[av.AudioStream, Iterable[Floats], int, Sequence[str]], Packets]
"""`packets`, or a function that does the same."""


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
_BITS_PER_SAMPLE = {"libmp3lame": 3, "aac": 2, "libopus": 2}  # ample, for each channel
# At these rates, the encoders' longer searches take twice the time and come no closer, and AAC's
# ways to save bits, intensity stereo and noise substitution, only spoil single frames.
_SETTINGS = {
    "aac": {"aac_coder": "fast", "aac_is": "0", "aac_pns": "0"},
    "libmp3lame": {"compression_level": "7"},
}

# The layouts that every player of AAC and Opus knows, by their number of channels.
_COMMON_LAYOUTS = {1: "mono", 3: "3.0", 5: "5.0", 6: "5.1", 8: "7.1"}

MONO = ("FC",)
"""Channels have FFmpeg's names."""


def write_audio(
    path: Path,
    sound: Floats | Iterable[Floats],
    rate: int,
    channels: Sequence[str] = MONO,
    encode: Encoder | None = None,
) -> None:
    """Write the kind of file that the suffix names, whole or not at all."""
    kind = _kind(path.suffix.lstrip("."))
    with created(path, kind.container) as file:
        _encode(file, kind.codec, sound, rate, channels, encode or packets)


def audio_bytes(sound: Floats | Iterable[Floats], rate: int, kind: str = "wav") -> bytes:
    buffer, (container, codec) = BytesIO(), _kind(kind)
    with av.open(buffer, "w", container, container_options(container)) as file:
        _encode(file, codec, sound, rate, MONO, packets)
    return buffer.getvalue()


@contextmanager
def created(path: Path, container: str) -> Iterator[OutputContainer]:
    """A media file that appears when the block succeeds. Its name is never read as a URL."""
    with (
        staged(path) as draft,
        av.open(f"file:{draft}", "w", container, container_options(container)) as file,
    ):
        yield file


def add_track(
    container: OutputContainer, codec: str, rate: int, channels: Sequence[str] = MONO
) -> av.AudioStream:
    """At the lowest rate that the codec has and that loses nothing. MP3 is at most stereo."""
    rates = av.Codec(codec, "w").audio_rates or [rate]
    rate = min((other for other in rates if other >= rate), default=max(rates))
    layout = _layout(channels)
    if codec in _BITS_PER_SAMPLE:
        count = min(len(channels), 2) if codec == "libmp3lame" else len(channels)
        layout = _COMMON_LAYOUTS.get(count, "stereo")
    track = container.add_stream(codec, rate, _SETTINGS.get(codec), layout=layout)
    assert isinstance(track, av.AudioStream)
    track.bit_rate = _BITS_PER_SAMPLE.get(codec, 0) * rate * track.layout.nb_channels
    return track


def packets(
    track: av.AudioStream, blocks: Iterable[Floats], rate: int, channels: Sequence[str] = MONO
) -> Packets:
    position = 0
    for block in regrouped(blocks, rate):
        interleaved = np.clip(block, -1, 1, dtype=np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=_layout(channels))
        frame.sample_rate, frame.pts, frame.time_base = rate, position, Fraction(1, rate)
        position += len(block)
        yield from track.encode(frame)
    yield from track.encode(None)


def _layout(channels: Sequence[str]) -> str:
    return "+".join(channels) if all(channels) else f"{len(channels)}c"


def _kind(name: str) -> Kind:
    if name.lower() not in KINDS:
        raise OptionError(f"cannot write sound as {name!r}; choose from {', '.join(KINDS)}")
    return KINDS[name.lower()]


def container_options(container: str) -> dict[str, str]:
    exact = {"fflags": "+bitexact"}  # the same sound gives the same bytes
    return exact | ({"rf64": "auto"} if container == "wav" else {})  # Plain WAV ends at 4 GB.


def _encode(
    file: OutputContainer,
    codec: str,
    sound: Floats | Iterable[Floats],
    rate: int,
    channels: Sequence[str],
    encode: Encoder,
) -> None:
    track = add_track(file, codec, rate, channels)
    file.start_encoding()
    blocks = [sound] if isinstance(sound, np.ndarray) else sound
    for packet in encode(track, blocks, rate, channels):
        file.mux(packet)
