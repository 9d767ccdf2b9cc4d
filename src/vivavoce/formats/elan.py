"""ELAN annotation files (.eaf): corpora from their tiers, and results as new tiers."""

import os
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import count
from mimetypes import guess_type
from pathlib import Path
from urllib.parse import quote, unquote

from vivavoce.errors import InputError, OptionError, excerpt
from vivavoce.files import composed, read_bytes, staged
from vivavoce.formats.corpus import Interval, Row
from vivavoce.text.languages import normalize

PHONES = "phones"
"""The role of a tier of phone strings; any other role is a translation's language."""
SOURCE = "elan"
"""The key in a row's `extra` of the file that it came from."""

_DEEPEST = 20  # elements within elements, tiers under tiers
_NOT_XML = re.compile("[\0-\x1f\\ud800-\\udfff\ufffe\uffff]")
_TYPE = "vivavoce"
_BLANK = """<ANNOTATION_DOCUMENT AUTHOR="" DATE="{date}" FORMAT="3.0" VERSION="3.0"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"><MEDIA_DESCRIPTOR/></HEADER><TIME_ORDER/>
</ANNOTATION_DOCUMENT>"""


@dataclass(slots=True)
class _Stretch:
    """What one speaker's tiers say of one time."""

    id: str
    start: float
    end: float
    speaker: str | None
    words: dict[str, list[str]] = field(default_factory=dict)  # by role

    @property
    def translations(self) -> dict[str, str]:
        return {role: " ".join(words) for role, words in self.words.items() if role != PHONES}


class _Builder(ET.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE")  # ELAN writes none, and entities could fill the memory


def read_elan(path: Path, tiers: Sequence[str], media: Path | None = None) -> list[Row]:
    """A row for each stretch that the chosen tiers annotate, timed in the recording.

    A choice is `ROLE=TIER`, where the role is a language or "phones" and the tier's name may hold
    wildcards; or a tier alone, if ELAN knows its language. `media` is where recordings moved to.
    A row has no `audio` if its recording cannot be found.
    """
    root = _parse(path)
    audio, origin_s = _recording(root, path, media)
    times = _times(root, path)
    stretches: dict[tuple[float, float, str | None], _Stretch] = {}
    named = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("TIER")}
    for role, tier in _chosen(named, path, tiers):
        speaker = _speaker(named, tier)
        for annotation in tier.iterfind("ANNOTATION/*"):
            name = annotation.get("ANNOTATION_ID", "")
            start, end = (round(origin_s + time, 3) for time in times[name])
            # A subdivision's parts share their parent's stretch.
            blank = _Stretch(f"{path.stem}#{name}", start, end, speaker)
            stretch = stretches.setdefault((start, end, speaker), blank)
            if words := composed(annotation.findtext("ANNOTATION_VALUE", "")).split():
                stretch.words.setdefault(role, []).extend(words)
    return [
        Row(
            id=stretch.id,
            audio=audio,
            speaker=stretch.speaker,
            translations=stretch.translations,
            start=stretch.start,
            end=stretch.end,
            phones=tuple(stretch.words.get(PHONES, ())),
            extra={SOURCE: path},
        )
        for stretch in _gathered(stretches.values())
    ]


