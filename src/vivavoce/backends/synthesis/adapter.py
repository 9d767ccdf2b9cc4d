"""Adapts any synthesiser that can tell its word times, by reshaping the sound that it makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vivavoce.backends.synthesis.controls import Counts, Melody, Reals
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.backends.synthesis.psola import bend, retime
from vivavoce.backends.synthesis.voice import SteeredVoice
from vivavoce.document import Word
from vivavoce.errors import ModelError
from vivavoce.protocols import Floats, Voice
from vivavoce.text.pronunciation.phonemes import Phone

Synthesizer = Callable[[Sequence[str]], tuple[Floats, Sequence[tuple[float, float]]]]
"""From a phrase's words, its mono samples and each word's start and end in seconds."""

_MARGIN_S = 0.1


def steered(name: str, synthesize: Synthesizer, rate: int, pitch_hz: float) -> Voice:
    """A voice that renders stress, pauses and pace by PSOLA. `pitch_hz` is its median pitch."""
    return SteeredVoice(name, _PsolaEngine(synthesize, rate, pitch_hz))


@dataclass
class _PsolaEngine:
    synthesize: Synthesizer
    rate: int
    pitch_hz: float
    frame_s: float = 0.005
    lead_s: float = 0.0
    transposes: bool = False
    needs_lead_in: bool = False

    def read(self, words: Sequence[Word]) -> SynthesisPlan:
        said, times = self.synthesize([word.text for word in words])
        if len(times) != len(words):
            raise ModelError(f"the voice gave times for {len(times)} of {len(words)} words")
        margin = round(_MARGIN_S * self.rate)
        samples = np.pad(np.asarray(said, np.float32), margin)
        # Its phones are unknown, so each word is one vowel, and the gap after it a comma.
        phones = [Phone(symbol, index) for index in range(len(words)) for symbol in "a,"]
        inner = np.maximum.accumulate(np.ravel(times)).clip(0, len(said) / self.rate) * self.rate
        edges = np.r_[0, margin + inner, margin + len(said), len(samples)]
        return psola_plan(phones, samples, edges, self.rate, self.frame_s)


def psola_plan(
    phones: Sequence[Phone], samples: Floats, edges: Reals, rate: int, frame_s: float
) -> SynthesisPlan:
    """For finished sound. `edges` are the samples that bound its phones and the two silences."""
    edges = (
        edges + np.arange(len(edges)) * 1e-3
    )  # Those that share a sample must still be in order.

    def render(frames: Counts, melody: Melody) -> Floats:
        new = np.r_[0, np.cumsum(frames)] * frame_s * rate
        return bend(retime(samples, rate, edges, new), rate, melody)

    neutral = np.diff(np.rint(edges / rate / frame_s)).clip(1).astype(np.int64)
    return SynthesisPlan(phones, neutral, render)
