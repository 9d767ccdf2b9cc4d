"""A person's edits of a line. They change its `text`, and its `words` still tell what it was."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from vivavoce.document import Line, Word
from vivavoce.text.languages import language
from vivavoce.text.marks import is_edited, make_line, parse_line
from vivavoce.text.punctuation import asks
from vivavoce.text.words import bare

# A letter of a script that puts spaces between words, where a name must not match part of one.
_LETTER = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3001-\u9fff]"


def revised(line: Line) -> Line:
    """The line with the words of its text. Those that stayed keep what was measured of them."""
    if not is_edited(line):
        return line
    from rapidfuzz.distance import Levenshtein

    old, new = line.words, parse_line(line.text, line.language).words
    steps = Levenshtein.opcodes([bare(w.text) for w in old], [bare(w.text) for w in new])
    words: list[Word] = []
    for _, run in groupby(steps, lambda step: step.tag == "equal"):
        parts = list(run)
        first, last = parts[0], parts[-1]
        at = words[-1].end if words else old[0].start if old else None
        words += _succeeding(
            old[first.src_start : last.src_end], new[first.dest_start : last.dest_end], at
        )
    fresh = make_line(words, line.language)
    return replace(line, text=fresh.text, words=fresh.words)


def wording(line: Line) -> str:
    """The words, and whether they ask: a comma or a capital is no reason to translate again."""
    space = " " * language(line.language).spaced
    said = space.join(filter(None, (bare(word.text) for word in line.words)))
    return said + "?" * asks(line.text, line.language)


def substituted(marked: str, names: Mapping[str, str]) -> str:
    """Marked text with each name, wherever it stands as a whole, replaced by its new form."""
    # New forms match too, and stay, so that Ann -> Ann Lee can be done twice.
    forms = sorted({*names, *filter(None, names.values())}, key=len, reverse=True)

    def swap(match: re.Match[str]) -> str:
        old = forms[(match.lastindex or 1) - 1]
        if old not in names:
            return match[0]
        if (match[0].count("*") - old.count("*")) % 2 == 0:
            return names[old]
        opened = len(re.findall(r"(?<!\\)\*", marked[: match.start()])) % 2
        return f"{names[old]}*" if opened else f"*{names[old]}"

    return re.sub("|".join(map(_pattern, forms)), swap, marked) if names else marked


def _pattern(name: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, name[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, name[-1]) else ""
    return before + "(" + r"\*?\s+\*?".join(map(re.escape, name.split())) + ")" + after


def _succeeding(old: Sequence[Word], new: Sequence[Word], at: float | None) -> Iterator[Word]:
    """New words in the place of old ones: one for one, or sharing out their time."""
    if len(old) == len(new):
        for was, now in zip(old, new, strict=True):
            word = replace(was, text=now.text, joined=now.joined)
            if bare(was.text) != bare(now.text):
                word = replace(word, spoken=None)
            same = was.stressed == now.stressed
            yield word if same else replace(word, emphasis=now.emphasis, profile=None)
        return
    start, end = (old[0].start, old[-1].end) if old else (at, at)
    if start is None or end is None:
        yield from new
        return
    times = np.linspace(start, end, len(new) + 1).tolist()
    yield from (replace(word, start=times[i], end=times[i + 1]) for i, word in enumerate(new))
