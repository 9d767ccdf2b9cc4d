"""The rules that subtitles keep to, from a preset or a user's file."""

import math
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from vivavoce.document import Cue
from vivavoce.errors import InputError, OptionError, excerpt
from vivavoce.files import read_lines
from vivavoce.formats.subtitles.markup import plain, width
from vivavoce.text.languages import base

_FILM_RATE = 24_000 / 1001  # Its frames are the longest in common use.


@dataclass(frozen=True, slots=True)
class Style:
    """Lengths are in columns, of which an East Asian character takes two. Times are seconds."""

    line_length: int = 42
    lines: int = 2
    reading_speed: float = 20  # columns a second
    min_duration: float = 5 / 6
    max_duration: float = 7
    max_shift: float = 1.0  # how far a cue may start from its speech, to give time for reading
    gap_frames: int = 2
    frame_rate: float | None = None  # With one, times fall on frames.
    italics: bool = True  # for stress

    @property
    def gap_s(self) -> float:
        return self.gap_frames / (self.frame_rate or _FILM_RATE)

    def reading_s(self, columns: int) -> float:
        return max(self.min_duration, columns / self.reading_speed)


Rules = dict[str, Any]

_NARROW: dict[str, Rules] = {
    "zh": {"line_length": 32, "reading_speed": 18},
    "yue": {"line_length": 32, "reading_speed": 18},
    "ja": {"line_length": 26},
    "ko": {"line_length": 32},
}
PRESETS: dict[str, dict[str, Rules]] = {  # each with rules for all languages, and for some
    "default": _NARROW,
    "netflix": {
        **_NARROW,
        "": {"reading_speed": 17, "max_shift": 0.5, "italics": False},
        "en": {"reading_speed": 20},
        "ja": {"line_length": 26, "reading_speed": 8},
        "ko": {"line_length": 32, "reading_speed": 24},
    },
    "bbc": {
        "": {
            "line_length": 37,
            "reading_speed": 17,
            "max_shift": 1.5,
            "frame_rate": 25,
            "italics": False,
        }
    },
}
_RANGES = {
    "line_length": (8, 200),
    "lines": (1, 2),
    "reading_speed": (1, 100),
    "min_duration": (0.1, 5),
    "max_duration": (1, 60),
    "max_shift": (0, 5),
    "gap_frames": (0, 25),
    "frame_rate": (10, 120),
}


def read_style(name: str | Path | None, language: str) -> Style:
    """A preset, or a TOML file that changes one."""
    preset, own = str(name or "default").lower(), {}
    if name and preset not in PRESETS:
        own = _read_rules(Path(name))
        preset = own.pop("preset", "default")
    rules = PRESETS[preset]
    style = replace(Style(), **rules.get("", {}) | rules.get(base(language), {}) | own)
    if style.min_duration > style.max_duration:
        raise InputError(f"{name}: min_duration is longer than max_duration")
    return style


def style_faults(cues: Sequence[Cue], style: Style) -> Iterator[tuple[int, str]]:
    """The number of each cue that breaks a rule, and how. Times may be rounded by a millisecond."""
    for number, cue in enumerate(cues, 1):
        rows = [width(row.strip()) for row in plain(cue.text, cue.format).split("\n")]
        following = (other for other in cues[number : number + 3] if other.position == cue.position)
        gap_s = next((other.start - cue.end for other in following), math.inf)
        length_s = cue.end - cue.start
        broken = {
            "too fast to read": sum(rows) / style.reading_speed > length_s + 0.0011,
            "too brief": length_s + 0.0011 < style.min_duration,
            "shown too long": length_s - 0.0011 > style.max_duration,
            "too wide": max(rows) > style.line_length,
            "of too many rows": len(rows) > style.lines,
            "too close to the next": gap_s + 0.0011 < style.gap_s,
        }
        yield from ((number, fault) for fault, found in broken.items() if found)


def _read_rules(path: Path) -> Rules:
    if not path.is_file():
        raise OptionError(f"the style {path} is neither a file nor one of {', '.join(PRESETS)}")
    try:
        rules = tomllib.loads("\n".join(read_lines(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not TOML, with lines such as line_length = 37: {error}"
        ) from error
    kinds = {field.name: field.type for field in fields(Style)}
    for key, value in rules.items():
        if key == "preset":
            wanted = None if value in list(PRESETS) else f"one of {', '.join(PRESETS)}"
        elif key == "italics":
            wanted = None if isinstance(value, bool) else "true or false"
        elif key in _RANGES:
            (least, most), whole = _RANGES[key], kinds[key] is int
            valid = type(value) in (int, int if whole else float) and least <= value <= most
            wanted = None if valid else f"a {'whole ' * whole}number from {least} to {most}"
        else:
            raise InputError(f"{path}: {excerpt(key)!r} is not one of preset, {', '.join(kinds)}")
        if wanted:
            raise InputError(f"{path}: {key} should be {wanted}")
    return rules
