"""How long a word is to say, guessed from its spelling in any script."""

import math
import re
import unicodedata

_VOWELS = re.compile("[aeiouyæøœıəаеиоуыэюяієәөүұαεηιουω]+")
_ALPHABETIC = re.compile("[a-zß-ʯα-ԯ]")
_SYLLABIC = re.compile("[\u1200-\u137f\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SYLLABLE_S = 0.18  # in read speech; it differs less between languages than between speakers


def syllables(text: str) -> float:
    """About the number of syllables, at least 1. Letters count too, as clusters take time."""
    text = unicodedata.normalize("NFC", text).lower()
    signs = len(_SYLLABIC.findall(text))
    plain = unicodedata.normalize("NFD", _SYLLABIC.sub(" ", text))
    letters = len(_ALPHABETIC.findall(plain))
    others = sum(map(str.isalpha, plain)) - letters  # Arabic, Devanagari: few vowels are letters.
    digits = sum(map(str.isdecimal, plain))
    return max(
        1.0, signs + len(_VOWELS.findall(plain)) / 2 + letters / 6 + others / 2 + 1.6 * digits
    )


def pace(count: float, seconds: float) -> float:
    """The rate of so many syllables against that of read speech. A few of them move it less."""
    return float((_SYLLABLE_S * count / seconds) ** (1 - math.exp(-count / 4))) if seconds else 1.0
