"""What a speech synthesiser must offer to be steered word by word."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from vivavoce.backends.synthesis.controls import Counts, Melody
from vivavoce.document import Word
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.phonemes import Phone


@dataclass(frozen=True, eq=False)
class SynthesisPlan:
    """A phrase as an engine would say it, before any sound is made."""

    phones: Sequence[Phone]
    frames: Counts  # of the silence before, of each phone, and of the silence after
    render: Callable[[Counts, Melody], Floats]  # makes the sound, with other frames and pitch


class Engine(Protocol):
    rate: int
    frame_s: float
    lead_s: float  # how long before its frames a phone is heard
    pitch_hz: float  # its median
    transposes: bool  # whether it follows a melody's key
    needs_lead_in: bool  # before a short phrase, as a neural voice does

    def read(self, words: Sequence[Word]) -> SynthesisPlan:
        """The words are spelled out, and few enough to be said in one breath."""
