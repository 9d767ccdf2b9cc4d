"""Fits the stress model, and calibrates it on languages, speakers and sentences left out."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, eigh
from scipy.optimize import minimize
from scipy.special import expit
from takes import Take

from vivavoce.evaluate.metrics.prosody import same_words
from vivavoce.prosody.contrasts import contrasts
from vivavoce.prosody.cues import AcousticCues
from vivavoce.prosody.norm import Norm
from vivavoce.prosody.stress import StressModel, background, inputs
from vivavoce.protocols import Floats

Cell = tuple[str, int]
"""A language, which has its own speakers, and a fold of the sentences."""

Models = Mapping[Cell, StressModel]

FOLDS = 3
FALSE_ALARMS = 0.08
"""The share of neutral sentences that the threshold lets through. A new speaker gets a few more."""

_LANGUAGES = ("de", "en", "fr", "hu", "mk", "sr")  # of the emphasis corpus; the rest count as one
# Of the two layers. The last tells a person's stress best, and the other knows more of the pitch.
_COMPONENTS, _LAYER_SCALES = (160, 400), (0.8, 1.4)
_CLEAN = ((), ("revoiced",))  # the changes of the takes that set the threshold
_ASKING = 0.7  # the scale of the features for questions
_BIAS_SCALE = 8  # lets the optimiser move the bias as fast as the weights


class _Recipe(NamedTuple):
    """What each thing weighs in the loss. Scaling features down penalises their weights more."""

    penalty: float  # the squares of the weights
    choice: float  # a stress's lead over the other words and over no stress at all
    twins: float  # a stressed word's lead over its neutral twin
    faltering: float  # a take with a cough or a drawn-out word
    asked: float  # a take that was made a question
    plain: float  # a sentence outside the emphasis corpus
    planted: float  # the same with a resynthesised high accent
    neighbour: float  # the scale of a neighbour's features
    acoustic: tuple[float, float]  # of the acoustic ones: in any sentence, and in a question


_WITH_STATES = _Recipe(
    penalty=15000,
    choice=1,
    twins=2,
    faltering=7,
    asked=0.6,
    plain=0.8,
    planted=0.55,
    neighbour=1,
    acoustic=(1, 6),
)
_ACOUSTIC = _Recipe(
    penalty=400,
    choice=0.3,
    twins=0,
    faltering=1.5,
    asked=0.6,
    plain=0.2,
    planted=0.25,
    neighbour=0.3,
    acoustic=(1, 1.3),
)


@dataclass(frozen=True, eq=False)
class Example:
    take: Take
    cues: AcousticCues
    states: Floats | None = None

    @cached_property
    def contrasts(self) -> Floats:
        """As for a clip of one sentence, whose speaker has no history."""
        return contrasts(self.cues, Norm().including(self.cues))

    @cached_property
    def inputs(self) -> Floats:
        return inputs(self.contrasts, self.cues, self.states)

    @cached_property
    def cell(self) -> Cell:
        take = self.take
        language = take.language if take.language in _LANGUAGES else "other"
        if take.sentence:
            return language, (ord(take.sentence[0]) + int(take.sentence[1:])) % FOLDS
        return language, zlib.crc32(take.id.partition("/")[0].encode()) % FOLDS

    def is_outside(self, cell: Cell) -> bool:
        """Whether it has neither that language nor that fold of sentences."""
        return all(own != other for own, other in zip(self.cell, cell, strict=True))


class Trainer:
    """Holds the words of all examples in one table, from which each fit takes some."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = [example for example in examples if _teaches(example.take)]
        takes, states = [e.take for e in self._examples], examples[0].states
        self._recipe = recipe = _ACOUSTIC if states is None else _WITH_STATES
        rows = np.vstack([example.inputs for example in self._examples])
        self._mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-6
        rows -= self._mean
        self._basis = _axes(rows / spread, states) / spread[:, None]
        self._rows = rows @ self._basis
        self._scales = np.ones((2, 3, self._rows.shape[1]), np.float32)
        self._scales[..., : examples[0].contrasts.shape[1]] = np.reshape(recipe.acoustic, (2, 1, 1))
        self._scales[1] *= _ASKING
        self._scales[:, ::2] *= recipe.neighbour
        self._owners = np.repeat(np.arange(len(takes)), [len(take.marked) for take in takes])
        self._marked = np.concatenate([take.marked for take in takes])
        self._importance = np.array([_importance(take, recipe) for take in takes])
        self._stresses = self._importance[self._owners] @ self._marked
        self._twins = np.array(list(_twins(takes)))
        # For each word, how much the votes of the previous word, itself and the next count.
        inside = np.diff(self._owners) == 0
        shares = np.stack([np.r_[0, inside], np.ones(len(rows)), np.r_[inside, 0]])
        asking = np.array([e.cues.asking for e in self._examples])[self._owners]
        self._shares = np.stack([shares, asking * shares], dtype=np.float32)

    def cross_fit(self) -> tuple[StressModel, Models]:
        """The model to ship, and for each cell one that is fitted and calibrated without it."""
        models = {
            cell: self._fit(np.array([example.is_outside(cell) for example in self._examples]))
            for cell in sorted({example.cell for example in self._examples})
        }
        real = [e for e in self._examples if e.take.scored and e.take.changes in _CLEAN]
        scored = [(example, _margins(models[example.cell], example)) for example in real]
        left_out = {
            cell: _calibrated(model, [pair for pair in scored if pair[0].cell[0] != cell[0]])
            for cell, model in models.items()
        }
        return _calibrated(self._fit(np.ones(len(self._examples), bool)), scored), left_out

    def _fit(self, chosen: np.ndarray) -> StressModel:
        """Three things are asked of the scores at once; each brings a loss and its slope."""
        recipe, words = self._recipe, chosen[self._owners]
        rows, shares, marked = self._rows[words], self._shares[..., words], self._marked[words]
        owners, importance = np.cumsum(chosen)[self._owners[words]] - 1, self._importance[chosen]
        louder, twin = (np.cumsum(words) - 1)[self._twins[words[self._twins].all(axis=1)]].T
        neutral = np.bincount(owners, marked) == 0
        # Marked words in a row are one stress: a phrase, or a word that was heard as several.
        runs = np.cumsum(marked & ~np.r_[False, marked[:-1] & (np.diff(owners) == 0)])[marked] - 1
        holders = owners[marked][np.unique(runs, return_index=True)[1]]
        by_word = importance[owners] * np.select([marked, neutral[owners]], [1.2, 0.85], 0.175)
        by_word[marked] /= np.bincount(runs)[runs]
        by_take = recipe.choice * importance * (1 + neutral)
        # In proportion to the data, so that a threshold from the folds suits the model that ships.
        penalty = recipe.penalty * (importance[owners] @ marked) / self._stresses
        by_twin = recipe.twins * importance[owners[louder]]

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            weights, biases = parameters[:-2].astype(np.float32), _BIAS_SCALE * parameters[-2:]
            scaled = (self._scales.ravel() * weights).reshape(6, -1)
            votes = _passed((scaled @ rows.T).reshape(2, 3, -1), 1)
            scores = ((votes * shares).sum(axis=(0, 1)) + biases @ shares[:, 1]).clip(-30, 30)
            # A word is stressed or it is not.
            total = by_word @ (np.logaddexp(0, scores) - marked * scores)
            slopes = by_word * (expit(scores) - marked)
            # Each stress beats the unmarked words and "no stress", which wins in a neutral take.
            odds = np.exp(scores)
            rivals, own = 1 + np.bincount(owners, odds * ~marked), np.bincount(runs, odds[marked])
            by_run, both = by_take[holders], rivals[holders] + own
            total += (by_take * neutral) @ np.log(rivals) + by_run @ np.log(both / own)
            pressure = by_take * neutral / rivals + np.bincount(holders, by_run / both, len(rivals))
            slopes += odds * ~marked * pressure[owners]
            slopes[marked] += odds[marked] * (by_run / both - by_run / own)[runs]
            # A stressed word outscores its neutral twin.
            leads = scores[louder] - scores[twin]
            total += by_twin @ np.logaddexp(0, -leads)
            np.subtract.at(slopes, louder, by_twin * expit(-leads))
            np.add.at(slopes, twin, by_twin * expit(-leads))
            gradient = _passed(np.float32(slopes) * shares, -1).reshape(6, -1) @ rows
            total += penalty / 2 * weights @ weights
            gradient = (self._scales.ravel() * gradient.ravel()) + penalty * weights
            return total, np.append(gradient, _BIAS_SCALE * shares[:, 1] @ slopes)

        start = np.r_[np.zeros(6 * rows.shape[1]), -0.4, 0]
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
        weights = self._basis @ (self._scales * np.float32(found[:-2]).reshape(2, 3, -1)).swapaxes(
            1, 2
        )
        biases = np.outer(_BIAS_SCALE * found[-2:], [0, 1, 0]) - self._mean @ weights
        weights = np.concatenate([weights, biases[:, None]], axis=1, dtype=np.float32)
        model = StressModel(weights, np.array([0, 1, 0], np.float32))
        real = (e for e in compress(self._examples, chosen) if e.take.scored and not e.take.changes)
        usual = np.concatenate([background(model.scores(e.inputs, e.cues.asking)) for e in real])
        return replace(model, calibration=np.array([0, 1, usual.mean()], np.float32))


