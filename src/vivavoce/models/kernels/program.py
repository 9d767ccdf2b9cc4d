"""Runs a list of kernels in one call, without the GIL, and on as many cores as are idle."""

import ctypes
import hashlib
import os
import platform
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vivavoce.models.kernels import PANEL, SCRATCH_BYTES
from vivavoce.models.runtime import usable_cores
from vivavoce.models.store import Store
from vivavoce.parallel import once

_LINE = 64
_LARGEST_TEAM = 8  # threads on one program; more would mostly wait for each other
# With one of these, Numba may not compile for the processor that it runs on.
_OTHER_TARGETS = "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX", "NUMBA_DISABLE_JIT"


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _LINE, np.uint8)
    return raw[-address(raw) % _LINE :][:size].view(dtype).reshape(shape)


def address(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)


def as_panels(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """Weights of [outputs, inputs] as `product` reads them, one panel a row."""
    count = len(weights) // PANEL
    return weights.reshape(count, PANEL, -1, 4).swapaxes(1, 2).reshape(count, -1)


class Kernels:
    """The compiled kernels, and the threads that help with them."""

    def __init__(self, code: bytes) -> None:
        from llvmlite import binding as llvm

        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.fingerprint, self.find = _fingerprint(), cache(self._find)
        self._run = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 5)(self.find("run"))
        self._cores, self._helpers = usable_cores(), ThreadPoolExecutor(usable_cores())
        self._active, self._lock = np.zeros(1, np.int64), threading.Lock()

    def _find(self, name: str) -> int:
        if not (found := self._engine.get_function_address(name)):
            raise KeyError(f"there is no kernel {name}")
        return int(found)

    def run(self, words: NDArray[np.int64]) -> None:
        try:
            for _ in range(min(self._cores - self._active[0], _LARGEST_TEAM) - 1):
                self._helpers.submit(self._join, words, self._cores)
        finally:  # Even if interrupted: the helpers must be done before the arrays are freed.
            self._join(words, sys.maxsize)

    def _join(self, words: NDArray[np.int64], most: int) -> None:
        scratch, start = np.empty(SCRATCH_BYTES + _LINE, np.uint8), address(words)
        with self._lock:
            self._active += 1
        try:
            self._run(
                start, address(self._active), most, address(scratch) // _LINE * _LINE + _LINE, start
            )
        finally:
            with self._lock:
                self._active -= 1


class Program:
    """Steps that follow each other, each a kernel that is run for a number of tasks."""

    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._words: list[int] = []
        self._arrays: list[NDArray[Any]] = []  # kept alive, since the words only point to them

    def add(self, kernel: str, tasks: int, *arguments: int | NDArray[Any]) -> None:
        words: list[int] = []
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                assert argument.flags.c_contiguous and argument.dtype != np.float64
                self._arrays.append(argument)
                words += (address(argument), *argument.shape)
            else:
                words.append(argument)
        self._words += (self._kernels.find(kernel), 5 + len(words), tasks, 0, 0, *words)

    def run(self) -> None:
        self._kernels.run(np.array([*self._words, 0], np.int64))


def load_kernels(store: Store) -> Kernels | None:
    """Compiled for this processor on first use. None if they do not suit it, or cannot be kept."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or "+avx2" not in _features():
        return None
    if any(map(os.environ.get, _OTHER_TARGETS)):
        return None

    def build(folder: Path) -> None:
        (folder / "kernels.o").write_bytes(_compiled())

    folder = store.derive(store.folder / "recognizer" / "kernels" / _fingerprint(), build)
    return _loaded((folder / "kernels.o").read_bytes()) if folder else None


_loaded = cache(Kernels)


@once
def _compiled() -> bytes:
    from vivavoce.models.kernels.compiler import compile_kernels

    return compile_kernels(_machine())


def _features() -> str:
    from llvmlite import binding as llvm

    return str(llvm.get_host_cpu_features().flatten())


def _machine() -> Any:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_default_triple()
    return target.create_target_machine(llvm.get_host_cpu_name(), _features(), opt=3, jit=True)


@cache
def _fingerprint() -> str:
    """Of all that the machine code depends on."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(_features().encode() + b"".join(sources)).hexdigest()[:16]
