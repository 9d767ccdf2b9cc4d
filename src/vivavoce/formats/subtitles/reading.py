"""Subtitles of any kind, as their cues and as the sentences in them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.document import Document, Layout, Media
from vivavoce.errors import InputError
from vivavoce.files import read_lines
from vivavoce.formats.subtitles.markup import plain
from vivavoce.formats.subtitles.rolling import without_repeats
from vivavoce.formats.subtitles.sentences import find_parts, group_sentences
from vivavoce.formats.subtitles.subrip import clock, read_subrip
from vivavoce.formats.text import check_sentence

SUFFIXES = (".srt", ".vtt", ".sbv", ".ass", ".ssa", ".ttml", ".dfxp", ".xml", ".itt")

_LATEST_S = 100 * 3600
_XML = re.compile(r"<\?xml|<(\w+:)?tt[\s>]")
_SUBSTATION = re.compile(
    r"\s*(\[(Script Info|V4\+? Styles)\]|Dialogue:[^,]*,\d+:\d)", re.IGNORECASE
)


def read_subtitles(path: Path, language: str) -> Document:
    layout = read_cues(path, language)
    sentences, cues = group_sentences(find_parts(layout.cues, language), layout.cues, language)
    media = Media(duration=max((cue.end for cue in cues), default=None))
    return Document(media, sentences=tuple(sentences), layout=replace(layout, cues=tuple(cues)))


def read_cues(path: Path, language: str | None = None) -> Layout:
    """The cues of a subtitle file, or of a video's text track, in order of time."""
    if path.suffix.lower() in (*SUFFIXES, ".txt"):
        layout = _parse(read_lines(path, strict=False), str(path))
    else:
        from vivavoce.formats.subtitles.track import read_track

        layout = read_track(path, language)
    for cue in layout.cues:
        try:
            check_sentence(plain(cue.text, cue.format))
            if cue.end > _LATEST_S:
                raise InputError("it is later than the limit of 100 hours")
        except InputError as error:
            raise InputError(f"{path}, the cue at {clock(cue.start)}: {error}") from error
    cues = sorted((cue for cue in layout.cues if cue.text.strip()), key=lambda cue: cue.start)
    return replace(layout, cues=tuple(without_repeats(cues)))


def _parse(lines: Sequence[str], name: str) -> Layout:
    """The content tells the format, since a file's suffix is often wrong."""
    text = "\n".join(lines).lstrip()
    if text.startswith("<") and _XML.search(text):
        from vivavoce.formats.subtitles.ttml import read_ttml

        return read_ttml(text, name)
    if any(map(_SUBSTATION.match, lines[:100])):
        from vivavoce.formats.subtitles.substation import read_substation

        return read_substation(lines, name)
    return read_subrip(lines, name)
