"""SubRip, WebVTT and SBV, as people and their tools really write them.

pysubs2 drops WebVTT's settings, reads its notes as text, and joins a cue whose times are broken
to the one before, so these three are read here.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from vivavoce.document import Cue, Layout, Span
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.markup import DIRECTION_MARKS, converted

_TIME = r"(?:(\d{1,3}) ?: ?)?([0-5]?\d) ?: ?([0-5]?\d|60)(?:[,.:] ?(\d+))?"
_TIMES = re.compile(rf"{_TIME}\s*[-–—][-–— ]*>\s*{_TIME}(\s.*)?")
_FULL_TIME = re.compile(r"(?:\d+ +)?(?P<rest>\d+[:：] ?\d\d[:：] ?\d\d[,.，،] ?\d.*)")
_ASCII = str.maketrans({"：": ":", "，": ",", "،": ",", "→": "-->"})
_SETTINGS = re.compile(r"(?:[XY][12] ?|[A-Z]|[a-z-]+): ?\S")
_SBV_TIME = r"(\d{1,2}):([0-5]\d):([0-5]\d)\.(\d{1,3})"
_SBV_TIMES = re.compile(rf"{_SBV_TIME},{_SBV_TIME}()")
_MEANT_AS_TIMES = re.compile(
    r"(?:[\d\s:.,-]+|\d+:\S+\s*)-->"  # an arrow after something like a time
    r"|\d+:\w+:\w+[,.]\w+\W+\d+:"  # two times with no arrow
)
_ASIDE = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_BREAK = re.compile(r"<br */?>|\[br\]|\\N", re.IGNORECASE)
_ALIGNMENT = re.compile(r"\{[^{}]*\\an([1-9])")
_LINE = re.compile(r"\bline:(-?\d{1,3})(?:\.\d+)?(%?)")

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Block:
    times: tuple[float, float] | None  # None if they cannot be used
    settings: str = ""
    rows: list[str] = field(default_factory=list)


def read_subrip(lines: Sequence[str], name: str) -> Layout:
    rows = ["", *(row.strip() for row in lines)]  # by their numbers
    webvtt = next(filter(None, rows), "").upper().startswith("WEBVTT")
    blocks: list[_Block] = []
    header, broken = "", []
    aside, last = "", 0  # `last` is the latest row that was taken for a cue's text
    for at, row in enumerate(rows):
        after_text = blocks and blocks[-1].rows and not aside
        if block := _Block(None) if after_text and _lacks_times(rows, at) else _opened(row):
            if blocks and _ends_in_a_label(blocks[-1], last == at - 1, not rows[last - 1], webvtt):
                blocks[-1].rows.pop()
            blocks.append(block)
            broken += [at] * (block.times is None)
            aside = ""
        elif row:
            if not rows[at - 1]:
                aside = found[1] if webvtt and (found := _ASIDE.match(row)) else ""
            if aside in ("STYLE", "REGION"):
                header += "\n" * (not rows[at - 1]) + row + "\n"
            elif blocks and not aside:
                blocks[-1].rows.append(row)
                last = at
    if len(blocks) == len(broken) and (broken or (any(rows) and not webvtt)):
        raise InputError(f"{name} holds no cues: no line gives times, as 00:01:02,500 --> ...")
    for at in broken:
        logger.warning("%s, line %d: the cue is passed over, since its times are wrong", name, at)
    return Layout(tuple(_cue(block, webvtt) for block in blocks if block.times), header)


def to_srt(cues: Sequence[Cue]) -> str:
    blocks = []
    for number, cue in enumerate(cues, 1):
        own = cue.format == "srt"
        text = cue.text if own else converted(cue.text, cue.format, "srt", cue.italic)
        place = f"{{\\an{cue.position}}}" * (not own and cue.position != 2)
        blocks.append(f"{number}\n{_block(cue, ',', cue.settings * own, place + text)}")
    return "".join(blocks)


def to_vtt(cues: Sequence[Cue], header: str = "") -> str:
    blocks = [f"WEBVTT\n{header}\n"]
    for cue in cues:
        own = cue.format == "vtt"
        text = cue.text if own else converted(cue.text, cue.format, "vtt", cue.italic)
        height, side = divmod(cue.position - 1, 3)
        place = ("", "line:50% ", "line:0 ")[height] + ("align:left", "", "align:right")[side]
        blocks.append(_block(cue, ".", cue.settings if own else place, text))
    return "".join(blocks)


def clock(seconds: float, point: str = ".") -> str:
    whole, ms = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{ms:03}"


def _block(cue: Cue, point: str, settings: str, text: str) -> str:
    times = f"{clock(cue.start, point)} --> {clock(cue.end, point)} {settings}".strip()
    return "\n".join([times, *filter(str.strip, text.split("\n"))]) + "\n\n"


def _opened(row: str) -> _Block | None:
    """The cue that begins at this row, if one does."""
    # Machine translation of a whole file changes the punctuation of its times too.
    if found := _FULL_TIME.fullmatch(DIRECTION_MARKS.sub("", row)):
        row = found["rest"].translate(_ASCII).replace("&gt;", ">")
    if times := _TIMES.fullmatch(row) or _SBV_TIMES.fullmatch(row):
        start, end = _seconds(*times.groups()[:4]), _seconds(*times.groups()[4:8])
        usable, rest = (start, end) if start <= end else None, (times[9] or "").strip()
        is_text = rest and not _SETTINGS.match(rest)
        return _Block(usable, rows=[rest]) if is_text else _Block(usable, rest)
    return _Block(None) if _MEANT_AS_TIMES.match(row) else None


def _lacks_times(rows: Sequence[str], at: int) -> bool:
    """Whether this row is a cue's index with text right below it."""
    below = "".join(rows[at + 1 : at + 2])
    return rows[at].isdecimal() and not rows[at - 1] and bool(below) and not _opened(below)


def _ends_in_a_label(block: _Block, above_times: bool, below_blank: bool, webvtt: bool) -> bool:
    """Whether the last row is the next cue's index or name. A number alone may be a cue's text."""
    if not block.rows:
        return False
    if block.rows[-1].isdecimal():
        return above_times + below_blank + (len(block.rows) > 1) >= 2
    return webvtt and above_times and below_blank


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    # Programs that round carelessly write 1000 milliseconds, and 60 seconds.
    return whole + 1.0 if fraction == "1000" else float(f"{whole}.{(fraction or '0')[:3]}")


def _cue(block: _Block, webvtt: bool) -> Cue:
    assert block.times
    text, position = _BREAK.sub("\n", "\n".join(block.rows)), 2
    if found := _ALIGNMENT.search(text):
        position = int(found[1])
    elif found := _LINE.search(block.settings):
        down = int(found[1]) / (100 if found[2] else 15)  # a screen has some 15 lines
        position = 2 if down < 0 else keypad(down)
    return Cue(*block.times, (Span(text),), "vtt" if webvtt else "srt", block.settings, position)


def keypad(down: float) -> int:
    """The position of centred text that stands this share of the picture's height from its top."""
    return 8 if down < 1 / 3 else 5 if down < 0.6 else 2
