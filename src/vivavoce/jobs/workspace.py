"""A job's work in progress, in a hidden folder beside its outputs; and the speech that it keeps."""

import os
import shutil
import zlib
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile, ZipInfo

from filelock import FileLock, Timeout

from vivavoce.cache import MIX, SPEECH
from vivavoce.errors import OutputError
from vivavoce.files import staged
from vivavoce.jobs.receipt import hidden
from vivavoce.models.runtime import usable_cores

R = TypeVar("R")


class Workspace:
    """Holds drafts of the outputs, and is the pipeline's `Cache`."""

    def __init__(self, folder: Path, key: str, earlier: ZipFile | None) -> None:
        self.drafts, self.cache = folder / "drafts", folder / "cache" / key
        self.unfinished = False  # If set, the cache is kept although nothing was raised.
        self._pool = ThreadPoolExecutor(usable_cores())
        self._started: dict[Hashable, Future[Any]] = {}
        self._earlier = earlier
        self._used: set[str] = set()

    def get(self, key: str) -> bytes | None:
        self._used.add(key)
        with suppress(OSError):
            entry = (self.cache / key).read_bytes()
            # A power cut can leave a file that has its name but not its content.
            return entry[4:] if entry[:4] == _checksum(entry[4:]) else None
        with suppress(KeyError, BadZipFile, OSError):
            return self._earlier.read(key) if self._earlier else None
        return None

    def put(self, key: str, value: bytes) -> None:
        with staged(self.cache / key) as draft:
            draft.write_bytes(_checksum(value) + value)

    def start(self, work: Callable[..., R], *arguments: Hashable) -> Future[R]:
        """Begin a long read or write on another thread, unless it has begun."""
        if (work, arguments) not in self._started:
            self._started[work, arguments] = self._pool.submit(work, *arguments)
        return self._started[work, arguments]

    def keep_speech(self, stem: Path) -> None:
        """Store this run's speech and mixing for `render`, and none of sentences that are gone."""
        keys = sorted(key for key in self._used if key.endswith((SPEECH, MIX)))
        with staged(hidden(stem, SPEECH)) as draft:
            with ZipFile(draft, "w") as archive:
                for key in keys:
                    archive.writestr(ZipInfo(key), self.get(key) or b"")
            self._close_earlier()  # Windows will not replace a file that is open.
        if not keys:
            hidden(stem, SPEECH).unlink()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._close_earlier()

    def _close_earlier(self) -> None:
        if self._earlier:
            self._earlier.close()
        self._earlier = None


@contextmanager
def workspace(stem: Path, key: str, earlier: Path | None = None) -> Iterator[Workspace]:
    """The folder of the job that writes the files named `stem`, which no other run may hold.

    Each key has a cache of its own, so nothing is resumed from another input or other options.
    The speech that was kept for the files named `earlier` is used again.
    """
    folder = hidden(stem, "work")
    lock = FileLock(folder / "lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout as error:
        raise OutputError(f"another run is writing {stem}.*; wait for it to end") from error
    except OSError as error:
        raise OutputError(f"cannot write in {stem.parent}: {error.strerror or error}") from error
    work, finished = Workspace(folder, key, _kept_speech(earlier) if earlier else None), False
    try:
        shutil.rmtree(work.drafts, ignore_errors=True)  # left by a run that was killed
        yield work
        finished = not work.unfinished
    finally:
        work.close()
        shutil.rmtree(work.drafts, ignore_errors=True)
        lock.release()
        if finished or not work.cache.parent.exists():
            shutil.rmtree(folder, ignore_errors=True)


def has_workspace(stem: Path) -> bool:
    """Whether a run on the files named `stem` is under way, or was cut short."""
    return os.path.isdir(hidden(stem, "work"))  # noqa: PTH112  `is_dir` raises for too long a name.


def _kept_speech(stem: Path) -> ZipFile | None:
    try:
        return ZipFile(hidden(stem, SPEECH))
    except (OSError, BadZipFile):  # It is only a cache.
        return None


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
