"""Tells the speech in a cue from what captions add to it: labels, sounds, songs and dashes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

Kind = Literal["speech", "sound", "song", "sign"]

_DASH = r"[-–—‐]+(?!\d)|>>+"
_NOTES = "♪♫♬♩🎵🎶"
_NAME = r"[^\W\d_][\w.'’#/-]{0,19}(?: [\w.'’#&/-]{1,20}){0,4}"
_BRACKETS = r"[\[(（【][^\[\]()（）【】]*[\])）】]"
_LABEL = rf"(?P<name>{_NAME})(?: ?{_BRACKETS})? ?(?::(?=\s|$|[A-Z][a-z])|：)"
_OPENING = re.compile(rf"\s*(?P<dash>{_DASH})?\s*(?P<label>{_LABEL})?")
_TURN = re.compile(r"^[-–—‐] ?[^\d\s]", re.MULTILINE)
_MARKS = re.compile(
    rf"(?P<sound>{_BRACKETS}|^\* [^*]+ \*$)"
    rf"|(?P<song>[{_NOTES}]+|^(?:# |¶+ (?!\d)|#(?=[^#]+#$))|(?P<closing>[#¶]+$))"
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
    """Names that open several rows. Before a small letter, as in "Note: it is", it takes more."""
    weights: Counter[str] = Counter()
    for found in filter(None, map(_OPENING.match, texts)):
        words = (found["name"] or "").split()
        if 0 < len(words) <= 3 and not any(word[0].islower() for word in words):
            weights[found["name"]] += 1 if _after(found)[:1].islower() else 3
    return {name for name, weight in weights.items() if weight > 3}


def continues_song(before: str, text: str) -> bool:
    """Whether a cue closes the song that the cue before it opened."""
    opens, closes = (
        [one.strip().startswith(tuple(_NOTES)), one.strip().endswith(tuple(_NOTES))]
        for one in (before, text)
    )
    return opens == [True, False] and closes == [False, True]


def pieces(
    text: str, labels: Collection[str] = (), spoken: str = "", *, singing: bool = False
) -> Iterator[Piece]:
    """Cut a cue into speech, sounds and songs. Whatever `spoken` holds counts as speech."""
    at, opens, begins = 0, False, True
    name: str | None = None
    for mark in _MARKS.finditer(text):
        if begins and (opening := _OPENING.match(text, at)):
            label = opening["name"] or ""
            named = (label in labels or _is_label(opening)) and opening["label"] not in spoken
            if named or opening["dash"]:
                at = opening.end() if named else opening.end("dash")
                name, opens, singing = label if named else "", True, False
            elif re.match(r"-\d", text[at:]) and _TURN.search(text):  # a dash, and no minus
                at, name, opens = at + 1, "", True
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
            row = text[: mark.start()].rpartition("\n")[2], text[mark.end() :].partition("\n")[0]
            leads = not row[0].strip() and bool(row[1].strip())  # Each row may have its own note.
            singing, opens = leads or not singing, True
        at, begins = mark.end(), not mark["song"]
        if mark["sound"] and not re.search(r"(^|\n)\W*$", text[: mark.start()]):
            begins = False


def _is_label(opening: re.Match[str]) -> bool:
    """Whether a name in capitals is a speaker's. Not in "WARNING: do not" or "IT IS THIS: NO"."""
    name, after = opening["name"] or "", _after(opening)
    if not re.sub(r"\bMa?c", "", name).isupper():
        return False
    if after.isupper() and len(name.split()) > 2:
        return False
    return bool(opening["dash"]) or not after[:1].islower()


def _after(opening: re.Match[str]) -> str:
    return opening.string[opening.end() :].lstrip()


def _is_speech(mark: re.Match[str], text: str, spoken: str) -> bool:
    """Round brackets inside a sentence hold an aside, unless they hold one word or capitals."""
    if mark["turn"]:
        return not re.match(rf"\s*(?:{_DASH})", text) and not text.startswith(">>", mark.end())
    if mark["closing"]:  # Both signs stand in for notes, but have other uses: "press #".
        return not re.search(r"^[#¶]", text, re.MULTILINE)
    if not mark["sound"]:
        return False
    inside = mark[0][1:-1]
    if " ".join(mark[0].split()) in spoken:
        return True
    if re.search(r"[A-Za-z]\Z", text[: mark.start()]) and len(inside) < 3:  # as in a[0]
        return True
    amid = re.search(r"[\w,] ?$", text[: mark.start()].rpartition("\n")[2])
    aside = (len(inside.split()) > 1 and not inside.isupper()) or any(map(str.isdigit, inside))
    return bool(mark[0][0] in "(（" and amid and (aside or text[mark.start() - 1] != " "))


def _rows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The trimmed rows of a stretch, but for those with nothing to say or translate."""
    for row in re.compile(r"\S(?:.*\S)?").finditer(text, start, end):
        if re.search(r"[^\W_]", row[0]):
            yield row.span()
