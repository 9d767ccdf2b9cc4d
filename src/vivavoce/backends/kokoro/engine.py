"""Runs Kokoro part by part, so that durations and pitch are set inside the model."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vivavoce.backends.kokoro.vocoder import WEIGHTS, Vocoder
from vivavoce.backends.synthesis.controls import Counts, Melody, origins
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.document import Word
from vivavoce.errors import InputError, ModelError
from vivavoce.models.kernels.program import Kernels
from vivavoce.models.runtime import half_the_cores, open_session
from vivavoce.protocols import Floats
from vivavoce.text.languages import base
from vivavoce.text.pronunciation import japanese, mandarin
from vivavoce.text.pronunciation.phonemes import Phone, espeak_voice, pronounce, symbols_of
from vivavoce.text.words import join_words

STYLES = (510, 256)  # a row for each number of phonemes
_VOICED_HZ = 60
# It learned affricates and diphthongs as single letters.
_LIGATURES = {"tʃ": "ʧ", "dʒ": "ʤ", "aɪ": "I", "aʊ": "W", "eɪ": "A", "oʊ": "O", "ɔɪ": "Y"}
_FOREIGN = _LIGATURES | {"ts": "ʦ", "dz": "ʣ", "ɔø": "Y"}
# It never heard German, so it needs the sounds that espeak's symbols only stand for there.
_GERMAN = _FOREIGN | {"ɜ": "ɐ", "ɑ": "a", "(?<=ː)ɾ(?![ˈˌ]?[aeiouyɛɪɔʊɑøœʏəɜ])": "ɐ"}
_NEAREST = str.maketrans("ʏɬɫʑɦɵɭ", "ylljhol")
_LONGEST_LAST_PHONEME = 7  # frames


class KokoroNetwork:
    """The model itself, which all its voices share."""

    def __init__(self, folder: Path, kernels: Kernels | None = None) -> None:
        self.ids: dict[str, int] = json.loads((folder / "ids.json").read_text(encoding="utf-8"))
        self.encoder, self.prosody, self._decoder = (
            open_session(folder / f"{name}.onnx", threads=half_the_cores(), optimize=False)
            for name in ("encoder", "prosody", "decoder")
        )
        # In the plain form it is part of the decoder.
        self._vocoder = Vocoder(folder, kernels) if (folder / WEIGHTS).exists() else None

    def decode(self, feeds: dict[str, Floats]) -> Floats:
        outputs: list[Floats] = self._decoder.run(None, feeds)
        if self._vocoder is None:
            return outputs[0].ravel()
        features, source, timbre = outputs
        return self._vocoder(features[0].T, source[0], timbre[0])


class Kokoro:
    """An `Engine`: one of the network's voices, speaking one language."""

    rate = 24_000
    frame_s = 0.025
    lead_s = 0.03
    transposes = True
    needs_lead_in = True

    def __init__(
        self, network: KokoroNetwork, styles: Floats, tag: str, pitch_hz: float | None
    ) -> None:
        self._network, self._styles, self._tag = network, styles, tag
        self.pitch_hz = pitch_hz or self._usual_pitch()

    def read(self, words: Sequence[Word]) -> SynthesisPlan:
        phones = self._pronounce(words)
        if len(phones) >= len(self._styles):
            raise InputError(f"Kokoro cannot say a word as long as {join_words(words)[:40]}…")
        style, own, for_prosody, for_sound = self._encode(symbols_of(phones))
        last = max(0, len(phones) - 1)

        def render(frames: Counts, melody: Melody) -> Floats:
            frames = frames.copy()
            frames[last], frames[-1] = frames[last] + frames[-1] - 1, 1
            hz, energy = self._curves(style, for_prosody, frames)
            hz = _with_neutral_pitch(
                hz, self._curves(style, for_prosody, own)[0], 2 * frames, 2 * own
            )
            voiced = np.where(hz > _VOICED_HZ, hz, 0).ravel()
            times = (np.arange(len(voiced)) + 0.5) * self.frame_s / 2
            shift = np.where(voiced, melody.shift_st(times, voiced), 0)
            hz = (hz * 2 ** (shift / 12)).astype(np.float32)
            x = np.repeat(for_sound, frames, axis=-1)
            return self._network.decode({"x": x, "hz": hz, "energy": energy, "style": style})

        return SynthesisPlan(phones, planned_frames(own), render)

    def _pronounce(self, words: Sequence[Word]) -> list[Phone]:
        code = base(self._tag)
        if code in ("ja", "zh"):
            phones = (japanese if code == "ja" else mandarin).pronounce(words)
        else:
            phones = pronounce(words, espeak_voice(self._tag))
            phones = _respelled(phones, {"en": _LIGATURES, "de": _GERMAN}.get(code, _FOREIGN))
        nearest = (Phone(phone.symbol.translate(_NEAREST), phone.word) for phone in phones)
        return [phone for phone in nearest if phone.symbol in self._network.ids]

    def _encode(self, symbols: str) -> tuple[Floats, Counts, Floats, Floats]:
        style = self._styles[None, len(symbols)]
        ids = np.array([[0, *(self._network.ids[symbol] for symbol in symbols), 0]], np.int64)
        frames, for_prosody, for_sound = self._network.encoder.run(
            None, {"input_ids": ids, "style": style}
        )
        return style, whole_frames(frames), for_prosody, for_sound

    def _curves(self, style: Floats, tokens: Floats, frames: Counts) -> Any:
        """Pitch and energy, twice a frame."""
        feeds = {"x": np.repeat(tokens, frames, axis=-1), "style": style}
        return self._network.prosody.run(None, feeds)

    def _usual_pitch(self) -> float:
        sample = "ðə mˈɔːɹnɪŋ wʌz lˈɔŋ ænd wˈɔːɹm, ænd wiː wɜːɹ ˈɔːl əlˈOn."
        style, frames, tokens, _ = self._encode(sample)
        hz = self._curves(style, tokens, frames)[0]
        return float(np.median(hz[hz > _VOICED_HZ]))


