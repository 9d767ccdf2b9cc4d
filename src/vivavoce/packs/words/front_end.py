"""The front end of word models: log mel bands, CDCN, cepstra and their deltas."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vivavoce.audio.features import cepstra, log_mel, with_deltas
from vivavoce.packs.words.acoustic.cdcn import estimate_environment, restore
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.word_models import HOP_S
from vivavoce.protocols import Floats

_BANDS = 23
_DB = 10 / np.log(10, dtype=np.float32)
# A floor that falls with frequency, as speech does, makes all quiet rooms and digital zeros alike.
_FLOOR = np.linspace(-45, -60, _BANDS, dtype=np.float32) / _DB
_REACH = 6  # frames on each side of a delta


class Band(NamedTuple):
    top_hz: float
    floor: Floats


TELEPHONE = Band(3800, _FLOOR)
"""For a recogniser, which must serve any sample rate and room."""
WIDEBAND = Band(7600, _FLOOR - 25 / _DB)
"""For a voice. Its lower floor keeps a faint /s/ from being taken for silence."""


@dataclass(frozen=True, slots=True, eq=False)
class Spectrum:
    """Log mel bands, relative to the level of the louder frames."""

    bands: Floats

    @classmethod
    def of(cls, samples: Floats, band: Band = TELEPHONE) -> Self:
        top_hz, floor = band
        power = np.exp(log_mel(samples, bands=_BANDS, hop_s=HOP_S, low_hz=64, high_hz=top_hz))
        total = power.sum(axis=1, dtype=np.float64)
        return cls(np.log(power / np.float32(total @ total / total.sum()) + np.exp(floor)))

    @property
    def power_db(self) -> Floats:
        return np.asarray(_DB * np.log(np.exp(self.bands).sum(axis=1)))

    def features(self, codebook: Mixtures | None = None) -> Floats:
        """Cepstra and their slopes; with a codebook of clean speech, after CDCN."""
        bands = self.bands
        if codebook:  # Frames overlap so much that one in four tells all about the noise.
            bands = restore(codebook, bands, estimate_environment(codebook, bands[::4]))
        return with_deltas(cepstra(bands), _REACH)
