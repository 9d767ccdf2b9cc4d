"""Keeps costly results under a hash of all that went into them, so that a job can resume."""

import hashlib
import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from vivavoce.protocols import Floats, Memo

Record = tuple[Any, Floats | None]
"""What JSON can hold, and an array that goes with it."""


def remembered(memo: Memo | None, inputs: tuple[object, ...], work: Callable[[], Record]) -> Record:
    """The result of `work`. Inputs other than arrays must be told apart by their `repr`."""
    if memo is None:
        return work()
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.tobytes() if isinstance(item, np.ndarray) else repr(item).encode())
    if kept := memo.get(digest.hexdigest()):
        facts, _, array = kept.partition(b"\n")
        return json.loads(facts), np.load(io.BytesIO(array)) if array else None
    facts, values = work()
    buffer = io.BytesIO()
    buffer.write(json.dumps(facts).encode() + b"\n")
    if values is not None:
        np.save(buffer, values)
    memo.put(digest.hexdigest(), buffer.getvalue())
    return facts, values
