"""Linear discriminant analysis: classes as Gaussians that share one covariance."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from vivavoce.protocols import Floats


def fit_discriminant(
    examples: Iterable[tuple[Floats, NDArray[np.intp]]], classes: int
) -> tuple[Floats, Floats]:
    """Weights and biases for `x @ weights + biases`, the log posteriors but for a constant.

    Examples are blocks of rows with their classes, so that they need not be in memory together.
    """
    moments, sums, counts = np.zeros(1), np.zeros(1), np.zeros(classes)
    for rows, labels in examples:
        moments = moments + rows.T @ rows
        sums = sums + np.eye(classes, dtype=np.float32)[labels].T @ rows
        counts += np.bincount(labels, minlength=classes)
    # One more example at the overall mean gives a class that was never seen a mean of its own.
    means = (sums + sums.sum(axis=0) / counts.sum()) / (counts[:, None] + 1)
    spread = (moments - (sums.T / np.maximum(counts, 1)) @ sums) / counts.sum()
    weights = np.linalg.solve(spread + np.diag(0.01 * spread.diagonal() + 1e-6), means.T)
    biases = np.log((counts + 1) / counts.sum()) - (means.T * weights).sum(axis=0) / 2
    return weights.astype(np.float32), biases.astype(np.float32)
