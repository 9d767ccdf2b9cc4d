"""Sound with no container: 16-bit little-endian samples."""

import numpy as np

from vivavoce.protocols import Floats


def to_pcm(samples: Floats) -> bytes:
    return (np.clip(samples, -1, 1) * 32767).round().astype("<i2").tobytes()


def from_pcm(data: bytes) -> Floats:
    return np.asarray(np.frombuffer(data, "<i2") / 32768, np.float32)
