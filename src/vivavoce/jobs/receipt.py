"""What a job wrote and from what, so that a later run can tell its own files from a person's.

The receipt is kept in the job's document. A hidden file beside it has a copy if no document is
written, if it names far paths or large files, or once files have been replaced: an editor that
still has the old document open will save the old receipt again.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from vivavoce.document import Document
from vivavoce.errors import InputError
from vivavoce.files import read_bytes, read_text
from vivavoce.formats.document import RECEIPT, to_data
from vivavoce.formats.pack import INDEX
from vivavoce.options import PRESETS, Options

_INCIDENTAL = ("offline", "device")  # options that do not shape a result
_LARGE = 1_000_000  # bytes; an archive of such files cannot be read through on every run
_BLOCK = 1 << 25  # bytes; after each, a thread that hashes must wait for its turn to run Python
_SPANS = re.compile(r"(?:\d+\.\d+-\d+\.\d+(?: |$))*")
_KEY = re.compile(rb'"%b"\s*:\s*' % RECEIPT.encode())

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Receipt:
    format: int = 1  # of the document. A default may have changed since.
    input: str = ""  # the name of the file that the job read
    content: str = ""  # that file's digest
    stamp: str = ""  # and its stamp
    video: str = ""  # the container for its picture, if it has one
    recipe: str = ""  # a digest of the options; blank while files are being replaced
    options: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # digests, by suffix
    former: Mapping[str, str] = field(default_factory=dict)  # of files that earlier runs left
    takes: str = ""  # a digest of each sentence as it was spoken, separated by spaces
    speech: str = ""  # the source times of every sentence that the document has had
    missed: list[Any] = field(default_factory=list)  # models that were wanted, and not to be had
    parts: list[str] = field(default_factory=list)  # the stems whose dubs a video holds
    paths: Mapping[str, str] = field(default_factory=dict)  # of far files; never in the document
    stamps: Mapping[str, str] = field(default_factory=dict)  # large files' digests, by stamp
    edited: bool = False  # a person's edits are in the files

    @property
    def suffixes(self) -> list[str]:
        return sorted({*self.files, *self.former})

    def came_from(self, path: Path) -> bool:
        """Whether this input has the content that the job read."""
        return bool(self.stamp and self.stamp == stamp(path)) or self.content == digest(path)

    def lists(self, path: Path) -> bool:
        return bool(self._suffixes_of(path))

    def wrote(self, path: Path) -> bool:
        """Whether this file is as the job left it."""
        known = [d.get(s, "") for s in self._suffixes_of(path) for d in (self.files, self.former)]
        return bool(known) and self.digest(path) in known

    def current(self, path: Path) -> bool:
        """Whether this file is as the latest run left it."""
        return self.digest(path) in [self.files.get(s, "") for s in self._suffixes_of(path)]

    def digest(self, path: Path) -> str | None:
        """A large file is not read if nothing has touched it since it was noted."""
        with suppress(OSError):
            if path.is_dir():
                return _folder_digest(path, self.digest)
        return self.stamps.get(stamp(path)) or digest(path)

    def _suffixes_of(self, path: Path) -> list[str]:
        """A suffix may have two parts, as en.srt and burned.mp4 have."""
        return [suffix for suffix in self.suffixes if path.name.endswith(f".{suffix}")]

    def to_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def named(stem: Path, suffix: str) -> Path:
    return stem.with_name(f"{stem.name}.{suffix}")


def hidden(stem: Path, suffix: str) -> Path:
    return stem.with_name(f".{stem.name}.{suffix}")


def read_receipt(stem: Path) -> Receipt:
    """The latest receipt for the files named `stem` and a suffix; a blank one if there is none."""
    beside, inside = receipt_in(hidden(stem, RECEIPT)), receipt_in(named(stem, "json"))
    if not (beside and inside):
        return beside or replace(inside or Receipt(), paths={}, stamps={})
    # The files may all have been replaced by another version, as from a backup.
    former = {**inside.files, **beside.former}
    return replace(beside, former=former, edited=beside.edited or inside.edited)


def receipt_in(path: Path) -> Receipt | None:
    """Only the receipt is parsed: the rest of a document is long, and may be broken by an edit."""
    try:
        *before, rest = _KEY.split(read_bytes(path))
        data, _ = json.JSONDecoder().raw_decode(rest.decode() if before else "")
        receipt, blank = Receipt(**data), Receipt()
    except (InputError, ValueError, TypeError, RecursionError):
        return None
    sound = all(isinstance(value, type(getattr(blank, key))) for key, value in data.items())
    return receipt if sound and _SPANS.fullmatch(receipt.speech) else None


def noted(options: Options) -> dict[str, Any]:
    """The options that `render` will need. An endpoint is left out: only a user may name one."""
    usual = vars(Options()) | {"cast": options.cast}  # A document may not name a file to write.
    return {
        name: str(value.absolute()) if isinstance(value, Path) else value
        for name, value in vars(options).items()
        if value != usual[name] and name not in _INCIDENTAL and "://" not in str(value)
    }


def restored(made: Receipt) -> Options:
    """The options that a receipt notes. A file is dropped if it is gone and can be done without."""
    values = restored_values(made)
    for name in ("glossary", "phrasebook", "style"):
        file = values.get(name)
        if file not in (None, *PRESETS.get(name, ())) and not Path(str(file)).exists():
            logger.warning("the %s %s is gone, so it is not applied", name, values.pop(name))
    return Options(**values)


def restored_values(made: Receipt) -> dict[str, Any]:
    """The same by name, unchecked, and without those that have today's defaults."""
    known = {option.name for option in fields(Options)}
    values = {k: v for k, v in made.options.items() if k in known and "://" not in str(v)}
    return _from_format_1(values) if made.files and made.format == 1 else values


