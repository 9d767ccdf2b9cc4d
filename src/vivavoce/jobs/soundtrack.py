"""The dub as WAV files at the right loudness. What an edit left alone is copied, not mixed."""

import json
import logging
import math
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vivavoce.audio.encode import pcm, wav_writer
from vivavoce.cache import MIX
from vivavoce.dub.loudness import block_powers, integrated_lufs
from vivavoce.dub.mixing import Mixer, Tile
from vivavoce.models.runtime import most_workers, one_blas_thread
from vivavoce.options import Loudness
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Cache

BACKGROUND = "background.wav"

_INDEX = f"index.{MIX}"
# Within these, the gain is left as it is, so that untouched sound stays an exact copy.
_NEAR_SOURCE_LU, _NEAR_TARGET_LU = 0.7, 0.2
_MOST_TOWARD_SOURCE_DB = 4  # More is wanted only when much of the sound was taken out.
_MOST_DB = 60
_ROUNDS = 5

logger = logging.getLogger(__name__)


class Tracks(NamedTuple):
    """Where the mix is, and the folder of its stems, if they are wanted."""

    mix: Path
    stems: Path | None = None


@dataclass(frozen=True)
class _TileIndex:
    """What the files of a mix hold, tile by tile."""

    settings: str = ""
    gain_db: float = 0.0
    length: int = 0
    fingerprints: list[str] = field(default_factory=list)
    checksums: list[dict[str, int]] = field(default_factory=list)  # by file; "" is the mix
    powers: list[list[float]] = field(default_factory=list)


class _Mixed(NamedTuple):
    sound: dict[str, bytes]
    checksums: dict[str, int]
    powers: list[float]


def write_soundtrack(
    mixer: Mixer,
    drafts: Tracks,
    earlier: Tracks,
    loudness: Loudness,
    settings: str,
    cache: Cache,
) -> None:
    """Unchanged tiles come from the `earlier` files, if those had the same `settings`."""
    index = _stored(cache, settings)
    gain_db, follows = index.gain_db, loudness == "source"
    wanted = -math.inf if loudness == "off" else mixer.source_lufs if follows else float(loudness)
    most_db = _MOST_TOWARD_SOURCE_DB * bool(mixer.speakers) if follows else _MOST_DB
    tried: list[tuple[float, float]] = []
    for _ in range(_ROUNDS):
        usable = index if gain_db == index.gain_db else _TileIndex(settings, gain_db)
        with one_blas_thread:
            written = _write(mixer, drafts, earlier, usable)
        missing = wanted - integrated_lufs([power for tile in written.powers for power in tile])
        if not (_NEAR_SOURCE_LU if follows else _NEAR_TARGET_LU) < abs(missing) < math.inf:
            break
        tried.append((gain_db, missing))
        gain_db = round(min(max(_next_gain(tried), -most_db), most_db), 2)
        if gain_db == tried[-1][0]:
            break
    if not follows and 1 < abs(missing) < math.inf:
        logger.warning("The dub reaches only %.1f LUFS without clipping.", wanted - missing)
    cache.put(_INDEX, json.dumps(vars(written)).encode())


def _next_gain(tried: list[tuple[float, float]]) -> float:
    """From pairs of a gain and the loudness missing at it. The limiter takes back some gain."""
    (gain_db, missing), (before_db, missed) = tried[-1], tried[-2:][0]
    slope = (missed - missing) / (gain_db - before_db) if len(tried) > 1 else 1
    return gain_db + missing / min(max(slope, 0.25), 1)


def _stored(cache: Cache, settings: str) -> _TileIndex:
    with suppress(ValueError, TypeError):
        if (index := _TileIndex(**json.loads(cache.get(_INDEX) or ""))).settings == settings:
            return index
    return _TileIndex(settings)


def _write(mixer: Mixer, drafts: Tracks, earlier: Tracks, index: _TileIndex) -> _TileIndex:
    """With the gain of `index`, which tells what the earlier files hold."""
    form, names = mixer.format, _stem_names(mixer.speakers)
    fingerprints = [mixer.fingerprint(number) for number in range(mixer.tiles)]
    paths = _paths(drafts, names)

    def jobs() -> Iterator[_Mixed | Tile]:
        old = _paths(earlier, names)
        for number, fingerprint in enumerate(fingerprints):
            unchanged = index.fingerprints[number : number + 1] == [fingerprint]
            copy = unchanged and _copied(old, index, number, form.tile, 2 * len(form.channels))
            yield copy if copy and copy.sound.keys() == paths.keys() else mixer.read(number)

    def mixed(job: _Mixed | Tile) -> _Mixed:
        if isinstance(job, _Mixed):
            return job
        stems = mixer.mix(job, index.gain_db)
        parts = {names[speaker]: sound for speaker, sound in stems.speakers.items()}
        parts |= {"": stems.mix, names[None]: stems.background}
        sound = {name: pcm(parts.get(name, np.zeros_like(stems.mix))) for name in paths}
        powers = [float(f"{power:.4g}") for power in block_powers(stems.mix, *form)]
        return _Mixed(sound, {name: zlib.crc32(data) for name, data in sound.items()}, powers)

    written = _TileIndex(index.settings, index.gain_db, mixer.length, fingerprints)
    with ExitStack() as files:
        writers = {name: files.enter_context(wav_writer(p, *form)) for name, p in paths.items()}
        for tile in ordered_map(mixed, jobs(), most_workers() + 1):
            for name, write in writers.items():
                write(tile.sound[name])
            written.checksums.append(tile.checksums)
            written.powers.append(tile.powers)
    return written


def _copied(
    paths: Mapping[str, Path], index: _TileIndex, number: int, size: int, width: int
) -> _Mixed | None:
    """A tile of the earlier files, if they still hold what was written. Their sound comes last."""
    sound = {}
    for name, path in paths.items():
        try:
            with path.open("rb") as file:
                file.seek((number * size - index.length) * width, 2)
                sound[name] = file.read(size * width)
        except OSError:
            return None
    checksums = {name: zlib.crc32(data) for name, data in sound.items()}
    intact = checksums.items() <= index.checksums[number].items()
    return _Mixed(sound, checksums, index.powers[number]) if intact else None


def _paths(tracks: Tracks, names: Mapping[str | None, str]) -> dict[str, Path]:
    stems = {name: tracks.stems / name for name in names.values()} if tracks.stems else {}
    return {"": tracks.mix, **stems}


def _stem_names(speakers: list[str]) -> dict[str | None, str]:
    """File names that are safe and differ on any disk. None stands for the background."""
    names: dict[str | None, str] = {None: BACKGROUND}
    for speaker in speakers:
        name = "speaker-" + re.sub(r"[^\w-]+", "_", speaker)[:40]
        while f"{name}.wav".casefold() in map(str.casefold, names.values()):
            name += "_"
        names[speaker] = f"{name}.wav"
    return names
