"""Edits of where sentences begin and end. No word is changed, and none is translated again."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate

import numpy as np

from vivavoce.document import Line, Link, Sentence, Word
from vivavoce.errors import InputError
from vivavoce.formats.subtitles.layout import reassigned
from vivavoce.server.files.history import Review, WorkingCopy
from vivavoce.text.edits import revised
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line
from vivavoce.text.words import peel

_SHORTEST_S = 0.05
_DIVIDED = "Check where the sentence was divided."


def split(copy: WorkingCopy, id: int, after: str, *, in_target: bool) -> WorkingCopy:
    """In two, after the text that one side begins with. The other side follows its word links."""
    sentence = copy.sentence(id)
    source, target = revised(sentence.source), sentence.target and revised(sentence.target)
    chosen, other, links = source, target, sentence.links
    if in_target and target:
        chosen, other, links = target, source, tuple((b, a) for a, b in links)
    cut = bisect_left([0, *accumulate(_size(word.text) for word in chosen.words)], _size(after))
    if not 0 < cut < len(chosen.words) or len(source.words) < 2:
        raise InputError("a sentence is split between two of its words")
    other_cut = _matching_cut(other.words, links, cut, cut / len(chosen.words)) if other else 0
    sure = not other or (bool(links) and not _crossing(links, cut, other_cut))
    left, right = (other_cut, cut) if chosen is target else (cut, other_cut)
    sources, targets = _halves(source, left), _halves(target, right) if target else (None, None)
    first = replace(
        sentence,
        source=sources[0],
        target=targets[0],
        links=tuple((a, b) for a, b in sentence.links if a < left and b < right),
    )
    second = replace(
        sentence,
        id=_free_id(copy),
        source=sources[1],
        target=targets[1],
        links=tuple((a - left, b - right) for a, b in sentence.links if a >= left and b >= right),
    )
    review = Review(written=copy.review(id).written, note=None if sure else _DIVIDED)
    copy = _with_cues(copy, id, [first, second])
    return _in_order(copy.spliced(id, (first.unplaced(), review), (second.unplaced(), review)))


def merged(copy: WorkingCopy, id: int) -> WorkingCopy:
    """With the next sentence."""
    first, *following = copy.document.sentences[copy.index(id) :]
    if not following:
        raise InputError("the last sentence has no next one to merge with")
    second = following[0]
    if first.source.language != second.source.language:
        raise InputError("sentences in two languages cannot be merged")
    left, right = len(first.source.words), len(first.target.words) if first.target else 0
    targets = [one.target for one in (first, second) if one.target]
    sentence = replace(
        first,
        source=_joined(first.source, second.source),
        target=reduce(_joined, targets) if targets else None,
        links=(*first.links, *((a + left, b + right) for a, b in second.links)),
        confidence=min(first.confidence, second.confidence),
    ).flagged(*second.flags)
    one, other = copy.review(id), copy.review(second.id)
    note = next((note for note in (one.note, other.note) if note not in (None, _DIVIDED)), None)
    review = Review(written=one.written or other.written, note=note)
    copy = _with_cues(copy, second.id, [replace(second, id=id)])
    return copy.spliced(second.id).spliced(id, (sentence.unplaced(), review))


def retimed(copy: WorkingCopy, id: int, start: float | None, end: float | None) -> WorkingCopy:
    """Words keep their times if those still fit, and are otherwise stretched along."""
    sentence, duration = copy.sentence(id), copy.document.media.duration
    line = sentence.source
    if line.start is None or line.end is None:
        raise InputError("this sentence has no times")
    start, end = line.start if start is None else start, line.end if end is None else end
    if end - start < _SHORTEST_S:
        raise InputError("a sentence must end after it starts")
    if duration and end > max(duration, line.end) + _SHORTEST_S:
        raise InputError("a sentence must end within the recording")
    words = line.words
    if times := [time for word in words for time in (word.start, word.end) if time is not None]:
        old = [min(times), max(times)]
        new = [max(old[0], start), min(old[1], end)]
        new = new if new[0] < new[1] else [start, end]

        def moved(time: float | None) -> float | None:
            return None if time is None else float(np.interp(time, old, new))

        words = tuple(replace(w, start=moved(w.start), end=moved(w.end)) for w in words)
    sentence = replace(sentence, source=replace(line, start=start, end=end, words=words))
    copy = _with_cues(copy, id, [replace(sentence, id=_free_id(copy))])  # It leaves its old cues.
    return _in_order(copy.spliced(id, (sentence.unplaced(), copy.review(id))))


def _free_id(copy: WorkingCopy) -> int:
    """Cues may still name a sentence that was deleted."""
    cues = copy.document.layout.cues if copy.document.layout else ()
    named = [span.sentence for cue in cues for span in cue.spans]
    return 1 + max([*named, *(sentence.id for sentence in copy.document.sentences)])


def _with_cues(copy: WorkingCopy, id: int, heirs: Sequence[Sentence]) -> WorkingCopy:
    """In a person's subtitles, the places of a sentence's words pass to these sentences."""
    if not (layout := copy.document.layout):
        return copy
    owners = [(word, heir.id) for heir in heirs for word in heir.source.words]
    return replace(copy, document=replace(copy.document, layout=reassigned(layout, {id: owners})))


def _in_order(copy: WorkingCopy) -> WorkingCopy:
    """By their starts. A sentence without times stays after the one before it."""
    starts, start = {}, 0.0
    for sentence in copy.document.sentences:
        start = start if sentence.source.start is None else sentence.source.start
        starts[sentence.id] = start
    ordered = tuple(sorted(copy.document.sentences, key=lambda sentence: starts[sentence.id]))
    return replace(copy, document=replace(copy.document, sentences=ordered))


def _size(text: str) -> int:
    return sum(map(str.isalnum, text))


def _crossing(links: Sequence[Link], cut: int, other_cut: int) -> int:
    return sum((a < cut) != (b < other_cut) for a, b in links)


def _matching_cut(words: Sequence[Word], links: Sequence[Link], cut: int, share: float) -> int:
    """The cut that the fewest links cross; at punctuation, and as far along, if there is a tie."""

    def cost(place: int) -> tuple[int, bool, float]:
        unpunctuated = not peel(words[place - 1].text)[2]
        return _crossing(links, cut, place), unpunctuated, abs(place / len(words) - share)

    return min(range(1, len(words)), key=cost, default=len(words))


def _halves(line: Line, cut: int) -> tuple[Line, Line]:
    head, tail = list(line.words[:cut]), list(line.words[cut:])
    head[-1:] = [replace(word, pause_s=0.0) for word in head[-1:]]
    tail[:1] = [replace(word, joined=False) for word in tail[:1]]
    first, second = (_with_words(line, words) for words in (head, tail))
    if line.start is None or line.end is None or not (head and tail):
        return first, second
    # Subtitles time their cues, and not their words.
    share = len(first.text) / (len(first.text) + len(second.text))
    middle = line.start + share * (line.end - line.start)
    end, start = head[-1].end or middle, tail[0].start or middle
    return replace(first, end=end), replace(second, start=start)


def _joined(first: Line, second: Line) -> Line:
    head, tail = list(revised(first).words), list(revised(second).words)
    if head and tail:
        tail[0] = replace(tail[0], joined=not language(first.language).spaced)
    line = _with_words(first, [*head, *tail])
    return line if first.end is None else replace(line, end=max(first.end, second.end or 0))


def _with_words(line: Line, words: Sequence[Word]) -> Line:
    return replace(line, text=make_line(words, line.language).text, words=tuple(words))
