"""The vocabulary of the whole program: immutable records of what was said, and how.

Times are seconds: in the input on the source side, in the written audio on the target side, and
None where there is no sound.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

STRESSED = 0.5
"""The emphasis from which a word counts as stressed."""

Link = tuple[int, int]
"""The index of a source word, and of a target word that translates it."""


class Flag(StrEnum):
    """Something that a person should check in a sentence."""

    UNCLEAR = "unclear"
    REPETITION = "repetition"
    UNTRANSLATED = "untranslated"
    NUMBER = "number"
    NEGATION = "negation"
    MEANING = "meaning"
    GLOSSARY = "glossary"
    OUT_OF_DOMAIN = "out_of_domain"
    GLOSS = "gloss"
    OVERRUN = "overrun"
    SCRIPT = "script"
    UNPLACED = "unplaced"
    LANGUAGE = "language"  # a live turn that may be in the other person's language


@dataclass(frozen=True, slots=True)
class Profile:
    """How a word departs from a neutral reading of it, slice by slice; zeros are neutral.

    Slices are a word model's states, or equal parts of the word. A single slice describes the
    whole word, and a voice spends it on the stressed syllable.
    """

    stretch: tuple[float, ...] = (0.0,)  # natural log of the duration's ratio to the neutral one
    gain_db: tuple[float, ...] = (0.0,)
    pitch_st: tuple[float, ...] = (0.0,)
    gain_slope: tuple[float, ...] = ()  # power's delta and delta-delta, which word models measure
    gain_curve: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Word:
    """A word with the punctuation that clings to it, and without stress marks."""

    text: str
    start: float | None = None
    end: float | None = None
    emphasis: float = 0.0
    joined: bool = False  # no space before it: Chinese words, or the digits of 5*8*1
    profile: Profile | None = None  # measured on the source side, to be rendered on the target's
    pause_s: float = 0.0  # silence after it, inside the sentence; measured or to be rendered
    spoken: str | None = None  # a respelling that the voice says in place of the text
    pace: float = 1.0  # of its phrase in a dub, as a multiple of the line's
    deaccent: float = 0.0  # the share of the voice's own accent to take away, as after a focus

    @property
    def stressed(self) -> bool:
        return self.emphasis >= STRESSED

    def shifted(self, seconds: float) -> Self:
        if self.start is None or self.end is None:
            return self
        return replace(self, start=self.start + seconds, end=self.end + seconds)


PACES = (0.25, 4.0)
"""The slowest and fastest that a document may hold."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """How a whole sentence departs from a neutral reading; measured or to be rendered."""

    pace: float = 1.0  # above 1 is faster
    gain_db: float = 0.0
    rise_st: float = 0.0  # the final rise of a question
    pitch_st: float = 0.0  # above the speaker's usual pitch, as in an exclamation
    range_st: float = 0.0  # from the 10th to the 90th percentile of pitch; 0 is the voice's own
    absolute_pace: bool = False  # `pace` is against read speech, not against the voice's own rate


@dataclass(frozen=True, slots=True)
class Line:
    """One side of a sentence. `text` is its words with stress marked by asterisks."""

    language: str
    text: str
    start: float | None = None
    end: float | None = None
    words: tuple[Word, ...] = ()
    delivery: Delivery = Delivery()

    def shifted(self, seconds: float) -> Self:
        if self.start is None or self.end is None:
            return self
        words = tuple(word.shifted(seconds) for word in self.words)
        return replace(self, start=self.start + seconds, end=self.end + seconds, words=words)


@dataclass(frozen=True, slots=True)
class Sentence:
    """What one speaker said and, once translated, its counterpart.

    A translator that declines leaves a `target` with no words, and a flag.
    """

    source: Line
    target: Line | None = None
    links: tuple[Link, ...] = ()
    id: int = 0
    speaker: str = "A"
    confidence: float = 1.0
    flags: tuple[Flag, ...] = ()
    silent: bool = False  # shown in subtitles and not dubbed: a sound, a song or a sign

    @property
    def not_understood(self) -> bool:
        """Speech was heard, but no words. It has no target, and keeps its own sound."""
        return Flag.UNCLEAR in self.flags and not self.source.text

    def flagged(self, *flags: Flag) -> Self:
        return replace(self, flags=tuple(dict.fromkeys((*self.flags, *flags))))

    def unplaced(self) -> Self:
        """With no times in a dub."""
        if self.target is None:
            return self
        words = tuple(replace(word, start=None, end=None) for word in self.target.words)
        return replace(self, target=replace(self.target, start=None, end=None, words=words))


@dataclass(frozen=True, slots=True)
class Speaker:
    pitch_hz: float | None = None  # the median of their speech
    voice: str | None = None


@dataclass(frozen=True, slots=True)
class Media:
    path: str | None = None
    duration: float | None = None


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of a cue, in its format's markup: a sentence's words, or what lies between."""

    text: str
    sentence: int = 0  # the id, or 0
    italic: bool = False  # as a whole, which means a voice off screen and not stress


@dataclass(frozen=True, slots=True)
class Cue:
    """One subtitle. Line feeds separate its rows."""

    start: float
    end: float
    spans: tuple[Span, ...]
    format: str = "vtt"  # of its markup and settings: srt, vtt, ass or ttml
    settings: str = ""  # its style and place, as that format gives them
    position: int = 2  # as on a numeric keypad: 2 is the bottom centre, 8 the top
    italic: bool = False  # by its style

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass(frozen=True, slots=True)
class Layout:
    """The cues of a person's subtitles, timed in the input. Sentences are shown in them."""

    cues: tuple[Cue, ...]
    header: str = ""  # the file's styles, in the format of its cues


@dataclass(frozen=True, slots=True)
class Document:
    media: Media = Media()
    models: Mapping[str, str] = field(default_factory=dict)  # by stage, what ran
    speakers: Mapping[str, Speaker] = field(default_factory=dict)
    sentences: tuple[Sentence, ...] = ()
    layout: Layout | None = None
