"""Telephone numbers, ranges, fractions, ordinals, years and plain numbers."""

import re

from vivavoce.text.pronunciation.numerals import Numerals
from vivavoce.text.pronunciation.rules import Match, after, any_of, before, rest, rewrite

_TELEPHONE = "|".join(
    [
        r"\+\d{1,3}(?:[\s.-]{0,2}\(?\d{1,10}\)?){2,6}",
        r"\(?0\d{1,4}\)?(?:\s?[/-]\s?\d{2,8}|\s\d{2,8}){1,5}",
        r"0\d(?:\.\d\d){4}",
        r"(?:1[\s-])?(?:\(\d{3}\)\s?|\d{3}[.-](?=\d{3}\D\d{4})|\d{3}-)\d{3}[.-]\d{3,4}",
        r"\d{3}-(?!\d\d00)\d{4}",
    ]
)
_CHINESE_MEASURE_WORDS = "个位只本次天年岁歲周种種条條張张件名小分倍家块塊公万萬亿億千個"


def thousands(text: str, language: Numerals) -> str:
    """Mexico writes 150,000, which cannot be a decimal. 1,500 can, and is read as in Spain."""
    if language.code != "es":
        return text
    return re.sub(r"(?<![\d.,])([1-9]\d{0,2}),000(?![\d%]|[.,]\d)", r"\1.000", text)


def telephones(text: str, language: Numerals) -> str:
    def group(digits: str) -> str:
        in_pairs = language.code == "fr" and len(digits) == 2
        return language.number(digits) if in_pairs else language.digits(digits)

    def say(m: Match) -> str | None:
        groups = re.findall(r"\d+", m[0])
        if len("".join(groups)) < 7:
            return None
        return "+" * m[0].startswith("+") + ", ".join(map(group, groups))

    def short(m: Match) -> str | None:
        meant = calling or (m[0], language.code) == ("911", "en")
        counts = language.is_a("plural", after(m)) and not language.is_a("call", after(m))
        return language.digits(m[0]) if meant and not counts else None

    calling = re.search(rf"(?i)\b{language.pattern('call')}\b", text)
    start, end = r"(?<![\w.,/$€£-])(?<!\d\s)", r"(?![\w%]|[.,:-]\d|\s\d{3}|\s?[$€£%])"
    spaced = r"|\d{3}\s\d{3}\s(?!000)\d{3,4}|\d{2,3}(?:\s\d{2,3}){3}(?<!000)" if calling else ""
    text = rewrite(rf"{start}(?:{_TELEPHONE}{spaced}){end}", say, text)
    return rewrite(rf"{start}{language.pattern('emergency')}{end}", short, text)


def ranges(text: str, language: Numerals) -> str:
    """10-20, 9am–5pm, and scores such as 3-1 and 3:1. Longer chains, as 4-4-2, get no word."""

    def say(m: Match) -> str | None:
        first, gap, mark, second = m.group(1, 2, 3, 4)
        whole = first.isdecimal() and max(len(first), len(second)) < 4
        is_time = whole and int(first) <= 24 and len(second) == 2
        if mark == ":" and (gap or not whole or is_time):
            return None
        halves = m.string.endswith("1/", 0, m.start())  # 14½-13½
        score = mark == ":" or halves or (whole and len(first) < 3 and int(first) >= int(second))
        word = language.words.get("score" if score else "to") or language.words.get("to", "")
        return f"{first}{gap or ' '}{word}{gap or ' '}"

    first = r"(?<![\w:.,-])(\d[\d.,:]{0,20}?(?: ?%|[ap]m|[ap]\.m\.|h\d?\d?|st|nd|rd|th|[skm]|bn)?)"
    return rewrite(rf"{first}(\s?)([-–~:])\2(?=(\d{{1,20}})(?!\d|-\d|-[A-Z]{{3}}))", say, text)


def fractions(text: str, language: Numerals) -> str:
    def say(m: Match) -> str:
        whole, top, bottom = m[1] or "", int(m[2]), int(m[3])
        proper = 0 < top < bottom and (bottom <= 10 or (top < 10 and bottom in (16, 32, 100, 1000)))
        if not (proper and language.fractions):
            over = "" if m[0] in ("9/11", "24/7") or top > 999 else language.words.get("over", "")
            return f"{whole}{m[2]} {over} {m[3]}"
        if whole and bottom == 2:
            whole = language.count(whole.strip(), "") if language.code == "de" else whole
            return whole + language.words["and_a_half"]
        part = language.ordinal(bottom)
        regular = [f"{part}l".capitalize()] * 2 if language.code == "de" else [part, f"{part}s"]
        part = language.fractions.get(m[3], regular)[top > 1]
        return f"{whole}{language.words['and'] * bool(whole)} {language.count(m[2], '')} {part}"

    return rewrite(r"(?<![\d/.,])(\d{1,3}\s)?(\d{1,4})/(\d{1,4})(?![\d/])", say, text)


