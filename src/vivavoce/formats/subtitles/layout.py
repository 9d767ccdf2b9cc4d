"""Sentences in the cues of a person's subtitles, which keep their times, rows and styles."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from vivavoce.document import Cue, Layout, Line, Sentence, Span, Word
from vivavoce.formats.subtitles.breaks import break_costs, edges
from vivavoce.formats.subtitles.cues import row_markup
from vivavoce.formats.subtitles.markup import (
    DIRECTION_MARKS,
    plain,
    right_to_left,
    tag,
    tokens,
    visible,
    width,
)
from vivavoce.formats.subtitles.sentences import shown_line
from vivavoce.formats.subtitles.style import Style
from vivavoce.formats.text import shown
from vivavoce.options import Subtitles
from vivavoce.text.languages import language
from vivavoce.text.marks import parse_line

_Place = tuple[int, int]  # of a cue, and of a span in it
_Rows = list[Sequence[Word]]

_ITALIC = re.compile(r"</?i(?:[ .][^<>]*)?>|\{\\i[01]?\}", re.IGNORECASE)
_EMPTY_ITALIC = re.compile(r"<i(?:[ .][^<>]*)?></i>|</i><i>|\{\\i1\}\{\\i0\}|\{\\i0\}\{\\i1\}")
_TIMING = re.compile(r"<[\d:.]+>|\{\\[kK][fo]?\d+\}|<rt>.*")  # They belong to the old words.
_SLACK = 14  # columns by which a cut may move to save a break between two ordinary words


def laid_out(
    layout: Layout, sentences: Sequence[Sentence], side: Subtitles, style: Style
) -> list[Cue]:
    """The layout's cues, filled with the sentences' words. A cue left with none is dropped."""
    sides: list[Subtitles] = ["source", "target"] if side == "both" else [side]
    versions = [list(_filled(layout.cues, sentences, one, style)) for one in sides]
    texts = ("\n".join(dict.fromkeys(filter(None, both))) for both in zip(*versions, strict=True))
    return [replace(c, spans=(Span(t),)) for c, t in zip(layout.cues, texts, strict=True) if t]


def excerpted(layout: Layout, ids: Collection[int]) -> Layout:
    """Only the cues of these sentences, and in them no words of any other."""

    def spans(cue: Cue) -> Iterator[Span]:
        return (
            s if not s.sentence or s.sentence in ids else replace(s, text="…") for s in cue.spans
        )

    cues = (cue for cue in layout.cues if any(span.sentence in ids for span in cue.spans))
    return replace(layout, cues=tuple(replace(cue, spans=tuple(spans(cue))) for cue in cues))


def reassigned(layout: Layout, owners: Mapping[int, Sequence[tuple[Word, int]]]) -> Layout:
    """The layout once the words of each sentence, listed under its id, belong to other ids."""
    letters = {
        old: iter([new for word, new in pairs for character in word.text if character.isalnum()])
        for old, pairs in owners.items()
    }

    def split(span: Span, format: str) -> Iterator[Span]:
        seen = visible(span.text, format)
        places = [at for at, character in enumerate(seen.text) if character.isalnum()]
        start, owner = 0, 0
        for before, at in pairwise([0, *places]):
            new = next(letters[span.sentence], owner)
            if owner and new != owner:
                space = seen.text.rfind(" ", before, at)
                end, following = (space - 1, space + 1) if space > 0 else (at - 1, at)
                yield replace(span, text=span.text[start : seen.ends[end]], sentence=owner)
                yield Span(span.text[seen.ends[end] : (start := seen.starts[following])])
            owner = new
        yield replace(span, text=span.text[start:], sentence=owner)

    def spans(cue: Cue) -> Iterator[Span]:
        for span in cue.spans:
            yield from split(span, cue.format) if span.sentence in letters else [span]

    return replace(layout, cues=tuple(replace(c, spans=tuple(spans(c))) for c in layout.cues))


def _filled(
    cues: Sequence[Cue], sentences: Sequence[Sentence], side: Subtitles, style: Style
) -> Iterator[str]:
    """The markup of each cue with one side's words."""
    lines = {s.id: line for s in sentences for line in shown(s, side)}
    places: dict[int, list[_Place]] = defaultdict(list)
    for index, cue in enumerate(cues):
        for at, span in enumerate(cue.spans):
            if span.sentence:
                places[span.sentence].append((index, at))
    changes: dict[_Place, _Rows] = {}
    for number, own in places.items():
        changes |= (
            _shared(lines[number], own, cues, style)
            if number in lines
            else {place: [] for place in own}
        )
    for index, cue in enumerate(cues):
        new = {at: changes[index, at] for at in range(len(cue.spans)) if (index, at) in changes}
        tags = [lines[span.sentence].language for span in cue.spans if span.sentence in lines]
        rtl = any(language(one).rtl for one in tags)
        if new:
            rows = _rewritten(cue, new, style).split("\n")
            rows = [DIRECTION_MARKS.sub("", row) for row in _without_empty(rows, cue.format)]
        else:
            rows = cue.text.split("\n")
            rtl = rtl and not _is_directed(cue)
        yield "\n".join(map(right_to_left, rows) if rtl else rows)


