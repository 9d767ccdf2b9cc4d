"""Dates and times of day."""

import re
from contextlib import suppress
from datetime import datetime

from vivavoce.text.pronunciation.numerals import Numerals
from vivavoce.text.pronunciation.rules import STOP, Match, after, before, rewrite

_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_START, _END = r"(?<![\w./:-])", r"(?!\d|[./:-]\d)"
_HOUR, _MINUTE = r"(?<![\d:])(?<!\d[.,])(2[0-4]|[01]?\d)", r"([0-5]\d)(?!\d|[:.,]\d)"


def numeric_dates(text: str, language: Numerals) -> str:
    """Write 2014-03-05, 12/25/2024 or 24.12. with the month's name. Later rules say the numbers."""

    def written(year: str, month: str, day: str) -> str | None:
        century = (2000 if year < "50" else 1900) if len(year) == 2 else 0
        with suppress(ValueError):
            date = datetime(century + int(year or 2000), int(month), int(day), 12)
            return language.format("date,long" if year else "date,::MMMMd", date)
        return None

    def either_order(first: str, mark: str, second: str, year: str = "") -> str | None:
        if language.month_first and mark != ".":
            first, second = second, first
        return written(year, second, first) or written(year, first, second)

    def yearless(m: Match) -> str | None:
        is_date = language.is_a("before_date", before(m)) and len(m[0]) > 3 and m[0] != "9/11"
        return either_order(m[1], m[2], m[3]) if is_date else None

    if not language.spelled:
        return text
    text = rewrite(
        rf"{_START}(\d{{4}})([/-])(\d\d)\2(\d\d){_END}", lambda m: written(*m.group(1, 3, 4)), text
    )
    # Without its century, 1.2.10 is more likely a version, and 4-4-20 a code.
    year = r"\d{4}|(?<=/)\d\d|(?<=\d\d\.\d\d\.)\d\d"
    text = rewrite(
        rf"{_START}({_DAY})([./-])({_DAY})\2({year}){_END}",
        lambda m: either_order(*m.groups()),
        text,
    )
    short = rf"(\.)({_DAY})(?=\.){STOP}" if language.code == "de" else rf"(/)({_DAY})"
    return rewrite(rf"{_START}({_DAY}){short}{_END}", yearless, text)


def days(text: str, language: Numerals) -> str:
    """Days beside a month's name, where the digits alone do not show the ordinal."""
    month, day = language.months, rf"{_START}{_DAY}(?:st|nd|rd|th)?(?![\w%]|[.,:]\d)"

    def ordinals(text: str, article: str = "") -> str:
        return re.sub(r"(\d+)\w*", lambda m: article + language.ordinal(int(m[1])), text)

    def day_first(m: Match) -> str:
        said = f"{ordinals(m[1], 'the ')} of{m[2]}"
        return said.removeprefix("the ") if before(m).lower() == "the" else said

    if language.code == "fr":
        return re.sub(rf"{_START}0?1(?=\s{month})", "premier", text)
    if language.code != "en":
        return text
    span = rf"{day}(?:\s(?:to|and)\s{day})?"
    text = rewrite(rf"({span})(\s{month})\b(?!\s{day})", day_first, text)
    return rewrite(rf"\b{month}\s{span}", lambda m: ordinals(m[0]), text)


def times(text: str, language: Numerals) -> str:
    def twelve_hour(m: Match) -> str:
        hour = language.count(str(int(m[1])), "hora")
        time = _time(m[1], m[2], language) if int(m[2] or 0) else hour
        return f"{time}{m[3] or ' '}{m[4].upper()}-M"

    def duration(m: Match) -> str:
        parts = zip(m.groups(), ("h", "min", "sec"), strict=True)
        return " ".join(f"{int(n)} {unit}" for n, unit in parts if int(n)) or "0"

    def elapsed(m: Match) -> str | None:
        """Minutes and seconds: of a match, a race or a song."""
        if language.is_a("hour_word", after(m)) or not language.is_a("before_elapsed", before(m)):
            return None
        return _elapsed(m[1], m[2], language)

    def clock(m: Match) -> str:
        return _time(m[1], m[2] or "0", language)

    def dotted(m: Match) -> str | None:
        is_time = language.is_a("before_time", before(m)) or language.is_a("zone", after(m))
        return clock(m) if is_time else None

    if language.code in ("en", "es"):
        half = rf"(\s)?([apAP])(?:\.\s?)?[mM]\b{STOP}"
        text = rewrite(rf"{_HOUR}(?:[:.]{_MINUTE})?{half}", twelve_hour, text)
    text = rewrite(
        rf"{_HOUR}:{_MINUTE}\s([mM]inut\w+)", lambda m: f"{int(m[1])} {m[3]} {int(m[2])}", text
    )
    text = rewrite(rf"{_HOUR}:([0-5]\d):{_MINUTE}", duration, text)
    if "minutes" in language.words:
        text = rewrite(rf"(?<![\d:.,])(\d\d?):{_MINUTE}", elapsed, text)
    text = rewrite(rf"{_HOUR}[:.]{_MINUTE}\s?{language.pattern('hour_word')}\b", clock, text)
    text = rewrite(rf"{_HOUR}\.{_MINUTE}(?!\s?[%€$])", dotted, text)
    hours = r"\s?[hH]\s?" if language.code in ("fr", "pt") else "h"
    return rewrite(rf"{_HOUR}(?::|{hours}){_MINUTE}(?:\s?min\b)?", clock, text)


def _elapsed(minutes: str, seconds: str, language: Numerals) -> str:
    word = language.words["minutes"].removesuffix("n" if language.code == "de" else "s")
    word = word if int(minutes) == 1 else language.words["minutes"]
    first = language.count(str(int(minutes)), word)
    if not int(seconds):
        return f"{first} {word}"
    between = {"en": "oh" * (int(seconds) < 10), "es": ""}.get(language.code, word)
    return f"{first} {between} {language.spell(int(seconds))}"


def _time(hour_digits: str, minute_digits: str, language: Numerals) -> str:
    hour, minute, code = int(hour_digits), int(minute_digits), language.code
    word = language.words.get("hours", "")
    hours, minutes = language.count(str(hour), word), language.spell(minute)
    if code in ("ja", "zh"):
        return hours + ("時" if code == "ja" else "点") + f"{minutes}分" * bool(minute)
    if not minute:
        return f"{hours} {'hundred' if code == 'en' and not 0 < hour <= 12 else word}"
    if code == "en":
        return f"{hours} {'oh ' * (minute < 10)}{minutes}"
    if code == "fr":
        minutes = language.count(str(minute), "minutes")
    return f"{hours} {word if code in ('de', 'fr') else language.words.get('and', '')} {minutes}"
