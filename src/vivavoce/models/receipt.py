"""The receipt in a cached model's folder: its recipe, and its files' sizes and checksums.

Reading every weight would slow each start. So a large file is read only when the file system
says that it was written, copied or moved since its checksum last matched.
"""

import json
import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from vivavoce.errors import OutputError
from vivavoce.files import write_text

RECEIPT = "receipt.json"

_BLOCK = 1 << 20  # Files smaller than this are always read.


def write_receipt(folder: Path, recipe: int) -> None:
    """Record the folder's files, once they are safely on disk."""
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    for path in files.values():
        path.chmod(folder.stat().st_mode & 0o666)  # Some libraries write for the owner alone.
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    receipt = {
        "recipe": recipe,
        "sizes": {name: path.stat().st_size for name, path in files.items()},
        "checksums": {name: _checksum(path) for name, path in files.items()},
        "times": {name: _times(path) for name, path in files.items()},
    }
    write_text(folder / RECEIPT, json.dumps(receipt))


def recipe_of(folder: Path) -> int | None:
    try:
        return int(_read(folder)["recipe"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def damaged_file(folder: Path, *, thorough: bool = False) -> Path | None:
    """The first file that is not as it was written. `thorough` reads them all."""
    path: Path = folder / RECEIPT
    try:
        receipt = _read(folder)
        # A receipt without checksums gets them now.
        checksums, times = receipt.setdefault("checksums", {}), receipt.setdefault("times", {})
        before = dict(times)
        for name, size in receipt["sizes"].items():
            path = Path(folder, name)
            if path.stat().st_size != size:
                return path
            if (now := _times(path)) != times.get(name) or size < _BLOCK or thorough:
                checksum, times[name] = _checksum(path), now
                if checksums.setdefault(name, checksum) != checksum:
                    return path
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return path
    if times != before:
        with suppress(OutputError, OSError):  # The cache may be read-only.
            write_text(folder / RECEIPT, json.dumps(receipt))
    return None


def _read(folder: Path) -> Any:
    return json.loads((folder / RECEIPT).read_bytes())


def _times(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_mtime_ns, status.st_ctime_ns]


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum
