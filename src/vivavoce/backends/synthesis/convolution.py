"""A vocoder's layers on the int8 kernels: each an activation, a convolution and a residual."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.models.kernels import PANEL, SPAN, TILE, WINDOW, WINDOWS
from vivavoce.models.kernels.program import Program, aligned, as_panels
from vivavoce.protocols import Floats

Arrays = Mapping[str, NDArray[Any]]

PACKED = "kernels.safetensors"
"""The file of a voice's packed layers. It is there only if they passed the voice's check."""

_BLOCK = 240  # rows that share a range; with fewer, more time would go into their margins
_BLOCK_BYTES = 56_000  # with the margins, so that two copies stay in the cache
_LONG_TAPS, _SPECTRAL_WIDTHS = 7, (128, 256)  # where transforms cost less than they save
_NOTHING = np.zeros((0, 0), np.float32)


def pack(
    name: str, weight: Floats, bias: Floats, dilation: int, lead: int, slope: float = 1
) -> Arrays:
    """`weight` is [taps, inputs, outputs]. The input is padded by `lead` taps on each side."""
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
    if taps >= _LONG_TAPS and {inputs, outputs} <= {*_SPECTRAL_WIDTHS} and not WINDOWS % dilation:
        block, parts = WINDOWS * (WINDOW + 1 - taps), _as_spectra(weight / gains[:, None], bias)
    else:
        parts = _as_taps(weight / gains[:, None], bias, fold)
    parts |= {"activation": activation, "settings": np.array([block, taps, dilation, lead, fold])}
    return {f"{name}.{key}": np.ascontiguousarray(array) for key, array in parts.items()}


def pack_upsampling(name: str, weight: Floats, bias: Floats, slope: float) -> Arrays:
    """`weight` is [inputs, outputs, two strides], so each output phase is a layer of two taps."""
    taps = weight.reshape(*weight.shape[:2], 2, -1)[:, :, ::-1].transpose(2, 0, 3, 1)
    return pack(name, taps.reshape(2, len(weight), -1), np.tile(bias, taps.shape[2]), 1, 1, slope)


def _as_taps(weight: Floats, bias: Floats, fold: int) -> dict[str, NDArray[Any]]:
    from vivavoce.models.graph import quantize_rows

    _, inputs, outputs = weight.shape
    levels, scales = quantize_rows(weight.reshape(-1, outputs).T)
    steps = [np.pad(levels, ((0, 0), (n * inputs, (fold - 1 - n) * inputs))) for n in range(fold)]
    columns = np.tile([scales, levels.sum(axis=1) * scales, bias], fold).astype(np.float32)
    return {"panels": as_panels(np.concatenate(steps)), "columns": columns}


def _as_spectra(weight: Floats, bias: Floats) -> dict[str, NDArray[Any]]:
    """For each 32 outputs and each frequency, a panel of real and then imaginary parts."""
    from vivavoce.models.graph import quantize_rows

    (taps, inputs, _), count = weight.shape, WINDOW // 2
    angles = np.pi * (4 * np.arange(count) + 1) / WINDOW
    turns = np.outer(angles, np.arange(taps))
    spectra = np.tensordot(np.stack([np.cos(turns), -np.sin(turns)], 1) / count, weight, 1)
    rows = spectra.reshape(count, 2, inputs, -1, PANEL // 2).transpose(3, 0, 1, 4, 2)
    levels, scales = quantize_rows(rows.reshape(-1, inputs))
    columns = np.reshape([scales, 128 * levels.sum(axis=1)], (2, -1, PANEL)).swapaxes(0, 1)
    return {"panels": as_panels(levels), "columns": columns.astype(np.float32), "bias": bias}


class Int8Convolution:
    """A layer that `pack` made."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        keys = "activation", "panels", "columns", "bias", "settings"
        parts = {key: arrays[f"{name}.{key}"] for key in keys if f"{name}.{key}" in arrays}
        lined_up = aligned(parts["panels"].shape, np.int8)
        lined_up[...] = parts["panels"]
        self._layer = [*(parts | {"panels": lined_up}).values()]
        self._block, taps, dilation, lead, fold = parts["settings"].tolist()
        self._growth = (2 * lead + 1 - taps) * dilation
        if "bias" in parts:
            self._kernel, self._outputs = "convolve_spectra", len(parts["bias"])
        else:
            self._kernel, self._outputs = "convolve", parts["columns"].shape[1] // fold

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
        tasks = -(-len(out) // self._block)
        program.add(self._kernel, tasks, x, snake, *self._layer, residual, out)
        return out

    def add_upsampling(self, program: Program, x: Floats, stride: int) -> Floats:
        """Like `add`, for a layer that `pack_upsampling` made."""
        phases, half = self.add(program, np.ascontiguousarray(x)), stride // 2
        return phases.reshape(len(phases) * stride, -1)[half:-half]
