"""Steps the decoder for whichever windows are waiting, from whichever threads brought them.

A step costs little more for several windows than for one, since it is spent reading the weights.
Windows join and leave between steps, so none waits for the longest member of its batch.
"""

import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.network import DecoderState, Memory, Network, Prediction, Step
from vivavoce.parallel import CapacityLimiter
from vivavoce.protocols import Floats

T = TypeVar("T")

Search = Generator[Step, Prediction, T]
"""A way to choose tokens: it yields steps, is sent their predictions, and returns its result."""

_PATIENCE_S = 2.0


@dataclass(eq=False)
class _DecodingRequest:
    state: DecoderState
    search: Search[Any]
    urgent: bool
    wake: threading.Event  # shared by the requests of one caller
    result: Any = None
    error: Exception | None = None
    finished: bool = False
    joined: float = field(default_factory=time.monotonic)

    def resume(self, prediction: Prediction) -> None:
        self.state.length += len(self.state.step.tokens[0])
        try:
            self.state.step = self.search.send(prediction)
            return
        except StopIteration as stop:
            self.result = stop.value
        except Exception as error:  # noqa: BLE001  It is raised in the thread that asked.
            self.error = error
        self.finished = True
        self.wake.set()


class Decoder:
    """`more_coming` tells whether other windows are being encoded, and so worth waiting for."""

    def __init__(self, network: Network, more_coming: Callable[[], bool]) -> None:
        self._network, self._more_coming = network, more_coming
        self._room = CapacityLimiter(network.most_states)
        self._requests: list[_DecodingRequest] = []
        self._kept: dict[int, tuple[Floats, Any]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def memory(self, encoding: Encoding, *, keep: bool = False) -> Iterator[Memory]:
        """It is many times the size of the encoding, so only a few exist.

        With `keep`, it is wanted again soon, and waits for that among the latest few.
        """
        states = encoding.states
        with self._room.taken(len(states)):
            with self._lock:
                _, projected = self._kept.pop(id(states), (None, None))
            projected = self._network.project(states) if projected is None else projected
            yield Memory(projected, encoding.weights)
        if keep:
            with self._lock:
                self._kept[id(states)] = states, projected  # The states hold on to their id.
                while len(self._kept) > self._network.slots // 2:
                    del self._kept[next(iter(self._kept))]

    def run(self, searches: Sequence[tuple[Memory, Search[T]]], *, urgent: bool = False) -> list[T]:
        """Drive searches to their ends; if they are `urgent`, without waiting for a fuller batch.

        The oldest caller steps everyone's searches, then hands over.
        """
        wake = threading.Event()
        own = [_DecodingRequest(DecoderState(m, next(s)), s, urgent, wake) for m, s in searches]
        with self._lock:
            self._requests += own
        try:
            while not all(request.finished for request in own):
                if self._requests[0] is own[0]:
                    self._advance()
                else:
                    wake.wait()
                    wake.clear()
        finally:
            with self._lock:
                self._requests = [request for request in self._requests if request not in own]
                if self._requests:
                    self._requests[0].wake.set()
        for request in own:
            if request.error:
                raise request.error
        return [request.result for request in own]

    def _advance(self) -> None:
        with self._lock:
            waiting = [request for request in self._requests if not request.finished]
        batch = sorted(waiting, key=lambda request: not request.urgent)[: self._network.slots]
        if self._worth_waiting(batch):
            time.sleep(0.005)
            return
        predictions = self._network.step([request.state for request in batch])
        for request, prediction in zip(batch, predictions, strict=True):
            request.resume(prediction)

    def _worth_waiting(self, batch: list[_DecodingRequest]) -> bool:
        """The cores are better spent on the encoder, until the batch is full."""
        urgent = any(request.urgent for request in batch)
        patient = time.monotonic() - max(request.joined for request in batch) < _PATIENCE_S
        full = len(batch) == self._network.slots or self._room.full
        return not full and patient and not urgent and self._more_coming()
