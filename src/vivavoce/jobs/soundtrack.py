"""The dub as WAV files at the right loudness. An edit is mixed into a copy of the earlier ones."""

import json
import logging
import math
import re
import shutil
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from vivavoce.audio.wav import pcm, wav_header
from vivavoce.cache import MIX
from vivavoce.dub.loudness import block_powers, integrated_lufs
from vivavoce.dub.mixing import Mixer, Tile
from vivavoce.files import writing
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
class TileIndex:
    """What the files of a mix hold, tile by tile."""

    settings: str = ""  # all that shapes every tile, but for the gain
    gain_db: float = 0.0
    header_bytes: int = 0
    tile_bytes: int = 0
    fingerprints: list[str] = field(default_factory=list)
    checksums: list[dict[str, int]] = field(default_factory=list)  # by file; "" is the mix
    powers: list[list[float]] = field(default_factory=list)


def copy_soundtrack(earlier: Tracks, drafts: Tracks, settings: str, cache: Cache) -> TileIndex:
    """Copy the earlier files if they had these settings, and list the tiles that are intact."""
    index = _stored(cache, settings)
    stems = earlier.stems.glob("*.wav") if earlier.stems else ()
    names = [path.name for path in stems]
    intact: list[dict[str, int]] = [{} for _ in index.checksums]
    for name, path in _paths(earlier, names).items() if intact else ():
        copy = _paths(drafts, names)[name]
        with suppress(OSError):  # What is missing is mixed.
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            with copy.open("rb") as file:
                file.seek(index.header_bytes)
                tiles = iter(partial(file.read, index.tile_bytes), b"")
                for found, written, tile in zip(intact, index.checksums, tiles, strict=False):
                    if zlib.crc32(tile) == written.get(name):
                        found[name] = written[name]
    return replace(index, checksums=intact)


def write_soundtrack(
    mixer: Mixer, drafts: Tracks, loudness: Loudness, cache: Cache, index: TileIndex
) -> None:
    """Write the files in place. Only tiles that differ from those in `index` are mixed."""
    gain_db, follows = index.gain_db, loudness == "source"
    wanted = -math.inf if loudness == "off" else mixer.source_lufs if follows else float(loudness)
    most_db = _MOST_TOWARD_SOURCE_DB * bool(mixer.speakers) if follows else _MOST_DB
    tried: list[tuple[float, float]] = []
    for _ in range(_ROUNDS):
        usable = index if not tried else TileIndex(index.settings, gain_db)
        with one_blas_thread:
            written = _write(mixer, drafts, usable)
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


def _stored(cache: Cache, settings: str) -> TileIndex:
    with suppress(ValueError, TypeError):
        if (index := TileIndex(**json.loads(cache.get(_INDEX) or ""))).settings == settings:
            return index
    return TileIndex(settings)


def _write(mixer: Mixer, drafts: Tracks, held: TileIndex) -> TileIndex:
    """With the gain of `held`, which tells what the drafts hold already."""
    form, names = mixer.format, _stem_names(mixer.speakers)
    paths = _paths(drafts, names.values())
    header, width = wav_header(mixer.length, *form), 2 * len(form.channels)
    fingerprints = [mixer.fingerprint(number) for number in range(mixer.tiles)]
    checksums, powers = dict(enumerate(held.checksums)), dict(enumerate(held.powers))
    changed = [
        number
        for number, fingerprint in enumerate(fingerprints)
        if held.fingerprints[number : number + 1] != [fingerprint]
        or not checksums[number].keys() >= paths.keys()
    ]

    def mixed(tile: Tile) -> tuple[int, dict[str, bytes]]:
        stems = mixer.mix(tile, held.gain_db)
        parts = {names[speaker]: sound for speaker, sound in stems.speakers.items()}
        parts |= {"": stems.mix, names[None]: stems.background}
        sound = {name: pcm(parts.get(name, np.zeros_like(stems.mix))) for name in paths}
        checksums[tile.number] = {name: zlib.crc32(data) for name, data in sound.items()}
        powers[tile.number] = [float(f"{power:.4g}") for power in block_powers(stems.mix, *form)]
        return tile.number, sound

    with writing(drafts.mix), ExitStack() as stack:
        for gone in {*(drafts.stems.glob("*") if drafts.stems else ())} - {*paths.values()}:
            gone.unlink()
        files = {name: stack.enter_context(_opened(path)) for name, path in paths.items()}
        for number, sound in ordered_map(mixed, map(mixer.read, changed), most_workers() + 1):
            for name, file in files.items():
                file.seek(len(header) + number * form.tile * width)
                file.write(sound[name])
        for file in files.values():
            file.truncate(len(header) + mixer.length * width)
            file.seek(0)
            file.write(header)
    return replace(
        held,
        header_bytes=len(header),
        tile_bytes=form.tile * width,
        fingerprints=fingerprints,
        checksums=[{name: checksums[n][name] for name in paths} for n in range(mixer.tiles)],
        powers=[powers[number] for number in range(mixer.tiles)],
    )


def _opened(path: Path) -> BinaryIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path.open("r+b")


def _paths(tracks: Tracks, names: Iterable[str]) -> dict[str, Path]:
    stems = {name: tracks.stems / name for name in names} if tracks.stems else {}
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
