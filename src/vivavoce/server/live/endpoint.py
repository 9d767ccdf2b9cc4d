"""The live interpreter's WebSocket protocol."""

import asyncio
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, ValidationError

from vivavoce.audio.blocks import regrouped
from vivavoce.errors import InputError, OptionError, VivavoceError
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE, Floats
from vivavoce.server.fields import Text
from vivavoce.server.limits import Limits, Quota
from vivavoce.server.live.conversation import Conversation, Event
from vivavoce.server.live.sides import Sides
from vivavoce.server.pcm import from_pcm, to_pcm
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import RefusalError, refusal
from vivavoce.text.marks import parse_line

PROTOCOL = """\
WS /v1/live?from=it&to=en interprets one way, and ?between=it,en both ways.

Binary frames are 16 kHz mono 16-bit little-endian PCM, in both directions.

The server's JSON events, by "type": ready; turn ("state" is started, ended or done); partial \
("text", "language"); sentence ("sentence" and "passage", followed by its sound); spoken ("id"); \
pong ("babble" is true while quiet speech is taken for other people's talk); \
error ("error"). Done and pong have "answered": the seconds of sound that need not be sent \
again after a lost connection.

The client's: talk (a button is down; "language" is optional), end, cancel, ping, and text \
("text", "language", and an optional "ref", which its done and error events repeat).
"""

_STALLED_S = 1.5  # without a frame, after which an open turn is over
_INVALID_DATA, _POLICY, _TRY_LATER = 1007, 1008, 1013  # close codes


class _ClientMessage(BaseModel):
    type: Literal["talk", "end", "cancel", "ping", "text"]
    language: str | None = None
    text: Text = ""
    ref: str | None = Field(None, max_length=100)


class Live:
    """The endpoint /v1/live."""

    def __init__(self, pipeline: Pipeline, gate: PriorityGate, limits: Limits) -> None:
        self._pipeline, self._gate, self._limits = pipeline, gate, limits
        self._quota = Quota(limits.conversations, "conversations")
        self.router = APIRouter()
        self.router.websocket("/v1/live")(self.connect)

    async def connect(self, socket: WebSocket) -> None:
        async def send(item: Event | Floats) -> None:
            # Once the socket has closed, the next read ends the conversation.
            with suppress(WebSocketDisconnect, RuntimeError):
                if isinstance(item, dict):
                    return await socket.send_json(item)
                for block in regrouped([item], RATE // 2):
                    await socket.send_bytes(to_pcm(block))

        await socket.accept()
        try:
            with self._quota.take():
                sides = await asyncio.to_thread(Sides, self._pipeline, socket.query_params)
                facts = {"languages": sides.languages, "models": sides.models}
                await send({"type": "ready", **facts, "advice": sides.advice})
                conversation = Conversation(sides, send, self._gate, self._limits)
                await _until_either(
                    asyncio.create_task(conversation.interpret()),
                    asyncio.create_task(self._receive(socket, conversation, sides)),
                )
        except VivavoceError as error:
            refused = refusal(error)
            codes = {"malformed_frame": _INVALID_DATA, "busy": _TRY_LATER}
            await send({"type": "error", **refused.body()})
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.close(codes.get(refused.code, _POLICY))

    async def _receive(self, socket: WebSocket, conversation: Conversation, sides: Sides) -> None:
        loop, stalls_at = asyncio.get_running_loop(), None
        while True:
            try:
                async with asyncio.timeout_at(stalls_at):
                    message = await socket.receive()
            except TimeoutError:
                await conversation.pause()
                stalls_at = None
                continue
            if message["type"] == "websocket.disconnect":
                return
            if message.get("bytes") is not None:
                await conversation.feed(self._samples(message["bytes"]))
                stalls_at = loop.time() + _STALLED_S
                continue
            command = _command(message["text"])
            try:
                await self._dispatch(command, conversation, sides)
            except VivavoceError as error:
                await conversation.refuse(error, command.ref)

    def _samples(self, frame: bytes) -> Floats:
        if len(frame) % 2 or len(frame) > self._limits.frame_bytes:
            limit = self._limits.frame_bytes
            raise _malformed(f"a binary frame holds whole 16-bit samples, in at most {limit} bytes")
        return from_pcm(frame)

    async def _dispatch(
        self, command: _ClientMessage, conversation: Conversation, sides: Sides
    ) -> None:
        language = sides.spoken(command.language)
        if command.type == "talk":
            await conversation.talk(language)
        elif command.type == "end":
            await conversation.end()
        elif command.type == "cancel":
            await conversation.cancel()
        elif command.type == "ping":
            await conversation.pong()
        elif not language:
            raise OptionError("a typed turn needs its language")
        elif not 0 < len(command.text) <= self._limits.characters:
            raise InputError(f"a typed turn has from 1 to {self._limits.characters} characters")
        else:
            await conversation.type(parse_line(command.text, language), command.ref)


def _command(text: str) -> _ClientMessage:
    try:
        return _ClientMessage.model_validate_json(text)
    except ValidationError as error:
        advice = 'a text frame is a JSON object whose "type" is talk, end, cancel, ping or text'
        raise _malformed(advice) from error


def _malformed(message: str) -> RefusalError:
    return RefusalError(400, "malformed_frame", message)


async def _until_either(*tasks: "asyncio.Task[None]") -> None:
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
