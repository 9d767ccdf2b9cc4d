"""What backends are given and give back, and what each kind promises.

A backend may be called from several threads at once, so it keeps no state between calls; what must
be remembered along one recording lives in an object made for that recording.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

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
    speech: tuple[tuple[float, float], ...] | None = None  # when a voice is heard, if that is known
    doubtful: bool = False  # The detectors were never sure that it is a voice.

    @property
    def duration(self) -> float:
        return len(self.samples) / RATE

    @property
    def end(self) -> float:
        return self.start + self.duration

    def between(self, start: float, end: float) -> "Clip":
        first, last = (max(0, round((time - self.start) * RATE)) for time in (start, end))
        return Clip(self.samples[first:last], self.start + first / RATE, self.speech, self.doubtful)


@dataclass(frozen=True, slots=True, eq=False)
class EncodedSpan:
    """A stretch of a window that a recogniser has encoded. Times are those of the recording."""

    encoding: Callable[[], Any]  # of the whole window, in the recogniser's own form
    origin: float  # where the window begins
    start: float
    end: float


@dataclass(frozen=True, slots=True, eq=False)
class Byproducts:
    """What a recogniser derived from an utterance besides its words. All of it is optional."""

    encoder: str = ""  # the model that gave the states
    states: Floats | None = None  # a row a word, for stress
    english: str | None = None  # its own translation of exactly these words
    english_logprobs: tuple[float, ...] = ()  # of that translation's tokens, and its end
    english_tokens: tuple[tuple[str, float], ...] = ()  # each one's text, and when that was said
    spans: tuple[EncodedSpan, ...] = ()  # its sound as encoded, to decode more from
    languages: Callable[[], Mapping[str, float]] = dict  # gives each language's log probability


@dataclass(frozen=True, slots=True, eq=False)
class Unedited:
    """A sentence before a person changed its source."""

    sentence: Sentence
    recorded: Callable[[], Clip | None]


@dataclass(frozen=True, slots=True, eq=False)
class Utterance:
    """A sentence on its way through the pipeline, with what is too heavy for the document.

    Straight from a recogniser it holds a window's words: part of a sentence, or several.
    """

    sentence: Sentence
    clip: Clip | None = None  # None when the input is text
    byproducts: Byproducts = Byproducts()
    reworded: bool = False  # its words are no longer those that were recognised in the clip
    unedited: Unedited | None = None

    def with_source(self, source: Line) -> Self:
        """With other words. What was derived from the old ones is void."""
        sentence = replace(self.sentence, source=source)
        if _letters(source) == _letters(self.sentence.source):
            return replace(self, sentence=sentence)
        return replace(self, sentence=sentence, byproducts=Byproducts(), reworded=True)


@dataclass(frozen=True, slots=True)
class Translation:
    """A translator's answer. Empty text declines, and then a flag says why."""

    text: str  # plain, without stress marks
    confidence: float = 1.0
    flags: tuple[Flag, ...] = ()
    links: tuple[Link, ...] | None = None  # if known: to the words that `plain_line` finds in text
    alternatives: tuple[str, ...] = ()  # nearly as good; a dub may take a shorter one
    approved: bool = False  # a person wrote it, so it may be as free as they liked


@dataclass(frozen=True, slots=True, eq=False)
class Speech:
    """A line as a voice said it. Its word times count from the first sample."""

    samples: Floats
    rate: int
    line: Line


class Cache(Protocol):
    """Keeps finished work under a hash of all that went into it."""

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


@dataclass(frozen=True, slots=True)
class RecognitionHints:
    """Ways to save work, which a recogniser may ignore."""

    wants_english: Callable[[str], bool] = lambda language: False
    cache: Cache | None = None


NO_HINTS = RecognitionHints()


class Recognizer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def languages(self) -> Sequence[str]:
        """The tags of those that it hears. With several, it must tell them apart."""

    @property
    def open_vocabulary(self) -> bool:
        """Whether it writes ordinary text, in which a general grammar can find sentences."""

    def recognize(
        self, windows: Iterable[Clip], language: str | None, hints: RecognitionHints = NO_HINTS
    ) -> Iterable[Utterance]:
        """The words in one recording's windows of speech, in order and timed in the recording.

        It may read a bounded way ahead. An utterance has no words if none were heard, and is
        flagged `unclear` too if there was speech that could not be understood.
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

    def embed(self, line: Line) -> Floats:
        """The sum of the words' vectors, in a space that all languages share."""


class Voice(Protocol):
    """Renders each word's profile and pause, and the line's delivery."""

    @property
    def name(self) -> str: ...

    def duration(self, line: Line) -> float:
        """The length of what `speak` would return, at a small part of its cost."""

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        """Say the line, the same each time, shifted toward a speaker's median pitch if given."""


def _letters(line: Line) -> list[str]:
    return ["".join(filter(str.isalnum, word.text.casefold())) for word in line.words]
