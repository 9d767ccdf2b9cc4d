"""Maximum-likelihood parameter generation (Tokuda et al. 2000)."""

import numpy as np

from vivavoce.audio.features import with_deltas
from vivavoce.errors import needing_extra
from vivavoce.protocols import Floats

with needing_extra("packs", "Training or using a pack"):
    from scipy.linalg import solveh_banded

_REACH = 4  # of a delta-delta, in frames


def likeliest_trajectory(means: Floats, variances: Floats) -> Floats:
    """The statics c whose `with_deltas`, W c, best fit a Gaussian a frame: W' P W c = W' P m."""
    length, width = len(means), 2 * _REACH + 1
    impulse = np.eye(4 * _REACH + 1, 1, -2 * _REACH, dtype=np.float32)
    windows = with_deltas(impulse)[_REACH:-_REACH][::-1].astype(np.float64)  # tap, order
    precisions = 1 / variances.reshape(length, 3, -1).astype(np.float64)
    precisions[:_REACH, 1:] = precisions[-_REACH:, 1:] = 0  # There the windows would overhang.
    pulls = precisions * means.reshape(length, 3, -1)

    bands = np.zeros((width, length + width - 1, pulls.shape[2]))
    sums = np.zeros(bands.shape[1:])
    for tap, window in enumerate(windows):
        sums[tap : tap + length] += window @ pulls
        for lag, other in enumerate(windows[tap:]):
            bands[lag, tap : tap + length] += (window * other) @ precisions
    columns = zip(bands[:, _REACH:-_REACH].T, sums[_REACH:-_REACH].T, strict=True)
    return np.array([solveh_banded(a.T, b, lower=True) for a, b in columns], np.float32).T
