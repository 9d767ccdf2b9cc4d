"""Rows of text as pixels: ordered by Unicode's bidirectional algorithm, and shaped by HarfBuzz."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import uharfbuzz
from bidi.algorithm import get_display

from vivavoce.errors import UnsupportedError
from vivavoce.protocols import Floats

hb: Any = uharfbuzz

_FOLDERS = (
    *("~/.fonts", "~/.local/share/fonts", "/usr/local/share/fonts", "/usr/share/fonts"),
    *("~/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts", "%WINDIR%/Fonts"),
)
_PREFERRED = re.compile(r"(arial|liberationsans-regular|helvetica|notosans-regular|dejavusans)$")
_STYLED = re.compile("bold|italic|oblique|light|thin|black|medium|mono|condensed|narrow|emoji")
_RIGHT_TO_LEFT = ("R", "AL")
_SLANT = 0.2

Run = tuple[str, bool]
"""Text, and whether it is in italics."""


def draw_row(runs: Sequence[Run], size: int, rtl: bool, language: str) -> Floats:
    """How much of each pixel the letters cover. The baseline is 1.2 sizes from the top."""
    glyphs = []
    x = size / 2
    for text, italic, backward, face in _pieces(runs, rtl):
        font, buffer = hb.Font(face), hb.Buffer()
        font.scale = (64 * size, 64 * size)
        font.synthetic_slant = _SLANT * italic
        buffer.add_str(text[::-1] if backward else text)
        buffer.direction, buffer.language = "rtl" if backward else "ltr", language
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            glyphs.append((font, glyph.codepoint, x + place.x_offset / 64, place.y_offset / 64))
            x += place.x_advance / 64
    width, height, raster = int(x + size / 2), int(1.7 * size), hb.RasterDraw()
    raster.extents = hb.RasterExtents(0, 0, width, height, width)
    for font, glyph, left, up in glyphs:
        raster.transform = (1 / 64, 0, 0, -1 / 64, left, 1.2 * size - up)
        raster.draw_glyph(font, glyph)
    pixels = np.frombuffer(raster.render().buffer, np.uint8).reshape(height, -1)
    return np.divide(pixels[:, :width], 255, dtype=np.float32)


def _pieces(runs: Sequence[Run], rtl: bool) -> Iterator[tuple[str, bool, bool, Any]]:
    """From left to right, the stretches that share a slant, a direction and a font."""
    text = "".join(part for part, _ in runs)
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in text):
        runs = [(get_display(text, base_dir="R" if rtl else "L"), False)]
    traits: list[tuple[str, bool, bool, Any]] = []
    for part, italic in runs:
        for character in part:
            name = unicodedata.name(character, "")
            backward = unicodedata.bidirectional(character) in _RIGHT_TO_LEFT or (
                unicodedata.category(character) == "Mn" and name.startswith(("ARABIC", "HEBREW"))
            )
            face = traits[-1][3] if traits else None
            stays = face and not character.isascii() and ord(character) in _covered(face)
            if face := face if stays else _face_with(character):
                traits.append((character, italic, backward, face))
    for (italic, backward, face), group in groupby(traits, lambda trait: trait[1:]):
        yield "".join(trait[0] for trait in group), italic, backward, face


@cache
def _face_with(character: str) -> Any:
    """None for a symbol that no font has, which is left out."""
    face = next(
        (face for face in map(_face, _font_files()) if ord(character) in _covered(face)), None
    )
    if face is None and character.isalnum():
        raise UnsupportedError(
            f"no font on this computer has {unicodedata.name(character, repr(character))}, so the "
            "subtitles cannot be burned in; install one, such as Noto Sans"
        )
    return face


@cache
def _font_files() -> list[Path]:
    """Plain sans-serif fonts come first."""
    folders = (Path(os.path.expandvars(folder)).expanduser() for folder in _FOLDERS)
    paths = (
        p for f in folders for p in f.rglob("*") if p.suffix.lower() in (".ttf", ".otf", ".ttc")
    )
    names = {path: path.stem.lower() for path in paths if path.is_file()}
    return sorted(
        names,
        key=lambda p: (
            not _PREFERRED.match(names[p]),
            bool(_STYLED.search(names[p])),
            "sans" not in names[p],
            names[p],
        ),
    )


@cache
def _face(path: Path) -> Any:
    return hb.Face(hb.Blob.from_file_path(path))


@cache
def _covered(face: Any) -> Any:
    return face.unicodes
