"""Writes transformer graphs for ONNX Runtime straight from a publisher's weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from vivavoce.protocols import Floats

Operand = str | NDArray[Any] | None
"""A value in the graph, a constant, or an optional input that is left out."""

_FUSED = {"MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu"}
_ONE, _LAST = np.array(1, np.float32), np.array([-1], np.int64)
_GELU_FLOOR, _GELU_ZERO = 0.17, 31  # GELU is never below -0.17, so most levels go above zero.
_PAGE = 1 << 16  # Aligned weights are mapped, not read.


class Quantized(NamedTuple):
    """Activations as bytes, with the size of one step in each row and the byte that means 0."""

    rows: str
    step: str = ""
    zero: int = 0


def quantize_rows(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Weights of [outputs, inputs, ...] as int8, and for each output the scale that restores it.

    Without VNNI, x86 adds the products of two neighbouring inputs in 16 bits. So the sum of their
    weights is held to the range of one, and nothing overflows on any processor.
    """
    others = tuple(range(1, weights.ndim))
    pairs = weights[:, :-1:2] + weights[:, 1::2]
    peaks = np.maximum(*(np.abs(w).max(others, initial=1e-5) for w in (weights, pairs)))
    scales = (peaks / 127).astype(np.float32)
    return np.rint(weights / np.expand_dims(scales, others)).astype(np.int8), scales


class Graph:
    """Operators are added in order; large constants go to a file beside the graph at once."""

    def __init__(self, path: Path, *, int8: bool = True) -> None:
        self._int8 = int8  # A GPU has no kernels for it.
        self._path = path
        self._weights = path.with_suffix(".weights")
        self._weights.write_bytes(b"")
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, dtype: type = np.float32) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def ops(self, kind: str, count: int, *operands: Operand, **attributes: Any) -> list[str]:
        """Add an operator with `count` results."""
        results = [f"v{len(self._nodes)}.{index}" for index in range(count)]
        names = [self._name(operand) for operand in operands]
        domain = "com.microsoft" if kind in _FUSED else ""
        self._nodes.append(helper.make_node(kind, names, results, domain=domain, **attributes))
        return results

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        return self.ops(kind, 1, *operands, **attributes)[0]

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def layer_norm(self, x: str, scale: Floats, bias: Floats, epsilon: float = 1e-5) -> str:
        return self.op("LayerNormalization", x, scale, bias, epsilon=epsilon)

    def quantize(self, x: str) -> Quantized:
        """Scale each row of a matrix by itself, so that no row's result depends on its batch."""
        if not self._int8:
            return Quantized(x)
        low = self.op("Neg", self.op("ReduceMin", x, _LAST))
        peak = self.op("Max", self.op("ReduceMax", x, _LAST), low, np.array(1e-6, np.float32))
        return self._bytes(x, peak, zero=128)

    def linear(self, x: Quantized, weight: Floats, bias: Floats | None = None) -> str:
        """x @ weight.T + bias, for a weight laid out as [outputs, inputs]."""
        if self._int8:
            matrix, scales = quantize_rows(weight)
            y = self.op(
                "MatMulIntegerToFloat", x.rows, matrix.T, _ONE, scales, np.array(x.zero, "u1")
            )
            y = self.op("Mul", y, x.step)
        else:
            y = self.op("MatMul", x.rows, weight.T)
        return y if bias is None else self.op("Add", y, bias)

    def gelu_layer(self, x: Quantized, weight: Floats, bias: Floats) -> Quantized:
        """The wide half of a feed-forward block."""
        hidden = self.op("BiasGelu", self.linear(x, weight), bias)
        if not self._int8:
            return Quantized(hidden)
        least = np.array(_GELU_FLOOR * (255 - _GELU_ZERO) / _GELU_ZERO, np.float32)
        peak = self.op("Max", self.op("ReduceMax", hidden, _LAST), least)
        return self._bytes(hidden, peak, _GELU_ZERO)

    def _bytes(self, x: str, peak: str, zero: int) -> Quantized:
        step = self.op("Mul", peak, np.array(1 / (255 - zero), np.float32))
        steps = self.reshape(step, -1)
        zeros = self.op("Expand", np.array(zero, np.uint8), self.op("Shape", steps))
        return Quantized(self.op("QuantizeLinear", x, steps, zeros, axis=0), step, zero)

    def save(self, outputs: Mapping[str, str]) -> None:
        """Write the graph, whose float results are the given values under the given names."""
        names = {value: name for name, value in outputs.items()}
        for node in self._nodes:
            for values in (node.input, node.output):
                values[:] = [names.get(value, value) for value in values]
        results = [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in outputs]
        graph = helper.make_graph(self._nodes, "graph", self._inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=9)
        self._path.write_bytes(model.SerializeToString())

    def _name(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"c{len(self._constants)}"
        if operand.nbytes < _PAGE:
            self._constants.append(numpy_helper.from_array(operand, name))
            return name
        with self._weights.open("ab") as file:
            file.write(bytes(-file.tell() % _PAGE))
            place = {"location": self._weights.name, "offset": file.tell()}
            place["length"] = file.write(operand.tobytes())
        kind = helper.np_dtype_to_tensor_dtype(operand.dtype)
        tensor = TensorProto(
            name=name, dims=operand.shape, data_type=kind, data_location=TensorProto.EXTERNAL
        )
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name