def _passed(votes: Floats, step: int) -> Floats:
    """Each word's votes for its neighbours, moved to those neighbours; or back, if `step` is -1."""
    votes[:, 0], votes[:, 2] = np.roll(votes[:, 0], step, 1), np.roll(votes[:, 2], -step, 1)
    return votes


def _twins(takes: Sequence[Take]) -> Iterator[tuple[int, int]]:
    """Each stressed word, and the same word in the neutral take, which differs only in stress."""
    starts = np.cumsum([0, *(len(take.marked) for take in takes)])
    numbers = {take.key: number for number, take in enumerate(takes)}
    for own, take in enumerate(takes):
        other = numbers.get((take.id.removesuffix("E"), *take.changes), own)
        if take.scored and other != own:
            pairs = same_words(take.heard, takes[other].heard)
            yield from ((starts[own] + i, starts[other] + j) for i, j in pairs if take.marked[i])


def _axes(rows: Floats, states: Floats | None) -> Floats:
    """The states' minor components would only serve to tell the speakers apart."""
    if states is None:
        return np.eye(rows.shape[1], dtype=np.float32)
    acoustic = rows.shape[1] - states.shape[1]
    layers = zip(np.hsplit(rows[:, acoustic:], 2), _COMPONENTS, _LAYER_SCALES, strict=True)
    axes = (scale * eigh(x.T @ x)[1][:, -count:] for x, count, scale in layers)
    return block_diag(np.eye(acoustic, dtype=np.float32), *axes)


