"""The one way in for what is read, and the way out for files that appear whole or not at all."""

import json
import os
import platform
import re
import secrets
import shutil
import time
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from vivavoce.errors import InputError, OutputError

TYPED_MB = 20
"""The limit on a file that a person types: text, subtitles, a glossary."""
DATA_MB = 200
"""The limit on a file that a program fills: a corpus, a document."""
MOST_LINES = 2_000_000  # A spreadsheet may save all of its million rows, filled or not.

NOT_TEXT = re.compile(r"[\0-\x08\x0e-\x1b\ud800-\udfff]")
"""Control characters, and the halves of characters that JSON can spell."""
_ARRAYS_MB = 2000
_PILE = re.compile(r"([^\w\s]{100})")
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"
_DRAFT = re.compile(r"\.([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{8}\.part(\..*)?")
_ABANDONED_S = 24 * 3600


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a fresh path to build a file or folder at; it becomes `path` if the block succeeds."""
    draft = path.with_name(f".{_HOST}-{os.getpid()}-{secrets.token_hex(4)}.part{path.suffix}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove_abandoned_drafts(path.parent)
            yield draft
            draft.replace(path)
    finally:
        _remove(draft)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns what the system refuses, as when the disk is full, into an `OutputError`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


@lru_cache(256)  # Listing a folder for each file that is written there would take quadratic time.
def _remove_abandoned_drafts(folder: Path) -> None:
    """Delete what killed runs left: at once if their process is known to be gone."""
    for path in folder.glob(".*.part*"):
        with suppress(OSError):
            if name := _DRAFT.fullmatch(path.name):
                old = time.time() - path.stat().st_mtime > _ABANDONED_S
                if old or (name[1] == _HOST and _has_ended(int(name[2]))):
                    _remove(path)


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # On Windows, any signal ends the process.
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    elif draft.exists():
        draft.unlink()


def write_text(path: Path, text: str) -> None:
    # A file's name may hold bytes that are no text. They are escaped, in a way that JSON reads.
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def read_bytes(path: Path, limit_mb: int = DATA_MB) -> bytes:
    limit = limit_mb * 1_000_000
    try:
        if path.stat().st_size <= limit:
            with path.open("rb") as file:
                if len(data := file.read(limit + 1)) <= limit:  # a pipe does not tell its size
                    return data
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    raise InputError(f"{path} is larger than the limit of {limit_mb} MB")


def read_text(path: Path, limit_mb: int = DATA_MB) -> str:
    """Text in any common encoding, and with any line ending."""
    import chardet

    data = read_bytes(path, limit_mb)
    eras = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_ISO
    found = chardet.detect(data, max_bytes=len(data) + 1, encoding_era=eras)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text, or is damaged; save it again as UTF-8") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(
    path: Path, limit_mb: int = TYPED_MB, *, compose: bool = True, strict: bool = True
) -> list[str]:
    """The lines that a person typed or saved, with accents composed as the models know them.

    A control character is refused if `strict`, and otherwise dropped.
    """
    text = read_text(path, limit_mb).replace("\ufeff", "")  # joined files have a mark each
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines")
    if not strict:
        text = NOT_TEXT.sub("", text)
    elif found := NOT_TEXT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(
            f"{path}, line {line}: it holds the control character {found[0]!r}; remove it"
        )
    lines = text.removesuffix("\n").split("\n")
    return list(map(composed, lines)) if compose else lines


def composed(text: str) -> str:
    """Unicode's normal form C. Sorting a pile of accents takes quadratic time, so piles are cut."""
    if text.isascii() or unicodedata.is_normalized("NFC", text):
        return text
    return "".join(unicodedata.normalize("NFC", piece) for piece in _PILE.split(text))


def read_json(path: Path) -> Any:
    try:
        return parse_json(read_text(path))
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error


def parse_json(text: str) -> Any:
    """`json.loads`, which raises nothing but `ValueError`."""
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def read_arrays(path: Path) -> dict[str, Any]:
    """The NumPy arrays in a safetensors file."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        arrays = load(read_bytes(path, _ARRAYS_MB))
    except (SafetensorError, KeyError, ValueError) as error:  # KeyError: a type that NumPy lacks
        raise InputError(f"{path} is not a safetensors file of NumPy arrays ({error})") from error
    if spoilt := [name for name, array in arrays.items() if (array != array).any()]:
        raise InputError(f"{path} is damaged: {spoilt[0]} holds values that are not numbers")
    return arrays
