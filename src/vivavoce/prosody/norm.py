"""How one speaker usually sounds, as far as the recording has shown it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vivavoce.prosody.cues import AcousticCues
from vivavoce.protocols import Floats

_MEMORY = 200  # words


@dataclass(frozen=True, slots=True)
class Norm:
    """The pitches, levels and stress scores of a speaker's latest words."""

    lows_st: tuple[float, ...] = ()
    mids_st: tuple[float, ...] = ()
    peaks_db: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()  # of the words that were not the most prominent

    def including(self, cues: AcousticCues) -> Self:
        return type(self)(
            _latest(self.lows_st, cues.low_st),
            _latest(self.mids_st, cues.mid_st),
            _latest(self.peaks_db, cues.peak_db),
            self.scores,
        )

    def with_scores(self, scores: Floats) -> Self:
        return replace(self, scores=_latest(self.scores, scores))

    @property
    def floor_st(self) -> float:
        return float(np.quantile(self.lows_st or 0, 0.2))

    @property
    def pitch_st(self) -> float:
        return float(np.median(self.mids_st or 0))

    @property
    def pitch_hz(self) -> float | None:
        return round(100 * 2 ** (self.pitch_st / 12), 1) if self.mids_st else None

    @property
    def words(self) -> int:
        return len(self.peaks_db)

    @property
    def level_db(self) -> float:
        return float(np.median(self.peaks_db))


def _latest(earlier: tuple[float, ...], values: Floats) -> tuple[float, ...]:
    return (*earlier, *values[np.isfinite(values)].tolist())[-_MEMORY:]
