"""Server-sent events, from work on a thread."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from fastapi import Request
from fastapi.responses import StreamingResponse

from vivavoce.server.priority import CancelToken, PriorityGate
from vivavoce.server.refusals import refusal

Event = dict[str, Any]


async def event_stream(
    request: Request, gate: PriorityGate, work: Callable[[CancelToken], Iterable[Event]]
) -> StreamingResponse:
    """A failure before the first event gets its own status. A later one is the last event."""
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

    def produce(cancel: CancelToken) -> None:
        for event in work(cancel):
            loop.call_soon_threadsafe(queue.put_nowait, event)

    producer = asyncio.create_task(gate.serve(request, produce))
    producer.add_done_callback(lambda _: queue.put_nowait(None))
    if (first := await queue.get()) is None:
        await producer

    async def lines(event: Event | None) -> AsyncIterator[str]:
        try:
            while event:
                yield f"data: {json.dumps(event)}\n\n"
                event = await queue.get()
            if isinstance(error := producer.exception(), Exception):
                yield f"data: {json.dumps(refusal(error).body())}\n\n"
        finally:
            producer.cancel()

    unbuffered = {"X-Accel-Buffering": "no"}  # for nginx
    return StreamingResponse(lines(first), media_type="text/event-stream", headers=unbuffered)
