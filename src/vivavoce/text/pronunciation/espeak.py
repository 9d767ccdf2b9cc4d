"""Text to IPA by espeak-ng, which comes inside the piper-tts wheel."""

import atexit
import ctypes
import locale
import os
import re
import shutil
import sys
import tempfile
import threading
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vivavoce.errors import ModelError, UnsupportedError

LINK, GLIDE = "-", "ʲ"
"""Marks that only some voices were trained on: after a linked word, and between two vowels."""

LOCK = threading.Lock()
"""espeak-ng keeps its voice and its text in globals."""

VOWEL_GLIDE = re.compile(f"(?<=[iɪeɛyː]){GLIDE}")  # After a consonant it is a real sound.

_MARKS = re.compile(rf"\([^)]*\)|{LINK}|{VOWEL_GLIDE.pattern}")  # (en) marks a borrowed word.
_LONGEST_PATH = 130  # bytes; the library cuts longer ones short


@lru_cache(maxsize=8192)
def ipa(text: str, voice: str, keep: str = "") -> str:
    """The text's phonemes, with stress and spaces. `keep` may hold `LINK` and `GLIDE`."""
    with LOCK:
        bridge = _bridge()
        try:
            bridge.set_voice(voice)
        except RuntimeError as error:
            raise UnsupportedError(f"espeak-ng has no voice {voice!r}") from error
        clauses = bridge.get_phonemes(text.replace("[[", "[ ["))  # [[ would begin phoneme input.
    joined = " ".join(phonemes for phonemes, _, _ in clauses)
    return " ".join(_MARKS.sub(lambda mark: mark[0] * (mark[0] in keep), joined).split())


@cache
def knows(voice: str) -> bool:
    try:
        ipa("", voice)
    except UnsupportedError:
        return False
    return True


@cache
def installed_files() -> tuple[Path, Path]:
    """Piper's extension module, which exports all of espeak-ng's C API, and the data folder."""
    package = find_spec("piper")
    module = package and PathFinder.find_spec("espeakbridge", package.submodule_search_locations)
    if not (module and module.origin):
        raise ModelError("espeak-ng is missing: install piper-tts again")
    return Path(module.origin), Path(module.origin).with_name("espeak-ng-data")


@cache
def _bridge() -> Any:
    """Start the library by its C API. Piper's `initialize` ends the process if that fails."""
    path, data = installed_files()
    library, folder = ctypes.CDLL(str(path)), data
    if sys.platform == "win32":
        # It looks for its folder before it sets a UTF-8 locale, and opens the files after.
        locale.setlocale(locale.LC_CTYPE, ".UTF8")
    elif len(os.fsencode(data)) > _LONGEST_PATH:
        folder = Path(tempfile.mkdtemp(), "data")
        atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
        folder.symlink_to(data)
    library.espeak_ng_InitializePath(os.fsencode(folder))
    if library.espeak_ng_Initialize(None):
        raise ModelError(f"espeak-ng cannot read its data in {data}: install piper-tts again")

    from piper import espeakbridge

    return espeakbridge
