"""A language's words for numbers, units and dates, from ICU's locale data and spelling.toml."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from icu4py.messageformat import MessageFormat

from vivavoce.text.languages import base
from vivavoce.text.wordlists import wordlists

NEVER = "(?!)"


@dataclass(frozen=True)
class Numerals:
    """Where ICU cannot spell a language's numbers, they stay digits, which espeak-ng reads.

    The fields after `code` are described in spelling.toml.
    """

    tag: str
    code: str
    words: dict[str, str] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)
    ordinals: dict[str, str] = field(default_factory=dict)
    fractions: dict[str, list[str]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)
    abbreviations: dict[str, str] = field(default_factory=dict)
    before_numbers: dict[str, str] = field(default_factory=dict)

    @cached_property
    def spelled(self) -> bool:
        """For a language that it has no rules for, ICU answers in English or the user's own."""
        stand_ins = {_message(code, "spellout").format({"value": 21}) for code in ("en", "qaa")}
        return bool(self.words) or self.format("spellout", 21) not in stand_ins

    @cached_property
    def written(self) -> str:
        """The pattern of a number, with its grouping and decimal marks."""
        group = "000" if self.code in ("en", "ja", "zh") else r"\d{3}"
        spaced = rf"[1-9]\d{{0,2}}(?:\s{group}){{1,4}}(?!\d)(?:,\d+)?"
        return rf"(?<!\d)(?:{spaced}|\d++(?:[.,\u00a0\u202f]\d++){{0,6}}+)"

    @cached_property
    def months(self) -> str:
        """The pattern of a month's name."""
        days = (datetime(2000, month, 15) for month in range(1, 13))
        return f"(?:{'|'.join(re.escape(self.format('date,MMMM', day)) for day in days)})"

    @cached_property
    def month_first(self) -> bool:
        return _message(self.tag, "date,short").format({"value": datetime(2033, 1, 22)})[0] == "1"

    def pattern(self, name: str) -> str:
        return f"(?:{self.patterns.get(name, NEVER)})"

    def is_a(self, name: str, word: str) -> bool:
        return bool(re.fullmatch(self.pattern(name), word, re.I))

    def format(self, style: str, value: Any) -> str:
        return _message(self.code, style).format({"value": value})

    def spell(self, number: float, rule: str = "numbering") -> str:
        if not self.spelled or self.code == "ja":  # Japanese is read later, with its counters.
            return str(number)
        return self.format(f"spellout,%spellout-{rule}", number).replace("\xad", "")

    def ordinal(self, number: int, feminine: bool = False) -> str:
        gender = "feminine" if feminine else "masculine"
        return self.spell(number, "ordinal" if self.code in ("de", "en") else f"ordinal-{gender}")

    def digits(self, digits: str) -> str:
        gap = "" if self.code == "zh" else " "
        return gap.join(self.spell(int(digit)) for digit in digits)

    def number(self, written: str) -> str:
        """Digits with any grouping and decimal marks; codes and long runs go digit by digit."""
        groups, marks = re.split(r"\D", written), re.findall(r"\D", written)
        grouped = len(groups[0]) <= 3 and groups[0] != "0" and len(groups[-1]) == 3
        point = _message(self.tag, "number").format({"value": 1.5})[1]
        if marks and (marks[-1] == point or not grouped):
            return self._decimal(groups[:-1], groups[-1])
        digits = "".join(groups)
        longest = 15 if (grouped and marks) or digits.endswith("000") else 6
        if len(digits) > longest or digits.startswith("0"):
            return self.digits(digits)
        return self.spell(int(digits))

    def count(self, written: str, noun: str) -> str:
        """A number in the form that agrees with its noun: veintiún años, une heure, ein Jahr."""
        digits = re.sub(r"[.\s](?=\d{3}\b)", "", written)
        if "feminine" not in self.patterns or not re.fullmatch(r"[1-9]\d{0,5}", digits):
            return self.number(written)
        if (self.code == "de" and digits != "1") or self.is_a("no_noun", noun):
            return self.number(written)
        gender = "feminine" if self.is_a("feminine", noun) else "masculine"
        said = self.spell(int(digits), f"cardinal-{gender}")
        # ICU leaves the hundreds before "mil" masculine: doscientas mil personas.
        return said.replace("ientos", "ientas") if gender == "feminine" else said

    def year(self, digits: str) -> str:
        year = int(digits)
        if self.code == "en" and 2000 <= year < 2010:
            return self.spell(year)
        return self.spell(year, "numbering" if self.code == "fr" else "numbering-year")

    def _decimal(self, groups: list[str], fraction: str) -> str:
        if self.code == "ja":
            return f"{''.join(groups)}.{fraction}"
        point = self.spell(0.5).removeprefix(self.spell(0)).removesuffix(self.spell(5))
        if any(len(group) != 3 for group in groups[1:]):  # a version, such as 3.11.7
            return point.join(map(self.number, [*groups, fraction]))
        singly = self.code in ("de", "en", "zh") or len(fraction) > 3
        after = self.digits(fraction) if singly else self.number(fraction)
        return (
            self.number(" ".join(groups) if len(groups[0]) <= 3 else "".join(groups))
            + point
            + after
        )


@cache
def numerals(language: str) -> Numerals:
    return Numerals(language, base(language), **wordlists("spelling").get(base(language), {}))


@cache
def _message(code: str, style: str) -> MessageFormat:
    return MessageFormat(f"{{value,{style}}}", code)