def _from_format_1(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that mean today what these meant then, when other defaults went unnoted."""
    quality = "best" if values.get("quality") == "best" else "fast"
    return {"background": "between", "loudness": "off", **values, "quality": quality}


def recipe(options: Options) -> str:
    """A digest of the options, and of the content of the files that they name."""
    given = {k: v for k, v in vars(options).items() if v is not None and k not in _INCIDENTAL}
    if options.cast:  # Every job adds to it, so its content cannot count.
        given["cast"] = options.cast.name
    return short_digest({k: digest(v) if isinstance(v, Path) else v for k, v in given.items()})


def takes(document: Document, options: Options) -> list[str]:
    """For each sentence, a digest of all that shaped its sound, and of where it lies in the dub."""
    choices = (options.prosody, options.timing, options.pack and digest(options.pack / INDEX))
    speakers = document.speakers
    return [
        _take((s.target, s.source.start, speakers.get(s.speaker), choices))
        for s in document.sentences
    ]


@lru_cache(4096)  # `render` asks before and after its work, and most sentences stay as they were.
def _take(facts: object) -> str:
    return short_digest(to_data(facts))


def stamp(path: Path) -> str:
    """Of a large file's size and times, which any change alters. A small one has none."""
    try:
        facts = path.stat()
    except OSError:
        return ""
    large = facts.st_size > _LARGE
    return short_digest(f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}") if large else ""


def version(path: Path) -> str | None:
    """What tells a file from any other, and from itself after a change. A large one is not read."""
    return stamp(path) or digest(path)


def digest(path: Path) -> str | None:
    """Of a file's or folder's content, if it can be read. A document's layout does not count."""
    stamped = stamp(path)
    return _large_digest(path, stamped) if stamped and path.is_file() else _digest(path)


@lru_cache(256)
def _large_digest(path: Path, _stamp: str) -> str | None:
    """A job looks at its files before, during and after its work, and a video is long to read."""
    return _digest(path)


def _digest(path: Path) -> str | None:
    try:
        if path.is_dir():
            return _folder_digest(path, digest)
        if path.suffix == ".json" and isinstance(data := _parsed(read_text(path)), dict):
            return _sorted_digest({key: value for key, value in data.items() if key != RECEIPT})
        content, block = (
            hashlib.sha256(),
            memoryview(bytearray(min(path.stat().st_size + 1, _BLOCK))),
        )
        with path.open("rb") as file:
            while size := file.readinto(block):
                content.update(block[:size])
        return content.hexdigest()[:16]
    except (InputError, OSError, ValueError, RecursionError):
        return None


def _folder_digest(folder: Path, of_entry: Callable[[Path], str | None]) -> str:
    return short_digest({entry.name: of_entry(entry) for entry in folder.iterdir()})


def short_digest(data: Any) -> str:
    return _sorted_digest(_parsed(json.dumps(data)))


def _parsed(text: str) -> Any:
    return json.loads(text, parse_int=float)  # some editors save 1.0 as 1


def _sorted_digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
