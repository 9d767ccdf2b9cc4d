"""What the server keeps on disk. No path is made from a request's text without `safe_name`."""

import logging
import re
import secrets
import shutil
import tempfile
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from fastapi import UploadFile
from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from vivavoce.audio.decode import probe, stream
from vivavoce.errors import InputError, OutputError, VivavoceError
from vivavoce.files import read_text, staged, write_text
from vivavoce.protocols import RATE, Floats
from vivavoce.server.limits import too_long
from vivavoce.server.refusals import not_found

Record = TypeVar("Record", bound=BaseModel)

_ID = re.compile(r"[0-9a-f]{24}")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows

logger = logging.getLogger(__name__)


def claim(folder: Path) -> BaseFileLock:
    """The folder's lock, held. Two servers would each work on, and delete, the other's jobs."""
    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        advice = "open that one, or give this one its own folder with --data"
        raise OutputError(f"another server keeps its jobs in {folder}; {advice}") from error
    except OSError as error:
        raise OutputError(f"cannot keep jobs in {folder}: {error.strerror or error}") from error
    return lock


class FolderStore(Generic[Record]):
    """Things of one kind: a folder for each, named by its id, with its record as JSON."""

    def __init__(self, root: Path, kind: str, model: type[Record]) -> None:
        self.root, self._kind, self._model = root, kind, model
        try:
            root.mkdir(0o700, exist_ok=True)
            root.chmod(0o700)  # No other account may read what is in it.
        except OSError as error:
            raise OutputError(f"cannot keep {kind}s in {root}: {error.strerror}") from error

    def new_id(self) -> str:
        """Ids sort by age, and cannot be guessed."""
        return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(6)}"

    def all(self) -> list[Record]:
        """Those that can be read, the newest first."""
        records = []
        for path in sorted(self.root.glob(f"[!.]*/{self._kind}.json"), reverse=True):
            try:
                records.append(self.load(path.parent.name))
            except VivavoceError as error:
                logger.warning("%s", error)
        return records

    def folder(self, id: str) -> Path:
        if not (_ID.fullmatch(id) and (self.root / id / f"{self._kind}.json").is_file()):
            raise not_found(f"there is no such {self._kind}")
        return self.root / id

    def load(self, id: str) -> Record:
        path = self.folder(id) / f"{self._kind}.json"
        try:
            return self._model.model_validate_json(read_text(path))
        except ValidationError as error:
            raise InputError(f"{path} is damaged") from error

    def save(self, id: str, record: Record) -> None:
        write_text(self.root / id / f"{self._kind}.json", record.model_dump_json(indent=1))


def safe_name(name: str | None) -> str:
    """A file name that every system accepts, as like the given one as can be."""
    kept = "".join(
        c if unicodedata.category(c)[0] in "LMN" or c in " .-()" else "_"
        for c in unicodedata.normalize("NFC", name or "")
    )
    path = Path(kept.strip(" .") or "upload")
    stem = path.stem.encode()[:120].decode(errors="ignore")
    return "_" * bool(_DEVICE.match(stem)) + stem + path.suffix[:10]


def keep(upload: UploadFile, folder: Path) -> Path:
    path = folder / safe_name(upload.filename)
    with staged(path) as draft, draft.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path


@contextmanager
def received(upload: UploadFile) -> Iterator[Path]:
    """The upload as a file, while the block lasts."""
    with tempfile.TemporaryDirectory(prefix="vivavoce-") as scratch:
        yield keep(upload, Path(scratch))


def sound_within(
    path: Path, limit_s: int, blocks: Iterable[Floats] | None = None, rate: int = RATE
) -> Iterator[Floats]:
    """A recording's blocks, by default mono. It is refused once it is known to be too long."""
    if (probe(path).duration or 0) > limit_s:
        raise too_long(path.name, limit_s)
    count = 0
    for block in stream(path) if blocks is None else blocks:
        if (count := count + len(block)) > limit_s * rate:
            raise too_long(path.name, limit_s)
        yield block
