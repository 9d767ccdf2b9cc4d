"""Tells the speech in a cue from what captions add to it: labels, sounds, songs and dashes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["speech", "sound", "song", "sign"]

_DASH = r"[-–—‐]+(?!\d)|>>+"
_NAME = r"[^\W\d_][\w.'’#-]{0,19}(?: [\w.'’#-]{1,20}){0,2}"
_BRACKETS = r"[\[(（【][^\[\]()（）【】]*[\])）】]"
_LABEL = rf"(?P<name>{_NAME})(?: ?{_BRACKETS})? ?(?::(?=\s|$)|：)"
_OPENING = re.compile(rf"\s*(?P<dash>{_DASH})?\s*(?P<label>{_LABEL})?")
_MARKS = re.compile(
    rf"(?P<sound>{_BRACKETS})"
    r"|(?P<song>[♪♫♬♩]+|^# |(?<= )#$)"
    r"|(?P<turn>(?<=[.!?…。！？\])]) +(?=[-–—] ?\D|>>))"
    r"|\n|\Z",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of a cue's visible text, within one row."""

    start: int
    end: int
    kind: Kind
    opens: bool  # It does not go on from the text before it.
    name: str | None = None  # by a label; empty after a dash, which says only that it changed


def recurring_labels(texts: Iterable[str]) -> set[str]:
    """A name that is not in capitals is a label only if it opens several cues."""
    names = Counter(found["name"] for text in texts if (found := _OPENING.match(text)))
    return {
        name
        for name, count in names.items()
        if name and count > 1 and not any(word[0].islower() for word in name.split())
    }


def pieces(text: str, labels: Collection[str] = (), spoken: str = "") -> Iterator[Piece]:
    """Whatever `spoken` holds is speech, even if it looks like a label or a sound."""
    at, singing, opens, begins = 0, False, False, True
    name: str | None = None
    for mark in _MARKS.finditer(text):
        if begins and (opening := _OPENING.match(text, at)):
            label = opening["name"] or ""
            named = (label.isupper() or label in labels) and opening["label"] not in spoken
            if named or opening["dash"]:
                at = opening.end() if named else opening.end("dash")
                name, opens, singing = label if named else "", True, False
        begins = False
        if mark.start() < at or _is_speech(mark, text, spoken):
            continue
        for start, end in _rows(text, at, mark.start()):
            yield Piece(start, end, "song" if singing else "speech", opens, name)
            name, opens = None, False
        if mark["sound"]:
            for index, (start, end) in enumerate(_rows(text, mark.start() + 1, mark.end() - 1)):
                yield Piece(start, end, "sound", index == 0)
        elif mark["song"]:
            singing, opens = not singing, True
        at, begins = mark.end(), not mark["song"]
        if mark["sound"] and not re.search(r"(^|\n)\W*$", text[: mark.start()]):
            begins = False


def _is_speech(mark: re.Match[str], text: str, spoken: str) -> bool:
    """Round brackets inside a sentence hold an aside, unless they hold one word or capitals."""
    if mark["turn"]:
        return not re.match(rf"\s*(?:{_DASH})", text) and not text.startswith(">>", mark.end())
    if not mark["sound"]:
        return False
    inside = mark[0][1:-1]
    if " ".join(mark[0].split()) in spoken:
        return True
    amid = re.search(r"[\w,] ?$", text[: mark.start()].rpartition("\n")[2])
    aside = (len(inside.split()) > 1 and not inside.isupper()) or any(map(str.isdigit, inside))
    return bool(mark[0][0] in "(（" and amid and (aside or text[mark.start() - 1] != " "))


def _rows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The trimmed rows of a stretch, but for those with nothing to say or translate."""
    for row in re.compile(r"\S(?:.*\S)?").finditer(text, start, end):
        if re.search(r"[^\W_]", row[0]):
            yield row.span()
