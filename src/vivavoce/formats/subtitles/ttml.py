"""TTML with its profiles (IMSC, EBU-TT, SMPTE-TT) and its forerunner DFXP.

pysubs2 reads neither styles nor times in frames or ticks, which most deliveries have.
"""

import html
import logging
import math
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterator, Mapping, Sequence
from statistics import mode
from xml.sax.saxutils import quoteattr

from vivavoce.document import Cue, Layout, Span
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.markup import converted
from vivavoce.formats.subtitles.subrip import clock, keypad

_TT = "http://www.w3.org/ns/ttml"
_NAMESPACES = {"tts": f"{_TT}#styling", "ttm": f"{_TT}#metadata", "ttp": f"{_TT}#parameter"}
_PREFIXES = {f"{{{uri}": f"{prefix}:" for prefix, uri in _NAMESPACES.items()}
_ROOT = f'<tt xmlns="{_TT}"' + "".join(f' xmlns:{p}="{uri}"' for p, uri in _NAMESPACES.items())
_DRAFTS = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1(#style\b)?")
_OFFSET = re.compile(r"(\d{1,15}(?:\.\d+)?)(h|ms|m|s|f|t|)")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d\d?):(\d\d?(?:[.,]\d+)?)(?:[:;](\d{1,3})(?:\.\d+)?)?")
_REGIONS = {2: "after", 5: "center", 8: "before"}
_FACES = {"i": 'fontStyle="italic"', "b": 'fontWeight="bold"', "u": 'textDecoration="underline"'}
_HEADER = (
    f'{_ROOT}>\n<head>\n<styling><style xml:id="usual" tts:textAlign="center" tts:color="white" '
    'tts:fontFamily="proportionalSansSerif" tts:textOutline="black 5%" tts:fontSize="80%"/>'
    "</styling>\n<layout>\n"
    + "".join(
        f'<region xml:id="{align}" tts:origin="5% 5%" tts:extent="90% 90%" '
        f'tts:displayAlign="{align}"/>\n'
        for align in _REGIONS.values()
    )
    + "</layout>\n</head>"
)

Attributes = Mapping[str, str]

logger = logging.getLogger(__name__)


def read_ttml(text: str, name: str) -> Layout:
    text = _DRAFTS.sub(lambda draft: _TT + "#styling" * bool(draft[1]), text.lstrip())
    try:
        root = ET.fromstring(text)
        cues = tuple(_TtmlReader(root, name).cues(root, 0.0, math.inf, {}))
        head = root.find(f"{{{_TT}}}head")
        styles = "" if head is None else _serialized(head)
    except (ET.ParseError, RecursionError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"{name} is not valid TTML: {error}") from error
    sizes = {k: v for k, v in root.items() if _local(k) in ("extent", "cellResolution")}
    return Layout(cues, f"{_ROOT}{_written(sizes)}>\n{styles}")


