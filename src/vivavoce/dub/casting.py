"""Which voices suit a person: by gender, accent, pitch and voiceprint. Nothing is loaded here."""

import json
import math
from collections.abc import Collection, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from vivavoce.protocols import Floats

Gender = Literal["f", "m"]

WEIGHTS = Path(__file__).with_name("weights") / "casting.json"
"""The voiceprints of the catalogue's voices, and a classifier of gender."""

# What a voice's faults weigh, in semitones of distance from the speaker's pitch.
_TAKEN, _SHARED, _EACH_RANK, _UNLIKE = 7.0, 1.0, 0.1, 5.0
_BLEND, _UNHEARD = 0.6, 3.0
_REACH = 3.5  # semitones that cost nothing, since a voice is shifted toward its speaker
GENDERS_MEET_HZ = 160  # most men are below it, and most women above
# Log odds that a plain pitch adds. A low one tells less, as it may be creak or an instrument's.
_PLAIN_HZ, _PLAIN_ODDS = (65, 130, 230, 460), (-4, 0, 0, 12)


class Person(NamedTuple):
    """What was heard of a speaker."""

    pitch_hz: float | None = None
    voiceprint: Floats | None = None

    @property
    def gender(self) -> Gender | None:
        """That of the voices that they sound like. Children sound like women."""
        if not self.pitch_hz:
            return None
        odds = math.log2(self.pitch_hz / GENDERS_MEET_HZ)
        if self.voiceprint is not None:
            odds = float(np.dot(_weights()["gender"], [*self.voiceprint, odds, 1]))
            odds += float(np.interp(self.pitch_hz, _PLAIN_HZ, _PLAIN_ODDS))
        return "f" if odds > 0 else "m"


class VoiceChoice(NamedTuple):
    """A voice. One with many speakers has no gender or pitch until they are heard."""

    name: str
    gender: Gender | None
    pitch_hz: float | None
    accented: bool = False
    robotic: bool = False
    reserve: bool = False  # It is meant for another quality.
    parts: tuple[str, ...] = ()  # of a blend


def blends(voices: Sequence[VoiceChoice]) -> list[VoiceChoice]:
    """Each pair of one kind, mixed equally. That gives more voices, and often a nearer one."""
    return [
        a._replace(
            name=f"{a.name}+{b.name}",
            pitch_hz=math.sqrt(a.pitch_hz * b.pitch_hz),
            parts=(a.name, b.name),
        )
        for a, b in combinations(voices, 2)
        if a.pitch_hz and b.pitch_hz and _kind(a) == _kind(b)
    ]


def ranked(
    voices: Sequence[VoiceChoice], person: Person, taken: Collection[str]
) -> list[VoiceChoice]:
    """The best first. No likeness makes up for a lower `grade`."""
    gender, names = person.gender, list(taken)
    likeness = {voice: _likeness(voice, person) for voice in voices}
    known = [value for value in likeness.values() if value is not None]
    usual = float(np.mean(known)) if known else 0.0

    def misfit(voice: VoiceChoice) -> float:
        ratio = voice.pitch_hz / person.pitch_hz if voice.pitch_hz and person.pitch_hz else 1
        own = likeness[voice]
        shared = sum(bool({*name.split("+")} & {voice.name, *voice.parts}) for name in names)
        return (
            max(12 * abs(math.log2(ratio)) - _REACH, 0)
            + _UNLIKE * (0 if own is None else usual - own)
            + _TAKEN * names.count(voice.name)
            + _SHARED * shared
            + _BLEND * bool(voice.parts)
            + _UNHEARD * (voice.gender is None)
            + _EACH_RANK * min(voices.index(voice), 5)
        )

    return sorted(voices, key=lambda voice: (grade(voice, gender), misfit(voice)))


def grade(voice: VoiceChoice, gender: Gender | None) -> tuple[bool, ...]:
    """A voice's faults, the gravest first."""
    crosses = bool(gender and voice.gender and gender != voice.gender)
    return crosses, voice.robotic, voice.accented, voice.reserve


def _kind(voice: VoiceChoice) -> tuple[object, ...]:
    return voice.gender, grade(voice, None)


def _likeness(voice: VoiceChoice, person: Person) -> float | None:
    """The cosine of their voiceprints. A blend lies between its parts."""
    if person.voiceprint is None:
        return None
    parts = [_weights()["voices"].get(name) for name in voice.parts or [voice.name]]
    if None in parts:
        return None
    mean = np.mean(parts, axis=0)
    return float(mean @ person.voiceprint / np.linalg.norm(mean))


@cache
def _weights() -> dict[str, Any]:
    weights: dict[str, Any] = json.loads(WEIGHTS.read_bytes())
    return weights
