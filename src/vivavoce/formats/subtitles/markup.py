"""The markup inside a cue: what a viewer sees of it, and how text is written to stay text."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

JOINER = "\u2060"
"""Invisible. Where there is no escape, it breaks up text that would be taken for markup."""

DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")

INVISIBLE = re.compile(f"{JOINER}|\u200b|{DIRECTION_MARKS.pattern}")
_HTML_TAG = (
    r"<rt>[^<]*</rt>"  # a reading above the text
    r"|</?(?:[bciuvsp]|em|strong|font|lang|ruby|span)(?:[ \t.][^<>]*)?>"
    r"|<[\d:.]+>"  # a word's time
    r"|\{\\[^{}]*\}"  # Aegisub's positions and effects, which SubRip files keep
    r"|\{(?:/?[ibu]|[ycfs]:[^{}]*)\}"  # the same from MicroDVD
)
_ENTITY, _SPACE = r"&#?\w{1,10};", r"\\[Nnh]"
_TOKENS = {
    "ass": re.compile(rf"(\{{[^{{}}]*\}})|({_SPACE})"),
    "txt": re.compile(r"(\0)|(\0)"),
    **dict.fromkeys(("srt", "vtt", "ttml"), re.compile(rf"((?i:{_HTML_TAG}))|({_ENTITY}|\\h)")),
}
_SWITCH = re.compile(r"^<(/?)([ibu])[ .>]|\\([ibup])(\d*)(?![a-z])|\\r", re.IGNORECASE)
_ANY_MARKUP = (
    r"[{\\]"  # {\an8} and \N, which some players obey in any kind of file
    r"|(?<! )\*|\*(?! )"  # a mark of stress
    r"|\d(?=:\w+:\w+[,.]\d)"  # a cue's time
)
_SUBRIP_MARKUP = (
    r"<(?=[/\w.:]| +[/a-zA-Z].*>)"  # a tag
    r"|&(?=#?\w+;)"  # an entity
    r"|[-–—](?= ?>)"  # the arrow between a cue's times
)


class Token(NamedTuple):
    raw: str
    text: str  # empty for a tag
    faces: frozenset[str]  # of i, b and u, after this token


@dataclass(frozen=True, slots=True)
class Visible:
    """What a viewer reads. Each character has its place in the markup, and may be in italics."""

    text: str
    starts: list[int]
    ends: list[int]
    italics: list[bool]


def tokens(markup: str, format: str, italic: bool = False) -> Iterator[Token]:
    faces = usual = frozenset("i" * italic)
    for index, raw in enumerate(_TOKENS.get(format, _TOKENS["srt"]).split(markup)):
        if not raw:
            continue
        if index % 3 == 1:
            for switch in _SWITCH.finditer(raw):
                face = (switch[2] or switch[3] or "").lower()
                on = not switch[1] if switch[2] else bool(switch[4] and switch[4].strip("0"))
                faces = usual if not face else faces | {face} if on else faces - {face}
            yield Token(raw, "", faces)
        elif "p" in faces:  # the commands of a drawing
            yield Token(raw, "", faces)
        elif index % 3 == 2:
            yield Token(raw, " " if raw[0] == "\\" else html.unescape(raw), faces)
        else:
            yield Token(raw, raw, faces)


def visible(markup: str, format: str, italic: bool = False) -> Visible:
    characters: list[tuple[str, int, int, bool]] = []
    at = 0
    for raw, text, faces in tokens(markup, format, italic):
        slanted, literal = "i" in faces, raw == text
        characters += [
            (character, at + index * literal, at + (index + 1 if literal else len(raw)), slanted)
            for index, character in enumerate(text)
        ]
        at += len(raw)
    if INVISIBLE.search("".join(entry[0] for entry in characters)):
        characters = [entry for entry in characters if not INVISIBLE.match(entry[0])]
    letters, starts, ends, italics = zip(*characters, strict=True) if characters else ((),) * 4
    return Visible("".join(letters), list(starts), list(ends), list(italics))


def plain(markup: str, format: str) -> str:
    return INVISIBLE.sub("", "".join(token.text for token in tokens(markup, format)))


def width(text: str) -> int:
    """Columns on screen: two for an East Asian character, none for an accent, one for any other."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)


def escaped(text: str, format: str) -> str:
    if format == "ttml":
        return html.escape(text, quote=False)
    if format == "ass":  # Braces cannot be escaped in a way that all renderers know.
        return re.sub(r"\\|(?<! )\*|\*(?! )", rf"\g<0>{JOINER}", text).translate(
            {123: "｛", 125: "｝"}
        )
    if format == "vtt":
        return re.sub(_ANY_MARKUP, rf"\g<0>{JOINER}", html.escape(text, quote=False))
    return re.sub(f"{_ANY_MARKUP}|{_SUBRIP_MARKUP}", rf"\g<0>{JOINER}", text)


def tag(face: str, on: bool, format: str) -> str:
    return f"{{\\{face}{on:d}}}" if format == "ass" else f"<{face}>" if on else f"</{face}>"


def marked_up(runs: Iterable[tuple[str, Iterable[str]]], format: str) -> str:
    """Stretches of text, each with the letters of its faces."""
    return "".join(
        "".join(tag(face, True, format) for face in sorted(faces))
        + escaped(text, format)
        + "".join(tag(face, False, format) for face in sorted(faces, reverse=True))
        for text, faces in runs
    )


def converted(markup: str, source: str, target: str, italic: bool = False) -> str:
    """In another format, which keeps the rows, italics, bold and underlining."""
    shown = (token for token in tokens(markup, source, italic) if token.text)
    runs = groupby(shown, lambda token: token.faces)
    return marked_up(
        (("".join(t.text for t in run).replace(JOINER, ""), faces) for faces, run in runs), target
    )


def right_to_left(row: str) -> str:
    """A row in an embedding. Players start from the left, and libass ignores a lone mark."""
    return f"\u202b{DIRECTION_MARKS.sub('', row)}\u202c"
