"""Fits what a word's rise over a neutral reading is, and what it becomes in another language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
from hearing import Example
from takes import Take

from vivavoce.evaluate.metrics.prosody import MeasuredSpeech, rises, same_words
from vivavoce.learn.ridge import Ridge
from vivavoce.protocols import RATE, Floats, Linker

_KEPT = 1.0  # of each step of the source's rise, summed over the three cues

Links = Mapping[tuple[str, str], Sequence[tuple[int, int]]]
"""By the ids of two takes of one sentence in different languages."""


@dataclass(frozen=True, eq=False)
class Rising:
    """A stressed take, and each word's measured rise over the same speaker's neutral take."""

    example: Example
    steps: Floats  # NaN for a word that was heard differently in the two

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.steps[:, 0])

    @property
    def marked(self) -> np.ndarray:
        return self.known & self.example.take.marked


def reading(take: Take) -> MeasuredSpeech:
    return MeasuredSpeech.of(take.samples, RATE, take.heard)


def risings(examples: Sequence[Example]) -> list[Rising]:
    """For groups A and B, whose unmarked takes are neutral."""
    takes = [e.take for e in examples if e.take.scored and not e.take.instructed]
    neutrals = {(take.speaker, take.sentence): take for take in takes}
    found = []
    for example in examples:
        take = example.take
        neutral = neutrals.get((take.speaker, take.sentence))
        if neutral and take.marked.any() and (pairs := same_words(take.heard, neutral.heard)):
            own, other = np.transpose(pairs)
            steps = np.full((len(take.marked), 3), np.nan, np.float32)
            steps[own] = rises(reading(take).measures[own], reading(neutral).measures[other])
            found.append(Rising(example, steps.clip(-4, 4)))
    return found


def parallel_links(takes: Sequence[Rising], linker: Linker) -> Links:
    links = {}
    for first, second in combinations((rising.example.take for rising in takes), 2):
        if first.sentence == second.sentence and first.language != second.language:
            (found,) = linker.link([(first.heard, second.heard)])
            links[first.id, second.id], links[second.id, first.id] = found, [p[::-1] for p in found]
    return links


def fit_mapper(takes: Sequence[Rising], links: Links) -> dict[str, Floats]:
    heard = _fit_rises(takes)
    return {
        "rises": heard.matrix,
        "matrix": _fit_map(takes, heard, links).matrix,
        "typical": np.vstack([take.steps[take.marked] for take in takes]).mean(axis=0),
    }


def _fit_rises(takes: Sequence[Rising]) -> Ridge:
    """From one take's contrasts to the rise that only a second take could show."""
    x = np.vstack(
        [r.example.contrasts[kept] for r in takes for kept in (r.known, r.marked, r.marked)]
    )
    y = np.vstack([r.steps[kept] for r in takes for kept in (r.known, r.marked, r.marked)])
    spread = np.append(x.std(axis=0), 1).astype(np.float32)
    return Ridge(Ridge.fit(x / spread[:-1], y, alpha=20).matrix / spread[:, None])


def _fit_map(takes: Sequence[Rising], heard: Ridge, links: Links) -> Ridge:
    """From a word's heard rise to its translation's measured one, as another person read it."""
    x, y, stressed = [], [], []
    for source, target in permutations(takes, 2):
        first, second = source.example.take, target.example.take
        for i, j in links.get((first.id, second.id), ()):
            if target.known[j] and first.marked[i] == second.marked[j]:
                x.append(heard(source.example.contrasts[i]))
                y.append(target.steps[j])
                stressed.append(first.marked[i])
    # Two readers choose their strengths apart, so a regression shrinks toward the mean. Scale it to
    # keep a source's total strength, and restore a stressed word's mean rise.
    slopes = Ridge.fit(x, y).matrix[:-1].clip(0.02)
    slopes *= _KEPT / slopes.sum(axis=1, keepdims=True)
    return Ridge(np.vstack([slopes, (np.array(y) - x @ slopes)[stressed].mean(axis=0)]))
