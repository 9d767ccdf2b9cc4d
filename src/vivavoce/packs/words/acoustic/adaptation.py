"""Adapting to a speaker by affine maps: CMLLR moves the frames, and MLLR the models' means.

Both follow Gales (1998). Statics, deltas and delta-deltas are mapped apart, in three blocks. A map
is estimated from frames, the Gaussian that each belongs to, and `prior` frames' worth of the
models themselves, which ask for no change.
"""

from dataclasses import dataclass

import numpy as np

from vivavoce.packs.words.acoustic.hmm import Doubles, Indices
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.protocols import Floats

_BLOCKS = 3
_SWEEPS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Transform:
    matrices: Floats  # block, row, column; the last column is the bias

    def __call__(self, rows: Floats) -> Floats:
        return np.concatenate(_extended(rows) @ self.matrices.mT, axis=1)


class Adapter:
    def __init__(self, mixtures: Mixtures) -> None:
        self._mixtures = mixtures
        width = mixtures.means.shape[2]
        self._means = mixtures.means.reshape(-1, width)
        variances = mixtures.variances.reshape(-1, width)
        self._precisions = np.reciprocal(variances)
        self._constants = np.log(mixtures.weights) - np.log(mixtures.variances).sum(axis=2) / 2
        weighted = self._precisions * mixtures.weights.reshape(-1, 1) / mixtures.weights.sum()
        self._g, self._k = _equations(self._means, self._means, weighted)
        self._spread = np.zeros_like(self._g)  # Frames scatter about their means; that adds to G.
        diagonal = np.arange(width // _BLOCKS)
        self._spread[..., diagonal, diagonal] = _blocks(weighted).mT @ _blocks(variances)

    def gaussians(self, frames: Floats, states: Indices) -> Indices:
        """The likeliest Gaussian of each frame's state, numbered through all the mixtures."""
        mixtures = self._mixtures
        distances = (frames - mixtures.means[:, states]) ** 2 / mixtures.variances[:, states]
        best = (self._constants[:, states] - distances.sum(axis=2) / 2).argmax(axis=0)
        return np.asarray(best * mixtures.weights.shape[1] + states)

    def cmllr(self, frames: Floats, gaussians: Indices, prior: float) -> Transform:
        """Maximise count log|A| - sum of (w G w' / 2 - w k'), one row w at a time."""
        g, k = _equations(frames, self._means[gaussians], self._precisions[gaussians])
        inverses = np.linalg.inv(g + prior * (self._g + self._spread))
        fits = (inverses @ (k + prior * self._k)[..., None])[..., 0]
        size, count = k.shape[1], len(frames) + prior
        matrices = np.tile(np.eye(size, size + 1), (_BLOCKS, 1, 1))
        for row in list(range(size)) * _SWEEPS:
            cofactors = np.linalg.inv(matrices[..., :size])[..., row]
            direction = (inverses[:, row, :, :size] @ cofactors[..., None])[..., 0]
            a = np.vecdot(direction[:, :size], cofactors)
            b = np.vecdot(fits[:, row, :size], cofactors)
            step = (np.sqrt(b**2 + 4 * a * count) - b) / (2 * a)
            matrices[:, row] = fits[:, row] + step[:, None] * direction
        return Transform(matrices.astype(np.float32))

    def mllr(self, frames: Floats, gaussians: Indices, prior: float) -> Floats:
        """All the means, moved by the map that best predicts the frames from their own."""
        g, k = _equations(self._means[gaussians], frames, self._precisions[gaussians])
        matrices = np.linalg.solve(g + prior * self._g, (k + prior * self._k)[..., None])[..., 0]
        moved = Transform(matrices.astype(np.float32))(self._means)
        return moved.reshape(self._mixtures.means.shape)


def _equations(inputs: Floats, targets: Floats, precisions: Floats) -> tuple[Doubles, Doubles]:
    """With e = [input 1], for each row i: G = sum of e e' p[i], and k = sum of e target[i] p[i]."""
    e = _extended(inputs)
    g = (_blocks(precisions).mT[:, :, None] * e.mT[:, None]) @ e[:, None]
    k = _blocks(precisions * targets).mT @ e
    return g.astype(np.float64) + 1e-6 * np.eye(e.shape[2]), k.astype(np.float64)


def _blocks(rows: Floats) -> Floats:
    return rows.reshape(len(rows), _BLOCKS, -1).transpose(1, 0, 2)


def _extended(rows: Floats) -> Floats:
    return np.pad(_blocks(rows), [(0, 0), (0, 0), (0, 1)], constant_values=1)
