"""Kokoro's vocoder (iSTFTNet), which is nine tenths of its arithmetic.

Its layers run on the int8 kernels. Without those they run in NumPy, since ONNX Runtime convolves
directly, and `Convolution` takes half the time.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file

from vivavoce.backends.kokoro.convolution import Convolution, downsample, upsample
from vivavoce.backends.synthesis.convolution import PACKED, Int8Convolution
from vivavoce.models.kernels.program import Kernels, Program
from vivavoce.models.runtime import one_blas_thread
from vivavoce.protocols import Floats

WEIGHTS = "vocoder.safetensors"
STRIDES = (10, 6)
BRANCHES = 3  # residual blocks of a stage, side by side
DILATIONS = (1, 3, 5)
_HOP, _WINDOW = 5, 20  # of the spectra that it reads and writes


_Convolve = Callable[[Floats, Floats, Floats | None], Floats]
"""From a signal, the scale and shift to normalise it, and a residual: snake, then convolution."""


class Vocoder:
    def __init__(self, folder: Path, kernels: Kernels | None = None) -> None:
        packed = load_file(folder / PACKED) if kernels and (folder / PACKED).exists() else {}
        with safe_open(folder / WEIGHTS, "np") as file:
            wanted = (name for name in file.keys() if f"{name}.panels" not in packed)  # noqa: SIM118
            self._weights = weights = {name: file.get_tensor(name) for name in wanted}

        def layer(name: str, dilation: int) -> _Layer:
            if kernels and packed:
                convolve = partial(_on_kernels, kernels, Int8Convolution(packed, name))
            else:  # Only the transform of its weights is kept.
                own = Convolution(weights.pop(name), weights[f"{name}.bias"], dilation)
                convolve = partial(_in_numpy, own)
            return _Layer(weights[f"{name}.levels"], weights[f"{name}.offsets"], convolve)

        stages = range(len(STRIDES))
        with one_blas_thread:
            self._excitations = [_ResBlock(layer, f"noise_res.{stage}") for stage in stages]
            self._branches = [
                [_ResBlock(layer, f"resblocks.{stage * BRANCHES + n}") for n in range(BRANCHES)]
                for stage in stages
            ]
            self._last = Convolution(weights["conv_post"], weights["conv_post.bias"])

    def __call__(self, features: Floats, source: Floats, timbre: Floats) -> Floats:
        """Sound, from features and the spectra of a harmonic source, both time first."""
        with one_blas_thread:
            for stage in range(len(STRIDES)):
                features = self._stage(stage, features, source, timbre)
            polar = self._last(features, lambda rows, out: np.maximum(rows, rows / 100, out=out))
            log_size, angle = np.hsplit(polar, 2)
            size, phase = np.exp(log_size), np.sin(angle)
            spectra = np.hstack([size * np.cos(phase), size * np.sin(phase)])
            sound = upsample(spectra, self._weights["istft"], _HOP, _WINDOW // 2)
        return sound.ravel() * (_WINDOW // _HOP)

    def _stage(self, stage: int, x: Floats, source: Floats, timbre: Floats) -> Floats:
        weights, stride = self._weights, STRIDES[stage]
        harmonics = downsample(
            source, weights[f"noise_convs.{stage}"], math.prod(STRIDES[stage + 1 :])
        )
        harmonics = self._excitations[stage](
            harmonics + weights[f"noise_convs.{stage}.bias"], timbre
        )
        x = upsample(np.maximum(x, x / 10), weights[f"ups.{stage}"], stride, stride // 2)
        x = np.pad(x, ((len(harmonics) - len(x), 0), (0, 0)), "reflect")
        x += harmonics
        x += weights[f"ups.{stage}.bias"]
        total, *others = (block(x, timbre) for block in self._branches[stage])
        for other in others:
            total += other
        total /= BRANCHES
        return total


class _Layer(NamedTuple):
    """Adaptive instance normalisation, the snake activation x + sin²x, and a convolution."""

    levels: Floats
    offsets: Floats
    convolve: _Convolve

    def __call__(self, x: Floats, timbre: Floats, residual: Floats | None = None) -> Floats:
        spread, centre = np.split(self.levels @ timbre + self.offsets, 2)
        mean, variance = _moments(x)
        scale = spread / np.sqrt(variance + 1e-5)
        return self.convolve(x, np.array([scale, centre - mean * scale], np.float32), residual)


class _ResBlock:
    def __init__(self, layer: Callable[[str, int], _Layer], name: str) -> None:
        self._pairs = [
            (layer(f"{name}.1.{n}", dilation), layer(f"{name}.2.{n}", 1))
            for n, dilation in enumerate(DILATIONS)
        ]

    def __call__(self, x: Floats, timbre: Floats) -> Floats:
        for first, second in self._pairs:
            x = second(first(x, timbre), timbre, residual=x)
        return x


def _on_kernels(
    kernels: Kernels, layer: Int8Convolution, x: Floats, norm: Floats, residual: Floats | None
) -> Floats:
    program = Program(kernels)
    y = layer.add(program, x, residual, snake=norm)
    program.run()
    return y


def _in_numpy(layer: Convolution, x: Floats, norm: Floats, residual: Floats | None) -> Floats:
    def activate(rows: Floats, out: Floats) -> None:
        np.multiply(rows, norm[0], out=out)
        out += norm[1]
        ripple = np.sin(out)
        out += np.square(ripple, out=ripple)

    y = layer(x, activate)
    return y if residual is None else np.add(y, residual, out=y)


def _moments(x: Floats) -> NDArray[np.float64]:
    """Each channel's mean and variance, summed a block at a time so that little is rounded off."""
    blocks, ones = np.split(x, range(512, len(x), 512)), np.ones(512, np.float32)
    sums = [(ones[: len(rows)] @ rows, np.einsum("tc,tc->c", rows, rows)) for rows in blocks]
    mean, square = np.array(sums, np.float64).sum(axis=0) / len(x)
    return np.array([mean, np.maximum(square - mean**2, 0)])
