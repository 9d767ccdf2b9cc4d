"""Steps the decoder for whichever windows are waiting, from whichever threads brought them.

A step costs little more for four windows than for one, since it is spent reading the weights.
Windows join and leave between steps, so none waits for the longest member of its batch.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.spec import SLOTS, Spec
from vivavoce.models.runtime import Tensor, as_array, half_the_cores, open_session, run_in_place
from vivavoce.parallel import CapacityLimiter
from vivavoce.protocols import Floats

T = TypeVar("T")

Memory = dict[str, Tensor]

_PATIENCE_S = 2.0
_MOST_STATES = 3800  # of all the windows in a batch: 280 MB of keys and values in small


@dataclass(frozen=True)
class Step:
    """New tokens for each row, all as many, and the row of the last step that each continues."""

    tokens: Sequence[Sequence[int]]
    parents: Sequence[int]


@dataclass(frozen=True, eq=False)
class Prediction:
    scores: Floats  # [rows, vocabulary]: the log probability of each next token
    attention: Floats  # [rows, timing heads, frames]: where the decoder looked for it


Search = Generator[Step, Prediction, T]
"""A way to choose tokens: it yields steps, is sent their predictions, and returns its result."""


@dataclass(eq=False)
class _DecodingRequest:
    memory: Memory
    search: Search[Any] | None
    step: Step
    past: list[Tensor]
    urgent: bool = False
    past_rows: int = 1
    past_length: int = 0
    result: Any = None
    error: Exception | None = None
    finished: bool = False
    joined: float = field(default_factory=time.monotonic)
    wake: threading.Event = field(default_factory=threading.Event)


class Decoder:
    """`more_coming` tells whether other windows are being encoded, and so worth waiting for."""

    def __init__(
        self, folder: Path, spec: Spec, device: str, more_coming: Callable[[], bool]
    ) -> None:
        self._spec, self._device, self._more_coming = spec, device, more_coming
        self._session, self._projector = (
            open_session(folder / name, threads=half_the_cores(), optimize=False, device=device)
            for name in ("decoder.onnx", "memory.onnx")
        )
        self._places, self._room = threading.Semaphore(SLOTS), CapacityLimiter(_MOST_STATES)
        self._jobs: deque[_DecodingRequest] = deque()
        self._lock = threading.Lock()
        heads, size, layers = spec.heads, spec.width // spec.heads, range(spec.decoder_layers)
        self._no_past = [np.zeros((1, heads, 0, size), np.float32)] * (2 * len(layers))
        memory = {"weights": np.zeros(1, np.float32)}
        memory |= {f"keys{i}": np.zeros((heads, 1, size, 1), np.float32) for i in layers}
        memory |= {f"values{i}": np.zeros((heads, 1, 1, size), np.float32) for i in layers}
        self._idle = _DecodingRequest(memory, None, Step([[0]], [0]), self._no_past)

    @contextmanager
    def memory(self, encoding: Encoding) -> Iterator[Memory]:
        """A window as the decoder reads it: 24 times its size in small, so only a few exist."""
        with self._places, self._room.taken(len(encoding.states)):
            names = [output.name for output in self._projector.get_outputs()]
            projected = run_in_place(
                self._projector, names, {"states": encoding.states}, self._device
            )
            memory = dict(zip(names, projected, strict=True), weights=encoding.weights)
            del projected
            try:
                yield memory
            finally:
                memory.clear()

    def run(self, memory: Memory, search: Search[T], *, urgent: bool = False) -> T:
        """Drive `search` to its end; if it is `urgent`, without waiting for a fuller batch.

        The oldest caller steps all searches, then hands over.
        """
        job = _DecodingRequest(memory, search, next(search), self._no_past, urgent)
        with self._lock:
            self._jobs.append(job)
            self._jobs[0].wake.set()
        try:
            job.wake.wait()
            while not job.finished:
                with self._lock:
                    batch = [other for other in self._jobs if not other.finished]
                if self._worth_waiting(batch):
                    time.sleep(0.005)
                else:
                    self._advance(batch)
        finally:
            with self._lock:
                self._jobs.remove(job)
                if self._jobs:
                    self._jobs[0].wake.set()
        if job.error:
            raise job.error
        result: T = job.result
        return result

    def _worth_waiting(self, batch: list[_DecodingRequest]) -> bool:
        """The cores are better spent on the encoder, until the batch is full."""
        urgent = any(job.urgent for job in batch)
        patient = time.monotonic() - max(job.joined for job in batch) < _PATIENCE_S
        full = len(batch) == SLOTS or self._room.full
        return not full and patient and not urgent and self._more_coming()

    def _advance(self, batch: list[_DecodingRequest]) -> None:
        pasts = range(len(self._no_past))
        names = [
            name
            for slot in range(len(batch))
            for name in (f"timing/{slot}", *(f"next-past{index}/{slot}" for index in pasts))
        ]
        first, *results = run_in_place(
            self._session, ["scores", *names], self._inputs(batch), self._device
        )
        scores = first.numpy()
        for job in batch:
            timing, job.past = results[0].numpy(), results[1 : len(pasts) + 1]
            job.past_rows = rows = len(job.step.tokens)
            job.past_length += len(job.step.tokens[0])
            attention = timing.reshape(len(timing), rows, -1, timing.shape[-1])[:, :, -1]
            _resume(job, Prediction(scores[:rows], attention.transpose(1, 0, 2)))
            scores, results = scores[rows:], results[len(pasts) + 1 :]

    def _inputs(self, batch: list[_DecodingRequest]) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        tokens: list[int] = []
        positions: list[int] = []
        sizes, last = [], []
        for slot, job in enumerate([*batch, *[self._idle] * (SLOTS - len(batch))]):
            rows, parents = job.step.tokens, list(job.step.parents)
            length, same_rows = job.past_length, parents == list(range(job.past_rows))
            for row in rows:
                tokens += row
                positions += range(length, length + len(row))
                last += [len(tokens) - 1] if job.search else []
            sizes.append(len(rows) * len(rows[0]))
            inputs[f"shape/{slot}"] = np.array([len(rows), -1, self._spec.width], np.int64)
            for name, values in job.memory.items():
                inputs[f"{name}/{slot}"] = values
            for index, past in enumerate(job.past):
                inputs[f"past{index}/{slot}"] = past if same_rows else as_array(past)[parents]
        lists = {"tokens": tokens, "positions": positions, "sizes": sizes, "last": last}
        return inputs | {name: np.array(values, np.int64) for name, values in lists.items()}


def _resume(job: _DecodingRequest, prediction: Prediction) -> None:
    assert job.search
    try:
        job.step = job.search.send(prediction)
        return
    except StopIteration as stop:
        job.result = stop.value
    except Exception as error:  # noqa: BLE001  It is raised in the thread that the job belongs to.
        job.error = error
    job.finished = True
    job.wake.set()
