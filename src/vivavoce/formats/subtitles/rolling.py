"""Captions that show the same words in several cues: rolling, painted on, or highlighted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from vivavoce.document import Cue, Span
from vivavoce.formats.subtitles.markup import escaped, plain

_LONGEST_GAP_S = 0.5


def without_repeats(cues: Sequence[Cue]) -> list[Cue]:
    """The cues with each word once. A file that repeats only now and then stays as it is."""
    return list(_unrolled(_merged_redraws(cues)))


def _merged_redraws(cues: Sequence[Cue]) -> Sequence[Cue]:
    """One cue for text that is drawn again for each word, to add it or to highlight it."""
    redrawn = [False, *(_redraws(before, cue) for before, cue in pairwise(cues))]
    if sum(redrawn) <= len(cues) / 2:
        return cues
    merged: list[Cue] = []
    for cue, again in zip(cues, redrawn, strict=True):
        if again:
            text = escaped(plain(cue.text, cue.format), cue.format)
            cue = replace(cue, start=merged.pop().start, spans=(Span(text),))
        merged.append(cue)
    return merged


def _redraws(before: Cue, cue: Cue) -> bool:
    old, new = (plain(one.text, one.format).strip() for one in (before, cue))
    follows = before.start < cue.start <= before.end + _LONGEST_GAP_S
    adds_a_row = new[len(old) :].lstrip(" ").startswith("\n")  # as rolling captions do
    return follows and cue.text != before.text and new.startswith(old) and not adds_a_row


def _unrolled(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Rolling captions show each row again above the next, and once alone in between."""
    rows = [[r for r in cue.text.split("\n") if plain(r, cue.format).strip()] for cue in cues]
    seen = [[plain(r, c.format).strip() for r in own] for c, own in zip(cues, rows, strict=True)]
    repeats = [0] + [
        next((n for n in (3, 2, 1) if len(now) >= n and before[-n:] == now[:n]), 0)
        for before, now in pairwise(seen)
    ]
    rolled = sum(0 < count < len(own) for count, own in zip(repeats, rows, strict=False))
    if rolled <= len(cues) / 5:
        yield from cues
        return
    for cue, own, count in zip(cues, rows, repeats, strict=True):
        if own[count:]:
            yield replace(cue, spans=(Span("\n".join(own[count:])),))
