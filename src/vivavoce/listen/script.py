"""Times the words of a script against a recording.

The recogniser's words serve only as a clock: those of the script take their times, by whole words
where they agree and by letters where they differ.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import Match, SequenceMatcher
from itertools import accumulate, pairwise

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from vivavoce.document import Flag, Word
from vivavoce.protocols import Utterance
from vivavoce.text.marks import make_line
from vivavoce.text.punctuation import Event, marked
from vivavoce.text.script import to_script

_AHEAD = 300  # words that are heard before the first of them are settled
_SLIP = 2  # words by which a recogniser may err, where a passage is longer
_TELLING = 16  # bytes of different words that do not match by chance
_LETTER_S = 0.05  # in quick speech
_SHORTEST_S = 0.02


@dataclass(frozen=True, slots=True)
class Departure:
    """Where the speech and the script differ."""

    start: float
    end: float
    skipped: int = 0  # words of the script that were not said
    added: int = 0  # words that were said, and that it lacks


@dataclass(frozen=True, slots=True)
class _Timed:
    word: Word
    start: float
    end: float
    window: int
    row: int  # of the window's states


class ScriptAligner:
    """For one recording. `departures` grows as its windows are read."""

    def __init__(self, script: Sequence[Word]) -> None:
        self._script, self._at = [replace(word, emphasis=0.0) for word in script], 0
        self._keys = [_key(word) for word in script]
        self.departures: list[Departure] = []
        self.heard = self.matched = 0  # words

    def rewrite(self, windows: Iterable[Utterance]) -> Iterator[Utterance]:
        """The windows with the script's words. Passages that it lacks stay as they were heard."""
        held: list[Utterance] = []
        due = _AHEAD
        for window in windows:
            held.append(window)
            self.heard += len(window.sentence.source.words)
            if self.heard >= due:
                done = list(self._settle(held, last=False))
                yield from done
                held, due = held[len(done) :], self.heard + _AHEAD
        yield from self._settle(held, last=True)

    def flag(self, utterance: Utterance) -> Utterance:
        start, end = utterance.sentence.source.start or 0, utterance.sentence.source.end or 0
        if any(one.start <= end and start <= one.end for one in self.departures):
            return replace(utterance, sentence=utterance.sentence.flagged(Flag.SCRIPT))
        return utterance

    def _settle(self, windows: Sequence[Utterance], last: bool) -> Iterator[Utterance]:
        """All the windows, or else those up to one that ends in agreement with the script."""
        heard = [
            _Timed(word, word.start or 0.0, word.end or 0.0, index, row)
            for index, window in enumerate(windows)
            for row, word in enumerate(window.sentence.source.words)
        ]
        blocks = self._blocks([_key(timed.word) for timed in heard])
        if last:
            blocks.append(Match(len(heard), len(self._script), 0))
        else:
            reached = sum(blocks[-1][1:]) if blocks else self._at
            unscripted = len(heard) - (sum(blocks[-1][::2]) if blocks else 0) > 3 * _AHEAD
            whole = [*blocks, Match(len(heard), reached, 0)]
            blocks = whole if unscripted else _to_a_window_end(blocks, heard)
            windows = windows[: heard[sum(blocks[-1][::2]) - 1].window + 1] if blocks else []
        timed: list[_Timed] = []
        done = 0
        for first, at, size in blocks:
            sides = timed[-1] if timed else None, heard[first] if first < len(heard) else None
            timed += self._differing(heard[done:first], self._script[self._at : at], *sides)
            pairs = zip(heard[first : first + size], self._script[at : at + size], strict=True)
            timed += (replace(one, word=word) for one, word in pairs)
            done, self._at, self.matched = first + size, at + size, self.matched + size
        for index, window in enumerate(windows):
            yield _reworded(window, [one for one in timed if one.window == index])

    def _blocks(self, heard: list[str]) -> list[Match]:
        """Runs of equal words. The search goes beyond the next passage only if that fails."""
        for end in (self._at + 2 * len(heard) + 50, None):
            matcher = SequenceMatcher(None, heard, self._keys[self._at : end], autojunk=False)
            *found, _ = matcher.get_matching_blocks()
            kept = [block._replace(b=block.b + self._at) for block in _not_by_chance(found, heard)]
            if sum(block.size for block in kept) > len(heard) / 4:
                break
        return kept

    def _differing(
        self,
        heard: Sequence[_Timed],
        words: Sequence[Word],
        before: _Timed | None,
        after: _Timed | None,
    ) -> list[_Timed]:
        """What stands between two runs of equal words."""
        said, written = _size(one.word for one in heard), _size(words)
        if heard and words and max(said, written) <= 2 * min(said, written) + 12:
            keys = "".join(_key(one.word) for one in heard), "".join(map(_key, words))
            if Indel.normalized_similarity(*keys) < 0.5 and not any(
                map(str.isdigit, "".join(keys))
            ):
                self.departures.append(Departure(heard[0].start, heard[-1].end))
            return list(_by_letters(heard, words))
        if said > written:
            return self._added(heard, words, before, after)
        return self._skipped(heard, words, before, after) if words else []

    def _added(
        self,
        heard: Sequence[_Timed],
        words: Sequence[Word],
        before: _Timed | None,
        after: _Timed | None,
    ) -> list[_Timed]:
        """More was said. A word or two inside a sentence are a slip, and the script stands."""
        alone = _ends(before.word if before else None) and _ends(heard[-1].word)
        if len(heard) <= _SLIP and not alone and not words:
            self.departures.append(Departure(heard[0].start, heard[-1].end))
            return []
        head, rest = _first_sentence(words, before) if words else ((), ())
        first, last = min(len(head), len(heard)), max(len(head), len(heard) - len(rest))
        extra = heard[first:last]
        if not extra or len(words) > len(heard):
            return list(_by_letters(heard, words))
        self.departures.append(Departure(extra[0].start, extra[-1].end, added=len(extra)))
        return [*_by_letters(heard[:first], head), *extra, *_by_letters(heard[last:], rest)]

    def _skipped(
        self,
        heard: Sequence[_Timed],
        words: Sequence[Word],
        before: _Timed | None,
        after: _Timed | None,
    ) -> list[_Timed]:
        """More was written. Words that were not heard stay if there was time to say them."""
        near = before or (heard[0] if heard else after)
        if near is None:
            return []
        start = before.end if before else near.start
        end = after.start if after else heard[-1].end if heard else start
        inside = before and after and before.window == after.window and not _ends(before.word)
        head, rest = _first_sentence(words, before)
        tail = rest[max((n + 1 for n, word in enumerate(rest) if _ends(word)), default=0) :]
        if inside and end - start >= _size(words) * _LETTER_S:
            head, tail = words, ()
        elif len(head) + len(tail) > len(heard) + _SLIP:
            head, tail = head[: len(heard)], ()
        skipped = len(words) - len(head) - len(tail)
        self.departures.append(Departure(start, start if head or not after else end, skipped))
        if heard and (head or tail):
            return list(_by_letters(heard, [*head, *tail]))
        timed = list(heard)
        if before and head:
            timed += _spread(head, before, start, min(end, start + 2 * _size(head) * _LETTER_S))
        if (following := after or before) and tail:
            timed += _spread(tail, following, max(start, end - _size(tail) * _LETTER_S), end)
        return timed


