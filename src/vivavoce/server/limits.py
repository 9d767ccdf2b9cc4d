"""The limits on sizes, lengths and queues."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from vivavoce.server.refusals import RefusalError


@dataclass(frozen=True, slots=True)
class Limits:
    upload_mb: int = 2000  # a job's files
    job_s: int = 4 * 3600
    request_mb: int = 100  # any other upload
    request_s: int = 1800
    json_mb: int = 1
    stall_s: float = 20  # an upload that sends nothing
    characters: int = 4096  # of a text to speak or translate
    queue: int = 16  # requests in hand, and again jobs in hand
    conversations: int = 4
    frame_bytes: int = 2**20
    backlog_s: int = 60  # live speech that waits for its turn
    take_s: int = 120  # a collected recording


class Quota:
    """Counts the things in progress, and refuses more than its limit. Only for the event loop."""

    def __init__(self, limit: int, what: str) -> None:
        self._limit, self._what = limit, what
        self._taken = 0

    @contextmanager
    def take(self, besides: int = 0) -> Iterator[None]:
        if self._taken + besides >= self._limit:
            message = f"the server has its limit of {self._limit} {self._what}; try again soon"
            raise RefusalError(429, "busy", message)
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1


def too_long(name: str, limit_s: int) -> RefusalError:
    return RefusalError(413, "too_long", f"{name} is longer than the limit of {limit_s} s", "file")