def _teaches(take: Take) -> bool:
    """A low accent on the last word is how any question sounds."""
    if "planted low" in take.changes:
        return not take.marked[-1]
    return take.scored or not take.sentence or take.sentence.startswith("E")


def _importance(take: Take, recipe: _Recipe) -> float:
    if "planted low" in take.changes:
        return recipe.asked
    if not take.sentence:
        return recipe.planted if take.marked.any() else recipe.plain
    if {"drawn out", "interrupted"} & set(take.changes):
        return recipe.faltering
    return recipe.asked if "asked" in take.changes else 1


def _margins(model: StressModel, example: Example) -> Floats:
    asking = example.cues.asking
    return model.margins(model.scores(example.inputs, asking), asking)


def _calibrated(model: StressModel, scored: Sequence[tuple[Example, Floats]]) -> StressModel:
    """The threshold bounds false alarms; the slope is that of a logistic curve through it."""
    margins = {example.take: own for example, own in scored}
    peaks = [own.max() for take, own in margins.items() if not take.instructed]
    threshold = np.quantile(peaks, 1 - FALSE_ALARMS)
    leads = np.concatenate([(own - threshold) * (2 * t.marked - 1) for t, own in margins.items()])
    slope = minimize(lambda slope: np.logaddexp(0, -slope * leads).sum(), 1.0).x[0]
    return replace(
        model, calibration=np.array([threshold, slope, model.calibration[2]], np.float32)
    )
