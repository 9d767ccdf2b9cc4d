"""Money and measures, with their scales: $2.5bn, 13,60 €, 39ft, 5 %."""

import re

from vivavoce.text.pronunciation.numerals import Numerals
from vivavoce.text.pronunciation.rules import STOP, Match, after, any_of, before, rest, rewrite
from vivavoce.text.wordlists import wordlists

_CURRENCIES: dict[str, str] = wordlists("units")["currencies"]
_CURRENCY = any_of(_CURRENCIES)
_SCALES = {"k": 3, "K": 3, "Tsd": 3, "tn": 12, "trn": 12, "T": 12}
_SCALES |= dict.fromkeys(["m", "M", "mn", "MM", "Mio", "Mill", "mill"], 6)
_SCALES |= dict.fromkeys(["b", "B", "bn", "Bn", "Md", "Mds", "Mrd"], 9)
_SCALE = rf"{any_of(_SCALES)}(?![^\W\d]|[/'])"
_LARGE = r"(?i:[mb]illi[oa]\w+|trillions?|[mb]ill[oó]n\w*|milh\w+|mili[oa]\w+)\b"
_SCALE_WORD = rf"(?:(?:mil\s)?{_LARGE}|(?i:thousand|tausend)|mille\b|mil\b|[万萬亿億]+)"
_COUNTRIES = re.compile(  # ICU names a currency's country, where speakers would not.
    "(US|British|Japanese|Indian|South Korean|Russian|Britische[s]?|Japanischer?) |US-|英国"
    "| (des États-Unis|estadounidenses?|statunitens[ei]|sterling|esterlinas?)"
    "| (japonais|japon[eé]s(es)?)"
)


def currency_last(text: str, language: Numerals) -> str:
    """Put a currency where it is said: $5-10m as 5-10m $."""
    number = rf"{language.written}(?:\s?{_SCALE_WORD}|\s?{_SCALE})?"
    pattern = (
        rf"(?<![A-Z\d])({_CURRENCY})(?:(?<!\d\s.)(?<!\d\s...)\s)?({number}(?:[-–]\1?{number})?)"
    )
    text = rewrite(pattern, lambda m: f"{m[2].replace(m[1], '')} {m[1]}", text)
    return re.sub(r"(?<=\d),[-–]+(?!\d)", "", text)  # 5,- €


def scales(text: str, language: Numerals) -> str:
    def say(m: Match) -> str | None:
        money = re.match(rf"\s?(?:{_CURRENCY}|(?:de\s|d')?(?i:euro|dol|dól))", rest(m))
        plain = m[3] in ("bn", "tn", "mn", "Mio", "Mrd", "Tsd", "Mds") or m[0].endswith(f"{m[1]}k")
        counted = m[3] in ("m", "M") and language.is_a("plural", after(m))
        if not (money or plain or counted):
            return None
        value = 10.0 ** _SCALES[m[3]] * (1 if m[1] == "1" else 5)
        word = re.sub(r"^\d+\s?", "", language.format("number,::compact-long", value))
        return f"{m[1]}{m[2] or ' '}{word}"

    if "per" not in language.words:
        return text
    return rewrite(
        rf"({language.written})(\s)?({any_of(_SCALES)})(?:(?![^\W\d]|[/']){STOP})", say, text
    )


