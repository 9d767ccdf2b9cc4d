"""The recording under a dub: its sound, its loudness, and where and how loud its voices are.

It is analysed in tiles of five seconds. Each tile's result is cached, so that a later mix of the
same recording neither reads all of it nor separates any of it again.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.blocks import Tape
from vivavoce.audio.decode import Sound, probe, stream, stream_channels
from vivavoce.cache import MIX, kept, packed, unpacked
from vivavoce.dub import separation
from vivavoce.dub.loudness import block_powers, channel_weights, integrated_lufs
from vivavoce.dub.separation import Separation
from vivavoce.errors import InputError
from vivavoce.models.runtime import most_workers
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Cache, Floats

TILE_FRAMES = 250

_CONTEXT_FRAMES = 30
_RECIPE = 2  # Raise it when separation changes, so that stored results are not used.
_SEEK_S = 20


class Format(NamedTuple):
    rate: int
    channels: tuple[str, ...] = ("FC",)

    @property
    def hop(self) -> int:
        return separation.hop_at(self.rate)

    @property
    def tile(self) -> int:
        return TILE_FRAMES * self.hop

    def at(self, seconds: float) -> int:
        return round(seconds * self.rate)


class Reader:
    """Stretches of a sound from `start` to `end`, by position. It is silent outside them."""

    def __init__(
        self,
        sound: Sound,
        form: Format,
        start: float | None,
        end: float | None,
        check_cancelled: Callable[[], None],
    ):
        self._check_cancelled = check_cancelled
        self._sound, self._format, self._start, self._end = sound, form, start or 0.0, end
        self._tape, self._offset = Tape(self._blocks(0)), 0

    def read(self, first: int, last: int) -> Floats:
        self._check_cancelled()
        width, rate = len(self._format.channels), self._format.rate
        held = self._offset + self._tape.earliest // width
        # Some formats can only be decoded from their start, so the further in, the fewer seeks.
        if not held <= max(first, 0) < held + max(_SEEK_S * rate, held // 8):
            self._offset = max(first, 0) // rate * rate
            self._tape = Tape(self._blocks(self._offset // rate))
        samples = self._tape.read((first - self._offset) * width, (last - self._offset) * width)
        return samples.reshape(-1, width)

    def reach(self, position: int) -> int:
        """The position of the end of what was just read, or the sound's length if that is less."""
        width = len(self._format.channels)
        return self._offset + self._tape.reach((position - self._offset) * width) // width

    def _blocks(self, second: int) -> Iterator[Floats]:
        rate, channels = self._format
        start, own = self._start + second, probe(self._sound).channels
        if self._end is not None and start >= self._end:
            return
        try:
            if len(channels) == 1:
                yield from stream(self._sound, start, self._end, rate)
                return
            matrix = None if own == channels else _routing(own, channels)
            for block in stream_channels(self._sound, start, self._end, rate):
                yield (block if matrix is None else block @ matrix).ravel()
        except InputError:
            if not second:  # Later, it only means that the sound has ended.
                raise


class _AnalysedTile(NamedTuple):
    key: str
    length: int
    powers: Floats
    voice: Floats | None


class _Excerpt(NamedTuple):
    """A tile that is yet to be analysed, with some frames on either side of it."""

    key: str
    length: int
    samples: Floats
    speaking: NDArray[np.bool_]
    recorded: slice  # of the frames


