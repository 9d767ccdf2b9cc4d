"""Noise: making babble, mixing it into speech at a ratio, and estimating that ratio.

A signal-to-noise ratio sets the speech's power while it is active against the noise's mean power,
so silence around the speech does not change it.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import load
from vivavoce.audio.features import FLOOR, frames
from vivavoce.errors import InputError
from vivavoce.protocols import RATE, Floats

_ACTIVE_DB = 30.0
"""Frames this far below the loudest are pauses."""


_NOISE_S = 1800
"""The most that is read of a folder of noise, shared equally among its files."""


def load_noise(path: Path) -> list[Floats]:
    """The beginning of a recording, or of each one in a folder at any depth."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
        recordings = []
        for file in files:
            with suppress(InputError):  # Such a folder also holds lists and licences.
                recordings.append(load(file, end=_NOISE_S / len(files)))
    else:
        recordings = [load(path, end=_NOISE_S)]
    if audible := [samples for samples in recordings if samples.any()]:
        return audible
    raise InputError(f"{path} holds no audible recording to use as noise")


def _frame_powers(samples: Floats, rate: int) -> Floats:
    length = round(0.02 * rate)
    return np.asarray(np.square(frames(samples, length, length)).mean(axis=1), np.float32)


def active_power(speech: Floats, rate: int = RATE) -> float:
    """The mean power of clean speech, leaving out its pauses."""
    powers = _frame_powers(speech, rate)
    if not len(powers):
        return 0.0
    return float(powers[powers >= powers.max() * 10 ** (-_ACTIVE_DB / 10)].mean())


def mix(
    speech: Floats, noise: Floats, snr_db: float, rng: np.random.Generator, rate: int = RATE
) -> Floats:
    """Add a random stretch of the noise, looped if it is short. The sum may pass full scale."""
    stretch = noise.take(rng.integers(len(noise)) + np.arange(len(speech)), mode="wrap")
    noise_power = max(float(stretch @ stretch) / max(len(stretch), 1), FLOOR)
    gain = np.sqrt(active_power(speech, rate) / noise_power / 10 ** (snr_db / 10))
    return speech + np.float32(gain) * stretch


def babble(
    speech: Sequence[Floats], length: int, rng: np.random.Generator, talkers: int = 8
) -> Floats:
    """`length` samples of a crowd: each talker says random recordings, all equally loud."""
    audible = [samples for samples in speech if samples.any()]
    crowd = np.zeros(length, np.float32)
    for _ in range(talkers if audible else 0):
        at = 0
        while at < length:
            said = audible[rng.integers(len(audible))]
            level = np.sqrt(np.square(said).mean() * talkers)
            said = said[rng.integers(len(said)) if at == 0 else 0 :][: length - at]
            crowd[at : at + len(said)] += 0.05 * said / level
            at += len(said)
    return crowd


def estimate_snr(samples: Floats, rate: int = RATE) -> float:
    """The ratio in dB, from how far the loud frames stand above the quiet ones.

    It needs some pauses, and reads clean speech without any as about 20 dB.
    """
    powers = _frame_powers(samples, rate)
    powers = powers[powers > FLOOR]  # Digital silence says nothing of the noise.
    if not len(powers):
        return np.inf
    noise = 1.5 * np.quantile(powers, 0.1)  # Babble's mean lies about this far above its dips.
    return float(10 * np.log10(max(powers.mean() / noise - 1, 0.01)))
