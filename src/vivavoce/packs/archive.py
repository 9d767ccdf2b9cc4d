"""A corpus in a ZIP file, such as a collection that was downloaded from the server."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from vivavoce.errors import InputError, VivavoceError
from vivavoce.formats.corpus import MANIFESTS

P = ParamSpec("P")
R = TypeVar("R")

MOST_GB, MOST_FILES = 10, 100_000


def accepts_zip(
    train: Callable[Concatenate[Path, P], R],
) -> Callable[Concatenate[Path, P], R]:
    """Let a function of a corpus take its ZIP file, which is unpacked while the function runs."""

    @wraps(train)
    def unpacking(path: Path, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        if path.suffix.lower() != ".zip" or path.is_dir():
            return train(path, *arguments, **keywords)
        with tempfile.TemporaryDirectory(prefix="vivavoce-") as scratch:
            folder = Path(scratch, path.name)
            try:
                return train(_unpack(path, folder), *arguments, **keywords)
            except VivavoceError as error:
                error.args = (str(error).replace(str(folder), str(path)),)
                raise

    return unpacking


def _unpack(path: Path, folder: Path) -> Path:
    """Returns the folder that holds the corpus, which may lie inside another."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.filename.startswith("__MACOSX/")]
            size = sum(member.file_size for member in members)
            if size > MOST_GB * 1e9 or len(members) > MOST_FILES:
                raise InputError(f"{path} passes the limit of {MOST_GB} GB or {MOST_FILES:,} files")
            if size > shutil.disk_usage(folder.parent).free:
                raise InputError(f"there is no room to unpack {path}; give its folder instead")
            archive.extractall(folder, members)
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error  # RuntimeError: it has a password
        raise InputError(f"cannot unpack {path}: {cause}") from error
    files = (f for f in folder.rglob("*") if f.name in MANIFESTS or f.suffix.lower() == ".eaf")
    if not (first := min(files, key=lambda file: (len(file.parts), file), default=None)):
        raise InputError(f"{path} holds no {' or '.join(MANIFESTS)}, so it is not a corpus")
    return first.parent