class Original:
    """`version` tells this recording from any other. `speech` has the spans with a voice."""

    def __init__(
        self,
        reader: Reader,
        form: Format,
        speech: Sequence[tuple[int, int]],
        cache: Cache,
        version: object,
    ) -> None:
        self._format, self._cache = form, cache
        self._found = lru_cache(16)(self._load)
        self._tiles: list[_AnalysedTile] = []
        jobs = self._jobs(reader, speech, repr((_RECIPE, version, form)).encode())
        self._tiles += ordered_map(self._analysed, jobs, most_workers())
        self.length = sum(tile.length for tile in self._tiles)
        self.lufs = integrated_lufs(np.concatenate([tile.powers for tile in self._tiles]))

    def voice(self, first: int, last: int) -> tuple[float, Floats]:
        """The loudness of the voice in a span, and its gain in each channel at a loudness of 0."""
        hop, channels = self._format.hop, self._format.channels
        parts = [np.zeros((1, len(channels)), np.float32)]
        for tile, part, _ in self._parts(first // hop, last // hop + 1):
            parts += [] if tile.voice is None else [tile.voice[part]]
        powers, weights = np.concatenate(parts), channel_weights(channels)
        blocks = np.add.reduceat(powers @ weights, np.arange(0, len(powers), 5)) / 5
        return integrated_lufs(blocks), np.sqrt(powers.sum(0) / (powers.sum(0) @ weights + 1e-30))

    def without_voice(self, samples: Floats, first: int) -> Floats:
        """Of samples that were read from `first`, in whole hops. The last hop is not usable."""
        hop = self._format.hop
        spectra, frame = separation.stft(samples, hop), first // hop
        for tile, part, at in self._parts(frame, frame + spectra.shape[1]):
            if tile.voice is not None:
                place = slice(at - frame, at - frame + part.stop - part.start)
                found = self._found(tile.key).frames(part)
                spectra[:, place] = separation.without_voice(spectra[:, place], found, at)
        return separation.istft(spectra)

    def keys(self, first: int, last: int) -> list[str]:
        """What tells the analysis of a span from any other."""
        hop = self._format.hop
        return [tile.key for tile, _, _ in self._parts(first // hop, last // hop + 1)]

    def _parts(self, first: int, last: int) -> Iterator[tuple[_AnalysedTile, slice, int]]:
        """For a range of frames: each tile that has some, their place in it, and the first."""
        for index in range(max(first, 0) // TILE_FRAMES, -(-last // TILE_FRAMES)):
            if index < len(self._tiles):
                base = index * TILE_FRAMES
                part = slice(max(first - base, 0), min(last - base, TILE_FRAMES))
                yield self._tiles[index], part, base + part.start

    def _jobs(
        self, reader: Reader, speech: Sequence[tuple[int, int]], version: bytes
    ) -> Iterator[_AnalysedTile | _Excerpt]:
        """Each tile as it was cached, or else its sound and which of its frames hold speech."""
        form = self._format
        spans = np.array(speech, int).reshape(-1, 2) // form.hop
        for index in count():
            frames = index * TILE_FRAMES + np.arange(
                -_CONTEXT_FRAMES, TILE_FRAMES + _CONTEXT_FRAMES
            )
            near = spans[(spans[:, 1] >= frames[0]) & (spans[:, 0] <= frames[-1])]
            speaking = ((frames >= near[:, :1]) & (frames <= near[:, 1:])).any(axis=0)
            digest = hashlib.sha256(b"%b %d %b" % (version, index, speaking.tobytes()))
            key = f"{digest.hexdigest()[:32]}.{MIX}"
            if entry := self._cache.get(key):
                tile = _summary(key, unpacked(entry))
                length = tile.length
                yield tile
            else:
                samples = reader.read(frames[0] * form.hop, (frames[-1] + 1) * form.hop)
                end = reader.reach((frames[-1] + 1) * form.hop)
                length = int(np.clip(end - index * form.tile, 0, form.tile))
                recorded = slice(max(0, 1 - frames[0]), max(0, end // form.hop - frames[0]))
                yield _Excerpt(key, length, samples, speaking, recorded)
            if length < form.tile:
                return

    def _analysed(self, job: _AnalysedTile | _Excerpt) -> _AnalysedTile:
        if isinstance(job, _AnalysedTile):
            return job
        (key, length, samples, speaking, recorded), (rate, channels) = job, self._format
        hop, own = self._format.hop, slice(_CONTEXT_FRAMES, -_CONTEXT_FRAMES)
        inside = samples[_CONTEXT_FRAMES * hop :][: self._format.tile]
        arrays = {"length": np.array(length), "powers": block_powers(inside, rate, channels)}
        if speaking[own].any():
            spectra = separation.stft(samples, hop)
            found = separation.separate(spectra, rate, channels, speaking, recorded)
            arrays |= found.frames(own)._asdict()
        self._cache.put(key, packed(arrays))
        return _summary(key, arrays)

    def _load(self, key: str) -> Separation:
        arrays = kept(self._cache, key)
        return Separation(*(arrays[name] for name in Separation._fields))


def _summary(key: str, arrays: dict[str, NDArray[Any]]) -> _AnalysedTile:
    voice = arrays["voice"].copy() if "voice" in arrays else None
    return _AnalysedTile(key, int(arrays["length"]), arrays["powers"].copy(), voice)


def _routing(own: Sequence[str], wanted: Sequence[str]) -> Floats:
    """A matrix that sends each channel to its namesake, or else to the front on its side."""
    matrix = np.zeros((len(own), len(wanted)), np.float32)
    for row, name in zip(matrix, own, strict=True):
        if name and name in wanted:
            row[wanted.index(name)] = 1
        elif name != "LFE":
            row[{"L": [0], "R": [1]}.get(name[-1:], [0, 1])] = 0.5**0.5
    return matrix