def whole_frames(predicted: Floats) -> Counts:
    return np.asarray(np.rint(predicted[0]).clip(1), np.int64)


def planned_frames(own: Counts) -> Counts:
    """The last phoneme holds the silence that follows it, which a plan shows as the end's."""
    planned, last = own.copy(), max(0, len(own) - 3)
    silence = max(0, planned[last] - _LONGEST_LAST_PHONEME)
    planned[last] -= silence
    planned[-1] = silence + 1
    return planned


def read_styles(path: Path) -> Floats:
    if path.stat().st_size != 4 * np.prod(STYLES):
        raise ModelError(f"{path} is not a Kokoro voice, which holds 510 × 256 floats")
    styles = np.fromfile(path, "<f4").reshape(STYLES)
    if not np.isfinite(styles).all():
        raise ModelError(f"{path} is damaged")
    return styles


def _with_neutral_pitch(hz: Floats, neutral_hz: Floats, frames: Counts, neutral: Counts) -> Floats:
    """Other durations change the predicted pitch. Keep the new voicing, but the neutral pitch."""
    nearest = np.rint(origins(frames, neutral)).astype(int).clip(0, neutral_hz.size - 1)
    tune = neutral_hz.ravel()[nearest]
    return np.where((hz > _VOICED_HZ) & (tune > _VOICED_HZ), tune, hz)


def _respelled(phones: list[Phone], rules: dict[str, str]) -> list[Phone]:
    """Each match of a rule's pattern becomes one phone."""
    pattern, symbols = "|".join(f"({rule})" for rule in rules) + "|.", list(rules.values())
    return [
        Phone(symbols[m.lastindex - 1] if m.lastindex else m[0], phones[m.start()].word)
        for m in re.finditer(pattern, symbols_of(phones))
    ]
