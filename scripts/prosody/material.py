"""The training set: real takes, and variants that supply what the corpus lacks."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import augment
import numpy as np
from takes import Take

from vivavoce.protocols import Floats

NOISES = ("restaurant", "city", "rain", "music_jazz", "babble_mixed")
"""The last is kept for testing."""


def variants(takes: Sequence[Take], noises: Sequence[Floats]) -> Iterator[Take]:
    """Other voices, rooms and faltering for the instructed takes, and stress for the plain ones."""
    random = np.random.default_rng(0)
    for take in takes:
        if take.scored and not take.marked.all():
            # A stressed take and its neutral twin get the same voice and the same room.
            shared = np.random.default_rng(zlib.crc32(take.row.id.removesuffix("E").encode()))
            revoiced = augment.revoiced(take, shared)
            yield from (replace(take, changes=("in company",)), revoiced)
            yield augment.degraded(revoiced if shared.random() < 0.3 else take, noises, shared)
            if not take.marked.any():
                yield augment.stressed(revoiced if random.random() < 0.5 else take, random)
                yield augment.hesitating(take, shared.integers(len(take.marked) - 1 or 1), shared)
            for chance in (0.2,) if take.marked.any() else (1, 0.6):
                if random.random() < chance:
                    yield augment.faltering(take, random)
        elif not take.sentence and take.clip.duration < 6:
            yield augment.stressed(take, random)