def to_ttml(cues: Sequence[Cue], language: str, header: str = "") -> str:
    rows = ['<?xml version="1.0" encoding="utf-8"?>']
    rows += [
        (header or _HEADER).replace(">", f" xml:lang={quoteattr(language)}>", 1),
        "<body><div>",
    ]
    usual = mode([cue.settings for cue in cues if cue.format == "ttml"] or [""])
    for cue in cues:
        if cue.format == "ttml":
            text, settings = cue.text, cue.settings
        else:
            text = converted(cue.text, cue.format, "ttml", cue.italic)
            region = _REGIONS[(cue.position - 1) // 3 * 3 + 2]
            settings = usual if header else f' style="usual" region="{region}"'
        text = re.sub("<([ibu])>", lambda face: f"<span tts:{_FACES[face[1]]}>", text)
        text = re.sub("</[ibu]>", "</span>", re.sub("<[ibu] ", "<span ", text))
        times = f'begin="{clock(cue.start)}" end="{clock(cue.end)}"'
        rows.append(f"<p {times}{settings}>" + text.strip().replace("\n", "<br/>") + "</p>")
    return "\n".join([*rows, "</div></body>", "</tt>", ""])


class _TtmlReader:
    def __init__(self, root: ET.Element, name: str) -> None:
        if _local(root.tag) != "tt":
            raise ValueError("its root is not <tt>")
        given = {_local(key): value for key, value in root.items()}
        over, under = map(float, re.split("[ :]+", given.get("frameRateMultiplier", "1 1")))
        frame_s = under / over / float(given.get("frameRate", 30))
        tick_s = 1 / float(given.get("tickRate", 1 / frame_s if "frameRate" in given else 1))
        self._units = {"h": 3600, "m": 60, "s": 1, "": 1, "ms": 0.001, "f": frame_s, "t": tick_s}
        self._named = {
            value: element
            for element in root.iter()
            for key, value in element.items()
            if _local(key) == "id" and _local(element.tag) in ("style", "region")
        }
        self._styles: dict[ET.Element, Attributes] = {}
        self._initial = {_local(k): v for e in root.iterfind(".//{*}initial") for k, v in e.items()}
        self._name, self._count = name, 0

    def cues(
        self, parent: ET.Element, begin: float, end: float, inherited: Attributes
    ) -> Iterator[Cue]:
        """Times count from the parent's beginning or, in a sequence, from the end of the last."""
        origin = begin
        for element in parent:
            kind = _local(element.tag)
            if kind not in ("body", "div", "p"):
                continue
            self._count += kind == "p"
            start, stop = self._interval(element, origin, end)
            styles = " ".join(filter(None, [inherited.get("style"), element.get("style")]))
            own = {**inherited, **element.attrib, "style": styles}
            if kind != "p":
                yield from self.cues(element, start, stop, own)
            elif start <= stop < math.inf:
                yield self._cue(element, start, stop, own)
            else:
                message = "%s, cue %d: it is passed over, since its times are wrong"
                logger.warning(message, self._name, self._count)
            if parent.get("timeContainer") == "seq" and stop < math.inf:
                origin = stop

    def _interval(self, element: ET.Element, origin: float, limit: float) -> tuple[float, float]:
        times = {k: self._seconds(v) for k, v in element.items() if k in ("begin", "end", "dur")}
        if not times and _local(element.tag) == "p":  # It lasts as long as its timed parts.
            parts = [self._interval(part, origin, limit) for part in element if part.get("begin")]
            if parts:
                return min(start for start, _ in parts), max(stop for _, stop in parts)
        start = origin + times.get("begin", 0)
        return start, min(
            origin + times.get("end", math.inf), start + times.get("dur", math.inf), limit
        )

    def _seconds(self, time: str) -> float:
        if found := _OFFSET.fullmatch(time.strip()):
            return float(found[1]) * self._units[found[2]]
        if found := _CLOCK.fullmatch(time.strip()):
            hours, minutes, seconds, frames = (
                float(n.replace(",", ".")) for n in found.groups("0")
            )
            return hours * 3600 + minutes * 60 + seconds + frames * self._units["f"]
        return math.nan

    def _cue(self, element: ET.Element, start: float, end: float, attributes: Attributes) -> Cue:
        region = self._named.get(attributes.get("region", ""))
        style = {} if region is None else self._style(region)
        style = {**self._initial, **style, **self._style(ET.Element("p", dict(attributes)))}
        text = re.sub(" *\n *", "\n", re.sub(" +", " ", self._content(element))).strip()
        italic = style.get("fontStyle") in ("italic", "oblique")
        times = round(start, 3), round(end, 3)
        return Cue(*times, (Span(text),), "ttml", _written(attributes), _position(style), italic)

    def _content(self, element: ET.Element) -> str:
        """Spans in italics become <i>, as in the other formats, and keep their attributes."""

        def text(raw: str | None) -> str:
            return html.escape(re.sub(r"[ \t\n]+", " ", raw or ""), quote=False)

        parts = [text(element.text)]
        for child in element:
            style = self._style(child)
            if _local(child.tag) == "br":
                parts.append("\n")
            elif _local(child.tag) == "span" and style.get("ruby") not in ("text", "delimiter"):
                name = "i" if style.get("fontStyle") in ("italic", "oblique") else "span"
                kept = {k: v for k, v in child.items() if "ruby" not in style}
                parts.append(f"<{name}{_written(kept)}>{self._content(child)}</{name}>")
            parts.append(text(child.tail))
        return "".join(parts)

    def _style(self, element: ET.Element) -> Attributes:
        """The styles that it names or holds, and then its own."""
        if element not in self._styles:
            self._styles[element] = {}  # Styles may name each other in a ring.
            named = (self._named.get(name) for name in element.get("style", "").split())
            held = (child for child in element if _local(child.tag) == "style")
            parents = [self._style(other) for other in (*named, *held) if other is not None]
            inherited = {key: value for parent in parents for key, value in parent.items()}
            self._styles[element] = inherited | {_local(k): v for k, v in element.items()}
        return self._styles[element]


def _serialized(head: ET.Element) -> str:
    """With the usual prefixes, since some players know no others."""
    for prefix, uri in _NAMESPACES.items():
        ET.register_namespace(prefix, uri)
    for element in head.iter():
        element.tag = element.tag.removeprefix(f"{{{_TT}}}")
    ET.indent(head)
    return ET.tostring(head, "unicode").strip()


def _position(style: Attributes) -> int:
    top, height = (
        re.fullmatch(r"\S+ +(\d+)(?:\.\d*)?%", style.get(k, "")) for k in ("origin", "extent")
    )
    if not top:
        return 8 if style.get("displayAlign") == "before" and "origin" not in style else 2
    share = {"center": 0.5, "after": 1}.get(style.get("displayAlign", ""), 0)
    return keypad((float(top[1]) + share * float(height[1] if height else 0)) / 100)


def _written(attributes: Attributes) -> str:
    """Those that say how and where text is shown."""
    parts = []
    for key, value in sorted(attributes.items()):
        prefix = _PREFIXES.get(key.partition("}")[0], "")
        if value and (prefix or key in ("style", "region")):
            parts.append(f' {prefix}{_local(key)}="{html.escape(" ".join(value.split()))}"')
    return "".join(parts)


def _local(name: str) -> str:
    return name.rpartition("}")[2]