def _key(word: Word) -> str:
    return "".join(filter(str.isalnum, to_script(word.text, "zh").casefold()))


def _size(words: Iterable[Word]) -> int:
    """In letters as they are spoken: a digit or a Han character stands for several."""
    return sum(
        4 if c.isdigit() else 3 if c >= "\u3400" else 1 for w in words for c in _key(w) or " "
    )


def _ends(word: Word | None) -> bool:
    return word is None or marked(word) == Event.SENTENCE


def _first_sentence(
    words: Sequence[Word], before: _Timed | None
) -> tuple[Sequence[Word], Sequence[Word]]:
    """The words that finish the sentence before them, and the others."""
    ends = (n for n, word in enumerate([before.word if before else None, *words]) if _ends(word))
    cut = next(ends, len(words))
    return words[:cut], words[cut:]


def _not_by_chance(blocks: Sequence[Match], keys: Sequence[str]) -> Iterator[Match]:
    """A few common words may recur anywhere. Runs count if they lie close and are long together."""
    clusters: list[list[Match]] = [[Match(0, 0, 0)]]
    for block in blocks:
        last = clusters[-1][-1]
        if max(block.a - last.a, block.b - last.b) - last.size > 2 * _SLIP:
            clusters.append([])
        clusters[-1].append(block)
    yield from clusters[0][1:]
    for cluster in clusters[1:]:
        words = {key for first, _, size in cluster for key in keys[first : first + size]}
        if sum(len(key.encode()) for key in words) >= _TELLING or len(words) > len(keys) / 2:
            yield from cluster


