"""Keeps costly results under a hash of their inputs, so that a job can resume or be edited."""

import hashlib
import io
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
    if kept := cache.get(key):
        facts, _, array = kept.partition(b"\n")
        return json.loads(facts), np.load(io.BytesIO(array)) if array else None
    facts, values = work()
    buffer = io.BytesIO()
    buffer.write(json.dumps(facts).encode() + b"\n")
    if values is not None:
        np.save(buffer, values)
    cache.put(key, buffer.getvalue())
    return facts, values


class MemoryCache(dict[str, bytes]):
    def put(self, key: str, value: bytes) -> None:
        self[key] = value
