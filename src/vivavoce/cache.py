"""Keeps costly results under a hash of their inputs, so that a job can resume or be edited."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.protocols import Cache

Record = tuple[Any, NDArray[Any] | None]
"""What JSON can hold, and an array that goes with it."""

SPEECH, MIX = "speech", "mix"
"""The kinds of result that outlast their job."""


def cached(
    cache: Cache | None, kind: str, inputs: tuple[object, ...], work: Callable[[], Record]
) -> Record:
    """The result of `work`. Inputs other than arrays must be told apart by their `repr`."""
    if cache is None:
        return work()
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    key = f"{digest.hexdigest()[:32]}.{kind}"
    # Not in NumPy's own format: Python 3.11 can fail if two threads parse its header at once.
    if kept := cache.get(key):
        header, _, data = kept.partition(b"\n")
        facts, layout = json.loads(header)
        return facts, layout and np.frombuffer(bytearray(data), layout[0]).reshape(layout[1])
    facts, values = work()
    layout, data = (
        (None, b"") if values is None else ((values.dtype.str, values.shape), values.tobytes())
    )
    cache.put(key, json.dumps([facts, layout]).encode() + b"\n" + data)
    return facts, values


class MemoryCache(dict[str, bytes]):
    def put(self, key: str, value: bytes) -> None:
        self[key] = value
