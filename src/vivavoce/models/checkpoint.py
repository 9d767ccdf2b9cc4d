"""Reads a Hugging Face checkpoint's weights without torch, and without running its code."""

import mmap
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from vivavoce.errors import ModelError
from vivavoce.models.catalogue import WEIGHTS, alternatives, shards

_STORAGES = {
    "DoubleStorage": "<f8",
    "FloatStorage": "<f4",
    "HalfStorage": "<f2",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "<i8",
    "BoolStorage": "?",
}
_DAMAGE = (
    *(OSError, EOFError, ValueError, TypeError, LookupError, AttributeError, OverflowError),
    *(pickle.UnpicklingError, struct.error, zipfile.BadZipFile, SafetensorError),
)

Tensors = dict[str, NDArray[Any]]


class Checkpoint:
    """A folder's tensors by name. They stay on disk until one is asked for, as float32."""

    def __init__(self, folder: Path) -> None:
        import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16, and takes half a second to load.

        found = [folder / name for name in alternatives(WEIGHTS) if (folder / name).is_file()]
        if not found:
            raise ModelError(f"{folder} has neither model.safetensors nor pytorch_model.bin")
        self._path = found[0]
        self._readers: dict[str, Callable[[str], NDArray[Any]]] = {}
        for path in [folder / shard for shard in shards(self._path)] or [self._path]:
            try:
                if path.suffix == ".safetensors":
                    with safe_open(path, "numpy") as file:
                        self._readers |= dict.fromkeys(file.keys(), partial(_safetensor, path))
                else:
                    tensors = _torch(path)
                    self._readers |= dict.fromkeys(tensors, tensors.__getitem__)
            except _DAMAGE as error:
                raise ModelError(f"cannot read the weights in {path}: {error}") from error

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self._readers:
            raise ModelError(f"{self._path} lacks the weight {name}")
        return self._readers[name](name).astype(np.float32, order="C")


def _safetensor(path: Path, name: str) -> NDArray[Any]:
    # Opened anew each time, so that the pages already read do not stay in memory.
    with safe_open(path, "numpy") as file:
        return np.asarray(file.get_tensor(name))


class _View(NamedTuple):
    """Where a tensor lies in a storage, counted in elements."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Index(pickle.Unpickler):
    """Reads a state dict's table of contents. Nothing that the file names is imported or called."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, np.dtype[Any]] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *fields: _View(*fields[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch", _ if name in _STORAGES:
                return _STORAGES[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not a tensor")

    def persistent_load(self, pid: Any) -> Any:
        _, dtype, key, *_ = pid
        self.dtypes[key] = np.dtype(dtype)
        return key


def _torch(path: Path) -> Tensors:
    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        read = _zipped if bytes(data[:2]) == b"PK" else _legacy
        views, storages = read(file, data)
    tensors: Tensors = {}
    for name, view in views.items():
        storage = storages[view.storage]
        size = storage.itemsize
        strides = [stride * size for stride in view.strides]
        # This constructor refuses a view that reaches outside its storage.
        tensors[name] = np.ndarray(view.shape, storage.dtype, storage, view.offset * size, strides)
    return tensors


def _zipped(file: IO[bytes], data: memoryview) -> tuple[dict[str, _View], Tensors]:
    """Since torch 1.6: an uncompressed zip of the index and one member a storage."""
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].partition("/")[0]
        index = _Index(archive.open(f"{root}/data.pkl"))
        views, storages = index.load(), {}
        for key, dtype in index.dtypes.items():
            member = archive.getinfo(f"{root}/data/{key}")
            if member.compress_type != zipfile.ZIP_STORED:
                storages[key] = np.frombuffer(archive.read(member), dtype)
                continue
            name, extra = struct.unpack_from("<HH", data, member.header_offset + 26)
            start = member.header_offset + 30 + name + extra
            storages[key] = np.frombuffer(data, dtype, member.file_size // dtype.itemsize, start)
    return views, storages


def _legacy(file: IO[bytes], data: memoryview) -> tuple[dict[str, _View], Tensors]:
    """Before it: three pickles of preamble, the index, the storages' order, then the storages."""
    for _ in range(3):
        _Index(file).load()
    index = _Index(file)
    views, storages = index.load(), {}
    order = _Index(file).load()
    start = file.tell()
    for key in order:
        (count,) = struct.unpack_from("<q", data, start)
        storages[key] = np.frombuffer(data, index.dtypes[key], count, start + 8)
        start += 8 + storages[key].nbytes
    return views, storages
