"""Downloads from Hugging Face: pinned, resumable, checked against a digest, and quick to fail.

The hub's own client restarts a download that was killed, and retries a dead server for minutes.
So it supplies only the address, the token and the connection.
"""

import hashlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import constants, get_session, hf_hub_url
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from vivavoce.errors import ModelUnavailableError
from vivavoce.models.catalogue import pins
from vivavoce.progress import Progress, Reporter

T = TypeVar("T")

_CONNECT_S = 3
_RETRY_S = 4  # No new try begins after this long without progress.


@dataclass(frozen=True)
class RemoteFile:
    url: str
    headers: dict[str, str]
    revision: str
    digest: str  # SHA-256 of a large file, or git's SHA-1 of a small one
    size: int | None


def find(repo: str, name: str, revision: str) -> RemoteFile | None:
    """Ask the hub about a file. None if the repository lacks it at that revision."""
    url = hf_hub_url(repo, name, revision=revision)

    def ask(token: bool | None = None) -> RemoteFile | None:
        headers = build_hf_headers(token=token) | {"accept-encoding": "identity"}
        timeout = httpx2.Timeout(constants.HF_HUB_ETAG_TIMEOUT, connect=_CONNECT_S)
        last = get_session().head(url, headers=headers, timeout=timeout, follow_redirects=True)
        if last.status_code in (401, 403) and "authorization" in headers:
            return ask(token=False)  # An expired token is refused even for a public model.
        if last.status_code == 404:
            return None
        last.raise_for_status()
        # A large file is a redirect to storage, whose own ETag is not the file's digest.
        own = [r.headers for r in (*last.history, last) if "x-repo-commit" in r.headers]
        facts = own[-1] if own else httpx2.Headers()
        digest = facts.get("x-linked-etag", facts.get("etag", "")).removeprefix("W/").strip('"')
        size = facts.get("x-linked-size", last.headers.get("content-length"))
        return RemoteFile(
            url,
            headers,
            facts.get("x-repo-commit", revision),
            digest if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", digest) else "",
            int(size) if size else None,
        )

    return _retried(ask, repo, name)


def find_pinned(repo: str, name: str) -> RemoteFile | None:
    """The file at the pinned revision, or on the main branch, which is all that some mirrors have.

    Either way it must have the pinned digest, if there is one.
    """
    pin = pins().get(repo, {})
    remote = (find(repo, name, pin["revision"]) if pin else None) or find(repo, name, "main")
    if remote and remote.digest and pin.get(name, remote.digest) != remote.digest:
        raise ModelUnavailableError(f"{repo}/{name} has changed on the hub", refused=True)
    return remote


def download(repo: str, name: str, folder: Path, report: Reporter) -> bool:
    """Fetch one file into `folder`, resuming a cut-off try. False if the repository lacks it."""
    task = f"Downloading {repo}/{Path(name).name}"
    if not (remote := find_pinned(repo, name)):
        return False
    digest, path = pins().get(repo, {}).get(name, remote.digest), folder / name
    if digest and path.is_file() and _has_digest(path, digest):
        return True
    part = path.with_name(f"{path.name}.part")
    part.parent.mkdir(parents=True, exist_ok=True)
    if not digest:  # Nothing would tell whether its beginning is of the same file.
        part.unlink(missing_ok=True)
    part.touch()

    def fetch_rest() -> None:
        done = part.stat().st_size
        if remote.size is not None and done >= remote.size:
            return
        headers = remote.headers | ({"range": f"bytes={done}-"} if done else {})
        timeout = httpx2.Timeout(constants.HF_HUB_DOWNLOAD_TIMEOUT, connect=_CONNECT_S)
        with get_session().stream(
            "GET", remote.url, headers=headers, timeout=timeout, follow_redirects=True
        ) as response:
            response.raise_for_status()
            with part.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    report(Progress(task, file.tell(), remote.size, "bytes"))

    for _ in range(2):  # The part that was kept may be damaged, or of an older file.
        _retried(fetch_rest, repo, name, lambda: part.stat().st_size)
        if not digest or _has_digest(part, digest):
            part.replace(path)
            return True
        part.write_bytes(b"")
    raise ModelUnavailableError(f"cannot download {repo}/{name}: it arrives damaged")


def _retried(
    request: Callable[[], T], repo: str, name: str, progress: Callable[[], int] = lambda: 0
) -> T:
    """Try a request up to three times, and afresh whenever it has come further than before."""
    furthest, failures, since = progress(), count(1), time.monotonic()
    while True:
        try:
            return request()
        except (httpx2.HTTPError, OfflineModeIsEnabled) as error:
            status = error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else 0
            if status in (401, 403):
                raise ModelUnavailableError(f"the hub refused {repo}", refused=True) from error
            if progress() > furthest:
                furthest, failures, since = progress(), count(1), time.monotonic()
            if (tries := next(failures)) == 3 or time.monotonic() - since > _RETRY_S:
                why = f"answers {status}" if status else f"cannot be reached ({error})"
                message = f"cannot download {repo}/{name}: the hub {why}"
                raise ModelUnavailableError(message) from error
            time.sleep(tries)


def _has_digest(path: Path, digest: str) -> bool:
    blob = b"blob %d\0" % path.stat().st_size
    start = hashlib.sha256() if len(digest) == 64 else hashlib.sha1(blob, usedforsecurity=False)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == digest
