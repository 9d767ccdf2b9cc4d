"""Subtitles of any kind, as their cues and as the sentences in them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from vivavoce.document import Cue, Document, Layout, Media, Span
from vivavoce.errors import InputError
from vivavoce.files import read_lines
from vivavoce.formats.subtitles.markup import plain
from vivavoce.formats.subtitles.sentences import find_parts, gathered
from vivavoce.formats.subtitles.subrip import clock, read_subrip
from vivavoce.formats.text import check_sentence

SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa", ".ttml", ".dfxp", ".xml", ".itt")

_LATEST_S = 100 * 3600
_SUBSTATION = re.compile(
    r"\s*(\[(Script Info|V4\+? Styles)\]|Dialogue:[^,]*,\d+:\d)", re.IGNORECASE
)


def read_subtitles(path: Path, language: str) -> Document:
    layout = read_cues(path, language)
    sentences, cues = gathered(find_parts(layout.cues, language), layout.cues, language)
    media = Media(duration=max((cue.end for cue in cues), default=None))
    return Document(media, sentences=tuple(sentences), layout=replace(layout, cues=tuple(cues)))


def read_cues(path: Path, language: str | None = None) -> Layout:
    """A file's content tells its format, since names often lie. Any other file is a video."""
    if path.suffix.lower() not in (*SUFFIXES, ".txt"):
        from vivavoce.formats.subtitles.track import read_track

        layout = read_track(path, language)
    elif (
        next(filter(str.strip, lines := read_lines(path, strict=False)), "")
        .lstrip()
        .startswith("<")
    ):
        from vivavoce.formats.subtitles.ttml import read_ttml

        layout = read_ttml("\n".join(lines), str(path))
    elif any(map(_SUBSTATION.match, lines[:100])):
        from vivavoce.formats.subtitles.substation import read_substation

        layout = read_substation(lines, str(path))
    else:
        layout = read_subrip(lines, str(path))
    for cue in layout.cues:
        try:
            check_sentence(plain(cue.text, cue.format))
            if cue.end > _LATEST_S:
                raise InputError("it is later than the limit of 100 hours")
        except InputError as error:
            raise InputError(f"{path}, the cue at {clock(cue.start)}: {error}") from error
    cues = sorted((cue for cue in layout.cues if cue.text.strip()), key=lambda cue: cue.start)
    return replace(layout, cues=tuple(_unrolled(cues)))


def _unrolled(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Rolling captions show each row again above the next, and once alone in between."""
    rows = [[r for r in cue.text.split("\n") if plain(r, cue.format).strip()] for cue in cues]
    seen = [[plain(r, c.format).strip() for r in own] for c, own in zip(cues, rows, strict=True)]
    repeats = [0] + [
        next((n for n in (3, 2, 1) if len(now) >= n and before[-n:] == now[:n]), 0)
        for before, now in pairwise(seen)
    ]
    rolled = sum(0 < count < len(own) for count, own in zip(repeats, rows, strict=False))
    if rolled <= len(cues) / 5:
        yield from cues
        return
    for cue, own, count in zip(cues, rows, repeats, strict=True):
        if own[count:]:
            yield replace(cue, spans=(Span("\n".join(own[count:])),))
