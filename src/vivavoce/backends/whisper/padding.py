"""A few frames that stand in for the padding of Whisper's 30 s window.

Whisper has only ever seen 30 s windows, and repeats itself in shorter ones. But frames of padding
differ only by position, and neighbours are nearly alike, so attention can count one of them as
many times as the frames that it replaces. The exceptions are the sinks: a few dozen positions, the
same for any speech, whose states grow huge and draw the attention that has nothing to look at.
They get stand-ins of their own, or their share would be left to chance.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.whisper.spec import POSITIONS
from vivavoce.protocols import Floats

Positions = NDArray[np.int64]

MARGIN = 20
"""Frames after the speech that are kept whole."""

_PLAIN, _SINKS = 32, 8  # stand-ins for each kind
_THINNING = 2.5  # Plain ones lie densest near the speech.
_HUGE = 8  # times the median state's norm


def save_sinks(silence: Floats, folder: Path) -> None:
    """Find them in a late layer's states for a window of silence."""
    norms = np.linalg.norm(silence, axis=1)
    np.save(folder / "sinks.npy", norms > max(norms.max() / 2, _HUGE * np.median(norms)))


class Padding:
    def __init__(self, folder: Path) -> None:
        self._sinks = np.load(folder / "sinks.npy")

    def after(self, whole: int) -> tuple[Positions, Positions]:
        """The positions to compute, with the first `whole` ones, and how many each stands for."""
        rest, sinks = np.arange(whole, POSITIONS), self._sinks[whole:]
        kept = np.arange(whole), np.ones(whole, np.int64)
        groups = kept, _sample(rest[~sinks], _PLAIN, _THINNING), _sample(rest[sinks], _SINKS, 1)
        positions, counts = map(np.concatenate, zip(*groups, strict=True))
        return positions, counts


def _sample(positions: Positions, count: int, power: float) -> tuple[Positions, Positions]:
    """The middles and sizes of at most `count` runs."""
    edges = np.rint(np.linspace(0, 1, count + 1) ** power * len(positions)).astype(np.int64)
    sizes = np.diff(edges)
    return positions[((edges[:-1] + edges[1:] - 1) // 2)[sizes > 0]], sizes[sizes > 0]
