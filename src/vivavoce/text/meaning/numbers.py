"""Spoken numbers into digits, which translators carry over more surely than words."""

import re
from functools import cache

from vivavoce.text.languages import base

# The languages that text2num reads, and what it would mistake for numbers in each.
_NOT_NUMBERS = {
    "de": "hunderte|tausende|(?:gib|gebt|in|außer) acht|(?:von|viele|mehrere) Milli(?:onen|arden)",
    "en": "tens|hundreds|thousands|[mb]illions|ones|(?:few|several) \\w+",
    "es": "cientos de|miles|(?:de|los|varios|muchos|hay|son|a) millones|^millones",
    "fr": "(?:des?|les|plusieurs|quelques) milli(?:ons|ards)|pour cent",
    "it": "sei(?! (?:mil|ann|mes|giorn|ore|volt|euro|person))|(?:di|alcuni) milioni|per cento",
    "nl": "honderden|duizenden|miljoenen",
    "pt": "(?:de|os|vários|muitos) milhões|^milhões|por cento",
}
_HAN = frozenset(["ja", "yue", "zh"])

_VARIANTS = str.maketrans("〇兩两萬億點幺", "零二二万亿点一")
_DIGITS = "零〇一二三四五六七八九两兩幺"
_NUMERAL = f"(?:[{_DIGITS}十]|[百千](?=[{_DIGITS}][十百]))[{_DIGITS}十百千万萬亿億]*"
_HAN_NUMBER = re.compile(
    rf"(?<![\d几幾数數何百千万萬])(百分之)?({_NUMERAL}(?:[点點][{_DIGITS}]+(?![{_DIGITS}十分刻]))?)"
)


def reads_numbers(language: str) -> bool:
    """Whether `to_digits` knows the language's number words."""
    return base(language) in _NOT_NUMBERS.keys() | _HAN


def to_digits(text: str, language: str, *, lone: bool = False) -> str:
    """The text with its numbers as digits.

    A lone one or two stays a word, since it is often an article, a pronoun or part of an idiom,
    and so does any lone Han numeral. `lone` converts those too, as suits comparing two texts.
    """
    code = base(language)
    if code in _HAN:
        return _HAN_NUMBER.sub(lambda match: _han_digits(match, code, lone), text)
    if code not in _NOT_NUMBERS:
        return text
    from text_to_num import alpha2digit

    if code == "en":
        text = re.sub(r"\ba (?=(hundred|thousand|[mb]illion)\b)", "one ", text, flags=re.I)
        text = _english_year().sub(lambda match: _year_digits(match[0]), text)
    elif code == "de":  # text2num stops at the "eine" of a million, and at a hyphen.
        text = re.sub(r"\b[Ee]ine (?=Milli(on|arde)\b)|(?<=tausend|hundert)-(?=[a-z])", "", text)
    parts = re.split(rf"\b({_NOT_NUMBERS[code]})\b", text, flags=re.I)
    parts[::2] = [alpha2digit(part, code, threshold=0 if lone else 3) for part in parts[::2]]
    return "".join(parts)


@cache
def _english_year() -> re.Pattern[str]:
    unit = "(?:one|two|three|four|five|six|seven|eight|nine)"
    tens = rf"(?:twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)(?:[ -]{unit})?"
    teens = "ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    century = r"(?<!teen )(?<!ty )\b(?:fifteen|sixteen|seventeen|eighteen|nineteen|twenty)"
    after = rf"(?![ -](?:{tens}|{teens}|{unit}|hundred|thousand)\b)"
    return re.compile(rf"{century} (?:{tens}|{teens}|oh {unit})\b{after}", re.I)


def _year_digits(words: str) -> str:
    from text_to_num import text2num

    century, year = words.lower().replace(" oh ", " ").split(" ", 1)
    return str(100 * text2num(century, "en") + text2num(year, "en"))


def _han_digits(match: re.Match[str], code: str, lone: bool) -> str:
    import cn2an

    percent, numeral = match[1], match[2].translate(_VARIANTS)
    if not (percent or lone or _is_number(numeral, match.string[match.end() :])):
        return match[0]
    if set(numeral) <= set(_DIGITS):  # Read out digit by digit, as years and codes are.
        digits = "".join(str(cn2an.cn2an(digit)) for digit in numeral)
    else:
        if code == "ja":  # Japanese omits the one in 二千百, and never abbreviates 2500 as 二千五.
            numeral = re.sub(f"(?<![{_DIGITS}])([十百千])", r"一\1", numeral)
            numeral = re.sub(f"([百千万亿])([{_DIGITS}])$", r"\1零\2", numeral)
        try:
            digits = str(cn2an.cn2an(numeral, "normal"))
        except (ValueError, LookupError):  # Both mean that it is no well-formed number.
            return match[0]
    return f"{digits}%" if percent else digits


def _is_number(numeral: str, following: str) -> bool:
    """Tell numbers from idioms (七七八八, 十万火急) and estimates (三四个, 二三十, 二十几)."""
    if len(numeral) == 1 or following.startswith(("几", "幾", "火急", "不小心")):
        return False
    if set(numeral) <= set(_DIGITS):
        idiom = numeral in ("七七八八", "三三二二", "一二三")
        return len(numeral) >= 3 and not idiom
    whole = numeral.partition("点")[0]
    estimate = re.search("[一二三四五六七八九]{2}", whole)
    return not estimate and whole != "一五一十" and not numeral.endswith("一点一")
