"""Finds what did not survive a translation: a number, a negation, the language."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from vivavoce.document import Flag, Line, Link, Sentence
from vivavoce.protocols import Translation
from vivavoce.text.identify import is_foreign
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_text
from vivavoce.text.meaning.negation import is_unanswered, negations
from vivavoce.text.meaning.numbers import reads_numbers
from vivavoce.text.meaning.quantities import Quantity, quantities

Judge = Callable[[Sentence, Translation, str], Translation]
"""Gives a sentence's translation into a language its flags and its final confidence."""

_GAIN = 0.03  # in confidence, which a second try must bring
_FAULT = 0.25  # what a wrong number or negation weighs against the confidence


def checks(source: Line, target: Line, links: Sequence[Link] = ()) -> tuple[Flag, ...]:
    """What to check in any translation, a person's too. One that was declined has its own flag."""
    said, written = plain_text(source), plain_text(target)
    if not written:
        return ()
    texts = said, source.language, written, target.language
    found = {
        Flag.UNTRANSLATED: _untranslated(*texts),
        Flag.NUMBER: numbers_differ(*texts),
        Flag.NEGATION: is_unanswered(source, target, links) if links else negations_differ(*texts),
    }
    return tuple(flag for flag, is_found in found.items() if is_found)


def faults(source: str, language: str, target: str, to: str) -> tuple[Flag, ...]:
    """What can be found wrong with a model's translation without links."""
    found = {
        Flag.UNTRANSLATED: _untranslated(source, language, target, to),
        Flag.NUMBER: numbers_differ(source, language, target, to),
        Flag.NEGATION: negations_differ(source, language, target, to),
        Flag.MEANING: bool(target) and is_much_shorter(target, source),
    }
    return tuple(flag for flag, is_found in found.items() if is_found)


def by_rules(sentence: Sentence, answer: Translation, to: str) -> Translation:
    """The `Judge` that needs no model."""
    found = faults(plain_text(sentence.source), sentence.source.language, answer.text, to)
    return replace(answer, flags=tuple(dict.fromkeys(answer.flags + found)))


def best_index(judged: Sequence[Translation]) -> int:
    """The first, unless another is clearly better. One that merely escapes a flag is not."""

    def merit(index: int) -> tuple[bool, bool, float]:
        answer = judged[index]
        wrong = sum(flag != Flag.MEANING for flag in answer.flags)
        score = answer.confidence - _FAULT * wrong - _GAIN * (index > 0)
        # A copy of the source seems to keep all of its meaning.
        return bool(answer.text), Flag.UNTRANSLATED not in answer.flags, score

    return max(range(len(judged)), key=merit)


def is_much_shorter(translation: str, source: str) -> bool:
    return size(translation) < 0.45 * size(source) - 6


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
    return copied or is_foreign(target, to)


def size(text: str) -> float:
    """About how many Latin letters the text is worth, whatever its script."""
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in text)
    return sum(unicodedata.category(character)[0] in "LMN" for character in text) + 1.5 * wide


def _exact(quantity: Quantity) -> bool:
    return len(quantity.digits.strip("0")) >= 3
