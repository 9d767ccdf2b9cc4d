"""Ridge regression from vectors to vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from vivavoce.protocols import Floats


@dataclass(frozen=True, slots=True, eq=False)
class Ridge:
    """y = [x 1] W. The last row of `matrix` is the bias, so one array stores the whole map."""

    matrix: Floats

    @classmethod
    def fit(cls, inputs: ArrayLike, outputs: ArrayLike, alpha: float = 10.0) -> Self:
        """Minimise |Y - XW - b|² + alpha |W|² over examples in rows. The bias is not shrunk."""
        x, y = np.asarray(inputs, np.float64), np.asarray(outputs, np.float64)
        x_mean, y_mean = x.mean(axis=0), y.mean(axis=0)
        x = x - x_mean
        weights = np.linalg.solve(x.T @ x + alpha * np.eye(x.shape[1]), x.T @ (y - y_mean))
        return cls(np.vstack([weights, y_mean - x_mean @ weights]).astype(np.float32))

    def __call__(self, inputs: ArrayLike) -> Floats:
        """The outputs for one vector, or for each row of several."""
        return np.asarray(np.asarray(inputs) @ self.matrix[:-1] + self.matrix[-1], np.float32)
