"""Strings of digits, taken digit by digit so that "five *eight* one" can become 5*8*1."""

import re
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from vivavoce.audio.features import FLOOR, frames
from vivavoce.audio.pitch import STEP_S
from vivavoce.document import Line, Link, Word
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import make_line
from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.words import bare

Links = tuple[Link, ...]

_STRING = re.compile(r"\d{3,12}")
_SPELLED_OUT = re.compile(r"\d(-\d){2,11}|0\d{2,11}")  # No amount is written like this.
_SHORTEST_DIGIT_S = 0.2
_SILENCE_DB = 30
_GAP = 12  # frames; longer than the closure of a stop


def digits_of(word: Word, language: str) -> str:
    """The digits of a number, written either way; nothing for any other word."""
    text = to_digits(bare(word.text), language, lone=True)
    if any(map(str.isalpha, text)):
        return ""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def timed_digits(word: Word, clip: Clip) -> list[Word]:
    """A string's digits with their times; none if it may have been said as an amount."""
    spelled_out = _SPELLED_OUT.fullmatch(bare(word.text))
    if not (spelled_out or _STRING.fullmatch(bare(word.text))):
        return []
    assert word.start is not None and word.end is not None
    digits, hop = _split(word), round(STEP_S * RATE)
    power = np.square(frames(clip.between(word.start, word.end).samples, 3 * hop, hop)).mean(axis=1)
    level, slot = 10 * np.log10(power + FLOOR), len(power) / len(digits)
    if slot * STEP_S < _SHORTEST_DIGIT_S:
        return []
    ranges = [(round((k - 0.4) * slot), round((k + 0.4) * slot)) for k in range(1, len(digits))]
    cuts = [first + int(level[first:last].argmin()) for first, last in ranges]
    spans = []
    for first, last in pairwise([0, *cuts, len(level)]):
        sounding = np.flatnonzero(level[first:last] > level[first:last].max() - _SILENCE_DB)
        spans.append((first + int(sounding[0]), first + int(sounding[-1]) + 1))
    if not spelled_out and any(after[0] - before[1] < _GAP for before, after in pairwise(spans)):
        return []
    return [
        replace(digit, start=word.start + first * STEP_S, end=word.start + last * STEP_S)
        for digit, (first, last) in zip(digits, spans, strict=True)
    ]


def link_digits(source: Line, target: Line, links: Links) -> tuple[Line, Links]:
    """The target and links, with each string that has a stressed digit cut up and linked anew."""
    for run in _stressed_strings(source):
        said = [(i, digit) for i, digit in _digits(source) if i in run]
        written = _digits(target)
        string, digits = ("".join(digit for _, digit in side) for side in (said, written))
        owners = {
            match.start(): {j for j, _ in written[match.start() : match.end()]}
            for match in re.finditer(string, digits)
        }
        if owners:
            linked = {j for i, j in links if i in run}
            at = max(owners, key=lambda start: len(owners[start] & linked))
            others = tuple((i, j) for i, j in links if i not in run and j not in owners[at])
            target, others = _cut(target, others, owners[at])
            own = ((i, j) for (i, _), (j, _) in zip(said, _digits(target)[at:], strict=False))
            links = tuple(sorted({*others, *own}))
    return target, links


def _digits(line: Line) -> list[tuple[int, str]]:
    """Each digit of the line, with the index of its word."""
    return [(i, d) for i, word in enumerate(line.words) for d in digits_of(word, line.language)]


def _cut(line: Line, links: Links, chosen: set[int]) -> tuple[Line, Links]:
    """The line with the chosen words split, and the links to its other words renumbered."""
    parts = [_split(word) if j in chosen else [word] for j, word in enumerate(line.words)]
    links = tuple((i, sum(map(len, parts[:j]))) for i, j in links)
    return make_line((word for part in parts for word in part), line.language), links


def _split(word: Word) -> list[Word]:
    """A word for each digit; other characters stay with the digit before them."""
    texts = re.findall(r"\D*\d\D*|[〇零一二三四五六七八九]\W*", word.text)
    if "".join(texts) != word.text:
        return [word]
    first, *rest = (replace(word, text=text, pause_s=0.0) for text in texts)
    *digits, last = first, *(replace(digit, joined=True) for digit in rest)
    return [*digits, replace(last, pause_s=word.pause_s)]


def _stressed_strings(line: Line) -> list[list[int]]:
    """Runs of words that are digits said one by one, of which some but not all are stressed."""
    words = line.words
    if not any(word.stressed and digits_of(word, line.language) for word in words):
        return []

    def in_string(index: int) -> bool:
        count = len(digits_of(words[index], line.language))
        return count == 1 or (count > 1 and any(word.joined for word in words[index : index + 2]))

    runs = (list(run) for inside, run in groupby(range(len(words)), in_string) if inside)
    return [run for run in runs if len({words[index].stressed for index in run}) == 2]
