"""Piper's voices, run part by part so that each phoneme's duration can be set."""

import json
import re
import unicodedata
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.pitch import track
from vivavoce.backends.piper.vocoder import PiperVocoder, VocoderStage
from vivavoce.backends.synthesis.controls import Counts, Melody, origins
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.backends.synthesis.psola import bend
from vivavoce.document import Word
from vivavoce.errors import OptionError
from vivavoce.models.kernels.program import Kernels
from vivavoce.models.runtime import open_session
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.espeak import GLIDE, LINK
from vivavoce.text.pronunciation.phonemes import Phone, pronounce, symbols_of

_NOISE_SHARE = 0.5  # of the voice's own noise scale; all of it would blur the pitch asked for


@dataclass(frozen=True)
class PiperConfig:
    rate: int
    espeak: str
    ids: dict[str, int]
    noise: float
    length: float
    speaker: int | None  # None in a voice that has only one
    clusters: list[str]  # runs of vowels that are one token, such as aɪ
    glides: bool  # whether it was trained with an espeak-ng that writes ʲ between vowels
    pitch_hz: float = 0.0
    stages: list[VocoderStage] = field(default_factory=list)


class Piper:
    """An `Engine` from a folder that `convert` filled."""

    lead_s = 0.01
    transposes = False
    needs_lead_in = True

    def __init__(
        self, folder: Path, kernels: Kernels | None = None, noise_share: float = _NOISE_SHARE
    ) -> None:
        self._settings = PiperConfig(
            **json.loads((folder / "voice.json").read_text(encoding="utf-8"))
        )
        self._encoder = open_session(folder / "encoder.onnx", optimize=False)
        self._flow = open_session(folder / "flow.onnx", optimize=False)
        stages = [VocoderStage(*stage) for stage in self._settings.stages]
        self._vocoder = PiperVocoder(folder, stages, kernels)
        self._noise = self._settings.noise * noise_share
        self.rate = self._settings.rate
        self.pitch_hz = self._settings.pitch_hz
        self.frame_s = float(np.prod([stage.factor for stage in stages])) / self.rate

    def with_speaker(self, number: int) -> Self:
        """Another speaker of the same voice, whose pitch is measured as they count."""
        if self._settings.speaker is None:
            raise OptionError(f"this voice has only one speaker, so it has no speaker {number}")
        other = copy(self)
        other._settings = replace(self._settings, speaker=number)
        try:
            plan = other.read([Word(digit) for digit in "23456789"])
        except Exception as error:  # The runtime's errors share no base class.
            raise OptionError(f"this voice has no speaker {number}") from error
        level = Melody(np.zeros(1), np.zeros(1), tonal=False, key_st=0, rise_st=0, end_s=0)
        hz = track(plan.render(plan.frames, level), self.rate)
        other.pitch_hz = float(np.median(hz[hz > 0])) if hz.any() else self.pitch_hz
        return other

    def read(self, words: Sequence[Word]) -> SynthesisPlan:
        phones, ids = tokenize(self._settings, words)
        feeds = token_feeds(self._settings, ids)
        frames, mean, log_spread = self._encoder.run(None, feeds)
        noise = np.exp(log_spread[0]) * self._noise
        # A phoneme is followed by a pad, its glide into the next; they share its frames.
        pairs = np.append(frames.ravel(), 0).reshape(-1, 2).astype(np.int64)
        neutral = pairs.sum(axis=1)

        def render(frames: Counts, melody: Melody) -> Floats:
            own = np.rint(frames * pairs[:, 0] / neutral).clip(1).astype(np.int64)
            counts = np.stack([own, frames - own], axis=1).ravel()[:-1]
            latent = sample(mean[0], noise, counts, pairs.ravel()[:-1])
            return bend(self._decode(latent), self.rate, melody)

        return SynthesisPlan(phones, neutral, render)

    def _decode(self, latent: Floats) -> Floats:
        return self._vocoder(self._flow.run(None, flow_feeds(self._settings, latent))[0][0].T)


def flow_feeds(settings: PiperConfig, latent: Floats) -> dict[str, NDArray[Any]]:
    return {"latent": latent[None], "mask": np.ones((1, 1, 1), np.float32)} | _speaker(settings)


def tokenize(settings: PiperConfig, words: Sequence[Word]) -> tuple[list[Phone], list[int]]:
    """The phones, in which a cluster shows as its first vowel, and Piper's ids for them."""
    letters = [
        Phone(symbol, phone.word)
        for phone in pronounce(words, settings.espeak, LINK + GLIDE * settings.glides)
        for symbol in unicodedata.normalize("NFD", phone.symbol)
    ]
    token = "|".join([*map(re.escape, sorted(settings.clusters, key=len, reverse=True)), "."])
    ids = settings.ids
    known = [match for match in re.finditer(token, symbols_of(letters)) if match[0] in ids]
    padded = [each for match in known for each in (ids[match[0]], ids["_"])]
    return [letters[match.start()] for match in known], [ids["^"], ids["_"], *padded, ids["$"]]


def token_feeds(settings: PiperConfig, ids: Sequence[int]) -> dict[str, NDArray[Any]]:
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        "scales": np.array([0, settings.length, 0], np.float32),  # Durations are not sampled.
        **_speaker(settings),
    }


def sample(mean: Floats, deviation: Floats, counts: Counts, neutral: Counts) -> Floats:
    """Latent frames, `counts` of them for each token.

    The random part is drawn for the `neutral` counts and stretched with the tokens, so a word keeps
    its tune whatever is done to its length, or to the other words.
    """
    tokens = np.repeat(np.arange(len(counts)), counts)
    table = _normal_table(len(mean))
    noise = table[:, np.rint(origins(counts, neutral)).astype(int) % table.shape[1]]
    return mean[:, tokens] + deviation[:, tokens] * noise


@cache
def _normal_table(channels: int) -> Floats:
    return np.random.default_rng(0).standard_normal((channels, 2003), np.float32)


def _speaker(settings: PiperConfig) -> dict[str, NDArray[Any]]:
    return {} if settings.speaker is None else {"sid": np.array([settings.speaker], np.int64)}
