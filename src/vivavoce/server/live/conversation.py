"""One live conversation: a microphone in, and sentences and speech out. Nothing is stored."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from vivavoce.audio.blocks import regrouped
from vivavoce.audio.decode import resample
from vivavoce.document import Flag, Line, Sentence
from vivavoce.errors import CancelledError
from vivavoce.formats.document import to_data
from vivavoce.pipeline import SessionState, Source, Turn
from vivavoce.protocols import RATE, Clip, Floats, Utterance
from vivavoce.server.limits import Limits
from vivavoce.server.live.echo import Echo
from vivavoce.server.live.sides import Sides
from vivavoce.server.live.turns import Turns
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import RefusalError, refusal
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.punctuation import Event as Gap
from vivavoce.text.punctuation import marked

Event = dict[str, Any]
Send = Callable[[Event | Floats], Awaitable[None]]

_PARTIAL_S = 1.0  # of new speech between partial results; a quarter of the turn, if that is more
_MONOLOGUE_S = 8.0  # A longer turn gives up each sentence as it is finished.
_MOST_TURNS = 30  # that may wait


@dataclass(frozen=True, slots=True, eq=False)
class _Draft:
    """The recognition of a turn so far."""

    clip: Clip
    whole: bool  # it was made in a pause, with all that translating needs
    heard: "asyncio.Task[list[Utterance]]"

    def is_of(self, clip: Clip) -> bool:
        return self.whole and (clip.start, clip.end) == (self.clip.start, self.clip.end)


@dataclass(frozen=True, slots=True, eq=False)
class _QueuedTurn:
    language: str | None  # if it is known
    said: Clip | Sentence
    draft: _Draft | None = None
    cancel: threading.Event = field(default_factory=threading.Event)


class Conversation:
    """Its methods run on the event loop, and hand what is slow to threads."""

    def __init__(self, sides: Sides, send: Send, traffic: PriorityGate, limits: Limits) -> None:
        self._sides, self._language = sides, sides.known(None)
        self._send, self._traffic, self._limits = send, traffic, limits
        self._turns, self._echo = Turns(), Echo()
        # By recogniser, since each describes voices in its own way.
        self._sessions: defaultdict[str | None, SessionState] = defaultdict(SessionState)
        self._waiting: list[_QueuedTurn] = []  # the first is being interpreted
        self._arrived = asyncio.Semaphore(0)
        self._drafts: list[_Draft] = []  # the latest, and any that are still running
        self._speaking = False
        self._sentences = 0
        self._settled = 0.0  # No partial result is news for the sound before this time.

    async def hear(self, samples: Floats) -> None:
        for block in regrouped([samples], RATE // 2):
            await self._queue(self._turns.feed(block))
            await asyncio.sleep(0)  # A flood of sound must not hold up other clients.
        await self._follow()

    async def talk(self, language: str | None) -> None:
        """A button went down: the turn lasts until `end`, and may have a known language."""
        await self.end()
        self._turns.held, self._language = True, language

    async def end(self) -> None:
        await self._queue(self._turns.end())
        self._turns.held, self._language = False, self._sides.known(None)

    async def pause(self) -> None:
        """The microphone has gone quiet without a word."""
        await self._queue(self._turns.end())

    async def type(self, line: Line) -> None:
        await self._announce("started")
        await self._admit(_QueuedTurn(line.language, Sentence(line)))

    async def cancel(self) -> None:
        """Drop the open turn, and all that has not been spoken."""
        self._turns.end()
        self._settled = self._turns.clip().start
        for turn in self._waiting:
            turn.cancel.set()
        if self._speaking:
            self._speaking = False
            await self._announce("ended")
            await self._announce("done")

    async def refuse(self, error: Exception) -> None:
        await self._send({"type": "error", **refusal(error).body()})

    async def interpret(self) -> None:
        """Work on the turns in order, until cancelled."""
        try:
            while await self._arrived.acquire():
                try:
                    await self._interpret(self._waiting[0])
                except CancelledError:
                    pass
                except Exception as error:  # noqa: BLE001  One turn's fault ends no conversation.
                    await self.refuse(error)
                del self._waiting[0]
                await self._announce("done")
        finally:
            for turn in self._waiting:
                turn.cancel.set()
            for draft in self._drafts:
                draft.heard.cancel()
            self._traffic.mark(self, active=False)

    async def _queue(self, clips: Sequence[Clip]) -> None:
        for clip in clips:
            if not self._speaking:
                await self._announce("started")
            self._speaking = False
            draft = next((draft for draft in self._drafts if draft.is_of(clip)), None)
            await self._admit(_QueuedTurn(self._language, clip, draft))

    async def _admit(self, turn: _QueuedTurn) -> None:
        await self._announce("ended")
        backlog_s = sum(t.said.duration for t in self._waiting if isinstance(t.said, Clip))
        if backlog_s < self._limits.backlog_s and len(self._waiting) < _MOST_TURNS:
            self._waiting.append(turn)
            self._arrived.release()
            self._traffic.mark(self, active=True)
            return
        advice = "speech comes faster than this machine translates it, so a turn was dropped"
        await self.refuse(RefusalError(429, "backlog", advice))
        await self._announce("done")

    async def _announce(self, state: str) -> None:
        self._traffic.mark(self, active=self._speaking or bool(self._waiting))
        await self._send({"type": "turn", "state": state})

    async def _follow(self) -> None:
        """Recognise the open turn as it grows, and at once when it pauses: it may be over."""
        if not self._turns.open:
            return
        if not self._speaking:
            self._speaking = True
            await self._announce("started")
        clip, last = self._turns.clip(), self._drafts[-1] if self._drafts else None
        running = [draft for draft in self._drafts if not draft.heard.done()]
        if self._turns.pausing:
            due = len(running) < 2 and not (last and last.is_of(clip))
        else:
            new_s = clip.end - max(clip.start, last.clip.end if last else 0)
            due = not running and new_s >= max(_PARTIAL_S, clip.duration / 4)
        if due and len(self._waiting) < 2:
            self._drafts = [*running, self._draft(clip, self._language, whole=self._turns.pausing)]

    def _draft(self, clip: Clip, language: str | None, *, whole: bool) -> _Draft:
        task = asyncio.create_task(self._partial(clip, language, whole))
        # A draft that is never used has no one to tell of its failure.
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        return _Draft(clip, whole, task)

    async def _partial(self, clip: Clip, language: str | None, whole: bool) -> list[Utterance]:
        heard = await asyncio.to_thread(self._recognize, clip, language, whole)
        words = [word for utterance in heard for word in utterance.sentence.source.words]
        if not words or clip.start < self._settled - 1 / RATE:
            return heard
        line = make_line(words, heard[0].sentence.source.language)
        await self._send({"type": "partial", "text": plain_text(line), "language": line.language})
        # The last words of a draft are cut short, so only a stop well before them is believed.
        stops = [i for i, word in enumerate(words[:-3]) if marked(word) == Gap.SENTENCE]
        if stops and clip.duration > _MONOLOGUE_S and not whole:
            before, after = words[stops[-1] : stops[-1] + 2]
            await self._queue(self._turns.split(((before.end or 0) + (after.start or 0)) / 2))
        return heard

    def _recognize(self, clip: Clip, language: str | None, whole: bool) -> list[Utterance]:
        if self._echo.explains(clip.samples):
            return []
        return list(self._sides.recognize(clip, language, whole=whole).windows)

    async def _interpret(self, turn: _QueuedTurn) -> None:
        if turn.cancel.is_set():
            return
        if isinstance(turn.said, Sentence):
            return await self._say([turn.said], turn.language, turn.cancel)
        heard = await (turn.draft or self._draft(turn.said, turn.language, whole=True)).heard
        self._settled = max(self._settled, turn.said.end)
        worded = [utterance for utterance in heard if utterance.sentence.source.words]
        if not worded and any(Flag.UNCLEAR in utterance.sentence.flags for utterance in heard):
            raise RefusalError(400, "unclear", "that was not understood; say it again, or type it")
        for language, part in groupby(worded, lambda u: u.sentence.source.language):
            await self._say(Turn(tuple(part)), language, turn.cancel)

    async def _say(self, source: Source, language: str | None, cancel: threading.Event) -> None:
        pipeline = self._sides.interpreter(language)
        session = self._sessions[pipeline.options.recognizer]
        run = await asyncio.to_thread(pipeline.start, source, session=session, cancel=cancel)
        while result := await asyncio.to_thread(next, run, None):
            sentence, speech = result
            self._sentences += 1
            numbered = replace(sentence, id=self._sentences)
            await self._send({"type": "sentence", "sentence": to_data(numbered)})
            if speech:
                samples = resample(speech.samples, speech.rate, RATE)
                self._echo.remember(samples)
                await self._send(samples)
            await self._send({"type": "spoken", "id": numbered.id})
