"""The rules of text normalisation, one module for each class of written form.

A rule rewrites a text that has one word on each line, and keeps the number of lines. So what is
said for a word can be given that word's stress, though a form may span several words.
"""

import re
from collections.abc import Callable, Iterable

Match = re.Match[str]

STOP = r"(?:\.(?![^\w$€£%]*$))?"
"""The full stop of an abbreviation, unless it also ends the text."""

_REACH = 40  # characters in which a neighbouring word is looked for


def rewrite(pattern: str, say: Callable[[Match], str | None], text: str) -> str:
    """Replace each match by what `say` returns, unless that is None."""

    def shared(match: Match) -> str:
        said, breaks = say(match), match[0].count("\n")
        if said is None:
            return match[0]
        if said.count("\n") == breaks:
            return said
        parts = " ".join(said.split()).rsplit(" ", breaks)
        lines = "\n" * (breaks + 1 - len(parts)) + "\n".join(parts)
        return " " * said.startswith(" ") + lines + " " * said.endswith(" ")

    return re.sub(pattern, shared, text)


def any_of(texts: Iterable[str]) -> str:
    """A pattern that matches the longest of the texts."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True))) or '(?!)'})"


def before(match: Match, back: int = 1) -> str:
    """A word before the match, with its punctuation; empty if there is none."""
    words = match.string[max(0, match.start() - _REACH) : match.start()].split()
    return words[-back] if len(words) >= back else ""


def rest(match: Match) -> str:
    return match.string[match.end() : match.end() + _REACH]


def after(match: Match) -> str:
    """The word after the match; empty if punctuation or the end comes first."""
    word = re.match(r"\s+([^\W\d]+)", rest(match))
    return word[1] if word else ""
