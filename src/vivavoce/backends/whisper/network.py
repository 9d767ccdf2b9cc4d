"""What the engine asks of Whisper's layers, whether ONNX Runtime or our kernels compute them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vivavoce.protocols import Floats


@dataclass(frozen=True, eq=False)
class EncoderInput:
    mel: Floats  # each frame beside its two neighbours
    taps: NDArray[np.int64]  # for each state its three mel frames, counted from 1
    positions: NDArray[np.int64]
    weights: Floats  # the log of the number of frames that each state stands for


@dataclass(frozen=True)
class Step:
    """New tokens for each row, all as many, and the row of the last step that each continues."""

    tokens: Sequence[Sequence[int]]
    parents: Sequence[int]


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats  # [rows, vocabulary]: the log probability of each next token
    attention: Floats  # [rows, timing heads, frames]: where the decoder looked for it


@dataclass(frozen=True, eq=False)
class Memory:
    """A window as the decoder reads it."""

    keys_and_values: Any  # in the network's own form
    weights: Floats


@dataclass(eq=False)
class DecoderState:
    """One window's place in a search."""

    memory: Memory
    step: Step
    length: int = 0  # tokens before the step
    past: Any = None  # their keys and values, in the network's own form


class Network(Protocol):
    encoders: int  # windows that are worth encoding at once
    slots: int  # windows that one decoder step serves
    most_states: int  # of all windows whose memory exists

    def encode(self, window: EncoderInput, layers: Sequence[int]) -> list[Floats]:
        """The states after these layers, numbered from 1. The last layer's are normalised."""

    def project(self, states: Floats) -> Any:
        """The keys and values of a `Memory`."""

    def step(self, batch: Sequence[DecoderState]) -> list[Prediction]:
        """Also brings each `past` up to date. One thread calls it at a time."""

    def expect_decoding(self) -> None:
        """Says that a decoder will be needed after the next encoding."""