def _to_a_window_end(blocks: Sequence[Match], heard: Sequence[_Timed]) -> list[Match]:
    """The runs up to the last window's end that lies inside one."""
    for index, (first, at, size) in reversed(list(enumerate(blocks))):
        for cut in range(size - 1, 0, -1) if size > 3 else ():
            if heard[first + cut].row == 0:
                return [*blocks[:index], Match(first, at, cut)]
    return []


def _by_letters(heard: Sequence[_Timed], words: Sequence[Word]) -> Iterator[_Timed]:
    if len(heard) == len(words) <= 3 or not words:
        yield from (replace(one, word=word) for one, word in zip(heard, words, strict=False))
        return
    said, written = [_key(one.word) or " " for one in heard], [_key(w) or " " for w in words]
    steps = Levenshtein.opcodes("".join(written), "".join(said))
    ours, theirs = (list(accumulate(map(len, keys), initial=0)) for keys in (written, said))
    knots = {step.src_end: step.dest_end for step in steps} | {0: 0}
    letters = np.interp(ours, sorted(knots), sorted(knots.values()))
    places = np.interp(letters, theirs, range(len(theirs))).tolist()  # counted in heard words
    for word, (begin, end) in zip(words, pairwise(places), strict=True):
        first = min(int(begin + 0.25), len(heard) - 1)  # A word's last letters begin no other.
        one = heard[first]
        last = max(
            n
            for n in range(first, max(first + 1, int(np.ceil(end))))
            if heard[n].window == one.window
        )
        start = float(np.interp(begin - first, [0, 1], [one.start, one.end]))
        stop = float(np.interp(end - last, [0, 1], [heard[last].start, heard[last].end]))
        yield replace(one, word=word, start=start, end=stop)


def _spread(words: Sequence[Word], beside: _Timed, start: float, end: float) -> Iterator[_Timed]:
    times = pairwise(np.linspace(start, max(start, end), len(words) + 1).tolist())
    return (replace(beside, word=w, start=a, end=b) for w, (a, b) in zip(words, times, strict=True))


def _reworded(window: Utterance, timed: Sequence[_Timed]) -> Utterance:
    """Each word is described by the states of the heard word in whose place it stands."""
    words: list[Word] = []
    limit = float("inf")
    for one in reversed(timed):  # A word that was not heard takes its time from the one before.
        start = max(0.0, min(one.start, limit - _SHORTEST_S))
        words.append(
            replace(one.word, start=start, end=min(max(one.end, start + _SHORTEST_S), limit))
        )
        limit = start
    old, rows = window.byproducts, [one.row for one in timed]
    if not window.sentence.source.words:
        return window
    new = window.with_source(make_line(reversed(words), window.sentence.source.language))
    states = None if old.states is None else old.states[rows]
    byproducts = replace(new.byproducts, encoder=old.encoder, states=states)
    return replace(
        new, sentence=replace(new.sentence, flags=(), confidence=1.0), byproducts=byproducts
    )
