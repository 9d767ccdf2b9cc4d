"""Each sentence's sound: kept in the cache until it is mixed, then given its loudness and place."""

import hashlib
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.cache import kept, packed
from vivavoce.dub.loudness import block_powers, integrated_lufs, limiter_gains
from vivavoce.dub.original import Format, Original
from vivavoce.protocols import Cache, Floats, Speech

_CEILING_DB = -2.0  # Speech is limited by itself first, so that the music does not pump.
_INAUDIBLE_DB = 30  # A source this far below the usual one is silence, and no level to match.
_USUAL_LUFS = -23.0
_GLIDE_S = 0.004  # Single pitch pulses are turned down, and not whole syllables.
_ROUNDS = 5


class StoredSound(NamedTuple):
    """Samples that can be read again, so that memory does not grow with the recording."""

    checksum: int
    read: Callable[[], Floats]


@dataclass(frozen=True, slots=True, eq=False)
class CachedSpeech(Speech):
    """Speech that a cache holds already, so it need not be stored again."""

    stored: StoredSound


@dataclass(frozen=True, slots=True)
class Take:
    """Positions are samples of the mix. The `repr` has all that shapes the sound."""

    speaker: str
    first: int
    last: int
    source: tuple[int, int] | None  # whose loudness and place it is to have
    rate: int
    checksum: int
    read: Callable[[], Floats] = field(repr=False)
    lufs: float | None = None  # None leaves it at its own level
    pan: tuple[float, ...] = ()

    def sound(self, gain_db: float, form: Format) -> Floats:
        """As it goes into the mix, in all channels."""
        samples, (rate, channels) = self.read(), form
        if samples.ndim > 1:  # Speech is mono, and a piece of the original has all its channels.
            return samples * np.float32(10 ** (gain_db / 20))
        mono = resample(samples, self.rate, rate)[:, None]
        pan = np.array(self.pan or _centre(channels), np.float32)
        if self.lufs is None:
            return mono * (pan * np.float32(10 ** (gain_db / 20)))
        return _at_loudness(mono, rate, self.lufs + gain_db, _CEILING_DB - _db(pan.max())) * pan


def store(samples: Floats, cache: Cache) -> StoredSound:
    samples = np.ascontiguousarray(samples, np.float32)
    key = f"{hashlib.sha256(samples.data).hexdigest()[:32]}.take"
    cache.put(key, packed({"samples": samples}))
    return StoredSound(int(key[:8], 16), lambda: kept(cache, key)["samples"])


def matched(takes: Sequence[Take], original: Original) -> list[Take]:
    """Each as loud as its source, and where that was. Without one, it is as loud as most are."""
    voices = [original.voice(*take.source) if take.source else None for take in takes]
    levels = [voice[0] for voice in voices if voice and math.isfinite(voice[0])]
    usual = statistics.median(levels) if levels else _USUAL_LUFS
    result = []
    for take, voice in zip(takes, voices, strict=True):
        if voice and voice[0] > usual - _INAUDIBLE_DB:
            pan = tuple(round(gain, 3) for gain in voice[1].tolist())
            result.append(replace(take, lufs=round(voice[0], 1), pan=pan))
        else:
            result.append(replace(take, lufs=round(usual)))
    return result


def _at_loudness(mono: Floats, rate: int, lufs: float, ceiling_db: float) -> Floats:
    """Limiting takes loudness away, so it may need a few rounds."""
    result, gain_db = mono, 0.0
    for attempt in range(_ROUNDS):
        missing = lufs - integrated_lufs(block_powers(result, rate))
        if not 0.1 < abs(missing) < math.inf:
            break
        gain_db += min(1.6 * missing, 3) if attempt else missing
        result = mono * np.float32(10 ** (gain_db / 20))
        if (gains := limiter_gains(result, rate, ceiling_db, 0, _GLIDE_S)) is None:
            break
        result *= gains
    return result


def _centre(channels: Sequence[str]) -> list[float]:
    if "FC" in channels:
        return [float(name == "FC") for name in channels]
    front = min(len(channels), 2)
    return [front**-0.5] * front + [0.0] * (len(channels) - front)


def _db(gain: float) -> float:
    return 20 * math.log10(gain)
