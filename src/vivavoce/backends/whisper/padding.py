"""A few frames that stand in for the padding of Whisper's 30 s window.

Whisper has only ever seen 30 s windows, and repeats itself in shorter ones. But frames of padding
differ only by position, and neighbours are nearly alike, so attention can count one of them as
many times as the frames that it replaces. The exceptions are the attention sinks: a few dozen
positions, the same for any speech, whose states grow huge and draw the attention that has nothing
to look at. They get stand-ins of their own, or their share would be left to chance.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.whisper.spec import POSITIONS
from vivavoce.protocols import Floats

Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]

MARGIN = 20
"""Frames after the speech that are kept whole."""

_HUGE = 8  # times the median state's norm
_NEIGHBOURS = 12  # on each side of a sink


@dataclass(frozen=True, eq=False)
class Padding:
    sinks: Mask
    plain_count: int = 32  # stand-ins for the other frames
    sink_count: int = 8
    thinning: float = 2.5  # Above 1, the plain ones lie densest near the speech.

    def after(self, whole: int) -> tuple[Positions, Positions]:
        """The positions to compute, with the first `whole` ones, and how many each stands for."""
        rest, sinks = np.arange(whole, POSITIONS), self.sinks[whole:]
        groups = (
            (np.arange(whole), np.ones(whole, np.int64)),
            _sample(rest[~sinks], self.plain_count, self.thinning),
            _sample(rest[sinks], self.sink_count, 1),
        )
        positions, counts = map(np.concatenate, zip(*groups, strict=True))
        return positions, counts

    def save(self, folder: Path) -> None:
        np.save(folder / "sinks.npy", self.sinks)
        counts = [self.plain_count, self.sink_count, self.thinning]
        (folder / "padding.json").write_text(json.dumps(counts), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "padding.json"
        counts = json.loads(path.read_bytes()) if path.exists() else []
        return cls(np.load(folder / "sinks.npy"), *counts)


def find_sinks(states: Floats) -> Mask:
    """From a late layer's states for a whole window."""
    norms = np.linalg.norm(states, axis=1)
    return np.asarray(norms > max(norms.max() / 2, _HUGE * np.median(norms)))


def denser_paddings(sinks: Mask) -> list[Padding]:
    """For a model that the usual stand-ins mislead, cheapest first. The last keeps every frame.

    In large-v3-turbo a frame becomes a sink only among its true neighbours, so they are kept.
    """
    kept = np.convolve(sinks, np.ones(2 * _NEIGHBOURS + 1), "same") > 0
    return [Padding(kept, count, POSITIONS, 1) for count in (128, 256, 512, POSITIONS)]


def _sample(positions: Positions, count: int, power: float) -> tuple[Positions, Positions]:
    """The middles and sizes of at most `count` runs."""
    edges = np.rint(np.linspace(0, 1, count + 1) ** power * len(positions)).astype(np.int64)
    sizes = np.diff(edges)
    return positions[((edges[:-1] + edges[1:] - 1) // 2)[sizes > 0]], sizes[sizes > 0]
