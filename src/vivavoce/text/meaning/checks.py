"""Finds what did not survive a translation: a number, a negation, a clause, the language."""

import re
import unicodedata

from vivavoce.document import Flag, Line
from vivavoce.text.identify import is_foreign
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_text
from vivavoce.text.meaning.negation import negations
from vivavoce.text.meaning.numbers import reads_numbers
from vivavoce.text.meaning.quantities import Quantity, quantities


def checks(source: Line, target: Line) -> tuple[Flag, ...]:
    """What a person should check. A translator that declined has flagged that itself."""
    translation = plain_text(target)
    if not translation:
        return ()
    return faults(plain_text(source), source.language, translation, target.language)


def faults(source: str, language: str, target: str, to: str) -> tuple[Flag, ...]:
    found = {
        Flag.UNTRANSLATED: _untranslated(source, language, target, to),
        Flag.NUMBER: numbers_differ(source, language, target, to),
        Flag.NEGATION: negations_differ(source, language, target, to),
    }
    return tuple(flag for flag, is_found in found.items() if is_found)


def numbers_differ(source: str, language: str, target: str, to: str) -> bool:
    said, written = quantities(source, language), quantities(target, to)
    lost, added = said.missing_from(written), written.missing_from(said)
    if lost and added:
        return True
    # Where number words cannot be read, only a number too exact to be spelled out is missed.
    return any(reads_numbers(to) or _exact(each) for each in lost) or any(
        reads_numbers(language) and max(each.readings, default=0) >= 2 for each in added
    )


def negations_differ(source: str, language: str, target: str, to: str) -> bool:
    said, written = negations(source, language), negations(target, to)
    if said is None or written is None:
        return False
    # "Unable" on one side may answer for a "not" on the other, unless both sides have such a word.
    return any(
        a.sure + max(a.implied, min(a.maybe, b.maybe) * (a.sure > b.sure)) > b.sure + b.maybe
        for a, b in ((said, written), (written, said))
    )


def _untranslated(source: str, language: str, target: str, to: str) -> bool:
    if base(language) == base(to):
        return False
    if not target:
        return any(map(str.isalnum, source))
    words = re.findall(r"[^\W\d_]+", source)
    copied = words == re.findall(r"[^\W\d_]+", target) and sum(map(str.islower, words)) >= 2
    return copied or is_foreign(target, to) or size(target) < 0.45 * size(source) - 6


def size(text: str) -> float:
    """About how many Latin letters the text is worth, whatever its script."""
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in text)
    return sum(unicodedata.category(character)[0] in "LMN" for character in text) + 1.5 * wide


def _exact(quantity: Quantity) -> bool:
    return len(quantity.digits.strip("0")) >= 3
