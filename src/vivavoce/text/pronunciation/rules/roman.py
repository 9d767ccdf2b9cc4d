"""Roman numerals: Henry VIII, Chapter IV, le XIXe siècle."""

import re

from vivavoce.text.pronunciation.numerals import Numerals
from vivavoce.text.pronunciation.rules import Match, after, before, rest, rewrite

_NUMERAL = r"(?=[IVXL])(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXL])"
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_ACRONYMS = ("IV", "XL", "XXX", "LV", "LI", "LX")  # unless a name or a counted noun comes first


def numerals(text: str, language: Numerals) -> str:
    def say(m: Match) -> str | None:
        numeral, suffix, stop = m.groups("")
        value, name = _value(numeral), before(m).rpartition("'")[2]
        if suffix:
            return (
                f"{value}{suffix}{stop}"
                if numeral == "I" or (numeral[0] != "L" and "r" not in suffix)
                else None
            )
        if numeral == "I" and language.is_a("after_pronoun", after(m)) and not stop:
            return None
        queen = language.is_a("queens", name)
        king = any(language.is_a("kings", each) for each in (name, name.removesuffix("s")))
        if name[:1].isupper() and (queen or king):
            inner_stop = language.code == "de" and re.search(r"\w", rest(m))
            return _regnal(value, queen, m, language) + ("" if inner_stop else stop)
        named = name.istitle() and name.isalpha() and len(name) > 3
        if not language.is_a("counted", name) and (
            len(numeral) == 1 or (numeral in _ACRONYMS and not (named and numeral == "IV"))
        ):
            return "-".join(numeral) + stop
        if language.code == "es" and language.is_a("article", name) and after(m):
            return language.ordinal(value, language.is_a("feminine", after(m)))
        return f"{value}{stop}"

    if "kings" not in language.patterns:
        return text
    suffixes = "ers?|res?|ère|èmes?|es?" if language.code == "fr" else "(?!)"
    return rewrite(rf"(?<![\w.-])({_NUMERAL})({suffixes})?(?![\w-]|\.\w|'(?!s\b))(\.)?", say, text)


def _value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in numeral]
    return sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))


def _regnal(value: int, queen: bool, m: Match, language: Numerals) -> str:
    ordinal = language.ordinal(value, queen)
    if language.code == "en":
        return f"the {ordinal}"
    if language.code != "de":
        return ordinal if value <= (1 if language.code == "fr" else 10) else language.spell(value)
    earlier = before(m, 3 if language.is_a("title", before(m, 2)) else 2)
    if language.is_a("dative", earlier):
        return f"{'der' if queen else 'dem'} {ordinal}n"
    if not queen and not language.is_a("kings", before(m)):  # the genitive, as in Ludwigs XIV.
        return f"des {ordinal}n"
    return f"{'die' if queen else 'der'} {ordinal}"
