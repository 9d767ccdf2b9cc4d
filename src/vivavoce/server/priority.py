"""Sharing one machine: live speech goes ahead of all other work."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import TypeVar

from starlette.requests import Request

from vivavoce.errors import CancelledError
from vivavoce.models.runtime import most_workers

T = TypeVar("T")

_HOLD_S, _RELEASE_S = 15.0, 1.0  # in turn, so that endless talk slows other work but never stops it
_POLL_S = 0.05


class PriorityGate:
    def __init__(self) -> None:
        self._live: set[object] = set()
        self._since = 0.0
        self._running = asyncio.Semaphore(max(2, most_workers()))

    def mark(self, conversation: object, *, active: bool) -> None:
        """Active from a turn's first sound, so that other work has drained when the turn ends."""
        if not self._live:
            self._since = time.monotonic()
        (self._live.add if active else self._live.discard)(conversation)

    @property
    def holding(self) -> bool:
        """Whether other work must wait."""
        phase_s = (time.monotonic() - self._since) % (_HOLD_S + _RELEASE_S)
        return bool(self._live) and phase_s < _HOLD_S

    async def serve(self, request: Request, work: Callable[["CancelToken"], T]) -> T:
        """Do the work on a thread, in its turn."""

        def in_turn(token: CancelToken) -> T:
            token.checkpoint()
            return work(token)

        async with self.watching(request) as token, self._running:
            return await asyncio.to_thread(in_turn, token)

    @asynccontextmanager
    async def watching(self, request: Request) -> AsyncIterator["CancelToken"]:
        """A token that is cancelled when the client goes away, or the block ends."""
        token = CancelToken(self)

        async def watch() -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            token.set()

        watcher = asyncio.create_task(watch())
        try:
            yield token
        finally:
            watcher.cancel()
            token.set()


class CancelToken(threading.Event):
    """The `cancel` of work that can wait.

    The pipeline asks `is_set` between all its steps, so that is where the work gives way.
    """

    def __init__(self, gate: PriorityGate) -> None:
        super().__init__()
        self._gate = gate

    @property
    def cancelled(self) -> bool:
        return super().is_set()

    def is_set(self) -> bool:
        while self._gate.holding and not self.wait(_POLL_S):
            pass
        return self.cancelled

    def checkpoint(self) -> None:
        """Wait while live speech goes ahead, and raise `CancelledError` once cancelled."""
        if self.is_set():
            raise CancelledError("the work was cancelled")

    def paced(self, steps: Iterable[T]) -> Iterator[T]:
        for step in steps:
            self.checkpoint()
            yield step
