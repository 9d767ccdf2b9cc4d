"""A turn's sentences and speech, which can be begun before the turn is known to be over."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Coroutine, Mapping
from itertools import groupby
from typing import Any, Self, TypeVar

from vivavoce.document import Sentence
from vivavoce.pipeline import Result, SessionState, Source, Turn
from vivavoce.protocols import Utterance
from vivavoce.server.live.sides import Sides

T = TypeVar("T")

Sessions = Mapping[str | None, SessionState]
"""By recogniser, since each describes voices in its own way."""


def begin(work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
    """Work that may never be used, and then has no one to tell of its failure."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task


class Answer:
    """It learns of the speakers in `after`, a copy of `before`. So dropping it leaves no trace."""

    def __init__(
        self,
        sides: Sides,
        said: Sentence | Awaitable[list[Utterance]],
        before: Sessions,
        cancel: threading.Event,
    ) -> None:
        self.cancel = cancel
        self.after = {name: session.copy() for name, session in before.items()}
        self._sides, self._results = sides, self._made(said)
        self._next = begin(self._fetch())

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Result:
        if (result := await self._next) is None:
            raise StopAsyncIteration
        self._next = begin(self._fetch())
        return result

    async def _fetch(self) -> Result | None:
        return await anext(self._results, None)

    async def _made(self, said: Sentence | Awaitable[list[Utterance]]) -> AsyncIterator[Result]:
        parts: list[tuple[str, Source]]
        if isinstance(said, Sentence):
            parts = [(said.source.language, [said])]
        else:
            worded = (utterance for utterance in await said if utterance.sentence.source.words)
            groups = groupby(worded, lambda utterance: utterance.sentence.source.language)
            parts = [(language, Turn(tuple(part))) for language, part in groups]
        for language, source in parts:
            if self.cancel.is_set():
                return
            pipeline = self._sides.interpreter(language)
            session = self.after.setdefault(pipeline.options.recognizer, SessionState())
            run = await asyncio.to_thread(
                pipeline.start, source, session=session, cancel=self.cancel
            )
            while result := await asyncio.to_thread(next, run, None):
                yield result
