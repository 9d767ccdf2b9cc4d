"""16-bit WAV files whose length is known beforehand, so that any part can be read or written."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path

import av
import numpy as np

from vivavoce.audio.encode import add_track, container_options
from vivavoce.protocols import Floats

_FULL_SCALE = 32_768
_MOST = 0xFFFF_FFFF  # bytes that a plain WAV file can count


def pcm(samples: Floats) -> bytes:
    """As 16-bit integers. Samples that were decoded from such come back exactly."""
    whole = np.rint(samples * _FULL_SCALE).clip(-_FULL_SCALE, _FULL_SCALE - 1)
    return whole.astype("<i2").tobytes()


def wav_header(length: int, rate: int, channels: Sequence[str]) -> bytes:
    """All that precedes `length` samples. Its size does not depend on the length."""
    header = bytearray(_empty(rate, tuple(channels)))
    data = 2 * len(channels) * length
    riff = len(header) + data - 8
    if riff > _MOST:  # RF64 has the sizes in the chunk that is otherwise JUNK.
        header[:4] = b"RF64"
        struct.pack_into("<4sIQQQ", header, 12, b"ds64", 28, riff, data, length)
        riff = data = _MOST
    header[4:8], header[-4:] = struct.pack("<I", riff), struct.pack("<I", data)
    return bytes(header)


@cache
def _empty(rate: int, channels: tuple[str, ...]) -> bytes:
    """FFmpeg knows how the format names each layout of channels."""
    with av.open(buffer := BytesIO(), "w", "wav", container_options("wav")) as file:
        add_track(file, "pcm_s16le", rate, channels)
        file.start_encoding()
    return buffer.getvalue()


def read_wav(path: Path, rate: int, channels: Sequence[str]) -> Iterator[Floats] | None:
    """Blocks of (samples, channels), faster than a decoder. None unless it has `wav_header`."""
    skipped, width = len(wav_header(0, rate, channels)), 2 * len(channels)
    header = wav_header(max(0, path.stat().st_size - skipped) // width, rate, channels)

    def blocks() -> Iterator[Floats]:
        with path.open("rb") as file:
            file.seek(skipped)
            while data := file.read(rate * width):
                whole = np.frombuffer(data, "<i2", len(data) // width * len(channels))
                yield whole.reshape(-1, len(channels)) * np.float32(1 / _FULL_SCALE)

    with path.open("rb") as file:
        return blocks() if file.read(skipped) == header else None
