"""SubStation Alpha, as ASS and SSA, through pysubs2."""

import logging
import re
import warnings
from collections.abc import Sequence
from statistics import mode

from pysubs2 import SSAEvent, SSAFile, SSAStyle

from vivavoce.document import Cue, Layout, Span
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.markup import converted
from vivavoce.formats.subtitles.subrip import keypad

_ALIGNMENT = re.compile(r"\\an([1-9])")
_PLACE = re.compile(r"\\(?:pos|move)\( *-?[\d.]+ *, *(\d{1,5})")
_SETTINGS = ("layer", "style", "name", "marginl", "marginr", "marginv", "effect")

logger = logging.getLogger(__name__)


def read_substation(lines: Sequence[str], name: str) -> Layout:
    """Each event is parsed alone, so that a broken one costs no other."""
    events = {n: row for n, row in enumerate(lines, 1) if row.lstrip().startswith("Dialogue:")}
    rest = "\n".join(row for n, row in enumerate(lines, 1) if n not in events)
    kind = "ssa" if re.search(r"\[V4 Styles\]", rest, re.IGNORECASE) else "ass"
    if (styles := _parsed(rest, kind)) is None:
        raise InputError(f"{name}: its styles cannot be read; save it again in a subtitle editor")
    cues = []
    for number, row in events.items():
        found = _parsed(row, kind) if row.count(",") >= 9 else None
        if found and max(0, found[0].start) <= found[0].end:
            cues.append(_cue(found[0], styles))
        else:
            logger.warning("%s, line %d: the cue is passed over, since it is broken", name, number)
    return Layout(tuple(cues), styles.to_string("ass"))


def to_ass(cues: Sequence[Cue], header: str = "") -> str:
    file = _parsed(header, "ass") if header else None
    file = _usual() if file is None else file
    usual = mode([cue.settings for cue in cues if cue.format == "ass"] or [""])
    for cue in cues:
        own = cue.format == "ass"
        text = cue.text if own else converted(cue.text, cue.format, "ass", cue.italic)
        place = f"{{\\an{cue.position}}}" * (not own and cue.position != 2)
        event = SSAEvent(round(cue.start * 1000), round(cue.end * 1000))
        event.text = place + text.replace("\n", r"\N")
        for key, value in zip(_SETTINGS, (cue.settings if own else usual).split(","), strict=False):
            setattr(event, key, value or getattr(event, key))
        file.append(event)
    return file.to_string("ass")


def _usual() -> SSAFile:
    """White text with a black outline, sized for 42 characters in a row."""
    file = SSAFile()
    file.info |= {"PlayResX": "1920", "PlayResY": "1080"}
    file.styles["Default"] = SSAStyle(fontsize=64, outline=3, shadow=0, marginv=54)
    return file


def _parsed(text: str, kind: str) -> SSAFile | None:
    # pysubs2 logs to the root logger, which would then install a handler that prints.
    logging.root.addHandler(quiet := logging.NullHandler())
    try:
        with warnings.catch_warnings(action="ignore"):  # of fields that get their defaults
            return SSAFile.from_string(text, kind)
    except (ValueError, IndexError):
        return None
    finally:
        logging.root.removeHandler(quiet)


def _cue(event: SSAEvent, file: SSAFile) -> Cue:
    style = file.styles.get(event.style.lstrip("*"), SSAStyle.DEFAULT_STYLE)
    position, height = int(style.alignment), file.info.get("PlayResY", "288")
    if (found := _PLACE.search(event.text)) and height.isdecimal():
        position = keypad(int(found[1]) / max(1, int(height[:6])))
    elif found := _ALIGNMENT.search(event.text):
        position = int(found[1])
    settings = ",".join(str(getattr(event, key)) for key in _SETTINGS)
    spans = (Span(event.text.replace(r"\N", "\n")),)
    return Cue(
        max(0, event.start) / 1000, event.end / 1000, spans, "ass", settings, position, style.italic
    )
