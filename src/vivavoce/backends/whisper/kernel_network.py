"""Whisper's layers as programs of our own kernels: the fast form, on x86 processors.

A window's "memory" is the decoder's KV cache for cross-attention, and a row's "history" is its
KV cache for self-attention.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.whisper.network import DecoderState, EncoderInput, Prediction
from vivavoce.backends.whisper.packing import Arrays
from vivavoce.backends.whisper.spec import Spec
from vivavoce.models.kernels import BLOCK, MOST_KEYS, PANEL
from vivavoce.models.kernels.program import Kernels, Program, address, aligned
from vivavoce.models.runtime import most_workers
from vivavoce.protocols import Floats

_USUAL_ROWS = 128
_NO_MAPS = np.zeros((0, 0, 0), np.float32)


class _Pass(Program):
    """A program over some rows, with room for what its layers hand to each other."""

    def __init__(self, kernels: Kernels, weights: Arrays, rows: int, width: int) -> None:
        super().__init__(kernels)
        self.weights, self.rows, self.width = weights, rows, width
        self.x, self.narrow = aligned((rows, width)), aligned((rows, width))
        self._wide, self._ranges = aligned((rows * 4 * width,)), aligned((rows, 2))
        self._bytes = self._byte_buffer = aligned((rows * 4 * width,), np.uint8)

    def wide(self, times: int) -> Floats:
        return self._wide[: self.rows * times * self.width].reshape(self.rows, -1)

    def by_block(self, kernel: str, x: Floats, *arguments: NDArray[Any]) -> None:
        self.add(kernel, -(-len(x) // BLOCK), x, *arguments)

    def norm(self, name: str, x: Floats, out: Floats) -> None:
        self.by_block("layer_norm", x, *self.weights[f"{name}.norm"], out)

    def quantize(self, x: Floats) -> None:
        """Make it the input of the linear layers that follow."""
        self._bytes = self._byte_buffer[: x.size].reshape(x.shape)
        self.by_block("quantize", x, self._bytes, self._ranges)

    def linear(self, name: str, out: Floats, *, add: bool = False) -> Floats:
        panels, columns = self.weights[f"{name}.panels"], self.weights[f"{name}.columns"]
        assert panels.shape == (out.shape[1] // PANEL, self._bytes.shape[1] * PANEL)
        tasks = len(panels) * -(-len(out) // BLOCK)
        self.add("linear", tasks, self._bytes, self._ranges, panels, columns, out, add)
        return out

    def branch(self, name: str, times: int) -> Floats:
        """The start of a residual block: a norm, and a layer that is so many times as wide."""
        self.norm(name, self.x, self.narrow)
        self.quantize(self.narrow)
        return self.linear(name, self.wide(times))

    def merge(self, name: str, branch: Floats) -> None:
        self.quantize(branch)
        self.linear(name, self.x, add=True)

    def feed_forward(self, layer: str) -> None:
        self.by_block("gelu", hidden := self.branch(f"{layer}.wide", 4))
        self.merge(f"{layer}.narrow", hidden)


@dataclass(frozen=True, eq=False)
class _DecoderPass:
    """One step's program, and the arrays through which it is given its tokens and read."""

    program: _Pass
    groups: NDArray[np.int64]
    history: NDArray[np.int64]
    last: NDArray[np.int64]
    scores: Floats
    maps: Floats


@dataclass(frozen=True, eq=False)
class _Past:
    entries: list[Floats]  # the keys and values of each step's tokens
    rows: list[list[int]]  # for each row, the addresses of its own among them


