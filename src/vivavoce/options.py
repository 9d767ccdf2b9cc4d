"""Every choice that shapes a result, declared once for the command line, the API and the server."""

import os
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from vivavoce.errors import OptionError

Prosody = Literal["full", "duration", "off"]
Timing = Literal["synced", "natural"]
Quality = Literal["fast", "balanced", "best"]
Device = Literal["auto", "cpu", "cuda"]
Denoise = Literal["auto", "on", "off"]
Background = Literal["keep", "between", "duck", "none"]
Loudness = Literal["source", "off"] | float
Subtitles = Literal["target", "source", "both"]

STYLES = ("default", "netflix", "bbc")
PRESETS = {"style": STYLES, "background": get_args(Background)}
"""The words that an option takes in place of a file."""

_QUALITY = os.environ.get("VIVAVOCE_QUALITY") or "balanced"


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


def _loudness(value: object) -> object:
    if value in ("source", "off"):
        return value
    typed = str(value).lower().removesuffix("lufs").replace("\N{MINUS SIGN}", "-").replace(",", ".")
    with suppress(ValueError):
        if -50 <= float(typed) <= -5:
            return float(typed)
    raise OptionError(f"loudness must be source, off, or LUFS from -50 to -5, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Options:
    to: str | None = _option(None, "The language to translate into, or several: fr,de.")
    language: str | None = _option(None, "The language spoken; detected if absent.")
    quality: Quality = _option(_QUALITY, "Picks the sizes of the models.")
    prosody: Prosody = _option("full", "What is carried over of how it was said.")
    timing: Timing = _option("synced", "Fit each sentence to its slot, or keep the voice's pace.")
    background: Background | Path = _option(
        "keep",
        "What is heard besides the dub: all but the voices (keep), a file of music and effects, "
        "the original between sentences, the original ducked, or none.",
    )
    loudness: Loudness = _option(
        "source", "Follow the source, or reach this many LUFS; off gives a plain mono mix."
    )
    denoise: Denoise = _option("auto", "Compensate for noise when it is heard, always, or never.")
    subtitles: Subtitles = _option("target", "Which side the subtitles and text files show.")
    style: str | Path | None = _option(None, f"Subtitle rules: {', '.join(STYLES)} or a TOML file.")
    speakers: int | None = _option(None, "How many people speak, if known.")
    track: int | None = _option(
        None, "The sound track, from 1; if absent, one tagged with the language, or the default."
    )
    start: float | None = _option(None, "Begin at this time, as seconds or [HH:]MM:SS.")
    end: float | None = _option(None, "Stop at this time.")
    pack: Path | None = _option(None, "A folder made by `train`; its parts replace the usual ones.")
    glossary: Path | None = _option(None, "Terms and their translations, as a spreadsheet.")
    prompt: str | None = _option(None, "Names and terms that may be said, to help recognition.")
    script: Path | None = _option(None, "What was said, as text or subtitles; it is timed.")
    translation: Path | None = _option(None, "A translation to dub: subtitles, text or a sheet.")
    phrasebook: Path | None = _option(None, "Approved sentences; the result is one of them.")
    recognizer: str | None = _option(None, "A Whisper size, hub name or folder.")
    translator: str | None = _option(None, "A text model's hub name or folder, or an endpoint.")
    voice: str | None = _option(None, "A voice's name or file, for every speaker.")
    cast: Path | None = _option(
        None, "People and their voices, kept across recordings; made if absent."
    )
    device: Device = _option("auto", "Where Whisper and the text models run.")
    offline: bool = _option(False, "Use cached models only.")

    def __post_init__(self) -> None:
        for name in ("to", "language"):
            if isinstance(tags := getattr(self, name), list | tuple):
                object.__setattr__(self, name, ",".join(tags))
        for option in fields(self):
            value = getattr(self, option.name)
            if get_origin(option.type) is Literal and value not in get_args(option.type):
                choices = ", ".join(get_args(option.type))
                raise OptionError(f"{option.name} must be one of {choices}, not {value!r}")
            words = PRESETS.get(option.name, ())
            if Path in get_args(option.type) and value is not None and value not in words:
                object.__setattr__(self, option.name, Path(value))
        object.__setattr__(self, "loudness", _loudness(self.loudness))
        if isinstance(path := self.background, Path) and not (path.suffix or path.exists()):
            choices = ", ".join(get_args(Background))
            raise OptionError(f"background must be one of {choices}, or a file, not {path.name!r}")
        if self.translation and "," in (self.to or ""):
            raise OptionError("a translation is in one language, so give only that one with --to")
        if self.speakers is not None and self.speakers < 1:
            raise OptionError("speakers must be 1 or more")
        if self.track is not None and self.track < 1:
            raise OptionError("track must be 1 or more")
        if self.start is not None and not self.start >= 0:
            raise OptionError("start must be 0 or later")
        if self.end is not None and not self.end > (self.start or 0):
            raise OptionError("end must come after start")
