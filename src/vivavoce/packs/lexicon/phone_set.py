"""A small phone set that serves any language, and rules that spell its phones."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

VOWELS = tuple("aɛeiɔouəyø")
PHONES = (*VOWELS, *"pbtdkgmnɲŋfvszʃʒxhlrwj")
"""Coarse on purpose: a distinction that is heard unreliably would split words in two."""

_NEAREST = {
    "a": "æɑɐʌɶ",
    "ɛ": "ε",
    "i": "ɪɨᵻı",
    "ɔ": "ɒ",
    "u": "ʊɯʉ",
    "ə": "ɜɚɝɘɤɞɵ",
    "y": "ʏ",
    "ø": "œ",
    "b": "ɓβʙ",
    "t": "ʈ",
    "d": "ðɗɖ",
    "k": "cq",
    "g": "ɡɢɠɣɟ",
    "m": "ɱ",
    "n": "ɳɴ",
    "f": "ɸ",
    "v": "ʋ",
    "s": "θ",
    "ʃ": "ɕʂɬ",
    "ʒ": "ʑʐ",
    "x": "χħ",
    "h": "ɦ",
    "l": "ɫɭʎɺ",
    "r": "ɾɹɻɽʀʁ",
    "w": "ɥʍ",
    "j": "ʝ",
}
_FOLDED = {symbol: phone for phone in PHONES for symbol in phone + _NEAREST.get(phone, "")}


def fold(ipa: str) -> tuple[str, ...]:
    """The nearest `PHONES`. Tones, length, other marks and unknown symbols are dropped."""
    symbols = unicodedata.normalize("NFD", ipa.lower().replace("ç", "x"))
    return tuple(_FOLDED[symbol] for symbol in symbols if symbol in _FOLDED)


def without_accents(text: str) -> str:
    """Tone marks go too. Vowel signs of other scripts stay."""
    letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", letters)


@cache
def spellings() -> dict[str, dict[str, str]]:
    """The built-in rules, by name."""
    return tomllib.loads((files(__package__) / "phone_set.toml").read_text("utf-8"))


def spell(phones: Iterable[str], rules: Mapping[str, str]) -> str:
    """Letters for phones. A rule's key is one or more phones; the longest that fits is used."""
    left, letters = list(phones), ""
    while left:
        size = next((n for n in (4, 3, 2) if " ".join(left[:n]) in rules), 1)
        letters += rules.get(" ".join(left[:size]), left[0])
        del left[:size]
    return unicodedata.normalize("NFC", re.sub(r"\s", "", letters))
