"""Endless mixtures of speech and background, each with the share of the speech in every band."""

import json

import numpy as np
import torch
from compose import compose
from scipy.signal import fftconvolve

from vivavoce.audio.decode import load
from vivavoce.dub.separation import BINS, features, pooled
from vivavoce.protocols import RATE

HELD_OUT = {
    *("home", "now_or_never", "waves"),  # to choose settings on
    *("fate", "honky_tonk_villain", "leaving_millie_live_piano", "sugar_plum_fairy"),
    *("wild_waters", "storm", "dog_bark"),
    *("music_song", "babble_mixed"),  # these hold clear voices
}
FRAMES = 112
_HOP = RATE // 50
_LENGTH = (FRAMES + 1) * _HOP
_EVERY = {"speakers": 1, "emphasis": 5, "mandarin": 3, "prompts": 12}  # no `dialogue` or `dubbing`


def material(data, rng):
    """Lists of clips: speech, recorded music, other sounds, and synthetic music."""

    def rows(name):
        lines = (data / name / "manifest.jsonl").read_text("utf-8").splitlines()
        return [row | {"audio": data / name / row["audio"]} for row in map(json.loads, lines)]

    spoken = [row for name, step in _EVERY.items() for row in rows(name)[::step]]
    spoken = [
        row for n, row in enumerate(spoken) if not row["speaker"].startswith("so") or n % 5 == 0
    ]
    behind = [row for row in rows("music") + rows("noise") if row["id"] not in HELD_OUT]
    return {
        "speech": [load(row["audio"], end=14) for row in spoken],
        "music": [load(row["audio"]) for row in behind if row["kind"] == "music"],
        "sounds": [load(row["audio"]) for row in behind if row["kind"] != "music"],
        "synthetic": [compose(3000, rng)],
    }


class Mixtures:
    def __init__(self, clips, rng):
        self._clips, self._rng = clips, rng
        lengths = np.array([len(clip) for clip in clips["speech"]]) ** 0.7
        self._chances = lengths / lengths.sum()
        self._window = torch.hann_window(2 * _HOP).sqrt()

    def batch(self, size):
        """Features, the power of the speech, and the power of the rest."""
        rng = self._rng
        speech = self._spectra([self._speech() for _ in range(size)])
        behind = self._spectra([self._background() for _ in range(size)])
        snr_db = np.where(rng.random(size) < 0.8, rng.normal(8, 6, size), rng.uniform(-8, 32, size))
        snr_db[rng.random(size) < 0.06] = -60
        speech *= (10 ** (snr_db / 20)).astype(np.float32)[:, None, None]
        for row in np.flatnonzero(rng.random(size) < 0.15):  # telephones and low bit rates
            edge = rng.integers(136, BINS)
            speech[row, :, edge:] *= 1e-3
            behind[row, :, edge:] *= 1e-3 if rng.random() < 0.6 else 1
        voice, rest = pooled(np.abs(speech) ** 2), pooled(np.abs(behind) ** 2)
        # The speech has a noise floor of its own, which is room tone and should stay.
        floor = np.minimum(voice, 6 * np.partition(voice, FRAMES // 16, 1)[:, [FRAMES // 16]])
        floor = np.minimum(floor, 3e-3 * voice.mean((1, 2), keepdims=True))
        parts = features(speech + behind), voice - floor, rest + floor
        return [torch.from_numpy(part.astype(np.float32, copy=False)) for part in parts]

    def _speech(self):
        rng, clips = self._rng, self._clips["speech"]
        # A wandering speed widens the intonation of read speech toward that of acting.
        wander = rng.normal(0, rng.choice([0.0, 0.05, 0.12]), 8) + rng.normal(0, 0.12)
        speeds = np.exp(np.interp(np.arange(FRAMES + 1), np.linspace(0, FRAMES, 8), wander))
        samples = self._excerpt(clips[rng.choice(len(clips), p=self._chances)], speeds)
        if rng.random() < 0.2:
            tail = rng.normal(size=RATE // 2) * np.exp(
                -np.arange(RATE // 2) / rng.uniform(300, 1600)
            )
            tail *= rng.uniform(0.1, 0.8) / np.linalg.norm(tail)
            tail[0] = 1
            samples = fftconvolve(samples, tail.astype(np.float32))[:_LENGTH]
        return samples

    def _background(self):
        rng, total = self._rng, np.zeros(_LENGTH, np.float32)
        for layer in range(rng.choice([1, 1, 2])):
            kind = rng.choice(["music", "synthetic", "sounds", "hiss"], p=[0.36, 0.44, 0.16, 0.04])
            if kind == "hiss":
                samples = rng.standard_normal(_LENGTH, np.float32)
            else:
                clip = self._clips[kind][rng.integers(len(self._clips[kind]))]
                spread = 0.1 if kind == "synthetic" else 0.4
                samples = self._excerpt(
                    clip, np.full(FRAMES + 1, np.exp(rng.uniform(-spread, spread)))
                )
            total += samples * np.float32(rng.uniform(0.2, 1) ** layer / (samples.std() + 1e-6))
        return total

    def _excerpt(self, clip, speeds):
        places = np.cumsum(np.repeat(speeds, _HOP))
        needed = int(places[-1]) + 2
        first = self._rng.integers(max(1, len(clip) - needed))
        part = np.resize(clip[first : first + needed], needed)
        whole = places.astype(np.int32)
        return part[whole] + (places - whole).astype(np.float32) * np.diff(part)[whole]

    def _spectra(self, sounds):
        """Each through a random equaliser, and then at the same power."""
        frames = torch.from_numpy(np.stack(sounds)).unfold(1, 2 * _HOP, _HOP) * self._window
        spectra = torch.fft.rfft(frames)[..., :BINS].numpy()
        octaves = np.log2(np.arange(BINS) + 2)
        for spectrum in spectra:
            gains_db = self._rng.normal(0, 4, 8) + self._rng.normal(0.4, 1.5) * np.arange(8)
            spectrum *= (10 ** (np.interp(octaves, np.arange(1.5, 9), gains_db) / 20)).astype("f")
            spectrum /= np.sqrt(np.mean(np.abs(spectrum) ** 2)) + 1e-9
        return spectra
