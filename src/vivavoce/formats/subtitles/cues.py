"""Sentences as new cues, cut where the grammar allows and within a style."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from vivavoce.document import Cue, Line, Sentence, Span, Word
from vivavoce.formats.subtitles.breaks import break_costs, edges
from vivavoce.formats.subtitles.markup import marked_up, right_to_left, width
from vivavoce.formats.subtitles.spotting import spot
from vivavoce.formats.subtitles.style import Style, read_style
from vivavoce.formats.text import shown
from vivavoce.options import Subtitles
from vivavoce.text.languages import language
from vivavoce.text.marks import parse_line, runs
from vivavoce.text.words import join_words

_CUE_COST = 1.0  # against 1 for a break in mid-phrase: a cue more is worth a better break
_DASH = Word("-")

Row = tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class _DraftCue:
    """A cue with the times of its speech."""

    start: float
    end: float
    rows: tuple[Row, ...]
    languages: tuple[str, ...]  # of each row
    speaker: str = ""

    @property
    def columns(self) -> int:
        return sum(width(join_words(row)) for row in self.rows)


def make_cues(
    sentences: Sequence[Sentence],
    side: Subtitles = "target",
    origin: float = 0.0,
    style: Style | None = None,
) -> list[Cue]:
    """Cues in order, none overlapping. A target with sound is timed by it, else by its source.

    `origin` is the time in the source at which the dub begins, if it is of an excerpt.
    """
    style = style or read_style(None, shown_language(sentences, side))
    drafts: list[_DraftCue] = []
    for sentence in sentences:
        lines = shown(sentence, side)
        source = sentence.source.shifted(-origin) if origin else sentence.source
        dubbed = side != "source" or source.start is None
        clock = sentence.target if dubbed and sentence.target else source
        clock = source if clock.start is None else clock
        if clock.start is None:
            start = drafts[-1].end + style.gap_s if drafts else 0.0
            columns = sum(width(line.text) for line in lines)
            clock = replace(clock, start=start, end=start + style.reading_s(columns))
        lines = [source if line is sentence.source else line for line in lines]
        drafts += (replace(d, speaker=sentence.speaker) for d in _drafts(lines, clock, style))
    drafts = list(_paired(drafts, style) if side != "both" else drafts)
    times = spot([(draft.start, draft.end, draft.columns) for draft in drafts], style)
    return [Cue(*pair, (Span(_text(d, style)),)) for d, pair in zip(drafts, times, strict=True)]


def shown_language(sentences: Iterable[Sentence], side: Subtitles) -> str:
    lines = (line for sentence in sentences for line in reversed(shown(sentence, side)))
    return next((line.language for line in lines), "und")


def row_markup(words: Iterable[Word], format: str, italics: bool) -> str:
    stretches = runs(words) if italics else [(join_words(words), False)]
    return marked_up(((text.replace("\n", " "), "i" * on) for text, on in stretches), format)


def _text(draft: _DraftCue, style: Style) -> str:
    rows = (row_markup(row, "vtt", style.italics) for row in draft.rows)
    pairs = zip(rows, draft.languages, strict=True)
    return "\n".join(right_to_left(row) if language(tag).rtl else row for row, tag in pairs)


def _drafts(lines: list[Line], clock: Line, style: Style) -> Iterator[_DraftCue]:
    """With two sides, each has one row, and the side with fewer pieces stays up for longer."""
    style = replace(style, lines=1) if len(lines) > 1 else style
    sides = [
        _pieces(_timed(line, clock, style.line_length), line.language, style) for line in lines
    ]
    leader = max(sides, key=len, default=[])
    for index, draft in enumerate(leader):
        parts = [side[(2 * index + 1) * len(side) // (2 * len(leader))] for side in sides if side]
        rows = tuple(row for part in parts for row in part.rows)
        yield replace(draft, rows=rows, languages=tuple(t for p in parts for t in p.languages))


def _timed(line: Line, clock: Line, columns: int) -> list[Word]:
    """The line's words with their own times, or else spread over the clock's by their length."""
    whole = line.words or parse_line(line.text, line.language).words
    words = [part for word in whole for part in _narrow(word, columns) if part.text]
    if line is clock and len(words) == len(whole) and all(w.start is not None for w in words):
        return words
    start, end, places = clock.start or 0.0, clock.end or 0.0, edges(words)
    times = [start + (end - start) * place / (places[-1] or 1) for place in places]
    return [Word(w.text, times[i], times[i + 1], w.emphasis, w.joined) for i, w in enumerate(words)]


def _narrow(word: Word, columns: int) -> Iterator[Word]:
    """A word that is wider than a row, such as an address, in parts that are not."""
    while width(head := word.text[: columns + 1]) > columns:
        fits = sum(edge <= columns for edge in accumulate(map(width, head)))
        yield replace(word, text=word.text[:fits])
        word = replace(word, text=word.text[fits:], joined=True)
    yield word


def _pieces(words: list[Word], tag: str, style: Style) -> list[_DraftCue]:
    """The cheapest way to cut the words into cues, by dynamic programming."""
    most, places, breaks = style.line_length, edges(words), break_costs(words, tag)
    pauses = [0.0, *((b.start or 0) - (a.end or 0) for a, b in pairwise(words))]
    # Words after a long pause would show long before they are said.
    changes = [
        cost - (2.0 if pause > 1 else 0.7 if pause > 0.25 else 0.0)
        for cost, pause in zip(breaks, pauses, strict=False)
    ]

    def columns(first: int, last: int) -> int:
        return places[last] - places[first] - (not words[first].joined)

    def wrap(first: int, last: int) -> tuple[float, int]:
        """The cost of the best rows for these words, and where the second begins."""
        if columns(first, last) <= most or last == first + 1:
            return 0.0, last
        ways = []
        # The second row begins no earlier than it has room for, give or take a space.
        earliest = bisect_left(places, places[last] - most - 1, first + 1)
        for cut in range(earliest, last) if style.lines > 1 else ():
            if (upper := columns(first, cut)) > most:
                break
            if (lower := columns(cut, last)) <= most:
                ways.append((0.7 * breaks[cut] + 0.5 * abs(upper - lower) / most, cut))
        return min(ways, default=(math.inf, last))

    best = [(0.0, 0, 0)]  # for each end: the cost so far, and the last cue's start and wrap
    for last in range(1, len(words) + 1):
        ways: list[tuple[float, int, int]] = []
        for first in reversed(range(last)):
            cost, cut = wrap(first, last)
            long = (words[last - 1].end or 0) - (words[first].start or 0) > style.max_duration
            if cost == math.inf or (long and ways):
                break
            fill = columns(first, last) / (style.lines * most)
            cost += _CUE_COST + changes[first] + (1 - fill) ** 2
            ways.append((best[first][0] + cost, first, cut))
        best.append(min(ways))
    drafts, last = [], len(words)
    while last:
        _, first, cut = best[last]
        rows = tuple(tuple(row) for row in (words[first:cut], words[cut:last]) if row)
        start, end = words[first].start or 0.0, words[last - 1].end or 0.0
        drafts.append(_DraftCue(start, end, rows, (tag,) * len(rows)))
        last = first
    return drafts[::-1]


def _paired(drafts: Sequence[_DraftCue], style: Style) -> Iterator[_DraftCue]:
    """Two single rows share a cue if one of them is hurried. Two speakers get a dash each."""
    index = 0
    while index < len(drafts):
        first, *rest = drafts[index : index + 3]
        index += 1
        if rest and len(first.rows) + len(rest[0].rows) <= style.lines:
            second, due = rest[0], rest[1].start if rest[1:] else math.inf
            slots = ((first, second.start - first.start), (second, due - second.start))
            hurried = any(s < style.reading_s(draft.columns) + style.gap_s for draft, s in slots)
            dash = (_DASH,) * (first.speaker != second.speaker)
            rows = tuple(
                (*dash, replace(r[0], joined=False), *r[1:]) for r in first.rows + second.rows
            )
            close = (
                second.start - first.end < 0.5 and second.end - first.start <= style.max_duration
            )
            if hurried and close and all(width(join_words(r)) <= style.line_length for r in rows):
                languages = first.languages + second.languages
                first, index = (
                    _DraftCue(first.start, max(first.end, second.end), rows, languages),
                    index + 1,
                )
        yield first
