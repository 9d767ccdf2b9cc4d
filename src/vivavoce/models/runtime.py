"""ONNX Runtime sessions, set up to share the machine with each other."""

import ctypes
import logging
import os
import sysconfig
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from vivavoce.errors import ModelError, UnsupportedError
from vivavoce.options import Device
from vivavoce.parallel import once

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

Session = Any
"""An `onnxruntime.InferenceSession`; the library ships no types."""

Tensor = Any
"""An array, or an `onnxruntime.OrtValue` that may lie on the GPU; `as_array` reads either."""

_CUDA = "CUDAExecutionProvider"


def usable_cores() -> int:
    """The cores that this process may really use, within its affinity and container quota."""
    if (chosen := os.environ.get("VIVAVOCE_THREADS", "")).isdecimal():
        return max(1, int(chosen))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = Path("/sys/fs/cgroup/cpu.max")
    if quota.is_file():
        allowed, period = quota.read_text(encoding="ascii").split()
        if allowed != "max":
            cores = min(cores or 1, -(-int(allowed) // int(period)))
    return cores or 1


def half_the_cores() -> int:
    """Threads for a large model. Two tasks side by side are faster than one on all cores."""
    return max(1, usable_cores() // 2)


def most_workers() -> int:
    """Threads for work that is partly Python. More than 16 would mostly wait for its lock."""
    return min(usable_cores(), 16)


def spread(work: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`map` over the parts of one small task, so that it ends sooner if cores are idle.

    All callers share one thread for each core, so `work` must not call this itself.
    """
    cores = usable_cores()
    return list((_pool(cores).map if min(cores, len(parts)) > 1 else map)(work, parts))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


@once
def _runtime() -> Any:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    # One arena for all sessions: what one has freed, the next reuses.
    arena = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(arena, ort.OrtArenaCfg({"initial_chunk_size_bytes": 1 << 29}))
    return ort


@cache
def chosen_device(wanted: Device) -> str:
    """`cuda` only if a session really opens on it: being installed does not mean that it loads."""
    if wanted == "cpu":
        return "cpu"
    if _CUDA in _runtime().get_available_providers():
        from onnxruntime.datasets import get_example

        _runtime().preload_dlls()
        with suppress(ModelError):
            probe = open_session(Path(get_example("mul_1.onnx")), device="cuda")
            if _CUDA in probe.get_providers():
                return "cuda"
    if wanted == "cuda":
        raise UnsupportedError(
            "CUDA cannot be used: it needs an NVIDIA GPU, and the package "
            "onnxruntime-gpu[cuda,cudnn] installed in place of onnxruntime"
        )
    return "cpu"


def ctranslate2_device(device: str) -> str:
    """CTranslate2 needs CUDA 12 whichever ONNX Runtime has, and would fail at its first batch."""
    if device == "cpu":
        return device
    import ctranslate2

    if ctranslate2.get_cuda_device_count() and _load_cublas():
        return device
    log.warning("Text models run on the CPU; for the GPU, install nvidia-cublas-cu12.")
    return "cpu"


def _load_cublas() -> bool:
    """From NVIDIA's wheel, where CTranslate2 does not look, or else from the system."""
    name = "cublas64_12.dll" if os.name == "nt" else "libcublas.so.12"
    for path in [*Path(sysconfig.get_path("platlib")).glob(f"nvidia/cublas/*/{name}"), name]:
        with suppress(OSError):
            ctypes.CDLL(str(path))
            return True
    return False


def as_array(tensor: Tensor) -> Any:
    return tensor if isinstance(tensor, np.ndarray) else tensor.numpy()


def run_in_place(
    session: Session, names: Iterable[str], inputs: Mapping[str, Any], device: str
) -> list[Tensor]:
    """Like `session.run`, but the results stay on the device, to be the inputs of a later run."""
    binding = session.io_binding()
    for name, value in inputs.items():
        if isinstance(value, np.ndarray):
            binding.bind_cpu_input(name, value)
        else:
            binding.bind_ortvalue_input(name, value)
    for name in names:
        binding.bind_output(name, device)
    session.run_with_iobinding(binding)
    return list(binding.get_outputs())


def open_session(
    model: Path | bytes, *, threads: int = 1, optimize: bool = True, device: str = "cpu"
) -> Session:
    """A session that any thread may run. Graphs that are built fused load faster unoptimised."""
    ort = _runtime()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Input lengths never repeat.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.use_env_allocators", "1")
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return ort.InferenceSession(
            model, options, providers=[*[_CUDA] * (device == "cuda"), "CPUExecutionProvider"]
        )
    except Exception as error:  # The library's errors share no base class.
        name = model if isinstance(model, Path) else "a model"
        raise ModelError(f"cannot load {name}: {error}") from error


class _BlasLimit:
    """Holds NumPy to one thread while any run is under way.

    The stages already run side by side, and its idle threads spin on a fifth of the CPU.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._limits.enter_context(threadpool_limits(1, "blas"))
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limits.close()


one_blas_thread = _BlasLimit()