class KernelNetwork:
    def __init__(self, kernels: Kernels, weights: Arrays, spec: Spec) -> None:
        self._kernels, self._weights, self._spec = kernels, weights, spec
        self.encoders = most_workers()
        self.slots = max(8, self.encoders)
        self.most_states = 1000 * self.slots
        self._tokens = int(np.flatnonzero(weights["decoder.tokens.columns"][0])[-1]) + 1
        # The steps' large results share these, since one step runs at a time.
        self._scores = aligned((_USUAL_ROWS, _padded(self._tokens)))
        self._maps = aligned((_USUAL_ROWS, weights["decoder.timing"].max() + 1, MOST_KEYS))
        self._cached_plan = lru_cache(32)(self._plan_step)

    def expect_decoding(self) -> None:
        """Nothing is loaded: the weights are mapped."""

    def _pass(self, rows: int) -> _Pass:
        return _Pass(self._kernels, self._weights, rows, self._spec.width)

    def _memory(self, frames: int, layers: int) -> NDArray[np.uint8]:
        return aligned((layers * self._spec.heads, _padded(frames), 2 * PANEL + 8), np.uint8)

    def encode(self, window: EncoderInput, layers: Sequence[int]) -> list[Floats]:
        spec, rows = self._spec, len(window.positions)
        program = self._convolutions(window)
        memory, weights = self._memory(rows, 1), _padded_weights(window.weights)
        groups = np.array(
            [
                (first, min(first + BLOCK, rows), rows, address(memory), address(weights))
                for first in range(0, rows, BLOCK)
            ]
        )
        tapped = {layer: aligned(program.x.shape) for layer in layers}
        unwatched, every_row = np.full(spec.heads, -1), np.arange(rows)
        for index in range(max(layers)):
            x = program.branch(f"encoder.{index}.self", 3)
            program.add("store_memory", spec.heads, x, 0, address(memory), spec.width)
            tasks = spec.heads * len(groups)
            program.add("attend", tasks, x, groups, 0, unwatched, program.narrow, _NO_MAPS)
            program.merge(f"encoder.{index}.self.out", program.narrow)
            program.feed_forward(f"encoder.{index}")
            if index + 1 == spec.encoder_layers:
                program.norm("encoder", program.x, tapped[index + 1])
            elif index + 1 in tapped:
                program.add("gather", rows, program.x, every_row, tapped[index + 1])
        program.run()
        return [tapped[layer] for layer in layers]

    def _convolutions(self, window: EncoderInput) -> _Pass:
        """A pass that has done both, as matrix products, and holds the first layer's input."""
        kernel, program = self._weights["encoder.conv1"], self._pass(len(window.positions))
        frames, taps = aligned((len(window.mel) + 1, self._spec.width)), program.wide(3)
        np.matmul(window.mel, kernel[:-1], out=frames[1:])
        frames[1:] += kernel[-1]
        program.x[:] = self._weights["encoder.positions"][window.positions]
        program.by_block("gelu", frames)
        rows = taps.reshape(-1, self._spec.width)
        program.add("gather", len(rows), frames, window.taps.ravel(), rows)
        program.quantize(taps)
        program.by_block("gelu", program.linear("encoder.conv2", program.narrow))
        program.by_block("accumulate", program.x, program.narrow)
        return program

    def project(self, states: Floats) -> NDArray[np.uint8]:
        spec, program = self._spec, self._pass(len(states))
        memory = self._memory(len(states), spec.decoder_layers)
        program.quantize(np.ascontiguousarray(states))
        for index in range(spec.decoder_layers):
            x = program.linear(f"decoder.{index}.memory", program.wide(2))
            program.add("store_memory", spec.heads, x, index, address(memory), spec.width)
        program.run()
        return memory

    def step(self, batch: Sequence[DecoderState]) -> list[Prediction]:
        sequences = [(state, row) for state in batch for row in state.step.tokens]
        tokens = np.array([token for _, row in sequences for token in row])
        positions = [s.length + at for s, row in sequences for at in range(len(row))]
        planned = self._cached_plan if len(tokens) == len(sequences) else self._plan_step
        plan = planned(len(tokens), len(sequences), len(batch))
        plan.program.x[:] = self._embedded(tokens) + self._weights["decoder.positions"][positions]
        plan.last[:] = np.cumsum([len(row) for _, row in sequences]) - 1
        weights, first = [_padded_weights(state.memory.weights) for state in batch], 0
        for slot, state in enumerate(batch):
            after, memory = first + self._extend(state, plan.history[first:]), state.memory
            places = address(memory.keys_and_values), address(weights[slot])
            plan.groups[slot], first = (first, after, len(memory.weights), *places), after
        plan.program.run()
        predictions, first = [], 0
        for state in batch:
            rows = slice(first, first := first + len(state.step.tokens))
            maps = plan.maps[plan.last[rows], :, : len(state.memory.weights)]
            predictions.append(Prediction(plan.scores[rows, : self._tokens], maps))
        return predictions

    def _embedded(self, tokens: NDArray[np.int64]) -> Floats:
        """Whisper embeds with the matrix that it predicts with."""
        panels = self._weights["decoder.tokens.panels"]
        rows = panels.reshape(len(panels), -1, PANEL, 4)[tokens // PANEL, :, tokens % PANEL]
        scales = self._weights["decoder.tokens.columns"][0, tokens, None]
        return np.asarray(rows.reshape(len(tokens), -1) * scales)

    def _extend(self, state: DecoderState, history: NDArray[np.int64]) -> int:
        """Make room for the step's keys and values, list each token's history, and count them.

        A beam's rows share the entries of their common past, so nothing is copied.
        """
        spec, past = self._spec, state.past or _Past([], [[]])
        new, rows = len(state.step.tokens[0]), []
        entries = aligned((len(state.step.parents) * new, spec.decoder_layers, 2 * spec.width))
        places = range(address(entries), address(entries) + entries.nbytes, entries.strides[0])
        for row, parent in enumerate(state.step.parents):
            own = slice(row * new, (row + 1) * new)
            rows.append([*past.rows[parent], *places[own]])
            history[own, 0] = range(state.length + 1, state.length + new + 1)
            history[own, 1 : state.length + new + 1] = rows[-1]
        state.past = _Past([*past.entries, entries], rows)
        return len(entries)

    def _plan_step(self, tokens: int, sequences: int, windows: int) -> _DecoderPass:
        spec, timing, program = self._spec, self._weights["decoder.timing"], self._pass(tokens)
        groups, last = np.zeros((windows, 5), np.int64), np.zeros(sequences, np.int64)
        history = np.zeros((tokens, spec.max_tokens + 1), np.int64)
        maps, mixed = _first_rows(self._maps, tokens), program.narrow
        for index in range(spec.decoder_layers):
            x = program.branch(f"decoder.{index}.self", 3)
            program.add("append_to_cache", tokens, x, history, index)
            program.add("attend_to_history", tokens, x, history, index, mixed)
            program.merge(f"decoder.{index}.self.out", mixed)
            x = program.branch(f"decoder.{index}.cross", 1)
            program.add(
                "attend", spec.heads * windows, x, groups, index, timing[index], mixed, maps
            )
            program.merge(f"decoder.{index}.cross.out", mixed)
            program.feed_forward(f"decoder.{index}")
        ends, scores = mixed[:sequences], _first_rows(self._scores, sequences)
        program.add("gather", sequences, program.x, last, ends)
        program.norm("decoder.tokens", ends, ends)
        program.quantize(ends)
        program.add(
            "log_softmax", sequences, program.linear("decoder.tokens", scores), self._tokens
        )
        return _DecoderPass(program, groups, history, last, scores, maps)


def _first_rows(shared: Floats, rows: int) -> Floats:
    return shared[:rows] if rows <= len(shared) else aligned((rows, *shared.shape[1:]))


def _padded(count: int) -> int:
    return count + -count % PANEL


def _padded_weights(weights: Floats) -> Floats:
    padded = np.full(_padded(len(weights)), -1e9, np.float32)
    padded[: len(weights)] = weights
    return padded
