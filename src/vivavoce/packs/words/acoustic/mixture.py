"""Gaussian mixtures with diagonal covariances, many at once, and their EM statistics."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.protocols import Floats

Which = NDArray[np.intp] | slice
"""A choice of mixtures, without repeats."""

ALL = slice(None)


def _powers(frames: Floats) -> Floats:
    """[1, x, x²]: a Gaussian's log density is linear in these, and EM needs their sums."""
    return np.hstack([np.ones((len(frames), 1), np.float32), frames, frames**2], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Mixtures of one size, such as one for each state of an HMM."""

    weights: Floats  # component, mixture
    means: Floats  # component, mixture, dimension
    variances: Floats

    @cached_property
    def _coefficients(self) -> Floats:
        spread = np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        constant = np.log(self.weights) - spread.sum(axis=2) / 2
        terms = [constant[..., None], self.means / self.variances, -0.5 / self.variances]
        return np.concatenate(terms, axis=2, dtype=np.float32)

    def posteriors(self, frames: Floats, which: Which = ALL) -> tuple[Floats, Floats]:
        """Log likelihoods (mixture, frame), and shares in them (component, mixture, frame)."""
        coefficients = self._coefficients[:, which]
        shares = coefficients.reshape(-1, coefficients.shape[2]) @ _powers(frames).T
        shares = shares.reshape(*coefficients.shape[:2], len(frames))
        peak = shares.max(axis=0)
        shares -= peak
        np.exp(np.maximum(shares, -40, out=shares), out=shares)  # Denormal numbers are slow.
        total = shares.sum(axis=0)
        shares /= total
        return peak + np.log(total), shares

    def log_likelihood(self, frames: Floats, which: Which = ALL) -> Floats:
        """One row a frame, one column a mixture."""
        step = max(16, 200_000 // self.weights[:, which].size)  # Blocks that stay in the cache.
        blocks = np.split(frames, range(step, len(frames), step))
        return np.concatenate([self.posteriors(block, which)[0].T for block in blocks])

    def split(self) -> Self:
        """Twice the components: each becomes two, a little apart."""
        step = 0.2 * np.sqrt(self.variances)
        return type(self)(
            np.concatenate([self.weights, self.weights]) / 2,
            np.concatenate([self.means - step, self.means + step]),
            np.concatenate([self.variances, self.variances]),
        )

    def arrays(self, name: str) -> dict[str, Floats]:
        """For saving under a name; `of` reads them back."""
        return {f"{name}.{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def of(cls, arrays: Mapping[str, Floats], name: str) -> Self:
        return cls(*(arrays[f"{name}.{field.name}"] for field in fields(cls)))


class Statistics:
    """The weighted sums that mixtures are estimated from."""

    def __init__(self, components: int, mixtures: int, dimensions: int) -> None:
        self._sums = np.zeros((components, mixtures, 1 + 2 * dimensions))

    @property
    def counts(self) -> NDArray[np.float64]:
        """The frames that each mixture has seen."""
        return np.asarray(self._sums[..., 0].sum(axis=0))

    def add(self, frames: Floats, shares: Floats, which: Which = ALL) -> None:
        """Count frames toward components, by weights of shape (component, mixture, frame)."""
        sums = shares.reshape(-1, len(frames)) @ _powers(frames)
        self._sums[:, which] += sums.reshape(*shares.shape[:2], -1)

    def estimate(self, floor: float = 0.01, prior: float = 1.0) -> Mixtures:
        """The likeliest mixtures, with no variance below `floor` times that of all the frames.

        Each component also counts `prior` frames of its whole mixture, so none can starve.
        """
        everything = self._sums.sum(axis=(0, 1))
        everything /= everything[0]
        pooled = self._sums.sum(axis=0) + 1e-3 * everything
        sums = self._sums + prior * pooled / pooled[:, :1]
        counts = sums[..., 0]
        means, squares = np.split(sums[..., 1:] / counts[..., None], 2, axis=2)
        mean, square = np.split(everything[1:], 2)
        variances = np.maximum(squares - means**2, floor * (square - mean**2) + 1e-6)
        weights = counts / counts.sum(axis=0)
        return Mixtures(*(array.astype(np.float32) for array in (weights, means, variances)))


def fit_mixture(frames: Floats, components: int, rounds: int = 5) -> Mixtures:
    """One mixture, grown by splitting until it has `components`, rounded up to a power of two."""
    statistics = Statistics(1, 1, frames.shape[1])
    statistics.add(frames, np.ones((1, 1, len(frames)), np.float32))
    mixture = statistics.estimate()
    while len(mixture.weights) < components:
        mixture = mixture.split()
        for _ in range(rounds):
            statistics = Statistics(*mixture.means.shape)
            for block in np.split(frames, range(4096, len(frames), 4096)):
                statistics.add(block, mixture.posteriors(block)[1])
            mixture = statistics.estimate()
    return mixture
