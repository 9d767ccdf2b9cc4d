"""Restores the case of text in capitals, which text models copy or mistranslate."""

import re
from collections.abc import Callable

_ACRONYM = 4  # letters, at most
_ROMAN = re.compile("I|[IVX]{2,}")
_WORD = re.compile(r"(?<![\w.])([^\W\d_]+)(?:(['’])([^\W\d_]+))?(?!\w|\.\w)")
_OPENING = re.compile(r"(?:^|[.?!]\s)\W*")
_THREE_WORDS = re.compile(r"(?<!\S)(?=([^\s,]+ [^\s,]+ \S+))")  # Commas part a list of acronyms.


def truecase(text: str, split: Callable[[str], list[str]]) -> str:
    """Give each word in capitals the case in which the model's tokeniser knows it best.

    That is the one with the fewest subwords, so Paris, Wetter and FBI keep their capitals. Among
    lower-case text, capitals are taken for an acronym, except in a run or in a long common word.
    """
    runs = [m.span(1) for m in _THREE_WORDS.finditer(text) if all(map(str.isupper, m[1].split()))]
    shouted = {index for run in runs for index in range(*run)}
    all_capitals = text.isupper()
    openings = {match.end() for match in _OPENING.finditer(text)}

    def best(word: str) -> str:
        cases = [word.lower(), word.capitalize(), *[word] * (len(word) <= _ACRONYM)]
        return word if _ROMAN.fullmatch(word) else min(cases, key=lambda case: len(split(case)))

    def recased(word: re.Match[str]) -> str:
        if not word[0].isupper():
            return word[0]
        common = len(word[0]) > _ACRONYM and len(split(word[0].lower())) == 1
        if not (all_capitals or common or word.start() in shouted):
            return word[0]
        head, apostrophe, tail = word.groups("")
        cased = best(head) + apostrophe + (best(tail) if len(tail) > 2 else tail.lower())
        return cased[0].upper() + cased[1:] if word.start() in openings else cased

    return _WORD.sub(recased, text)