def ordinals(text: str, language: Numerals) -> str:
    def say(m: Match) -> str:
        return language.spell(int(re.sub(r"\D", "", m[1])), language.ordinals[m[2]])

    def decade(m: Match) -> str:
        spoken = language.year(m[1]) if len(m[1]) == 4 else language.number(m[1])
        return spoken + m[2] if language.code == "de" else re.sub("ys$", "ies", f"{spoken}s")

    if language.code == "de":
        text = rewrite(r"(?<![\w.,])(\d{1,3})\.(?=\s+\w)", lambda m: _german(m, language), text)
    if ending := {"en": "'?s", "de": "er|ern"}.get(language.code):
        text = rewrite(rf"'?\b(\d{{1,3}}0)({ending})\b", decade, text)
    return rewrite(
        rf"\b(\d{{1,3}}(?:,\d{{3}})?|\d{{4,9}})({any_of(language.ordinals)})\b", say, text
    )


def signs(text: str, language: Numerals) -> str:
    minus = language.spell(-1).removesuffix(language.spell(1))
    text = re.sub(r"(?<![^\s(])[-−](?=\d)", "マイナス" if language.code == "ja" else minus, text)
    if "point" not in language.words:
        return text
    text = re.sub(
        r"(?<![^\s(])\.(\d+)", lambda m: f"{language.words['point']} {language.digits(m[1])}", text
    )
    text = rewrite(r"(?<=\d)\s?x\s?(?=\d)", lambda _: f" {language.words['by']} ", text)
    return re.sub(r"(?<=\d)x\b", f" {language.symbols['×']}", text)


def cardinals(text: str, language: Numerals) -> str:
    def say(m: Match) -> str:
        written, noun, code = m[0], after(m), language.code
        counts = language.is_a("plural", noun) and not language.is_a("before_year", before(m))
        if code in ("zh", "yue"):
            return _chinese(m, language)
        if re.fullmatch(r"1[1-9]\d\d|20\d\d", written) and not counts:
            return language.year(written)
        if code == "de" and written == "1":
            return _german_one(m, language)
        if noun.islower() and not re.fullmatch(language.months, noun):
            return language.count(written, noun)
        return language.number(written)

    if language.code == "en":
        text = rewrite(r"(?<=[A-Z])(\d{3,4})\b(?![.,]\d)", lambda m: _code(m[1], language), text)
        text = rewrite(r"(?<![\d.,])(\d{1,3})s\b", lambda m: _plural(m, language), text)
    text = re.sub(r"(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])", "-", text)
    text = re.sub(r"(?<=\d)[-–](?=\d)", ", ", text)  # The parts of 13-21-3 would run together.
    return rewrite(language.written, say, text)


def _code(digits: str, language: Numerals) -> str | None:
    """English says the digits of a flight or a model in pairs: BA2490, A380."""
    first, last = digits[:-2], digits[-2:]
    if first.startswith("0") or last == "00":
        return None
    return f"-{language.number(first)} {language.number(last).replace('zero', 'oh')}"


def _plural(m: Match, language: Numerals) -> str | None:
    """Of a named thing: MP3s, Boeing 747s."""
    glued = m.string[m.start() - 1].isalpha()
    if not (before(m)[:1].isupper() and (glued or len(m[1]) == 3)):
        return None
    said = (len(m[1]) == 3 and _code(m[1], language)) or f"-{language.number(m[1])}"
    return re.sub("xs$", "xes", f"{said if glued else said[1:]}s")


def _german(m: Match, language: Numerals) -> str | None:
    """A number with a stop is an ordinal after an article or before a month, and is declined."""
    word, ordinal = before(m).lower(), language.ordinal(int(m[1]))
    if word in ("der", "die", "das", "eine", "seine", "ihre"):
        return ordinal + "n" * (word == "der" and language.is_a("dative", before(m, 2)))
    adjective = before(m).islower() and word.endswith("en") and after(m)[:1].isupper()
    if language.is_a("declined", word) or (adjective and language.is_a("declined", before(m, 2))):
        return f"{ordinal}n"
    if language.is_a("feminine", after(m)) and word in ("", "in"):
        return ordinal
    known = re.fullmatch(f"{language.months}|Jahrhundert|Platz|Weltkrieg|bis|und", after(m))
    return f"{ordinal}r" if known or word in ("ein", "sein", "ihr", "als") else None


def _german_one(m: Match, language: Numerals) -> str:
    """It is eins when it stands alone or numbers something, and an article before a noun."""
    noun, word = after(m), before(m)
    if re.match(r"-[a-zäöü]", rest(m)):
        return "ein"
    if not noun[:1].isupper() or (word[:1].isupper() and before(m, 2)):
        return "eins"
    if noun != "Uhr" and language.is_a("dative", word):
        return "einer" if language.is_a("feminine", noun) else "einem"
    return language.count("1", noun)


def _chinese(m: Match, language: Numerals) -> str:
    following = rest(m).lstrip()[:1]
    if following == "年" and re.fullmatch(r"1[1-9]\d\d|20\d\d", m[0]):
        return language.year(m[0])
    if language.code == "yue":
        return language.number(m[0])
    if m[0] == "2" and following and following in _CHINESE_MEASURE_WORDS:
        return "二" if before(m).endswith("第") else "两"
    return re.sub("^二(?=[千万亿])", "两", language.number(m[0]))
