"""Characters, capitals, abbreviations and addresses."""

import re
import unicodedata
from functools import cache, partial

from vivavoce.text.pronunciation.numerals import Numerals
from vivavoce.text.pronunciation.rules import STOP, Match, after, before, rest, rewrite

_COMPATIBLE = re.compile("[０-９Ａ-Ｚａ-ｚ％＄＆＋＝￥￡℃℉Ⅰ-Ⅿᵉʳᵈˢ㎏㎞㎝㎜]")
_PLAIN = str.maketrans({"’": "'", "´": "'", "‑": "-", "⁄": "/", "μ": "µ", "\n": " ", "\t": " "})
_READ_BY_ESPEAK = "+=°$€£¥"  # in every language; it reads most other symbols by code point
_SILENT = "*†‡•‣¶※\\#_^`‰"
_ADDRESS = r"\b(?:https?://)?([\w.+-]{1,64}@)?((?:[\w-]{1,63}\.){1,5}(?:%s))\b((?:/[\w-]+)*)"
_DOMAINS = "com|org|net|edu|gov|info|io|eu|uk|ca|ch|de|es|fr|it|mx"


def clean(word: str) -> str:
    """Plain letters and digits for full-width and other forms, and no control characters."""
    word = re.sub("[¼-¾⅐-⅞]", lambda m: " " + unicodedata.normalize("NFKC", m[0]), word)
    word = _COMPATIBLE.sub(lambda m: unicodedata.normalize("NFKC", m[0]), word)
    word = re.sub(r"\d", lambda digit: str(int(digit[0])), word.translate(_PLAIN))
    word = re.sub(
        "[\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\u20e3\ufe00-\ufe0f\ufeff]", "", word
    )
    kept = (c for c in word if unicodedata.category(c) not in ("Cc", "Cs", "Co", "Cn"))
    return unicodedata.normalize("NFC", "".join(c for c in kept if ord(c) < 0x1F000)).strip()


def capitals(text: str, language: Numerals) -> str:
    """In a text that is all capitals, they do not mark acronyms: IT IS US."""

    def say(m: Match) -> str | None:
        word = m[0].capitalize()
        short = word in ("It", "Us", "Who", "Dr", "St", *map(_key, language.abbreviations))
        return word if len(word) > 3 or (short and before(m) != "THE") else None

    if not text.isupper() or "\n" not in text:
        return text
    return rewrite(r"\b(?![IVXL]+\b)[^\W\d]+\b", say, text)


def addresses(text: str, language: Numerals) -> str:
    def say(m: Match) -> str:
        address = "".join(m.groups("")).replace("www", "W-W-W")
        return re.sub("[.@/]", lambda mark: f" {language.words[mark[0]]} ", address)

    return rewrite(_ADDRESS % _DOMAINS, say, text) if "@" in language.words else text


def abbreviations(text: str, language: Numerals) -> str:
    if language.code == "en":
        text = rewrite(rf"\b(St|Dr)\b{STOP}", _title_or_street, text)
    if language.code == "de":
        text = re.sub(rf"(?<=\w)str(?=\.){STOP}", "straße", text)
    for table, following in ((language.abbreviations, ""), (language.before_numbers, r"\s?\d")):
        known = {_key(short): said for short, said in table.items()}
        pattern = rf"(?<![\w.'-]){_abbreviated(tuple(table))}(?={following})"
        text = rewrite(pattern, partial(_expansion, known), text)
    # The stops of initials end no sentence.
    text = rewrite(rf"(?<![\w.])[A-Z](?:\.[A-Z])+\b{STOP}", lambda m: "-".join(_key(m[0])), text)
    return re.sub(r"(?<![\w.°'-])([A-HJ-Z])\.(?=\s\w)", r"\1", text)


def symbols(text: str, language: Numerals) -> str:
    """Say the symbols that have a word, and drop the rest, such as ♪."""

    def say(m: Match) -> str | None:
        if m[0] in language.symbols:
            return f" {language.symbols[m[0]]} "
        silent = unicodedata.category(m[0]) in ("Sc", "Sm", "So") or m[0] in f"{_SILENT}/"
        return " " if silent and m[0] not in _READ_BY_ESPEAK else None

    return re.sub(r" +(?=[.,])", "", rewrite(r"[^\w\s]|[_²³]", say, text))


def _title_or_street(m: Match) -> str:
    title, street = ("Saint", "Street") if m[1] == "St" else ("Doctor", "Drive")
    named = re.fullmatch(r"[A-Z\d]\w+", before(m)) and before(m, 2)
    numbered = before(m, 2).isdecimal() or before(m)[:1].isdecimal()
    is_title = after(m)[:1].isupper() and not (named and numbered)
    return title if is_title or (m[1] == "Dr" and not named) else street


def _expansion(known: dict[str, str], m: Match) -> str:
    return known[_key(m[0])] + " " * rest(m)[:1].isalnum()


def _key(short: str) -> str:
    return re.sub(r"[.\s]", "", short)


@cache
def _abbreviated(shorts: tuple[str, ...]) -> str:
    """Their pattern. A space after an inner stop is optional, and so is an unlisted last stop."""

    def pattern(short: str) -> str:
        stem = re.escape(short.removesuffix(".")).replace(r"\.", r"\.\s?")
        end = r"(?![^\W\d])" if short[-1].isalpha() or short[-1] == "." else ""
        return stem + end + (r"(?=\.)" if short.endswith(".") else "") + STOP

    return f"(?:{'|'.join(map(pattern, sorted(shorts, key=len, reverse=True))) or '(?!)'})"