def _gathered(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """Phones that were timed one by one, or word by word, join the sentence that holds them."""
    gathered = []
    latest: dict[str | None, _Stretch] = {}  # each speaker's last translated one
    for stretch in sorted(stretches, key=lambda stretch: (stretch.start, -stretch.end)):
        if stretch.translations:
            latest[stretch.speaker] = stretch
        elif (sentence := latest.get(stretch.speaker)) and stretch.end <= sentence.end:
            sentence.words.setdefault(PHONES, []).extend(stretch.words.get(PHONES, ()))
            continue
        gathered.append(stretch)
    return gathered


def write_elan(
    path: Path, tiers: Mapping[str, Sequence[Interval]], audio: Path, source: Path | None = None
) -> None:
    """Write a copy of `source`, or a new file, with more tiers. Times are in the recording."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = _parse(source) if source else ET.fromstring(_BLANK.format(date=now))
    origin_s = _link(root, audio, path.parent)
    taken = {value for element in root.iter() for key, value in element.items() if "_ID" in key}
    numbers = (int(name[1:]) for name in taken if re.fullmatch(r"a\d{1,9}", name))
    last = max(numbers, default=0)
    slots = (name for n in count(1) if (name := f"ts{n}") not in taken)
    order = root.findall("TIME_ORDER")[0]
    place = list(root).index([order, *root.iterfind("TIER")][-1]) + 1
    if _TYPE not in taken:
        kind = {
            "LINGUISTIC_TYPE_ID": _TYPE,
            "TIME_ALIGNABLE": "true",
            "GRAPHIC_REFERENCES": "false",
        }
        root.insert(place, ET.Element("LINGUISTIC_TYPE", kind))
    for offset, (name, spans) in enumerate(tiers.items()):
        free = next(new for n in count(1) if (new := name + f"-{n}" * (n > 1)) not in taken)
        tier = ET.Element("TIER", TIER_ID=free, LINGUISTIC_TYPE_REF=_TYPE)
        root.insert(place + offset, tier)
        for start_ms, end_ms, label in _apart(spans, origin_s):
            last += 1
            ends = {"TIME_SLOT_REF1": next(slots), "TIME_SLOT_REF2": next(slots)}
            for slot, time in zip(ends.values(), (start_ms, end_ms), strict=True):
                ET.SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
            holder = ET.SubElement(tier, "ANNOTATION")
            note = ET.SubElement(holder, "ALIGNABLE_ANNOTATION", ends, ANNOTATION_ID=f"a{last}")
            ET.SubElement(note, "ANNOTATION_VALUE").text = _NOT_XML.sub(" ", label)
    for counter in root.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
        counter.text = str(last)
    ET.indent(root, "    ")
    with staged(path) as draft:
        ET.ElementTree(root).write(draft, encoding="UTF-8", xml_declaration=True)


def _parse(path: Path) -> ET.Element:
    try:
        root = ET.fromstring(read_bytes(path), ET.XMLParser(target=_Builder()))
    except (ET.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not an ELAN file: {error}") from error
    too_deep = root.find("/".join("*" * _DEEPEST)) is not None
    if root.tag != "ANNOTATION_DOCUMENT" or root.find("TIME_ORDER") is None or too_deep:
        raise InputError(f"{path} is XML, but not an ELAN file")
    return root


def _chosen(
    tiers: Mapping[str, ET.Element], path: Path, choices: Sequence[str]
) -> Iterator[tuple[str, ET.Element]]:
    advice = f"choose among {excerpt(', '.join(map(repr, tiers)), 2000)}, as in --tier fr=TIER"
    if not choices:
        raise OptionError(f"say which tiers of {path} hold the translations: {advice}")
    seen = set()
    for choice in choices:
        role, _, pattern = choice.partition("=") if "=" in choice else ("", "", choice)
        names = [pattern] if pattern in tiers else [t for t in tiers if fnmatchcase(t, pattern)]
        for name in names:
            language = role or _language(tiers[name])
            if not language:
                raise OptionError(f"{path} does not say what language {name!r} is in: {advice}")
            if name not in seen:
                seen.add(name)
                yield (PHONES if role == PHONES else normalize(language)), tiers[name]
    if not seen:
        raise InputError(f"{path} has none of the tiers {', '.join(choices)}: {advice}")


def _language(tier: ET.Element) -> str | None:
    with suppress(OptionError):  # It may be "und", or an address in a register of languages.
        return normalize(tier.get("LANG_REF", "")[:100])
    return None


def _speaker(tiers: Mapping[str, ET.Element], tier: ET.Element) -> str | None:
    """The participant of the tier's top ancestor: those below often leave it out."""
    for _ in range(_DEEPEST):
        tier = tiers.get(tier.get("PARENT_REF") or tier.get("TIER_ID", ""), tier)
    return composed(tier.get("PARTICIPANT", "")).strip() or None


def _times(root: ET.Element, path: Path) -> dict[str, tuple[float, float]]:
    """Each annotation's stretch. One that refers to another has that one's."""
    slots = {
        slot.get("TIME_SLOT_ID"): _seconds(slot.get("TIME_VALUE", ""))
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
    }
    times = dict(pair for tier in root.iterfind("TIER") for pair in _aligned(tier, slots))
    parents = {
        note.get("ANNOTATION_ID", ""): note.get("ANNOTATION_REF", "")
        for note in root.iterfind("TIER/ANNOTATION/*")
    }
    for name in parents:
        ancestor = name
        for _ in range(_DEEPEST):
            if ancestor in times:
                break
            ancestor = parents.get(ancestor, "")
        else:
            raise InputError(f"{path} is damaged: annotation {excerpt(name)} has no times")
        times[name] = times[ancestor]
    return times


def _aligned(
    tier: ET.Element, slots: Mapping[str | None, float | None]
) -> Iterator[tuple[str, tuple[float, float]]]:
    """Annotations between which nobody set the time share the stretch that they fill together."""
    names: list[str] = []
    start = 0.0
    for note in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION"):
        first, last = note.get("TIME_SLOT_REF1"), note.get("TIME_SLOT_REF2")
        if first not in slots or last not in slots:
            continue
        if (time := slots[first]) is not None:
            yield from ((name, (start, start)) for name in names)  # they never ended: empty rows
            names, start = [], time
        names.append(note.get("ANNOTATION_ID", ""))
        if (end := slots[last]) is not None:
            yield from ((name, (start, end)) for name in names)
            names, start = [], end
    yield from ((name, (start, start)) for name in names)


def _seconds(milliseconds: str) -> float | None:
    return int(milliseconds) / 1000 if re.fullmatch(r"-?\d{1,12}", milliseconds) else None


def _descriptors(root: ET.Element) -> list[ET.Element]:
    """Sound files before videos."""
    found = root.findall("HEADER/MEDIA_DESCRIPTOR")
    return sorted(found, key=lambda media: not media.get("MIME_TYPE", "").startswith("audio"))


def _addresses(descriptor: ET.Element) -> Iterator[Path]:
    for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL"):
        if url := descriptor.get(key, "").replace("\\", "/"):
            # Any host is dropped with its slashes: a file from elsewhere must not open a share.
            local = re.sub(r"^(?:file:)?/+(?=\w:)|^(?:file:)?/*(?=/)|^file:", "", url)
            yield from (Path(local), Path(re.sub(r"^[/\\]+", "/", unquote(local))))


def _recording(root: ET.Element, path: Path, media: Path | None) -> tuple[Path | None, float]:
    """The recording, wherever it is now, and the time in it at which the annotations begin."""
    for descriptor in _descriptors(root):
        addresses = list(_addresses(descriptor))
        places = [media / a.name if media.is_dir() else media for a in addresses if media]
        places += [path.parent / a for a in addresses] + [path.parent / a.name for a in addresses]
        if found := next(filter(os.path.isfile, places), None):
            return found, _seconds(descriptor.get("TIME_ORIGIN", "")) or 0.0
    return (media if media and media.is_file() else None), 0.0


def _link(root: ET.Element, audio: Path, folder: Path) -> float:
    """Point the file at the recording from its new folder, and return its time origin."""
    descriptors = _descriptors(root)
    named = [d for d in descriptors if any(a.name == audio.name for a in _addresses(d))]
    for descriptor in (named or descriptors)[:1]:
        audio, folder = audio.resolve(), folder.resolve()
        descriptor.set("MEDIA_URL", _url(unquote(audio.as_uri(), errors="surrogateescape")))
        descriptor.set(
            "MIME_TYPE", descriptor.get("MIME_TYPE") or guess_type(audio)[0] or "unknown"
        )
        if audio.anchor == folder.anchor:
            descriptor.set(
                "RELATIVE_MEDIA_URL", _url("./" + Path(os.path.relpath(audio, folder)).as_posix())
            )
        return _seconds(descriptor.get("TIME_ORIGIN", "")) or 0.0
    return 0.0


def _url(text: str) -> str:
    """ELAN leaves addresses unescaped, so only what XML cannot hold is escaped."""
    return _NOT_XML.sub(lambda found: quote(found[0], errors="surrogateescape"), text)


def _apart(spans: Sequence[Interval], origin_s: float) -> Iterator[tuple[int, int, str]]:
    """In milliseconds, and trimmed: ELAN allows no overlap within a tier."""
    now = 0
    for span in sorted(spans):
        start, end = (round((time - origin_s) * 1000) for time in span[:2])
        if end > max(start, now):
            yield max(start, now), end, span.label
            now = end