def _is_directed(cue: Cue) -> bool:
    """Whether its author saw to the direction: by marks, or by typing the full stop first."""
    text = "".join(token.text for token in tokens(cue.text, cue.format))
    return bool(DIRECTION_MARKS.search(text) or re.search(r"^[.,!?؟،](?!\.)", text, re.MULTILINE))


def _shared(
    line: Line, places: Sequence[_Place], cues: Sequence[Cue], style: Style
) -> dict[_Place, _Rows]:
    """The line's words for each of its spans; nothing if those hold them already."""
    words = line.words or parse_line(line.text, line.language).words
    old = {place: _words(cues[place[0]], place[1], line.language) for place in places}
    were = [word for place in places for word in old[place]]
    if _spelled(were, style.italics) == _spelled(words, style.italics):
        return {}
    if [word.text for word in were] == [word.text for word in words]:  # only the stress is new
        ends = pairwise(accumulate((len(old[place]) for place in places), initial=0))
        return {place: [words[a:b]] for place, (a, b) in zip(places, ends, strict=True)}
    by_cue = [list(own) for _, own in groupby(places, lambda place: place[0])]
    sizes = {place: edges(old[place])[-1] for place in places}
    most = style.line_length
    result: dict[_Place, _Rows] = {}
    parts = _cut(
        words,
        [sum(map(sizes.__getitem__, own)) for own in by_cue],
        most * style.lines,
        line.language,
    )
    for own, part in zip(by_cue, parts, strict=True):
        rows = _cut(part, [sizes[place] for place in own], most, line.language)
        result |= {place: [row] for place, row in zip(own, rows, strict=True)}
        cue = cues[own[0][0]]
        alone = style.lines > 1 and sum(bool(span.sentence) for span in cue.spans) == 1
        if alone and "\n" not in cue.text and edges(part)[-1] - 1 > max(most, sizes[own[0]]):
            result[own[0]] = _cut(part, [1, 1], most, line.language)
    return result


def _words(cue: Cue, at: int, tag: str) -> Sequence[Word]:
    span = cue.spans[at]
    seen = visible(span.text, cue.format, _is_italic(cue, at))
    return shown_line(cue.text, seen, 0, len(seen.text), span.italic, tag).words


def _is_italic(cue: Cue, at: int) -> bool:
    """Whether the markup before a span leaves italics on."""
    before = list(tokens("".join(span.text for span in cue.spans[:at]), cue.format, cue.italic))
    return "i" in before[-1].faces if before else cue.italic


def _spelled(words: Sequence[Word], stress: bool) -> list[tuple[str, bool]]:
    return [
        (c, stress and w.stressed and c.isalnum()) for w in words for c in "".join(w.text.split())
    ]


def _cut(words: Sequence[Word], sizes: Sequence[int], most: int, tag: str) -> _Rows:
    """Parts that are in about these proportions, no wider than `most`, and cut at good breaks."""
    places, breaks, cuts = edges(words), break_costs(words, tag), [0]
    for done, size in enumerate(accumulate(sizes[:-1]), 1):
        left, ideal, first = len(sizes) - done, places[-1] * size / (sum(sizes) or 1), cuts[-1]
        ways = [
            (
                breaks[cut]
                + ((places[cut] - ideal) / _SLACK) ** 2
                + 4 * (places[cut] - places[first] - 1 > most)
                + 4 * (places[-1] - places[cut] > left * (most + 1)),
                cut,
            )
            for cut in range(first + 1, len(words) - left + 1)
        ]
        cuts.append(min(ways)[1] if ways else min(first + 1, len(words)))
    return [words[first:last] for first, last in pairwise([*cuts, len(words)])]


def _rewritten(cue: Cue, new: Mapping[int, _Rows], style: Style) -> str:
    """Tags among the old words follow the new ones, so that whatever they open is closed."""
    parts = []
    for at, span in enumerate(cue.spans):
        if at not in new:
            parts.append(span.text)
            continue
        marks = (token.raw for token in tokens(span.text, cue.format) if not token.text)
        kept = "".join(raw for raw in marks if not _ITALIC.match(raw) and not _TIMING.match(raw))
        italics = style.italics and not span.italic
        text = "\n".join(row_markup(row, cue.format, italics) for row in new[at] if row)
        before, after = _is_italic(cue, at), _is_italic(cue, at + 1)
        parts += [tag("i", span.italic, cue.format) * (before != span.italic), text, kept]
        parts.append(tag("i", after, cue.format) * (after != span.italic))
    return _EMPTY_ITALIC.sub("", "".join(parts))


def _without_empty(rows: Sequence[str], format: str) -> list[str]:
    """A row that has no words left goes, and its tags join a neighbour."""
    kept: list[str] = []
    tags = ""
    for row in rows:
        if width(re.sub(r"[\s\-–—\[\]()]", "", plain(row, format))):
            kept.append(tags + row)
            tags = ""
        else:
            tags += "".join(token.raw for token in tokens(row, format) if not token.text)
    return [*kept[:-1], kept[-1] + tags] if kept else []
