"""Edits to a published ONNX graph: cutting parts out of it, and quantising its convolutions."""

from collections.abc import Callable, Container, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from vivavoce.models.graph import quantize_rows
from vivavoce.models.runtime import open_session

Array = NDArray[Any]

_HEADROOM = 1.15  # Other sentences peak a little higher than the one that sets the ranges.
_WIDE = 256  # channels
_ORT = "com.microsoft"  # the domain of ONNX Runtime's own operators


class Subgraph:
    """The operators of a model that lead from some of its values to others."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.nodes: list[NodeProto] = list(model.graph.node)
        self.inputs = list(model.graph.input)
        self.outputs = list(model.graph.output)
        self._constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self._model = model
        self._count = 0

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(onnx.load(path, load_external_data=False))

    def find(self, kind: str) -> list[NodeProto]:
        return [node for node in self.nodes if node.op_type == kind]

    def producer(self, value: str) -> NodeProto:
        return self._first(value, lambda node: node.output)

    def consumer(self, value: str) -> NodeProto:
        return self._first(value, lambda node: node.input)

    def _first(self, value: str, side: Callable[[NodeProto], Container[str]]) -> NodeProto:
        for node in self.nodes:
            if value in side(node):
                return node
        raise LookupError(f"the graph has no value {value}")

    def downstream(self, value: str) -> set[str]:
        """The values that are computed from this one."""
        found = {value}
        for node in self.nodes:
            if not found.isdisjoint(node.input):
                found.update(filter(None, node.output))
        return found

    def cut(self, inputs: Mapping[str, str], outputs: Mapping[str, str]) -> Self:
        """A part with these float values, by new name, and whichever old inputs it still needs."""
        needed, nodes = set(outputs.values()), []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(set(node.output) - set(inputs.values())):
                nodes.append(node)
                needed.update(node.input)
        nodes += [helper.make_node("Identity", [new], [old]) for new, old in inputs.items()]
        nodes.reverse()
        nodes += [helper.make_node("Identity", [old], [new]) for new, old in outputs.items()]
        kept = [value for value in self.inputs if value.name in needed]
        return type(self)(
            self._build(nodes, [*map(_float, inputs), *kept], [*map(_float, outputs)])
        )

    def run(self, feeds: Mapping[str, Array]) -> list[Array]:
        results: list[Array] = open_session(self.serialize()).run(None, feeds)
        return results

    def serialize(self) -> bytes:
        data: bytes = self._build(self.nodes, self.inputs, self.outputs).SerializeToString()
        return data

    def save_optimized(self, path: Path) -> None:
        """Write it with the fusions that suit any processor, to be loaded without optimising."""
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(path)
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        ort.InferenceSession(self.serialize(), options, providers=["CPUExecutionProvider"])

    def to_images(self, rewrite: bool = True) -> None:
        """Run a stack of 1-D convolutions on [1, channels, 1, time].

        With `rewrite` they become 2-D ones, whose kernels are faster. Without, they stay as is.
        """
        self._replace("Conv", self._conv_2d if rewrite else self._squeezed)
        self._replace("ConvTranspose", self._upsample_2d if rewrite else self._squeezed)
        shape: list[int | str] = [1, "channels", 1, "time"]
        self.inputs = [helper.make_tensor_value_info(self.inputs[0].name, TensorProto.FLOAT, shape)]

    def to_int8(self, feeds: Mapping[str, Array]) -> None:
        """Quantise the convolutions to int8, with ranges calibrated on `feeds`."""
        values = list({v: 0 for node in self.find("Conv") for v in (node.input[0], node.output[0])})
        probe = self._build(self.nodes, self.inputs, [*map(_float, values)])
        results = open_session(probe.SerializeToString(), optimize=False).run(None, feeds)
        ranges = {value: _Range(result) for value, result in zip(values, results, strict=True)}
        self._replace("Conv", lambda node: self._conv_int8(node, ranges))

    def to_int8_products(self) -> None:
        """Make the wide layers int8 matrix products, with ranges found at each run."""
        self._replace("Conv", self._conv_product)

        @cache  # Layers may share their weights.
        def quantized(name: str) -> list[str]:
            weight = self.array(name) if name in self._constants else np.zeros(0, np.float32)
            if weight.ndim != 2 or min(weight.shape) < _WIDE:
                return []
            levels, steps = quantize_rows(weight.T)
            return [self._constant(levels.T), self._constant(steps)]

        def product(node: NodeProto) -> str:
            if weights := quantized(node.input[1]):
                return self._op("DynamicQuantizeMatMul", node.input[0], *weights, domain=_ORT)
            return self._op("MatMul", *node.input)

        self._replace("MatMul", product)

    def _conv_product(self, node: NodeProto) -> str:
        weight, settings = self.array(node.input[1]), attributes(node)
        (outputs, inputs, taps), pads = weight.shape, settings["pads"]
        plain = settings["strides"] == settings["dilations"] == [1] and settings["group"] == 1
        # Those with one tap are shortcuts, whose input is not normalised.
        if not plain or taps == 1 or inputs < _WIDE:
            return self._op("Conv", *node.input, **settings)
        x = self._op("Transpose", node.input[0], perm=[0, 2, 1])
        x = self._op("Pad", x, [0, pads[0], 0, 0, pads[1], 0])
        rows = (self._op("Slice", x, [n], [n + 1 - taps or 2**31], [1]) for n in range(taps))
        levels, steps = quantize_rows(weight.swapaxes(1, 2).reshape(outputs, -1))
        y = self._op(
            "DynamicQuantizeMatMul",
            *(self._op("Concat", *rows, axis=2), levels.T, steps, "", *node.input[2:]),
            domain=_ORT,
        )
        return self._op("Transpose", y, perm=[0, 2, 1])

    def _squeezed(self, node: NodeProto) -> str:
        x = self._op("Reshape", node.input[0], [0, 0, -1])
        y = self._op(node.op_type, x, *node.input[1:], **attributes(node))
        return self._op("Reshape", y, [0, 0, 1, -1])

    def _conv_2d(self, node: NodeProto) -> str:
        settings = attributes(node)
        before, after = settings["pads"]
        weight = self.array(node.input[1])[:, :, None]
        pads, dilations = [0, before, 0, after], [1, *settings["dilations"]]
        return self._op(
            "Conv", node.input[0], weight, *node.input[2:], pads=pads, dilations=dilations
        )

    def _upsample_2d(self, node: NodeProto) -> str:
        """With a kernel of two strides, each output phase is a convolution of two taps."""
        settings, weight = attributes(node), self.array(node.input[1])
        stride, pad = settings["strides"][0], settings["pads"][0]
        wide, narrow, _ = weight.shape
        taps = weight.reshape(wide, narrow, 2, stride)[:, :, ::-1].transpose(3, 1, 0, 2)
        bias = np.tile(self.array(node.input[2]), stride)
        y = self._op("Conv", node.input[0], taps.reshape(-1, wide, 1, 2), bias, pads=[0, 1, 0, 1])
        y = self._op("Reshape", self._op("Transpose", y, perm=[0, 2, 3, 1]), [1, 1, -1, narrow])
        return self._op("Transpose", self._op("Slice", y, [pad], [-pad], [2]), perm=[0, 3, 1, 2])

    def _conv_int8(self, node: NodeProto, ranges: Mapping[str, "_Range"]) -> str:
        x, y = ranges[node.input[0]], ranges[node.output[0]]
        weight = self.array(node.input[1]) * x.size / y.size.swapaxes(0, 1)
        bias = self.array(node.input[2]) / y.size.ravel()
        levels, steps = quantize_rows(weight)
        data = self._op("QuantizeLinear", self._op("Mul", node.input[0], 1 / x.size), *x.grid)
        data = self._op(
            "QLinearConv",
            *(data, *x.grid),
            *(levels, steps, np.zeros(len(bias), np.int8)),
            *(*y.grid, np.rint(bias / steps / x.grid[0]).astype(np.int32)),
            **attributes(node),
        )
        return self._op("Mul", self._op("DequantizeLinear", data, *y.grid), y.size)

    def _replace(self, kind: str, rewrite: Callable[[NodeProto], str]) -> None:
        old, self.nodes = self.nodes, []
        for node in old:
            if node.op_type == kind:
                rewrite(node)
                self.nodes[-1].output[0] = node.output[0]
            else:
                self.nodes.append(node)

    def _op(self, kind: str, *operands: Any, **settings: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in operands]
        self.nodes.append(helper.make_node(kind, names, [self._fresh()], **settings))
        return str(self.nodes[-1].output[0])

    def _constant(self, value: Any) -> str:
        name = self._fresh()
        array = np.asarray(value, np.int64 if isinstance(value, list) else None)
        self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def _fresh(self) -> str:
        self._count += 1
        return f"added.{self._count}"

    def array(self, name: str) -> Array:
        while name not in self._constants:  # Exporters share equal constants through Identity.
            name = self.producer(name).input[0]
        return numpy_helper.to_array(self._constants[name])

    def _build(self, nodes: list[NodeProto], inputs: list[Any], outputs: list[Any]) -> Any:
        used = {value for node in nodes for value in node.input}
        constants = [tensor for name, tensor in self._constants.items() if name in used]
        return helper.make_model(
            helper.make_graph(nodes, "part", inputs, outputs, constants),
            opset_imports=self._model.opset_import,
            ir_version=self._model.ir_version,
        )


def attributes(node: NodeProto) -> dict[str, Any]:
    return {setting.name: helper.get_attribute_value(setting) for setting in node.attribute}


class _Range:
    """The quantisation range of an activation.

    Its channels differ widely in size. Dividing each by the square root of its peak leaves half
    of that spread to the data and moves half into the weights, so neither loses its quiet ones.
    """

    def __init__(self, value: Array) -> None:
        peaks = np.abs(value).max(axis=-1, keepdims=True)
        self.size = np.sqrt(np.maximum(peaks, peaks.max() / 1000) + 1e-12).astype(np.float32)
        even = value / self.size * _HEADROOM
        low, high = min(even.min(), 0), max(even.max(), 1e-6)
        step = (high - low) / 255
        self.grid = np.float32(step), np.uint8(round(-low / step))


def _float(name: str) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
