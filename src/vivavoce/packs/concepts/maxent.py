"""Maximum-entropy choice among options: P(option) ∝ exp Σ weight[context feature, option's tag]."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from vivavoce.errors import needing_extra
from vivavoce.learn.ngram import Ids, Reals

State = TypeVar("State")

BIAS = ("", "again")
"""Features for every context. There are two, so that the prior holds their weights back less."""

_SLIGHT = 0.02  # Many weights are smaller, and would only make the model slow to load.


class Choice(NamedTuple):
    context: Sequence[str]
    options: Sequence[Sequence[str]]  # each is its tags


@dataclass(frozen=True, slots=True)
class Maxent:
    weights: dict[str, dict[str, float]]  # by feature, then by tag

    def scores(self, choice: Choice) -> list[float]:
        """Each option's log probability, but for a constant."""
        totals = {tag: 0.0 for option in choice.options for tag in option}
        for feature in choice.context:
            if row := self.weights.get(feature):
                for tag in row.keys() & totals.keys():
                    totals[tag] += row[tag]
        return [sum([totals[tag] for tag in option]) for option in choice.options]

    def logprobs(self, choice: Choice) -> list[float]:
        if len(choice.options) == 1:
            return [0.0]
        scores = np.array(self.scores(choice))
        result: list[float] = (scores - np.logaddexp.reduce(scores)).tolist()
        return result

    @classmethod
    def fit(cls, examples: Iterable[tuple[Choice, int]], variance: float = 1.0) -> Self:
        """Each example is a choice and the option taken; `variance` is of the weights' prior.

        Only a feature and a tag that occur together in some option taken get a weight.
        """
        examples = [example for example in examples if len(example[0].options) > 1]
        columns: dict[str, dict[str, int]] = {}
        count = 0
        for (context, options), taken in examples:
            for feature in context:
                row = columns.setdefault(feature, {})
                for tag in options[taken]:
                    count += row.setdefault(tag, count) == count
        if not count:
            return cls({})
        firsts = np.cumsum([0, *(len(choice.options) for choice, _ in examples)])
        takens = firsts[:-1] + [taken for _, taken in examples]
        choices = [choice for choice, _ in examples]
        found = _optimize(*_design(choices, columns, count), firsts, takens, variance).tolist()
        rows = (
            (
                feature,
                {tag: round(found[n], 3) for tag, n in row.items() if abs(found[n]) > _SLIGHT},
            )
            for feature, row in columns.items()
        )
        return cls({feature: row for feature, row in rows if row})


def beam_search(
    start: State, steps: int, extend: Callable[[State], Iterable[tuple[float, State]]], width: int
) -> list[tuple[float, State]]:
    """The best states after `steps` extensions, each with the sum of its log probabilities."""
    beam = [(0.0, start)]
    for _ in range(steps):
        grown = [(total + gain, new) for total, state in beam for gain, new in extend(state)]
        grown.sort(key=lambda pair: -pair[0])
        beam = [pair for pair in grown[:width] if pair[0] > grown[0][0] - 4]
    return beam


def _design(
    choices: Sequence[Choice], columns: dict[str, dict[str, int]], count: int
) -> tuple[Any, Any]:
    """Two sparse sums: of the weights in each tag of each choice, and of those in each option."""
    with needing_extra("packs", "Training or using a pack"):
        from scipy.sparse import csr_array

    tags, weights, members, sizes, first = array("i"), array("i"), [], [], 0
    for options, alike in groupby(choices, attrgetter("options")):  # Most share theirs.
        numbers: dict[str, int] = {}
        own = np.array(
            [numbers.setdefault(tag, len(numbers)) for o in options for tag in o], np.int32
        )
        lengths = np.array([*map(len, options)], np.int32)
        for choice in alike:
            for row in map(columns.__getitem__, choice.context):
                for tag in row.keys() & numbers.keys():
                    tags.append(first + numbers[tag])
                    weights.append(row[tag])
            members.append(first + own)
            sizes.append(lengths)
            first += len(numbers)
    ends = np.append(0, np.concatenate(sizes).cumsum())
    return (
        csr_array((np.ones(len(tags)), (tags, weights)), shape=(first, count)),
        csr_array((np.ones(ends[-1]), np.concatenate(members), ends)),
    )


def _optimize(tags: Any, options: Any, firsts: Ids, takens: Ids, variance: float) -> Reals:
    from scipy.optimize import minimize

    sizes = np.diff(firsts)

    def loss(weights: Reals) -> tuple[float, Reals]:
        scores = options @ (tags @ weights)
        scores -= np.repeat(np.maximum.reduceat(scores, firsts[:-1]), sizes)
        shares = np.exp(scores)
        totals = np.add.reduceat(shares, firsts[:-1])
        shares /= np.repeat(totals, sizes)
        shares[takens] -= 1
        value = np.log(totals).sum() - scores[takens].sum() + weights @ weights / (2 * variance)
        return value, tags.T @ (options.T @ shares) + weights / variance

    limits = {"maxiter": 80, "ftol": 1e-4, "maxcor": 6}
    start = np.zeros(tags.shape[1])
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options=limits).x)
