"""Japanese readings by Open JTalk's dictionary, and their IPA as Kokoro learned it."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec

from vivavoce.document import Word
from vivavoce.errors import UnsupportedError
from vivavoce.text.pronunciation.phonemes import Phone, align, punctuate

_LOCK = threading.Lock()

# From the romanisation in Unicode's names of the kana, with small kana in capitals.
_SOUND_RULES = [
    ("TU", "ʔ"),
    ("si", "ɕi"),
    ("[zd]i", "ʥi"),
    ("ti", "ʨi"),
    ("tu", "ʦɨ"),
    ("su", "sɨ"),
    ("[zd]u", "zɨ"),
    ("ni", "ɲi"),
    ("hi", "çi"),
    ("hu", "ɸu"),
    ("wo", "o"),
    ("wa", "βa"),
    ("([kgbpmr])i", r"\1ʲi"),
    ("(?<![a-zɕʥʨɲçʲɸ])u(?=[AIEO])", "w"),
    ("(?<=[td])[eo]Y", "ʲY"),
    ("[ieouɨ]Y?(?=[AIUEO])|Y", ""),
    ("N(?=[mpb])", "m"),
    ("N(?=[kg])", "ŋ"),
    ("N(?=[ɲʨʥ])", "ɲ"),
    ("N(?=[ntdrzʦ])", "n"),
]
_LETTERS = str.maketrans("AIUEOuNrgyv", "aiɯeoɯɴɾɡjb")


def require() -> None:
    if find_spec("pyopenjtalk") is None:
        raise UnsupportedError(
            'Japanese speech needs a dictionary: run `pip install ".[ja]"` in the clone, '
            "or ask for text only (--formats srt,json)"
        )


def kana(words: Sequence[Word]) -> list[str]:
    """Each word's reading in katakana. Context decides it: 日 is カ in 五日, and ヒ alone."""
    text = "".join(word.text for word in words)
    morphemes = _analyse(text)
    # The analyser rewrites digits as numerals, so match it to each word as rewritten alone.
    alone = ["".join(written for written, _ in _analyse(word.text)) for word in words]
    owners = [index for index, written in enumerate(alone) for _ in written]
    positions = iter(align("".join(written for written, _ in morphemes), "".join(alone)))
    readings = [""] * len(words)
    for written, reading in morphemes if owners else ():
        spanned = [owners[next(positions)] for _ in written]
        # Shared out letter by letter, since a run of katakana words is analysed as one morpheme.
        letters = re.sub("[^ァ-ヴー]", "", reading)
        for mora in re.finditer("[ァ-ヴ][ァィゥェォャュョ]?ー*|ー", letters):
            readings[spanned[mora.start() * len(spanned) // len(letters)]] += mora[0]
    return readings


def pronounce(words: Sequence[Word]) -> list[Phone]:
    sounds = [_ipa(reading) for reading in kana(words)]
    return punctuate(words, [sound and f"{sound} " for sound in sounds])


@lru_cache(maxsize=4096)
def _analyse(text: str) -> tuple[tuple[str, str], ...]:
    require()
    import pyopenjtalk

    with _LOCK:
        nodes = pyopenjtalk.run_frontend(text) if text.strip() else []
    return tuple((node["string"], node["pron"]) for node in nodes if node["string"])


def _ipa(reading: str) -> str:
    sounds = ""
    for character in reading:
        *kind, name = unicodedata.name(character).split()
        upper = "SMALL" in kind or name == "N"
        sounds += "ː" if character == "ー" else name if upper else name.lower()
    for pattern, replacement in _SOUND_RULES:
        sounds = re.sub(pattern, replacement, sounds)
    return sounds.translate(_LETTERS)