def measures(text: str, language: Numerals) -> str:
    units = wordlists("units")["units"] | language.units
    units = {sign: unit if unit == "percent" else f"unit/{unit}" for sign, unit in units.items()}
    units |= {sign: f"currency/{code}" for sign, code in _CURRENCIES.items()}

    def rate(m: Match) -> str | None:
        """What follows a slash: 5 €/kg, $20/month."""
        name = _with_unit("", units[m[2]], 1, "", language) if m[2] in units else m[2]
        return None if m[0] in units else f"{m[1]} {language.words['per']} {name}"

    def say(m: Match) -> str | None:
        written, scale, gap, sign = m.groups("")
        unit = units[sign]
        if sign == "in" and gap and before(m) != "ft":
            return None
        # English has the singular before a noun: a ten-kilometer race, a $5 million deal.
        attribute = gap == "-" or (
            language.is_a("determiner", before(m)) and not language.is_a("no_noun", after(m))
        )
        if scale or "/" in written:
            amount = language.count(written, scale.strip()) if scale else written
            amount += re.sub("^(?=[a-z])", " ", scale)
            return _with_unit(amount, unit, 1 if attribute else 100, gap, language)
        price = re.fullmatch(r"(.+)[.,](\d\d)", written)
        if price and sign in _CURRENCIES and language.code not in ("ja", "zh"):
            return _price(price[1], int(price[2]), unit, language)
        return _measure(written, unit, gap, language, attribute)

    if not language.spelled:
        return text
    if language.code == "en":
        text = re.sub(r"\b(\d)['′] ?(\d\d?)(?:\"|″|''|”)", r"\1 foot \2", text)
        text = re.sub(r"(?<![\w.,])(\d\d?)p\b", lambda m: f"0.{m[1]:0>2} £", text)
        text = re.sub(r"\bsq\.?(\s)(ft|km|mi|m)\b", r"sq\2\1", text)
    if language.code == "fr":  # a height
        text = re.sub(r"\b([12]m)(\d\d)\b", r"\1 \2", text)
    text = re.sub(r"(?<=\d)(\s?)[°º] ?([CF])\b", r"\1°\2", text)
    if "per" in language.words:
        text = rewrite(rf"(?:(?<=\d)|(?<=\d\s))({any_of(units)})/([^\W\d]+)", rate, text)
    number = rf"(?:\b\d{{1,3}}\s)?\d/\d\d?|{language.written}"
    amount = rf"({number})(\s?{_SCALE_WORD})?(?:\sde(?=\s{_CURRENCY}))?"
    return rewrite(rf"{amount}(\s|-)?({any_of(units)})(?:(?<=[%$€£])|(?![\w']))", say, text)


def _price(whole: str, cents: int, unit: str, language: Numerals) -> str:
    """As shoppers say it: ten euros sixty."""
    if whole == "0" and cents and "cents" in language.words:
        coin = language.words["cents"].removesuffix("s" * (cents == 1))
        if (language.code, unit) == ("en", "currency/GBP"):
            coin = "penny" if cents == 1 else "pence"
        return f"{language.count(str(cents), coin)} {coin}"
    said = _measure(whole, unit, "", language)
    return f"{said} {language.words.get('with', '')} {language.spell(cents)}" if cents else said


def _measure(written: str, unit: str, gap: str, language: Numerals, singular: bool = False) -> str:
    count = int(written) if written.isdecimal() and len(written) < 4 else 100
    count = 1 if singular and language.code == "en" else count
    noun = [*_with_unit("", unit, count, "", language).split(), ""][0]
    return _with_unit(language.count(written, noun), unit, count, gap, language)


def _with_unit(amount: str, unit: str, count: int, gap: str, language: Numerals) -> str:
    """Words for an amount, and the unit's name in its place and in the plural for `count`."""
    if language.code == "zh" and unit in ("percent", "currency/JPY"):
        return f"百分之{amount}" if unit == "percent" else f"{amount}元"
    style = f"number,::{unit} precision-integer unit-width-full-name"
    phrase = _COUNTRIES.sub("", language.format(style, count))
    first, _, last = re.sub(r"\d+", "0", phrase).rpartition("0")
    if "of" in language.words and unit != "percent" and re.search(f"{_LARGE}$", amount):
        elided = language.code == "fr" and last.strip()[0] in "aeiouh"
        last = " " + ("d'" if elided else f"{language.words['of']} ") + last.strip()
    return first + amount + (f"\n{last.lstrip()}" if gap == "\n" else last)
