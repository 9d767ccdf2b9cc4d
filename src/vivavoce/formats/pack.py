"""Packs: a folder with a `pack.json`, and a subfolder of plain data for each trained part.

A part is written to a new subfolder, and joins the pack when `pack.json` is replaced. That is one
rename, so no failure leaves a pack half changed.
"""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from vivavoce.errors import InputError, OutputError
from vivavoce.files import TYPED_MB, parse_json, read_text, write_text

FORMAT = 2
INDEX = "pack.json"
_LOCK, _DRAFT = ".lock", ".draft-"
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*")  # relative, and never leaves its folder


@dataclass(frozen=True, slots=True)
class _PackEntry:
    folder: str
    facts: dict[str, Any]
    files: dict[str, str]  # SHA-256 by name
    editable: dict[str, str]  # beside pack.json; their sums only tell whether a person edited them


@dataclass(frozen=True, slots=True)
class Pack:
    folder: Path
    parts: Mapping[str, _PackEntry]

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The pack, checked to be whole."""
        _remove_drafts(folder)
        if not (folder / INDEX).is_file():
            raise InputError(f"{folder} is not a pack: it has no {INDEX}; `train` makes one")
        parts = _read_index(folder)
        for name, part in parts.items():
            for file, digest in part.files.items():
                path = folder / part.folder / file
                if (found := _digest(path)) != digest:
                    raise InputError(
                        f"the pack {folder} is damaged: {path} "
                        f"{'has changed' if found else 'is missing'}; train its {name} again"
                    )
        return cls(folder, parts)

    def part(self, name: str) -> Path | None:
        """The part's folder, if the pack holds it. Files for people to edit are in its parent."""
        return self.folder / self.parts[name].folder if name in self.parts else None

    def facts(self, name: str) -> Mapping[str, Any]:
        return self.parts[name].facts


def check_writable(folder: Path, editable: Collection[str] = (), *, force: bool = False) -> None:
    """Refuse now what `write_part` would refuse after a long training."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file; a pack is a folder")
    _remove_drafts(folder)
    parts = _read_index(folder).values()
    for name in editable:
        ours = {None, *(part.editable.get(name) for part in parts)}
        if not force and _digest(folder / name) not in ours:
            raise OutputError(f"{folder / name} was edited; move it away, or pass --force")


@contextmanager
def write_part(
    folder: Path,
    name: str,
    facts: Mapping[str, Any],
    *,
    editable: Collection[str] = (),
    force: bool = False,
) -> Iterator[Path]:
    """Yield an empty folder to fill; if the block succeeds, it becomes the part called `name`.

    `facts` are recorded when the block ends. Files named in `editable` move up beside
    `pack.json`, where people may change them; once changed, they are replaced only by `force`.
    """
    check_writable(folder, editable, force=force)
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(folder / _LOCK),
            tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as scratch,
        ):
            draft = Path(scratch, name)
            draft.mkdir()
            yield draft
            check_writable(folder, editable, force=force)
            _commit(folder, name, dict(facts), draft, editable)
    except OSError as error:
        raise OutputError(f"cannot write the pack {folder}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            if not existed and not (folder / INDEX).exists():
                (folder / _LOCK).unlink(missing_ok=True)
                folder.rmdir()  # Only an empty folder goes.


def _remove_drafts(folder: Path) -> None:
    """Delete what killed runs left. A live run holds the lock for as long as it has a draft."""
    if drafts := list(folder.glob(f"{_DRAFT}????????")):
        with suppress(OSError), FileLock(folder / _LOCK, timeout=0):  # Timeout is an OSError.
            for draft in drafts:
                shutil.rmtree(draft, ignore_errors=True)


def _commit(
    folder: Path, name: str, facts: dict[str, Any], draft: Path, editable: Collection[str]
) -> None:
    parts = _read_index(folder)
    files = {
        path.relative_to(draft).as_posix(): digest
        for path in sorted(draft.rglob("*"))
        if (digest := _digest(path))
    }
    loose = {file: files.pop(file) for file in editable if file in files}
    home = next(path for n in count(1) if not (path := folder / f"{name}.{n}").exists())
    old, parts[name] = parts.get(name), _PackEntry(home.name, facts, files, loose)
    index = {"format": FORMAT, "parts": {key: asdict(part) for key, part in parts.items()}}
    text = json.dumps(index, ensure_ascii=False, indent=2) + "\n"
    draft.rename(home)
    try:
        write_text(folder / INDEX, text)
    except OutputError:
        shutil.rmtree(home)
        raise
    for file in loose:
        (home / file).replace(folder / file)
    if old and old.folder != home.name:
        shutil.rmtree(folder / old.folder, ignore_errors=True)


def _read_index(folder: Path) -> dict[str, _PackEntry]:
    if not (folder / INDEX).exists():
        return {}
    try:
        index = parse_json(read_text(folder / INDEX, TYPED_MB))
        if int(index["format"]) > FORMAT:
            raise InputError(
                f"the pack {folder} has format {index['format']}, from a newer Vivavoce; "
                f"this one reads format {FORMAT}, so update it"
            )
        parts = {name: _PackEntry(**part) for name, part in index["parts"].items()}
        for part in parts.values():
            names = [part.folder, *part.files.keys(), *part.editable.keys()]
            if not all(map(_NAME.fullmatch, names)) or not isinstance(part.facts, dict):
                raise ValueError("a part's names or facts are not as training wrote them")
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"the pack {folder} is damaged: its {INDEX} cannot be read ({cause})"
        ) from error
    return parts


def _digest(path: Path) -> str | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
