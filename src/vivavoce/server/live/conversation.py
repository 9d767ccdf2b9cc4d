"""One live conversation: a microphone in, and sentences and speech out. Nothing is stored."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from vivavoce.audio.blocks import regrouped
from vivavoce.audio.decode import resample
from vivavoce.document import Flag, Line, Sentence, Word
from vivavoce.errors import CancelledError
from vivavoce.formats.document import to_data
from vivavoce.protocols import RATE, Clip, Floats, Utterance
from vivavoce.server.limits import Limits
from vivavoce.server.live.answer import Answer, Sessions, begin
from vivavoce.server.live.echo import EchoDetector
from vivavoce.server.live.sides import Sides
from vivavoce.server.live.turns import TurnDetector
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import RefusalError, refusal
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.punctuation import Event as Gap
from vivavoce.text.punctuation import marked

Event = dict[str, Any]
Send = Callable[[Event | Floats], Awaitable[None]]

_PARTIAL_S = 1.0  # of new speech between partial results; a quarter of the turn, if that is more
_MONOLOGUE_S = 8.0  # A longer turn gives up each sentence as it is finished.
_PASSAGE_GAP_S = 2.0  # Hands-free, a longer pause ends a passage.
_SENTENCE_WORDS = 4  # Whisper puts a full stop after any fewer, finished or not.
_MOST_TURNS = 30  # that may wait


@dataclass(frozen=True, slots=True, eq=False)
class _TurnDraft:
    """The recognition of a turn so far."""

    clip: Clip
    final: bool  # it was made in a pause, with all that translating needs
    heard: "asyncio.Task[list[Utterance]]"

    def is_of(self, clip: Clip) -> bool:
        return self.final and (clip.start, clip.end) == (self.clip.start, self.clip.end)

    def is_finished_sentence(self) -> bool:
        if not self.heard.done() or self.heard.cancelled() or self.heard.exception():
            return False
        words = _words(self.heard.result())
        return len(words) >= _SENTENCE_WORDS and marked(words[-1]) == Gap.SENTENCE


@dataclass(frozen=True, slots=True, eq=False)
class _QueuedTurn:
    said: Clip | Sentence
    language: str | None  # if it is known
    passage: int  # Turns that were said in one go share it.
    draft: _TurnDraft | None = None
    answer: Answer | None = None  # if it was begun in the pause
    ref: str | None = None  # the client's name for a typed turn
    cancel: threading.Event = field(default_factory=threading.Event)


class Conversation:
    """Its methods run on the event loop, and hand what is slow to threads."""

    def __init__(self, sides: Sides, send: Send, gate: PriorityGate, limits: Limits) -> None:
        self._sides, self._language = sides, sides.spoken(None)
        self._send, self._gate, self._limits = send, gate, limits
        self._turns, self._echo = TurnDetector(), EchoDetector()
        self._sessions: Sessions = {}
        self._early: Answer | None = None  # to the latest draft, while its turn is still open
        self._waiting: list[_QueuedTurn] = []  # the first is being interpreted
        self._arrived = asyncio.Semaphore(0)
        self._drafts: list[_TurnDraft] = []  # the latest, and any that are still running
        self._speaking = False  # the client was told that a turn has started
        self._sentences = self._passages = 0
        self._last_end: float | None = None  # of the last turn, if the next may continue it
        self._recognized = 0.0  # No partial result is news for the sound before this time.

    async def feed(self, samples: Floats) -> None:
        for block in regrouped([samples], RATE // 2):
            await self._queue(self._turns.feed(block))
            await asyncio.sleep(0)  # A flood of sound must not hold up other clients.
        await self._follow()

    async def talk(self, language: str | None) -> None:
        """A button went down: the turn lasts until `end`, and may have a known language."""
        await self.end()
        self._turns.held, self._language = True, language

    async def end(self) -> None:
        await self.pause()
        self._turns.held, self._language = False, self._sides.spoken(None)
        self._last_end = None

    async def pause(self) -> None:
        """No more sound comes for now, so the open turn is over."""
        await self._queue(self._turns.end())

    async def type(self, line: Line, ref: str | None) -> None:
        self._passages += 1
        self._drop_early_answer()  # This turn comes before it.
        turn = _QueuedTurn(Sentence(line), line.language, self._passages, ref=ref)
        await self._announce("started")
        await self._ended(turn, self._admit(turn))

    async def cancel(self) -> None:
        """Drop the open turn, and all that has not been spoken."""
        self._turns.end()
        self._drop_early_answer()
        self._recognized = self._turns.start
        for turn in self._waiting:
            turn.cancel.set()
        if self._speaking:
            self._speaking = False
            await self._announce("ended")
            await self._done()

    async def pong(self) -> None:
        facts = {"answered": self._answered_s(), "babble": self._turns.ignoring}
        await self._send({"type": "pong", **facts})

    async def refuse(self, error: Exception, ref: str | None = None) -> None:
        await self._send({"type": "error", **refusal(error).body(), **_named(ref)})

    async def interpret(self) -> None:
        """Work on the turns in order, until cancelled."""
        try:
            while await self._arrived.acquire():
                turn = self._waiting[0]
                try:
                    await self._interpret(turn)
                except CancelledError:
                    pass
                except Exception as error:  # noqa: BLE001  One turn's fault ends no conversation.
                    await self.refuse(error, turn.ref)
                del self._waiting[0]
                await self._done(turn.ref)
        finally:
            self._drop_early_answer()
            for turn in self._waiting:
                turn.cancel.set()
            for draft in self._drafts:
                draft.heard.cancel()
            self._gate.mark(self, active=False)

    def _answered_s(self) -> float:
        """The time before which no sound will get a further answer."""
        return round(min([self._turns.start, *(clip.start for clip in self._backlog())]), 3)

    def _backlog(self) -> list[Clip]:
        return [turn.said for turn in self._waiting if isinstance(turn.said, Clip)]

    async def _queue(self, clips: Sequence[Clip]) -> None:
        # All are admitted before anything is sent, so that none counts as answered meanwhile.
        for turn, admitted in [(turn, self._admit(turn)) for turn in map(self._turn_of, clips)]:
            if not self._speaking:
                await self._announce("started")
            self._speaking = False
            await self._ended(turn, admitted)

    def _turn_of(self, clip: Clip) -> _QueuedTurn:
        last_end, self._last_end = self._last_end, clip.end
        if last_end is None or (clip.start - last_end > _PASSAGE_GAP_S and not self._turns.held):
            self._passages += 1
        draft = next((draft for draft in self._drafts if draft.is_of(clip)), None)
        turn = _QueuedTurn(clip, self._language, self._passages, draft)
        if (early := self._early) and draft is self._drafts[-1]:
            self._early = None
            return replace(turn, answer=early, cancel=early.cancel)
        self._drop_early_answer()
        return turn

    def _admit(self, turn: _QueuedTurn) -> bool:
        backlog_s = sum(clip.duration for clip in self._backlog())
        if admitted := backlog_s < self._limits.backlog_s and len(self._waiting) < _MOST_TURNS:
            self._waiting.append(turn)
        return admitted

    async def _ended(self, turn: _QueuedTurn, admitted: bool) -> None:
        await self._announce("ended")
        if admitted:
            return self._arrived.release()
        advice = "speech comes faster than this machine translates it, so a turn was dropped"
        await self.refuse(RefusalError(429, "backlog", advice), turn.ref)
        await self._done(turn.ref)

    async def _done(self, ref: str | None = None) -> None:
        await self._announce("done", answered=self._answered_s(), **_named(ref))

    async def _announce(self, state: str, **facts: object) -> None:
        self._gate.mark(self, active=self._speaking or bool(self._waiting))
        await self._send({"type": "turn", "state": state, **facts})

    async def _follow(self) -> None:
        """Recognise the open turn as it grows. When it pauses it may be over, so answer it too."""
        if not self._turns.open:
            return
        if not self._speaking:
            self._speaking = True
            await self._announce("started")
        clip, last = self._turns.clip(), self._drafts[-1] if self._drafts else None
        if self._turns.pausing and last and last.is_of(clip) and last.is_finished_sentence():
            return await self._queue(self._turns.end_sentence())
        if not (last and last.is_of(clip)):
            self._drop_early_answer()
        running = [draft for draft in self._drafts if not draft.heard.done()]
        if self._turns.pausing:
            due = len(running) < 2 and not (last and last.is_of(clip))
        else:
            new_s = clip.end - max(clip.start, last.clip.end if last else 0)
            due = not running and new_s >= max(_PARTIAL_S, clip.duration / 4)
        if due and len(self._waiting) < 2:
            draft = self._draft(clip, self._language, final=self._turns.pausing)
            self._drafts = [*running, draft]
            # An earlier turn would change the sessions, and an endpoint gets only finished turns.
            if draft.final and not self._waiting and not self._sides.uses_endpoint:
                self._early = Answer(self._sides, draft.heard, self._sessions, threading.Event())

    def _draft(self, clip: Clip, language: str | None, *, final: bool) -> _TurnDraft:
        return _TurnDraft(clip, final, begin(self._partial(clip, language, final)))

    def _drop_early_answer(self) -> None:
        if self._early:
            self._early.cancel.set()
        self._early = None

    async def _partial(self, clip: Clip, language: str | None, final: bool) -> list[Utterance]:
        heard = await asyncio.to_thread(self._recognize, clip, language, final)
        words = _words(heard)
        if not words or clip.start < self._recognized - 1 / RATE:
            return heard
        line = make_line(words, heard[0].sentence.source.language)
        await self._send({"type": "partial", "text": plain_text(line), "language": line.language})
        # The last words of a draft are cut short, so only a stop well before them is believed.
        stops = [i for i, word in enumerate(words[:-3]) if marked(word) == Gap.SENTENCE]
        if stops and clip.duration > _MONOLOGUE_S and not final:
            before, after = words[stops[-1] : stops[-1] + 2]
            await self._queue(self._turns.split(((before.end or 0) + (after.start or 0)) / 2))
        return heard

    def _recognize(self, clip: Clip, language: str | None, final: bool) -> list[Utterance]:
        if self._echo.is_echo(clip.samples):
            return []
        return self._sides.recognize(clip, language, final=final)

    async def _interpret(self, turn: _QueuedTurn) -> None:
        if turn.cancel.is_set():
            return
        said = turn.said if isinstance(turn.said, Sentence) else await self._heard(turn, turn.said)
        answer = turn.answer or Answer(self._sides, said, self._sessions, turn.cancel)
        async for sentence, speech in answer:
            if turn.cancel.is_set():
                return
            self._sentences += 1
            data = to_data(replace(sentence, id=self._sentences))
            await self._send({"type": "sentence", "sentence": data, "passage": turn.passage})
            if speech:
                samples = resample(speech.samples, speech.rate, RATE)
                self._echo.remember(samples)
                await self._send(samples)
            await self._send({"type": "spoken", "id": self._sentences})
            self._sessions = answer.after

    async def _heard(self, turn: _QueuedTurn, clip: Clip) -> "asyncio.Task[list[Utterance]]":
        """The turn's recognition, once it is done."""
        draft = turn.draft or self._draft(clip, turn.language, final=True)
        heard = await draft.heard
        self._recognized = max(self._recognized, clip.end)
        if not _words(heard) and any(Flag.UNCLEAR in each.sentence.flags for each in heard):
            raise RefusalError(400, "unclear", "that was not understood; say it again, or type it")
        return draft.heard


def _words(heard: Sequence[Utterance]) -> list[Word]:
    return [word for utterance in heard for word in utterance.sentence.source.words]


def _named(ref: str | None) -> Event:
    return {} if ref is None else {"ref": ref}
