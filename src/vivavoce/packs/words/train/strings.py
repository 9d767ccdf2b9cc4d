"""Joining a speaker's short recordings into strings, so that single words teach connected ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from vivavoce.packs.words.acoustic.baum_welch import TrainingUtterance
from vivavoce.packs.words.acoustic.word_models import HOP_S
from vivavoce.packs.words.storage import WordList
from vivavoce.packs.words.train.takes import WordTake
from vivavoce.protocols import RATE, Floats

_HOP = round(HOP_S * RATE)
_LONGEST_S = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class JoinedTakes:
    samples: Floats
    cuts: list[int]  # the frames at which one recording gives way to the next
    takes: Sequence[WordTake]

    def examples(
        self, frames: Floats, power_db: Floats, vocabulary: WordList
    ) -> Iterator[TrainingUtterance]:
        """Cut apart again: only the front end needs the whole, and short chains train faster."""
        parts = np.split(frames, self.cuts), np.split(power_db, self.cuts)
        return map(
            TrainingUtterance, *parts, (vocabulary.models(take.words) for take in self.takes)
        )


def strings(takes: Sequence[WordTake], rng: np.random.Generator) -> Iterator[JoinedTakes]:
    """Every recording once, in a random order, with and without pauses between."""
    shuffled = [takes[index] for index in rng.permutation(len(takes))]
    shuffled.sort(key=lambda take: take.row.speaker or "")
    for _, own in groupby(shuffled, lambda take: take.row.speaker):
        left = list(own)
        while left:
            chosen, wanted = [left.pop()], rng.uniform(0, _LONGEST_S) * RATE
            while left and sum(len(take.samples) for take in (*chosen, left[-1])) < wanted:
                chosen.append(left.pop())
            yield _join(chosen, rng)


def _join(takes: Sequence[WordTake], rng: np.random.Generator) -> JoinedTakes:
    margins_s = rng.uniform(-0.06, 0.12, len(takes) + 1).clip(0)
    margins_s[[0, -1]] = rng.uniform(0.02, 0.3, 2)
    parts = [
        np.pad(take.samples, (before, after + -(len(take.samples) + before + after) % _HOP))
        for take, (before, after) in zip(
            takes, pairwise((margins_s * RATE).astype(int)), strict=True
        )
    ]
    cuts = np.cumsum([len(part) // _HOP for part in parts[:-1]], dtype=int).tolist()
    return JoinedTakes(np.concatenate(parts), cuts, takes)
