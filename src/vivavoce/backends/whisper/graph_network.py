"""Whisper's layers in ONNX Runtime: for a GPU, and for processors that the kernels do not suit."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vivavoce.backends.whisper.network import DecoderState, EncoderInput, Memory, Prediction, Step
from vivavoce.backends.whisper.spec import SLOTS, Spec
from vivavoce.errors import ModelError
from vivavoce.models.runtime import Tensor, as_array, half_the_cores, open_session, run_in_place
from vivavoce.parallel import once
from vivavoce.protocols import Floats

_GPU_WINDOWS = 16  # that may wait for the encoder, which takes them all at once

_EncodingRequest = tuple[EncoderInput, Sequence[int], Future[list[Floats]]]


class GraphNetwork:
    slots = SLOTS
    most_states = 3800  # 280 MB of keys and values in small

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        self._spec = spec = Spec.load(folder)
        self._device = device
        load = partial(open_session, threads=half_the_cores(), optimize=False, device=device)
        self._encoder = load(folder / "encoder.onnx")
        self._takes_batches = any(put.name == "windows" for put in self._encoder.get_inputs())
        # On a CPU batches gain nothing, and two windows each take half of the cores.
        self.batching = self._takes_batches and device != "cpu"
        self.encoders = _GPU_WINDOWS if self.batching else 2
        self._waiting: list[_EncodingRequest] = []
        self._turn = threading.Lock()
        self._projector = once(lambda: load(folder / "memory.onnx"))
        self._decoder = once(lambda: load(folder / "decoder.onnx"))
        # Loading holds the GIL, so it must not begin until the encoder has let go of that.
        self._load_soon = once(threading.Timer(0.02, self._load_decoder).start)
        heads, size, layers = spec.heads, spec.width // spec.heads, range(spec.decoder_layers)
        self._no_past = [np.zeros((1, heads, 0, size), np.float32)] * (2 * len(layers))
        silence = {f"keys{i}": np.zeros((heads, 1, size, 1), np.float32) for i in layers}
        silence |= {f"values{i}": np.zeros((heads, 1, 1, size), np.float32) for i in layers}
        self._idle = DecoderState(Memory(silence, np.zeros(1, np.float32)), Step([[0]], [0]))

    def expect_decoding(self) -> None:
        self._load_soon()

    def _load_decoder(self) -> None:
        with suppress(ModelError):  # It is raised again where the decoder is needed.
            self._decoder()
            self._projector()

    def encode(self, window: EncoderInput, layers: Sequence[int]) -> list[Floats]:
        if not self.batching:
            return self._encode([window], layers)[0]
        own: Future[list[Floats]] = Future()
        self._waiting.append((window, layers, own))
        with self._turn:  # Whoever gets it encodes all that came meanwhile.
            if not own.done():
                self._serve([self._waiting.pop(0) for _ in range(len(self._waiting))])
        return own.result()

    def _serve(self, batch: list[_EncodingRequest]) -> None:
        windows, wanted, futures = zip(*batch, strict=True)
        every = sorted(set().union(*wanted))
        try:
            results = self._encode(windows, every)
        except Exception as error:  # noqa: BLE001  It is raised in each thread that asked.
            for future in futures:
                future.set_exception(error)
            return
        for layers, future, states in zip(wanted, futures, results, strict=True):
            future.set_result([states[every.index(layer)] for layer in layers])

    def _encode(self, windows: Sequence[EncoderInput], layers: Sequence[int]) -> list[list[Floats]]:
        inputs = vars(_side_by_side(windows))
        if self._takes_batches:
            inputs["windows"] = np.array([len(windows), -1])
        found = self._encoder.run([f"layer{layer}" for layer in layers], inputs)
        parts = [np.split(states, len(windows)) for states in found]
        return [[p[at][: len(w.positions)] for p in parts] for at, w in enumerate(windows)]

    def project(self, states: Floats) -> dict[str, Tensor]:
        names = [output.name for output in self._projector().get_outputs()]
        projected = run_in_place(self._projector(), names, {"states": states}, self._device)
        return dict(zip(names, projected, strict=True))

    def step(self, batch: Sequence[DecoderState]) -> list[Prediction]:
        pasts = range(len(self._no_past))
        names = [
            name
            for slot in range(len(batch))
            for name in (f"timing/{slot}", *(f"next-past{index}/{slot}" for index in pasts))
        ]
        first, *results = run_in_place(
            self._decoder(), ["scores", *names], self._inputs(batch), self._device
        )
        scores, predictions = first.numpy(), []
        for state in batch:
            rows, timing = len(state.step.tokens), results[0].numpy()
            state.past = rows, results[1 : len(pasts) + 1]
            attention = timing.reshape(len(timing), rows, -1, timing.shape[-1])[:, :, -1]
            predictions.append(Prediction(scores[:rows], attention.transpose(1, 0, 2)))
            scores, results = scores[rows:], results[len(pasts) + 1 :]
        return predictions

    def _inputs(self, batch: Sequence[DecoderState]) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        tokens: list[int] = []
        positions: list[int] = []
        sizes, last = [], []
        for slot, state in enumerate([*batch, *[self._idle] * (SLOTS - len(batch))]):
            rows, parents = state.step.tokens, list(state.step.parents)
            for row in rows:
                tokens += row
                positions += range(state.length, state.length + len(row))
                last += [len(tokens) - 1] if slot < len(batch) else []
            sizes.append(len(rows) * len(rows[0]))
            inputs[f"shape/{slot}"] = np.array([len(rows), -1, self._spec.width], np.int64)
            inputs[f"weights/{slot}"] = state.memory.weights
            for name, values in state.memory.keys_and_values.items():
                inputs[f"{name}/{slot}"] = values
            past_rows, pasts = state.past or (1, self._no_past)
            same_rows = parents == list(range(past_rows))
            for index, past in enumerate(pasts):
                inputs[f"past{index}/{slot}"] = past if same_rows else as_array(past)[parents]
        lists = {"tokens": tokens, "positions": positions, "sizes": sizes, "last": last}
        return inputs | {name: np.array(values, np.int64) for name, values in lists.items()}


def _side_by_side(windows: Sequence[EncoderInput]) -> EncoderInput:
    """All at the length of the longest, filled up with states that nothing attends to."""
    longest, first, parts = max(len(window.positions) for window in windows), 0, []
    for window in windows:
        filler = 0, longest - len(window.positions)
        taps = np.pad(np.where(window.taps, window.taps + first, 0), (filler, (0, 0)))
        weights = np.pad(window.weights, filler, constant_values=-1e4)
        parts.append((window.mel, taps, np.pad(window.positions, filler), weights))
        first += len(window.mel)
    return EncoderInput(*map(np.concatenate, zip(*parts, strict=True)))
