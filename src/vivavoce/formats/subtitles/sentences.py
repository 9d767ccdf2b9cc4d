"""The sentences in cues. One may run through several cues, and a cue may hold several."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import mode

from vivavoce.document import Cue, Line, Sentence, Span, Word
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.captions import (
    Kind,
    Piece,
    continues_song,
    pieces,
    recurring_labels,
)
from vivavoce.formats.subtitles.markup import JOINER, Visible, plain, visible
from vivavoce.formats.text import LONGEST
from vivavoce.text.languages import language as facts
from vivavoce.text.marks import from_runs, make_line, parse_line, plain_line, plain_text
from vivavoce.text.punctuation import is_title

_VOICE = re.compile(r"<v(?:\.[^\s<>]+)? ++([^<>]+)>")
_SIGN_STYLE = re.compile(
    r"(?<![a-z])(signs?|title)|song|kara|lyric|romaji|(?<![a-z])(op|ed)(?![a-z])", re.IGNORECASE
)
_FULL_STOP = re.compile(r"[.!?…。！？؟।][\"'”’»」』\s]*$")
_LONGEST_PAUSE_S, _LONGEST_SENTENCE_S = 1.5, 25.0


@dataclass(slots=True)
class Part:
    """As much of a sentence as one row holds."""

    cue: int
    piece: Piece
    line: Line
    italic: bool
    speaker: str
    lane: tuple[Kind, int]  # Only parts in one lane are joined.
    sentence: int = 0


@dataclass(slots=True)
class _Group:
    parts: list[Part] = field(default_factory=list)
    length: int = 0


def group_sentences(
    by_cue: Sequence[Sequence[Part]], cues: Sequence[Cue], language: str
) -> tuple[list[Sentence], list[Cue]]:
    """The sentences in order of time, and the cues with spans that name them."""
    groups = _grouped([part for parts in by_cue for part in parts])
    groups.sort(key=lambda group: group[0].line.start or 0)
    sentences = []
    for number, group in enumerate(groups, 1):
        first = group[0]
        line = make_line(joined_words((part.line for part in group), language), language)
        line = replace(line, start=first.line.start, end=max(p.line.end or 0 for p in group))
        silent = first.lane[0] != "speech"
        sentences.append(Sentence(line, id=number, speaker=first.speaker, silent=silent))
        for part in group:
            part.sentence = number
    return sentences, [_spanned(cue, parts) for cue, parts in zip(cues, by_cue, strict=True)]


def find_parts(cues: Sequence[Cue], language: str, spoken: str = "") -> list[list[Part]]:
    """The parts of each cue, which share its time. A label holds until a dash or another label."""
    texts = [plain(cue.text, cue.format) for cue in cues]
    labels = recurring_labels(row for text in texts for row in text.split("\n"))
    shouting = sum(map(str.isupper, texts)) > len(texts) / 2
    usual = mode([_place(cue) for cue in cues] or [2])
    speaker, found = "A", []
    for index, cue in enumerate(cues):
        shown, parts = visible(cue.text, cue.format, cue.italic), []
        neighbours = (*range(max(0, index - 3), index), *range(index + 1, len(cues))[:3])
        beside = [
            n for n in neighbours if min(cue.end, cues[n].end) - max(cue.start, cues[n].start) > 0.2
        ]
        lane = _place(cue) if any(_place(cues[n]) == usual for n in beside) else usual
        twin = any(
            n < index and texts[n] == texts[index] and cues[n].start == cue.start for n in beside
        )
        # Speech too is moved to the top, to clear a caption in the picture.
        capitals = texts[index].isupper() and not shouting and _place(cue) != usual
        unlike_speech = capitals or (lane != usual and not _FULL_STOP.search(texts[index]))
        sign = twin or unlike_speech or _has_sign_style(cue)
        singing = index > 0 and continues_song(texts[index - 1], texts[index])
        for piece in pieces(shown.text, labels, spoken, singing=singing):
            speaker = speaker if piece.name is None else piece.name or "A"
            kind: Kind = "sign" if sign else piece.kind
            named = _actor(cue, shown.starts[piece.start])
            italic = _is_italic_phrase(shown, piece)
            line = shown_line(cue.text, shown, piece.start, piece.end, italic, language)
            parts.append(Part(index, piece, line, italic, named or speaker, (kind, lane)))
        _share_time(cue, parts)
        found.append(parts)
    return found


def shown_line(
    markup: str, shown: Visible, start: int, end: int, italic: bool, language: str
) -> Line:
    """The words in a stretch of a cue. Italics are stress, unless the whole is in `italic`."""
    text, flags = shown.text[start:end], shown.italics[start:end]
    if any(flags) and not italic:
        runs = groupby(zip(text, flags, strict=True), lambda pair: pair[1])
        return from_runs([("".join(c for c, _ in run), key) for key, run in runs], language)
    if "*" in text and not re.search(rf"\*[*{JOINER}]", markup):  # not a bleeped word
        with suppress(InputError):  # nor a lone asterisk
            return parse_line(text, language)
    return plain_line(text, language)


def joined_words(lines: Iterable[Line], language: str) -> Iterator[Word]:
    """The words of several rows. A space parts two rows, if the language has spaces."""
    joined = False
    for line in lines:
        if line.words:
            yield from (replace(line.words[0], joined=joined), *line.words[1:])
            joined = not facts(language).spaced


def _is_italic_phrase(shown: Visible, piece: Piece) -> bool:
    """Vivavoce leaves punctuation upright, so a single word with its own in italics is a phrase."""
    text, flags = shown.text[piece.start : piece.end], shown.italics[piece.start : piece.end]
    if not all(flag for character, flag in zip(text, flags, strict=True) if character.isalnum()):
        return False
    goes_on = any(
        shown.italics[at] for at in (piece.start - 1, piece.end) if 0 <= at < len(shown.text)
    )
    return goes_on or " " in text or (flags[-1] and not text[-1].isalnum())


def _place(cue: Cue) -> int:
    """Its position, or 0 if it is put at a point in the picture."""
    return 0 if "\\pos(" in cue.text or "\\move(" in cue.text else cue.position


def _has_sign_style(cue: Cue) -> bool:
    return cue.format == "ass" and bool(_SIGN_STYLE.search("".join(cue.settings.split(",")[1:2])))


def _actor(cue: Cue, at: int) -> str:
    """The speaker that the format itself names at this place in the cue."""
    names = cue.settings.split(",")[2:3] if cue.format == "ass" else _VOICE.findall(cue.text[:at])
    return " ".join(plain(names[-1], "vtt").split()) if names else ""


def _share_time(cue: Cue, parts: Sequence[Part]) -> None:
    speech = sum(len(part.line.text) for part in parts if part.lane[0] == "speech")
    done = 0
    for part in parts:
        before, done = done, done + len(part.line.text) * (part.lane[0] == "speech")
        shares = (before / speech, done / speech) if done > before else (0, 1)
        start, end = (round(cue.start + share * (cue.end - cue.start), 3) for share in shares)
        part.line = replace(part.line, start=start, end=end)


def _grouped(parts: Sequence[Part]) -> list[list[Part]]:
    lasts = {part.cue: plain_text(part.line) for part in parts if part.lane[0] == "speech"}
    punctuated = sum(bool(_FULL_STOP.search(text)) for text in lasts.values()) > len(lasts) / 4
    groups: list[list[Part]] = []
    latest: dict[tuple[Kind, int], _Group] = {}
    for part in parts:
        group, length = latest.get(part.lane), len(part.line.text) + 1
        if (
            not group
            or group.length + length > LONGEST
            or not _continues(group.parts, part, punctuated)
        ):
            group = latest[part.lane] = _Group()
            groups.append(group.parts)
        group.parts.append(part)
        group.length += length
    return groups


def _continues(group: Sequence[Part], part: Part, punctuated: bool) -> bool:
    first, last = group[0], group[-1]
    if part.piece.opens or first.speaker != part.speaker:
        return False
    if part.cue == last.cue:
        return True
    if (
        part.lane[0] != "speech"
        or (part.line.start or 0) - (last.line.end or 0) > _LONGEST_PAUSE_S
        or (part.line.end or 0) - (first.line.start or 0) > _LONGEST_SENTENCE_S
    ):
        return False
    before, after = plain_text(last.line), plain_text(part.line)
    lower = after.lstrip(".… ")[:1].islower()
    if before.endswith(("...", "…", "-", "–", "—")):  # Speech trails off, or is interrupted.
        return lower
    if _FULL_STOP.search(before):
        return is_title(last.line.words[-1])
    return punctuated or lower or before.endswith((",", "，", "、"))


def _spanned(cue: Cue, parts: Sequence[Part]) -> Cue:
    markup, shown = cue.text, visible(cue.text, cue.format, cue.italic)
    spans, at = [], 0
    for part in parts:
        start, end = shown.starts[part.piece.start], shown.ends[part.piece.end - 1]
        spans += [Span(markup[at:start]), Span(markup[start:end], part.sentence, part.italic)]
        at = end
    return replace(cue, spans=tuple(span for span in (*spans, Span(markup[at:])) if span.text))
