"""Lays the weights of the int8 graphs out as the kernels read them, in one file that is mapped.

The graphs stay the cached form of a model, since every machine can run them.
"""

import json
from collections.abc import Iterator
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.whisper.spec import SLOTS, Spec
from vivavoce.models.kernels import PANEL
from vivavoce.models.kernels.program import as_panels

Arrays = dict[str, NDArray[Any]]
Linear = tuple[NDArray[np.int8], NDArray[Any], NDArray[Any]]  # [inputs, outputs], scales, bias

_ALIGNMENT = 4096


def read_packed(folder: Path) -> Arrays:
    """Empty for a model that the kernels cannot run."""
    if not (folder / "index.json").exists():
        return {}
    data = np.asarray(np.memmap(folder / "weights.bin", mode="r"))
    index = json.loads((folder / "index.json").read_bytes())
    return {name: np.ndarray(shape, kind, data, at) for name, (shape, kind, at) in index.items()}


def _can_pack(graphs: Path) -> bool:
    """Whether it is int8, and has the proportions of the published sizes."""
    spec = Spec.load(graphs)
    hidden: set[int] = set()
    for name in ("encoder", "decoder"):
        graph = _GraphWeights(graphs / f"{name}.onnx")
        hidden |= {len(graph.constants(graph.nodes[at])[0]) for at in graph.places("BiasGelu")}
        if not graph.places("MatMulIntegerToFloat"):
            return False
    usual = spec.width == spec.heads * PANEL and spec.heads <= 32 and spec.max_tokens <= 1024
    return usual and hidden == {4 * spec.width}


def write_packed(graphs: Path, folder: Path) -> None:
    if not _can_pack(graphs):
        return
    spec, index = Spec.load(graphs), {}
    with (folder / "weights.bin").open("wb") as file:
        for part in (_encoder, _decoder):
            for name, array in part(graphs, spec):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                index[name] = array.shape, array.dtype.str, file.tell()
                file.write(array.tobytes())
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")


class _GraphWeights:
    """The constants of a graph, in the order in which `convert` wrote its layers."""

    def __init__(self, path: Path) -> None:
        import onnx

        graph = onnx.load(path, load_external_data=False).graph
        self.nodes, tensors = list(graph.node), {t.name: t for t in graph.initializer}

        def constants(node: Any) -> list[NDArray[Any]]:
            # Copies, since a tensor keeps the data that is read into it.
            own = (copy(tensors[name]) for name in node.input if name in tensors)
            return [onnx.numpy_helper.to_array(tensor, str(path.parent)) for tensor in own]

        self.constants = constants
        self.linears = map(self._linear, self.places("MatMulIntegerToFloat"))
        self._norms = (constants(self.nodes[at]) for at in self.places("LayerNormalization"))

    def places(self, kind: str) -> list[int]:
        return [at for at, node in enumerate(self.nodes) if node.op_type == kind]

    def table(self, indices: str) -> NDArray[Any]:
        return next(self.constants(n)[0] for n in self.nodes if n.input[1:2] == [indices])

    def _linear(self, at: int) -> Linear:
        matrix, _, scales, _ = self.constants(self.nodes[at])
        after = self.nodes[at + 2]  # The next one applies the rows' steps.
        bias = self.constants(after) if after.op_type in ("Add", "BiasGelu") else []
        return matrix, scales, bias[0] if bias else np.zeros_like(scales)

    def norm(self, name: str) -> Iterator[tuple[str, NDArray[Any]]]:
        yield name, np.stack(next(self._norms))

    def linear(self, name: str, *parts: Linear) -> Iterator[tuple[str, NDArray[Any]]]:
        """The next linear layer, or the given ones side by side."""
        sides = zip(*(parts or [next(self.linears)]), strict=True)
        matrix, scales, bias = (np.concatenate(side, axis=-1) for side in sides)
        padding = (0, 0), (0, -len(scales) % PANEL)
        columns = np.stack([scales, scales * matrix.sum(axis=0, dtype=np.int32), bias])
        yield f"{name}.panels", as_panels(np.pad(matrix, padding).T)
        yield f"{name}.columns", np.pad(columns, padding).astype(np.float32)

    def feed_forward(self, layer: str) -> Iterator[tuple[str, NDArray[Any]]]:
        yield from self.norm(f"{layer}.wide.norm")
        yield from self.linear(f"{layer}.wide")
        yield from self.linear(f"{layer}.narrow")


def _encoder(folder: Path, spec: Spec) -> Iterator[tuple[str, NDArray[Any]]]:
    graph = _GraphWeights(folder / "encoder.onnx")
    kernel, bias = graph.constants(graph.nodes[graph.places("Gemm")[0]])
    yield "encoder.conv1", np.vstack([kernel.T, bias])
    yield "encoder.positions", graph.table("positions")
    yield from graph.linear("encoder.conv2")
    # The graph gives each head of the queries and keys one more dimension, for the weights.
    own = np.tile(np.arange(PANEL + 1) < PANEL, spec.heads)
    for layer in (f"encoder.{index}" for index in range(spec.encoder_layers)):
        yield from graph.norm(f"{layer}.self.norm")
        narrowed = [(m[:, own], s[own], b[own]) for m, s, b in islice(graph.linears, 2)]
        yield from graph.linear(f"{layer}.self", *narrowed, next(graph.linears))
        yield from graph.linear(f"{layer}.self.out")
        yield from graph.feed_forward(layer)
    yield from graph.norm("encoder.norm")


def _decoder(folder: Path, spec: Spec) -> Iterator[tuple[str, NDArray[Any]]]:
    graph, memory = _GraphWeights(folder / "decoder.onnx"), _GraphWeights(folder / "memory.onnx")
    yield "decoder.positions", graph.table("positions")
    yield "decoder.timing", _timing_heads(graph, spec)
    for layer in (f"decoder.{index}" for index in range(spec.decoder_layers)):
        yield from memory.linear(f"{layer}.memory", *islice(memory.linears, 2))
        yield from graph.norm(f"{layer}.self.norm")
        (matrix, scales, bias), *others = islice(graph.linears, 3)
        queries = matrix, scales * PANEL**-0.5, bias * PANEL**-0.5
        yield from graph.linear(f"{layer}.self", queries, *others)
        yield from graph.linear(f"{layer}.self.out")
        yield from graph.norm(f"{layer}.cross.norm")
        yield from graph.linear(f"{layer}.cross")
        yield from graph.linear(f"{layer}.cross.out")
        yield from graph.feed_forward(layer)
    yield from graph.norm("decoder.tokens.norm")
    yield from graph.linear("decoder.tokens")


def _timing_heads(graph: _GraphWeights, spec: Spec) -> NDArray[np.int64]:
    """For each layer and head, its place among the heads that time words, or -1."""
    places = np.full((spec.decoder_layers, spec.heads), -1)
    for layer, at in enumerate(graph.places("Softmax")[::SLOTS]):
        if (after := graph.nodes[at + 2]).op_type == "Gather":
            (heads,) = graph.constants(after)
            places[layer, heads] = places.max() + 1 + np.arange(len(heads))
    return places
