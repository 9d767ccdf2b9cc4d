"""Phones from the speech of any language: a small head on two layers of Whisper's encoder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file

from vivavoce.backends.whisper.encoder import Encoder
from vivavoce.backends.whisper.spec import FRAME_S, POSITIONS
from vivavoce.errors import loading_part
from vivavoce.files import read_arrays
from vivavoce.learn.discriminant import fit_discriminant
from vivavoce.packs.lexicon.search import SILENCE, DecodedWord, columns
from vivavoce.protocols import RATE, Floats

LAYERS = (6, 9)
WEIGHTS = Path(__file__).parent / "weights" / "phones.safetensors"

_FILE = "accent.safetensors"
_TRUST = 0.3  # in the adapted scores, beside 1 for the head's own
_SOUND_SIZE = 64
_WHITENING = 0.35  # 0.5 would be complete, and raise the noise in the weak directions


def encode(encoder: Encoder, samples: Floats) -> tuple[Floats, Floats]:
    """The encoder's states and the head's hidden layer, a row for each frame."""
    parts = np.array_split(samples, 1 + len(samples) // round((POSITIONS - 2) * FRAME_S * RATE))
    rows = []
    for part in parts:
        layers = encoder.encode(encoder.features(part), LAYERS).layers
        rows.append(np.hstack([*layers.values()])[: max(1, round(len(part) / RATE / FRAME_S))])
    states = np.concatenate(rows)
    return states, states @ _head()["hidden"] + _head()["hidden_bias"]


def phone_scores(hidden: Floats) -> Floats:
    """The head's log posteriors, in the columns that `Search` reads."""
    logits = np.maximum(hidden, 0) @ _head()["output"] + _head()["output_bias"]
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def seconds(frame: int) -> float:
    """When a frame begins; its centre is on a multiple of the step."""
    return max(0.0, round((frame - 0.5) * FRAME_S, 3))


@dataclass(frozen=True, eq=False)
class PhoneAdaptation:
    """A linear discriminant of one corpus's phones, self-trained on what was recognised in it."""

    weights: Floats
    biases: Floats
    centre: Floats
    axes: Floats

    @classmethod
    def fit(cls, speech: Sequence[tuple[Floats, Sequence[DecodedWord]]]) -> Self:
        """From each utterance's hidden layer and words."""
        blocks = ((rows, columns(words, len(rows))) for rows, words in speech)
        weights, biases = fit_discriminant(blocks, SILENCE + 1)
        phones = np.concatenate([_by_phone(rows, words) for rows, words in speech])
        variances, axes = np.linalg.eigh(np.cov(phones.T))
        axes = axes[:, -_SOUND_SIZE:] / (variances[-_SOUND_SIZE:] + 1e-6) ** _WHITENING
        return cls(weights, biases, phones.mean(axis=0), axes.astype(np.float32))

    def scores(self, hidden: Floats) -> Floats:
        return np.asarray(phone_scores(hidden) + _TRUST * (hidden @ self.weights + self.biases))

    def sounds(self, hidden: Floats, words: Sequence[DecodedWord]) -> Floats:
        """A short vector for each phone of the words; like sounds point the same way."""
        return (_by_phone(hidden, words) - self.centre) @ self.axes

    def save(self, part: Path) -> None:
        save_file({k: np.ascontiguousarray(v) for k, v in asdict(self).items()}, part / _FILE)

    @classmethod
    def load(cls, part: Path) -> Self | None:
        """None for a pack that was trained without speech."""
        with loading_part(part):
            return cls(**read_arrays(part / _FILE)) if (part / _FILE).exists() else None


def _by_phone(hidden: Floats, words: Sequence[DecodedWord]) -> Floats:
    spans = [span for word in words for span in pairwise(word.edges)]
    means = [hidden[start:end].mean(axis=0) for start, end in spans]
    return np.array(means, np.float32).reshape(-1, hidden.shape[1])


@cache
def _head() -> dict[str, Floats]:
    return {name: values.astype(np.float32) for name, values in load_file(WEIGHTS).items()}
