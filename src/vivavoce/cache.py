"""Keeps costly results under a hash of their inputs, so that a job can resume or be edited."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from vivavoce.errors import InputError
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
        digest.update(item.ravel().data if isinstance(item, np.ndarray) else repr(item).encode())
    key = f"{digest.hexdigest()[:32]}.{kind}"
    if entry := cache.get(key):
        facts, _, arrays = entry.partition(b"\n")
        return json.loads(facts), unpacked(arrays).get("values")
    facts, values = work()
    arrays = packed({} if values is None else {"values": values})
    cache.put(key, json.dumps(facts).encode() + b"\n" + arrays)
    return facts, values


def kept(cache: Cache, key: str) -> dict[str, NDArray[Any]]:
    """Arrays that this job has put into the cache, or found there."""
    if not (entry := cache.get(key)):
        raise InputError("the job's work folder was damaged while it ran; run it again")
    return unpacked(entry)


def packed(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """Not in NumPy's own format: Python 3.11 can fail if two threads parse its header at once."""
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


def unpacked(data: bytes) -> dict[str, NDArray[Any]]:
    return load(data)


class MemoryCache(dict[str, bytes]):
    def put(self, key: str, value: bytes) -> None:
        self[key] = value
