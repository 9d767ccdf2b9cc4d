"""A speaker embedding: a unit vector that says who speaks, whatever they say.

The network is a small TDNN with attentive statistics pooling (Snyder et al. 2018; Okabe et al.
2018). `scripts/train_voiceprints.py` trains it, and holds the same layers in PyTorch.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vivavoce.audio.features import log_mel
from vivavoce.parallel import once
from vivavoce.protocols import RATE, Floats

VERSION = 3
"""Raised with new weights, since voiceprints of different versions cannot be compared."""

SAME_VOICE = 0.55
"""The cosine from which the voiceprints of two speakers, each heard for 10 s, are one person's."""

WEIGHTS = Path(__file__).with_name("weights") / "voiceprints.safetensors"
BANDS = 80
LAYERS = ((4, 2, 1), (3, 2, 1), (3, 1, 1), (3, 1, 2), (3, 1, 3))  # taps, stride, dilation
FLOOR = 1e-5  # of a band's power, relative to the mean

_SHORTEST = RATE // 2  # Less is repeated to this length.
_PIECE = 4 * RATE  # about the longest that the network was trained on


def voiceprint(clips: Floats | Iterable[Floats]) -> Floats:
    """Of one person's speech at 16 kHz, given as samples or as several arrays of them."""
    total = np.zeros(len(_weights()["output.bias"]), np.float32)
    for samples in [clips] if isinstance(clips, np.ndarray) else clips:
        for piece in np.array_split(samples, max(1, round(len(samples) / _PIECE))):
            if piece.any():
                total += len(piece) * unit(_embedding(piece))
    return unit(total)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def band_powers(samples: Floats) -> Floats:
    """A row every 10 ms. The window is long enough to resolve a low voice's harmonics."""
    level = np.float32(0.1 / (samples.std() + 1e-9))
    return np.exp(log_mel(level * samples, bands=BANDS, window_s=0.032, low_hz=60, high_hz=7400))


def _embedding(samples: Floats) -> Floats:
    powers = band_powers(np.resize(samples, max(len(samples), _SHORTEST)))
    states = np.log(powers / powers.mean() + FLOOR) / 4 + 1
    for number, (taps, stride, dilation) in enumerate(LAYERS):
        reach = dilation * (taps - 1)
        padded = np.pad(states, ((reach // 2, reach - reach // 2), (0, 0)))
        context = np.hstack([padded[t * dilation :][: len(states) : stride] for t in range(taps)])
        output = np.maximum(_linear(f"layers.{number}", context), 0)
        states = states + output if stride == 1 else output
    wide = np.maximum(_linear("wide", states), 0)
    scores = _linear("attention", states)[:, 0]
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    mean = weights @ wide
    spread = np.sqrt(np.maximum(weights @ wide**2 - mean**2, 1e-4))
    return _linear("output", np.concatenate([mean, spread]))


def _linear(name: str, inputs: Floats) -> Floats:
    return inputs @ _weights()[f"{name}.weight"].T + _weights()[f"{name}.bias"]


@once
def _weights() -> dict[str, Floats]:
    return {name: values.astype(np.float32) for name, values in load_file(WEIGHTS).items()}
