"""Fits the stress model, and calibrates it on languages, speakers and sentences left out."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit
from takes import Take

from vivavoce.evaluate.metrics.prosody import same_words
from vivavoce.prosody.contrasts import contrasts
from vivavoce.prosody.cues import AcousticCues, measure_cues
from vivavoce.prosody.norm import Norm
from vivavoce.prosody.stress import StressModel, inputs
from vivavoce.protocols import Floats

Cell = tuple[str, int]
"""A language, which has its own speakers, and a fold of the sentences."""

Models = Mapping[Cell, StressModel]

FOLDS = 3
FALSE_ALARMS = 0.11
"""The share of neutral sentences that the threshold lets through."""

_COMPONENTS = 160  # of each layer
_BIAS_SCALE = 8  # lets the optimiser move the bias as fast as the weights


class _Recipe(NamedTuple):
    """What each thing weighs in the loss."""

    penalty: float  # the squares of the weights
    choice: float  # a take's choice among its words
    twins: float  # a stressed word's lead over its neutral twin
    faltering: float  # a take with a cough or a drawn-out word
    plain: float  # a sentence outside the emphasis corpus
    planted: float  # the same with resynthesised stress
    neighbour: float  # Scaling a neighbour's features down penalises their weights more.


_WITH_STATES = _Recipe(
    penalty=1400, choice=1, twins=2, faltering=6, plain=1, planted=0.2, neighbour=0.7
)
_ACOUSTIC = _Recipe(
    penalty=120, choice=0, twins=0, faltering=1, plain=0.05, planted=0.15, neighbour=0.3
)


@dataclass(frozen=True, eq=False)
class Example:
    take: Take
    cues: AcousticCues
    contrasts: Floats

    @classmethod
    def of(cls, take: Take) -> "Example":
        cues = measure_cues(take.clip, take.heard.words)
        return cls(take, cues, contrasts(cues, Norm().including(cues)))

    def with_states(self, states: Floats | None) -> "Example":
        return replace(self, take=replace(self.take, states=states))

    @property
    def inputs(self) -> Floats:
        return inputs(self.contrasts, self.cues, self.take.states)

    @property
    def cell(self) -> Cell:
        take = self.take
        if take.sentence:
            return take.row.language, (ord(take.sentence[0]) + int(take.sentence[1:])) % FOLDS
        return take.row.language, zlib.crc32(take.row.id.encode()) % FOLDS

    def is_outside(self, cell: Cell) -> bool:
        """Whether it has neither that language nor that fold of sentences."""
        return all(own != other for own, other in zip(self.cell, cell, strict=True))


def in_context(examples: Sequence[Example]) -> Iterator[Example]:
    """Each example as if six others of its speaker's had come before it."""
    random, by_speaker = np.random.default_rng(0), defaultdict(list)
    for example in examples:
        by_speaker[example.take.row.speaker].append(example)
    for example in examples:
        norm = Norm()
        for earlier in (*random.choice(by_speaker[example.take.row.speaker], 6), example):
            norm = norm.including(earlier.cues)
        take = replace(example.take, changes=("in context",))
        yield Example(take, example.cues, contrasts(example.cues, norm))


