"""How long a word is to say, guessed from its spelling in any script."""

import math
import re
import unicodedata

_VOWELS = re.compile("[aeiouyæøœıəаеиоуыэюяієәөүұαεηιουω]+")
_ALPHABETIC = re.compile("[a-zß-ʯα-ԯ]")
_SYLLABIC = re.compile("[\u1200-\u137f\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_SHORTEST = 0.8
_SYLLABLE_S = 0.18  # in read speech; it differs less between languages than between speakers


def syllables(text: str) -> float:
    """Its length, in syllables of usual length.

    Letters tell that better than vowels do, since clusters take time. Even silent letters count:
    most stand for a long sound, as in "made" and "thought".
    """
    text = unicodedata.normalize("NFC", text).lower()
    signs = len(_SYLLABIC.findall(text))
    plain = unicodedata.normalize("NFD", _SYLLABIC.sub(" ", text))
    letters = len(_ALPHABETIC.findall(plain))
    others = sum(map(str.isalpha, plain)) - letters  # Arabic, Devanagari: few vowels are letters.
    digits = sum(map(str.isdecimal, plain))
    vowels = len(_VOWELS.findall(plain))
    return max(_SHORTEST, signs + 0.2 * vowels + 0.27 * letters + others / 2 + 1.6 * digits)


def pace(count: float, seconds: float) -> float:
    """The rate of so many syllables against that of read speech. A few of them move it less."""
    return (
        float((_SYLLABLE_S * count / seconds) ** (1 - math.exp(-count / 2.5))) if seconds else 1.0
    )
