"""What the stages hand to each other, and what each promises.

A stage may be called from several threads at once, so it keeps no state between calls; what must
be remembered along one recording lives in an object made for that recording.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vivavoce.document import Flag, Line, Link, Sentence

Floats = NDArray[np.float32]
Phones = tuple[str, ...]

RATE = 16_000
"""Samples per second of all sound that is listened to."""


@dataclass(frozen=True, slots=True, eq=False)
class Clip:
    """Mono samples at `RATE`, and the time in the recording at which they begin."""

    samples: Floats
    start: float = 0.0

    @property
    def duration(self) -> float:
        return len(self.samples) / RATE

    @property
    def end(self) -> float:
        return self.start + self.duration

    def between(self, start: float, end: float) -> "Clip":
        first, last = (max(0, round((time - self.start) * RATE)) for time in (start, end))
        return Clip(self.samples[first:last], self.start + first / RATE)


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    """A sentence on its way through the pipeline, with what is too heavy for the document.

    Straight from a recogniser it holds a window's words: part of a sentence, or several.
    """

    sentence: Sentence
    clip: Clip | None = None  # None when the input is text
    states: Floats | None = None  # the recogniser's encoder states, one row a source word
    english: str | None = None  # Whisper's translation of exactly these words, if it made one
    timbre: Floats | None = None  # like `states`, from an early layer that describes the voice


@dataclass(frozen=True, slots=True)
class Translation:
    """A translator's answer. Empty text declines, and then a flag says why."""

    text: str  # plain, without stress marks
    confidence: float = 1.0
    flags: tuple[Flag, ...] = ()
    links: tuple[Link, ...] | None = None  # if known: to the words that `plain_line` finds in text
    alternatives: tuple[str, ...] = ()  # nearly as good; a dub may take a shorter one


@dataclass(frozen=True, slots=True, eq=False)
class Speech:
    """A line as a voice said it. Its word times count from the first sample."""

    samples: Floats
    rate: int
    line: Line


class Recognizer(Protocol):
    @property
    def name(self) -> str: ...

    def recognize(self, windows: Iterable[Clip], language: str | None) -> Iterable[Utterance]:
        """The words in one recording's windows of speech, in order and timed in the recording.

        It may read a bounded way ahead. An utterance has no words if none were heard.
        """


class Translator(Protocol):
    @property
    def name(self) -> str: ...

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        """One translation an utterance. They are consecutive, and follow `context`."""


class Linker(Protocol):
    def link(self, pairs: Sequence[tuple[Line, Line]]) -> list[tuple[Link, ...]]:
        """For each source and target, which words translate which."""


class Voice(Protocol):
    """Renders each word's profile and pause, and the line's delivery."""

    @property
    def name(self) -> str: ...

    def duration(self, line: Line) -> float:
        """The length of what `speak` would return, at a small part of its cost."""

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        """Say the line, the same each time, shifted toward a speaker's median pitch if given."""


class Memo(Protocol):
    """Keeps finished work under a hash of all that went into it, so that a job can resume."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...