class Trainer:
    def __init__(self, examples: Sequence[Example]) -> None:
        rows = np.vstack([example.inputs for example in examples])
        self._mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        states = examples[0].take.states
        self._recipe = _ACOUSTIC if states is None else _WITH_STATES
        self._basis = _axes((rows - self._mean) / spread, states) / spread[:, None]
        self._rows = {example: self._features(example) for example in examples}
        self._rises = dict(self._over_twins())

    def cross_fit(self, tests: Sequence[Example]) -> tuple[StressModel, Models]:
        """The model to ship, and for each cell one that is fitted and calibrated without it."""
        models = {
            cell: self._fit([example for example in self._rows if example.is_outside(cell)])
            for cell in sorted({test.cell for test in tests})
        }
        scored = [(test, models[test.cell].scores(test.inputs)) for test in tests]
        left_out = {
            cell: _calibrated(model, [pair for pair in scored if pair[0].cell[0] != cell[0]])
            for cell, model in models.items()
        }
        return _calibrated(self._fit(list(self._rows)), scored), left_out

    def _features(self, example: Example) -> Floats:
        """Each word's, between those of the words before and after it."""
        rows = (example.inputs - self._mean) @ self._basis
        padded = np.pad(self._recipe.neighbour * rows, ((1, 1), (0, 0)))
        return np.hstack([padded[:-2], rows, padded[2:]])

    def _over_twins(self) -> Iterator[tuple[Example, Floats]]:
        """Each stressed word less the same word in the neutral take, which leaves only stress."""
        takes = {(e.take.row.id, e.take.changes): e for e in self._rows if e.take.sentence}
        for (name, changes), example in takes.items():
            if example.take.instructed and (twin := takes.get((name.removesuffix("E"), changes))):
                pairs = np.array(same_words(example.take.heard, twin.take.heard), int)
                own, other = pairs.reshape(-1, 2).T
                rises = self._rows[example][own] - self._rows[twin][other]
                yield example, rises[example.take.marked[own]]

    def _fit(self, examples: Sequence[Example]) -> StressModel:
        """Three things are asked of the scores at once; each brings a loss and its slope."""
        recipe, takes = self._recipe, [example.take for example in examples]
        rows = np.vstack([self._rows[example] for example in examples])
        marked = np.concatenate([take.marked for take in takes])
        owners = np.repeat(np.arange(len(takes)), [len(take.marked) for take in takes])
        neutral = np.bincount(owners, marked) == 0
        importance = np.array([_importance(take, recipe) for take in takes])
        by_word = importance[owners] * np.select([marked, neutral[owners]], [0.5, 0.85], 0.175)
        by_take = recipe.choice * importance * (1 + neutral)
        twins = [self._rises.get(example, rows[:0]) for example in examples]
        rises, by_twin = np.vstack(twins), recipe.twins * importance.repeat([*map(len, twins)])

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = parameters[:-1].astype(np.float32), _BIAS_SCALE * parameters[-1]
            scores, leads = rows @ weights + bias, rises @ weights
            # A word is stressed or it is not.
            total = by_word @ (np.logaddexp(0, scores) - marked * scores)
            slopes = by_word * (expit(scores) - marked)
            # A take chooses one of its marked words, or none if it is neutral.
            odds = np.exp(scores)
            every = 1 + np.bincount(owners, odds)
            right = neutral + np.bincount(owners, odds * marked)
            total += by_take @ np.log(every / right)
            slopes += by_take[owners] * odds * (1 / every[owners] - marked / right[owners])
            # A stressed word outscores its neutral twin.
            total += by_twin @ np.logaddexp(0, -leads)
            gradient = np.float32(slopes) @ rows - np.float32(by_twin * expit(-leads)) @ rises
            total += recipe.penalty / 2 * weights @ weights
            return total, np.append(gradient + recipe.penalty * weights, _BIAS_SCALE * slopes.sum())

        start = np.zeros(rows.shape[1] + 1)
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
        weights = self._basis @ found[:-1].reshape(3, -1).T
        weights[:, ::2] *= recipe.neighbour
        biases = [0, _BIAS_SCALE * found[-1], 0] - self._mean @ weights
        return StressModel(np.vstack([weights, biases], dtype=np.float32), np.array([0, 1]))


def _axes(rows: Floats, states: Floats | None) -> Floats:
    """The states' minor components would only serve to tell the speakers apart."""
    if states is None:
        return np.eye(rows.shape[1], dtype=np.float32)
    acoustic = rows.shape[1] - states.shape[1]
    layers = np.hsplit(rows[:, acoustic:], 2)
    axes = (np.linalg.eigh(x.T @ x).eigenvectors[:, -_COMPONENTS:] for x in layers)
    return block_diag(np.eye(acoustic, dtype=np.float32), *axes)


def _importance(take: Take, recipe: _Recipe) -> float:
    if not take.sentence:
        return recipe.planted if take.changes else recipe.plain
    return recipe.faltering if {"drawn out", "interrupted"} & set(take.changes) else 0.6


def _calibrated(model: StressModel, scored: Sequence[tuple[Example, Floats]]) -> StressModel:
    """The threshold bounds false alarms; the slope is that of a logistic curve through it."""
    peaks = [scores.max() for test, scores in scored if not test.take.instructed]
    threshold = np.quantile(peaks, 1 - FALSE_ALARMS)
    margins = np.concatenate(
        [(scores - threshold) * (2 * test.take.marked - 1) for test, scores in scored]
    )
    slope = minimize(lambda slope: np.logaddexp(0, -slope * margins).sum(), 1.0).x[0]
    return replace(model, calibration=np.array([threshold, slope], np.float32))
