"""Convolutions over [time, channels], as few and large matrix products."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vivavoce.protocols import Floats

_POINTS = np.array([0, 0.28, -0.28, 0.54, -0.54, 0.77, -0.77])
_ROWS = 192  # windows at a time, so that their values stay in the processor's cache


class Convolution:
    """A convolution that keeps the length, by Toom and Cook's method.

    A short window and the kernel are polynomials, which are multiplied at a few points. Mixing the
    channels there takes one or two products a sample, not one for each tap. The result is the
    direct one, but for the rounding of floats.
    """

    def __init__(self, weight: Floats, bias: Floats, dilation: int = 1) -> None:
        """`weight` is [taps, inputs, outputs]."""
        self._taps, self._bias, self._dilation = len(weight), bias, dilation
        self._analysis, kernel, self._synthesis = _transforms(self._taps)
        self._weight = np.tensordot(kernel, weight, 1)

    def __call__(self, x: Floats, activate: Callable[[Floats, Floats], object]) -> Floats:
        """`activate` writes the activation of some rows of `x` into its second argument."""
        (hop, products), phases = self._synthesis.shape, self._dilation
        span, margin, width = hop * phases, self._taps // 2 * phases, x.shape[1]
        y = np.empty((-(-len(x) // span), hop, phases * len(self._bias)), np.float32)
        for first in range(0, len(y), _ROWS // phases):
            chunk = y[first : first + _ROWS // phases]
            start, end = first * span - margin, (first + len(chunk)) * span + margin
            padded = np.zeros((end - start, width), np.float32)
            activate(x[max(0, start) : end], padded[max(0, -start) : len(x) - start])
            # A dilated convolution is a plain one on each of the signal's interleaved phases.
            windows = sliding_window_view(
                padded.reshape(-1, phases, width), hop + self._taps - 1, 0
            )
            values = (self._analysis @ windows[::hop].swapaxes(2, 3)).reshape(-1, products, width)
            mixed = (values.swapaxes(0, 1) @ self._weight).reshape(products, len(chunk), -1)
            np.matmul(self._synthesis, mixed.swapaxes(0, 1), out=chunk)
            chunk += np.tile(self._bias, phases)
        return y.reshape(-1, len(self._bias))[: len(x)]


def downsample(x: Floats, weight: Floats, stride: int) -> Floats:
    """A strided convolution, padded by half a stride."""
    padded = np.pad(x, ((stride // 2, stride // 2), (0, 0)))
    windows = sliding_window_view(padded, len(weight), 0)[::stride]
    return np.tensordot(windows, weight, ((2, 1), (0, 1)))


def upsample(x: Floats, weight: Floats, stride: int, trim: int) -> Floats:
    """A transposed convolution, less `trim` at each end. `weight` is [inputs, taps, outputs]."""
    overlap = weight.shape[1] // stride
    pieces = np.tensordot(x, weight, 1).reshape(len(x), overlap, -1)
    y = np.zeros((len(x) + overlap - 1, pieces.shape[2]), np.float32)
    for shift in range(overlap):
        y[shift : shift + len(x)] += pieces[:, shift]
    return y.reshape(-1, weight.shape[2])[trim:-trim]


@cache
def _transforms(taps: int) -> tuple[Floats, Floats, Floats]:
    """Matrices such that `synthesis @ (analysis @ window * (kernel @ weights))` convolves.

    A real point costs one product, but more than sixteen would magnify the rounding. So a long
    kernel also gets conjugate pairs on the unit circle, at three products a pair.
    """
    pairs = max(0, taps - 7)
    circle = np.exp(1j * np.pi * np.arange(1, pairs + 1) / (pairs + 1))
    size = 2 + 2 * len(_POINTS) + 2 * pairs

    def values(terms: int) -> np.ndarray:
        small, turned = np.vander(_POINTS, terms), np.vander(circle, terms)
        real = np.vander([1, -1], terms), small, small[:, ::-1]  # Reversed, they are reciprocals.
        return np.vstack([*real, turned.real, turned.imag, turned.real + turned.imag])

    hop = size - taps + 1
    outputs, kernel = values(hop), values(taps)
    products = (outputs[:, :, None] * kernel[:, None]).reshape(len(kernel), -1)
    lags = np.add.outer(np.arange(hop), np.arange(taps)).ravel()
    analysis = np.linalg.lstsq(products.T, np.eye(size)[lags])[0]
    return analysis.astype("f", order="C"), kernel.astype("f"), outputs.T.astype("f", order="C")
