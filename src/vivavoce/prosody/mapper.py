"""Kano's regression from a source word's profile to its translation's, for any vocabulary.

A pair of words that a pack was trained on has a matrix of its own. All others share one, fitted
on speakers who read the same sentences in different languages, with and without stress.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from vivavoce.document import Profile, Word
from vivavoce.errors import InputError
from vivavoce.learn.ridge import Ridge
from vivavoce.prosody.shipped import shipped
from vivavoce.protocols import Floats
from vivavoce.text.syllables import syllables
from vivavoce.text.words import bare

STEPS = {"stretch": math.log(1.3), "gain_db": 3.0, "pitch_st": 2.0}
"""One plainly audible step of each measure. In these units one ridge penalty suits them all."""

WHOLE = (1, 1, 1)
"""The slices of a profile that describes the whole word."""

_FILE = "pairs.safetensors"
_DETAIL = 0.03
_GATE_STEPS, _GATE_WEIGHT = 1.4, 8.0
_LEAST_STEPS = np.array([0.55, 1.1, 1.1], np.float32)
_INSTEAD_OF_PITCH = np.array([0.3, 0.7, -1], np.float32)
_INSTEAD_OF_LENGTH = np.array([-1, 1, 0], np.float32)
_MOST_ADDED = 0.5  # syllables
_MOST_STEPS = np.array([1.5, 3.2, 3.5], np.float32)


def to_vector(profile: Profile, slices: Sequence[int] = WHOLE) -> Floats:
    """A profile in `STEPS`, with each measure averaged or spread into this many slices."""
    parts = [
        np.repeat(values or (0.0,), count).reshape(count, -1).mean(axis=1)
        / STEPS.get(measure.name, 1)
        for measure, values, count in zip(fields(Profile), astuple(profile), slices, strict=False)
        if count
    ]
    return np.concatenate(parts, dtype=np.float32)


def to_profile(vector: Floats, slices: Sequence[int] = WHOLE) -> Profile:
    parts = zip(fields(Profile), np.split(vector, np.cumsum(slices)[:-1]), strict=False)
    return Profile(
        *(tuple(round(v * STEPS.get(m.name, 1), 3) for v in part.tolist()) for m, part in parts)
    )


@dataclass(frozen=True, slots=True, eq=False)
class _PairMap:
    ridge: Ridge
    slices: Sequence[Sequence[int]]  # of the source's measures, and of the target's


@dataclass(frozen=True, slots=True, eq=False)
class Mapper:
    pairs: Mapping[str, _PairMap] = field(default_factory=dict)

    @classmethod
    def fit(cls, examples: Iterable[tuple[Word, Word]], alpha: float = 10.0) -> Self:
        """A matrix for each pair of a source word and its translation, from their profiles."""
        profiles = defaultdict(list)
        for source, target in examples:
            if source.profile and target.profile:
                profiles[_key(source, target)].append((source.profile, target.profile))
        pairs = {}
        for key, both in profiles.items():
            slices = [[len(values) for values in astuple(profile)] for profile in both[0]]
            slices[0].append(1)
            slices[1].append(0)
            x = [_inputs(heard, slices[0]) for heard, _ in both]
            y = [to_vector(said, slices[1]) for _, said in both]
            pairs[key] = _PairMap(_fit_smoothly(x, y, slices[0], alpha), slices)
        return cls(pairs)

    def save(self, folder: Path) -> None:
        tensors = {f"matrix/{key}": pair.ridge.matrix for key, pair in self.pairs.items()}
        tensors |= {
            f"slices/{key}": np.array(pair.slices, np.int32) for key, pair in self.pairs.items()
        }
        save_file(tensors, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            tensors = load_file(folder / _FILE)
            pairs = {}
            for key in {name.partition("/")[2] for name in tensors}:
                matrix, (inputs, outputs) = (
                    tensors[f"matrix/{key}"],
                    tensors[f"slices/{key}"].tolist(),
                )
                if matrix.shape != (sum(inputs) + 1, sum(outputs)) or not np.isfinite(matrix).all():
                    raise ValueError(f"the matrix for {key!r} is damaged")
                pairs[key] = _PairMap(Ridge(matrix), (inputs, outputs))
        except (OSError, SafetensorError, KeyError, ValueError, TypeError) as error:
            raise InputError(
                f"cannot read {folder / _FILE}: {error}; run `train prosody` again"
            ) from error
        return cls(pairs)

    def __call__(self, source: Word, target: Word, weak: float = 0.0) -> Profile | None:
        """The profile that `target` takes from `source`; None leaves it to the voice.

        `weak` is the share of a stress that it gets if the source has no mark.
        """
        if source.profile and (pair := self.pairs.get(_key(source, target))):
            inputs, outputs = pair.slices
            return to_profile(pair.ridge(_inputs(source.profile, inputs)), outputs)
        share = 1.0 if source.stressed else weak
        return stress(target, source.profile, share) if share else None


def stress(word: Word, heard: Profile | None = None, share: float = 1.0) -> Profile:
    """How to say a word that was stressed like this, or like most if its stress was only typed."""
    weights = shipped("mapper")
    steps = Ridge(weights["matrix"])(to_vector(heard) if heard else weights["typical"])
    # A stress must be heard however slight it was; the floor is soft, so stronger stays stronger.
    steps = share * np.hypot(steps.clip(0), _LEAST_STEPS).clip(max=_MOST_STEPS)
    # Most sentences have a slight accent. It spares pitch, whose range is the speaker's to set.
    steps += (1 - share) * steps[2] * _INSTEAD_OF_PITCH
    # A long word that is drawn out is heard as several, so it gets louder instead.
    longest = math.log1p(_MOST_ADDED / syllables(word.text)) / STEPS["stretch"]
    return to_profile(steps + max(0, steps[0] - longest) * _INSTEAD_OF_LENGTH)


def _inputs(profile: Profile, slices: Sequence[int]) -> Floats:
    """With a soft step at the edge of stress, or a fit to mostly neutral words would mute it.

    The maps of a pack of format 1 have no slice for the step.
    """
    step = _GATE_WEIGHT * (1 + math.tanh(1.5 * (to_vector(profile).sum() - _GATE_STEPS))) / 2
    steps = np.full(len(slices) - len(fields(Profile)), step, np.float32)
    return np.concatenate([to_vector(profile, slices), steps])


def _fit_smoothly(x: list[Floats], y: list[Floats], slices: list[int], alpha: float) -> Ridge:
    """A pair has few examples, so a slice's departure from its measure's mean is damped."""
    measures = np.repeat(np.arange(len(slices)), slices)
    alike = measures == measures[:, None]
    damping = _DETAIL * np.eye(len(alike)) + (1 - _DETAIL) * alike / alike.sum(axis=0)
    matrix = Ridge.fit(x @ damping, y, alpha).matrix
    return Ridge(np.vstack([damping @ matrix[:-1], matrix[-1]]).astype(np.float32))


def _key(source: Word, target: Word) -> str:
    return f"{bare(source.text)}\t{bare(target.text)}"
