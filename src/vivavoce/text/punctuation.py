"""What punctuation says about the gap after a word."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from vivavoce.document import Line, Word
from vivavoce.text.languages import base
from vivavoce.text.words import peel


class Event(IntEnum):
    """What ends at a gap between words."""

    NOTHING = 0
    CLAUSE = 1
    SENTENCE = 2


STOPS = ".!?。！？｡؟۔।॥።։။។"
COMMAS = ",;:，、；：،؛…—–"
_QUESTION_MARKS = "?？؟፧\u037e"  # The last is the Greek one, which is mostly typed as a semicolon.

_FULL_STOPS = {
    **dict.fromkeys(("zh", "yue", "ja"), "。"),
    **dict.fromkeys(("hi", "bn", "ne", "pa", "as", "sa"), "।"),
    **dict.fromkeys(("th", "lo"), ""),
    **{"ur": "۔", "am": "።", "hy": "։", "my": "။", "km": "។", "bo": "།"},
}

_TITLES = re.compile(
    "Dr|Dra|Mr|Mrs|Ms|Mx|Prof|Rev|Gen|Sen|Rep|Gov|Capt|Col|Lt|Sgt|Mt|St|Ste|vs|cf|"
    "MM|Mme|Mlle|Sr|Sra|Srta|Sig|Dott|Hr|Fr|Nr|bzw|ca|e\\.g|i\\.e|z\\.B"
)
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]|[A-HJ-Z]|etc|Inc|Ltd|Jr|Co")


def marked(word: Word) -> Event:
    """The event that the word's own punctuation claims. An abbreviation's dot is no full stop."""
    _, core, trail = peel(word.text)
    if trail.startswith(".") and (is_title(word) or _INITIALS.fullmatch(core)):
        trail = trail[1:]
    trail = trail.replace("...", "…")
    if any(mark in trail for mark in COMMAS):
        return Event.CLAUSE
    return Event.SENTENCE if any(mark in trail for mark in STOPS) else Event.NOTHING


def asks(text: str, tag: str = "und") -> bool:
    """Whether it ends with a question mark, which quotes or a stress mark may follow."""
    marks = _QUESTION_MARKS + ";" * (base(tag) == "el")
    return any(mark in peel(text.rstrip())[2] for mark in marks)


def closed(text: str, tag: str) -> str:
    """A sentence's last word, with the language's full stop unless it has a final mark."""
    code, trail = base(tag), peel(text)[2]
    if any(mark in trail for mark in STOPS + "…—–") or asks(text, tag):
        return text
    text = text.rstrip(COMMAS + " ")
    has_particle = code in ("zh", "yue") and text.endswith(("吗", "嗎"))
    return text + ("？" if has_particle else _FULL_STOPS.get(code, "."))


def capitalized(text: str) -> str:
    """With a capital at its start, unless its first word has one elsewhere, as iPhone does."""
    word, space, rest = text.partition(" ")
    lead, core, trail = peel(word)
    return lead + core[0].title() + core[1:] + trail + space + rest if core.islower() else text


def closed_like(english: str, source: Line) -> str:
    """An English translation, with a final mark if its source has one."""
    if not (english[-1:].isalnum() and source.words):
        return english
    last = source.words[-1]
    if asks(last.text, source.language):
        return english + "?"
    return english + "." * (marked(last) == Event.SENTENCE)


def is_title(word: Word) -> bool:
    """Whether it is an abbreviation such as "Dr.", which never ends a sentence."""
    _, core, trail = peel(word.text)
    return trail == "." and bool(_TITLES.fullmatch(core))


def initial(word: Word) -> str:
    return peel(word.text)[1][:1]


def written_events(words: Sequence[Word]) -> list[Event]:
    """The event after each word of a well-punctuated text, whose end is a sentence's."""
    events = [marked(word) for word in words]
    for index, following in enumerate(words[1:]):
        if events[index] == Event.SENTENCE and initial(following).islower():
            events[index] = Event.CLAUSE
    return [*events[:-1], Event.SENTENCE][: len(words)]


def written_sentences(words: Sequence[Word]) -> list[Sequence[Word]]:
    ends = [n + 1 for n, event in enumerate(written_events(words)) if event == Event.SENTENCE]
    return [words[first:after] for first, after in pairwise([0, *ends])]
