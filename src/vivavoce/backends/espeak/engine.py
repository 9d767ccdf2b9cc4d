"""espeak-ng's own sound: robotic, but it needs no download and reads nearly every language."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vivavoce.backends.synthesis.adapter import psola_plan
from vivavoce.backends.synthesis.controls import Counts
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.document import Word
from vivavoce.errors import ModelError
from vivavoce.protocols import Floats
from vivavoce.text.languages import base
from vivavoce.text.pronunciation import japanese, mandarin
from vivavoce.text.pronunciation.espeak import installed_files
from vivavoce.text.pronunciation.phonemes import (
    align,
    closing_mark,
    espeak_voice,
    pronounce,
    symbols_of,
)
from vivavoce.text.words import join_words, peel

VARIANTS = {"espeak": 103.0, "espeak+f2": 198.0, "espeak+m2": 102.0, "espeak+f4": 181.0}
"""The names of its voices, and their median pitches in Hz."""


class Espeak:
    """An `Engine`. It speaks at its own pace, and the sound is then retimed."""

    rate = 22_050
    frame_s = 110 / rate
    lead_s = 0.0
    transposes = False
    needs_lead_in = False

    def __init__(self, name: str, tag: str) -> None:
        self.pitch_hz = VARIANTS[name]
        self._code = base(tag)
        self._voice = espeak_voice(tag)
        self._variant = name.removeprefix("espeak")

    def read(self, words: Sequence[Word]) -> SynthesisPlan:
        words = self._readable(words)
        phones = pronounce(words, self._voice)
        samples, heard, positions = _synthesize(join_words(words), self._voice + self._variant)
        found = align(symbols_of(phones), heard)
        old = np.r_[0, np.maximum.accumulate(positions[found]), positions[-1], len(samples)]
        return psola_plan(phones, samples, old, self.rate, self.frame_s)

    def _readable(self, words: Sequence[Word]) -> list[Word]:
        """It cannot read Han characters, and stops only where there is punctuation."""
        if self._code in ("ja", "zh"):
            texts = japanese.kana(words) if self._code == "ja" else mandarin.pinyin(words)
            words = [
                Word(text + closing_mark(word)) for text, word in zip(texts, words, strict=True)
            ]
        return [
            replace(word, text="".join(peel(word.text)[:2]) + closing_mark(word))
            if word.pause_s
            else word
            for word in words
        ]


def _synthesize(text: str, voice: str) -> tuple[Floats, str, Counts]:
    """The sound, its phonemes' characters, and the sample at which each begins.

    The library carries its oscillators' state from one text to the next, so only a fresh process
    says the same text the same way twice.
    """
    program = Path(__file__).with_name("program.py")
    command = [sys.executable, "-I", "-S", str(program), *map(str, installed_files()), voice]
    done = subprocess.run(command, input=text.encode(), capture_output=True)
    if done.returncode:
        raise ModelError(f"espeak-ng failed: {done.stderr.decode(errors='replace').strip()}")
    header, _, sound = done.stdout.partition(b"\n")
    samples = np.asarray(np.pad(np.frombuffer(sound, np.int16), (0, 1000)) / 32768, np.float32)
    events = [(symbol, at) for symbols, at in json.loads(header) for symbol in symbols or " "]
    events.append((" ", len(samples) - 1000))
    positions = np.array([at for _, at in events]).clip(0, len(samples) - 1000)
    return samples, "".join(symbol for symbol, _ in events), positions
