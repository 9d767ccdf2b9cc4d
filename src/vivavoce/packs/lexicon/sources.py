"""Where a lexicon's recordings and ELAN files are.

A pack is passed on, so it names them without their folders. The folders are noted in the cache of
the machine that trained it, for `export`.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from vivavoce.errors import InputError, OutputError
from vivavoce.files import read_json, write_text
from vivavoce.formats.corpus import Row
from vivavoce.formats.elan import SOURCE
from vivavoce.models.store import Store
from vivavoce.packs.lexicon.storage import LEARNED


def without_folders(rows: Sequence[Row], part: Path, store: Store) -> list[Row]:
    """The rows with their files named as if they lay in `part`. The real folders are noted."""
    audio = _common_folder(row.audio for row in rows if row.audio)
    elan = _common_folder(row.extra[SOURCE] for row in rows if SOURCE in row.extra)
    with suppress(OutputError):  # A read-only cache only means that `export` needs --media.
        write_text(_note(part, store), json.dumps([str(f) for f in (audio, elan) if f]))
    return [
        _moved(
            row,
            lambda path: part / path.resolve().relative_to(audio or ""),
            lambda path: path.resolve().relative_to(elan or "").as_posix(),
        )
        for row in rows
    ]


def located(rows: Sequence[Row], part: Path, store: Store, media: Path | None) -> list[Row]:
    """The rows of a pack, with their files where they are now: in `media`, or where they were."""
    pack, folders = part.parent, [media] if media else []
    with suppress(InputError):
        folders += map(Path, read_json(_note(part, store)))

    @cache
    def find(path: Path) -> Path:
        name = os.path.relpath(path, pack)
        for folder in (*folders, pack):
            if (folder / name).is_file():
                return (folder / name).resolve()
        found = [file for file in in_media() if file.name == path.name]
        return found[0].resolve() if len(found) == 1 else path

    in_media = cache(lambda: list(media.rglob("*")) if media else [])
    return [_moved(row, find, lambda name: find(pack / name)) for row in rows]


def _moved(row: Row, audio: Callable[[Path], Path], elan: Callable[[Path], object]) -> Row:
    extra = {key: elan(value) if key == SOURCE else value for key, value in row.extra.items()}
    return replace(row, audio=row.audio and audio(row.audio), target_audio=None, extra=extra)


def _common_folder(files: Iterable[Path]) -> Path | None:
    folders = {file.resolve().parent for file in files}
    return Path(os.path.commonpath(folders)) if folders else None


def _note(part: Path, store: Store) -> Path:
    """Named by what was learned, so that it still serves when the pack is moved."""
    digest = hashlib.sha256((part / LEARNED).read_bytes()).hexdigest()
    return store.folder / "packs" / f"{digest[:16]}.json"
