"""A vocoder's layers on the int8 kernels: each an activation, a convolution and a residual."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.models.kernels import PANEL, SPAN, TILE
from vivavoce.models.kernels.program import Program, aligned, as_panels
from vivavoce.protocols import Floats

Arrays = Mapping[str, NDArray[Any]]

PACKED = "kernels.safetensors"
"""The file of a voice's packed layers. It is there only if they passed the voice's check."""

_PARTS = "activation", "panels", "columns", "settings"
_BLOCK = 240  # rows that share a range; with fewer, more time would go into their margins
_BLOCK_BYTES = 56_000  # with the margins, so that two copies fit a thread's scratch memory
_NOTHING = np.zeros((0, 0), np.float32)


def pack(
    name: str, weight: Floats, bias: Floats, dilation: int, lead: int, slope: float = 1
) -> Arrays:
    """`weight` is [taps, inputs, outputs]. The input is padded by `lead` taps on each side."""
    from vivavoce.models.graph import quantize_rows

    taps, inputs, outputs = weight.shape
    fold = max(1, PANEL // outputs)
    unit, margin = TILE * fold * dilation, (taps - 1) * dilation
    block = min(_BLOCK * fold, _BLOCK_BYTES // inputs - margin) // unit * unit
    if SPAN % inputs or inputs % 32 or outputs * fold % PANEL or block <= 0:
        raise ValueError(f"the kernels cannot run a convolution of shape {weight.shape}")

    # Channels differ widely in size. Half of that moves from the weights into the activation.
    sizes = np.sqrt(np.einsum("tio,tio->i", weight, weight))
    gains = np.sqrt(sizes / sizes.max() + 1e-4)
    activation = np.tile([np.full(inputs, slope), gains], SPAN // inputs).astype(np.float32)
    levels, scales = quantize_rows((weight / gains[:, None]).reshape(-1, outputs).T)
    steps = [np.pad(levels, ((0, 0), (n * inputs, (fold - 1 - n) * inputs))) for n in range(fold)]
    panels = as_panels(np.concatenate(steps))
    columns = np.tile([scales, levels.sum(axis=1) * scales, bias], fold).astype(np.float32)
    parts = activation, panels, columns, np.array([block, taps, dilation, lead, fold])
    return {f"{name}.{key}": np.ascontiguousarray(a) for key, a in zip(_PARTS, parts, strict=True)}


class Int8Convolution:
    """A layer that `pack` made."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        activation, panels, columns, settings = (arrays[f"{name}.{key}"] for key in _PARTS)
        lined_up = aligned(panels.shape, np.int8)
        lined_up[...] = panels
        self._layer = activation, lined_up, columns, settings
        self._block, taps, dilation, lead, fold = settings.tolist()
        self._growth, self._outputs = (2 * lead + 1 - taps) * dilation, columns.shape[1] // fold

    def add(
        self,
        program: Program,
        x: Floats,
        residual: Floats | None = None,
        snake: Floats | None = None,
    ) -> Floats:
        """Add the layer to a program, and return the array that running it will fill.

        The activation is a leaky ReLU. If `snake` has a scale and a shift for each channel, it is
        u + sin²u of the scaled and shifted input.
        """
        out = np.empty((len(x) + self._growth, self._outputs), np.float32)
        snake = _NOTHING if snake is None else np.tile(snake, SPAN // x.shape[1])
        residual = _NOTHING if residual is None else residual
        program.add("convolve", -(-len(out) // self._block), x, snake, *self._layer, residual, out)
        return out
