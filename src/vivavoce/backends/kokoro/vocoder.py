"""Kokoro's vocoder (iSTFTNet), which is nine tenths of its arithmetic.

Its layers run on the int8 kernels. Without those they run in NumPy, since ONNX Runtime convolves
directly, and `Convolution` takes half the time.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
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
SLOPE = 0.1  # of the leaky ReLU before an upsampling
_HOP, _WINDOW = 5, 20  # of the spectra that it reads and writes
_SUMMED = 512  # rows at a time, so that little is rounded off


_Convolve = Callable[[Floats, Floats, Floats | None], Floats]
"""From a signal, the scale and shift to normalise it, and a residual: snake, then convolution."""


class Vocoder:
    def __init__(self, folder: Path, kernels: Kernels | None = None) -> None:
        packed = load_file(folder / PACKED) if kernels and (folder / PACKED).exists() else {}
        with safe_open(folder / WEIGHTS, "np") as file:
            wanted = (name for name in file.keys() if f"{name}.panels" not in packed)  # noqa: SIM118
            self._weights = weights = {name: file.get_tensor(name) for name in wanted}

        def layer(name: str, dilation: int) -> _Layer:
            style = weights[f"{name}.levels"], weights[f"{name}.offsets"]
            if kernels and packed:
                convolve = partial(_on_kernels, kernels, Int8Convolution(packed, name))
                return _Layer(*style, partial(_sums_on_kernels, kernels), convolve)
            # Only the transform of its weights is kept.
            own = Convolution(weights.pop(name), weights[f"{name}.bias"], dilation)
            return _Layer(*style, _sums_in_numpy, partial(_in_numpy, own))

        def upsampling(name: str, stride: int) -> Callable[[Floats], Floats]:
            if kernels and packed:
                return partial(_upsample_on_kernels, kernels, Int8Convolution(packed, name), stride)
            weight, bias = weights[name], weights[f"{name}.bias"]
            return lambda x: upsample(np.maximum(x, x * SLOPE), weight, stride, stride // 2) + bias

        stages = range(len(STRIDES))
        self._upsamplings = [upsampling(f"ups.{stage}", STRIDES[stage]) for stage in stages]
        with one_blas_thread:
            self._excitations = [_ResBlock(layer, f"noise_res.{stage}") for stage in stages]
            self._branches = [
                [_ResBlock(layer, f"resblocks.{stage * BRANCHES + n}") for n in range(BRANCHES)]
                for stage in stages
            ]
            self._last = Convolution(weights["conv_post"], weights["conv_post.bias"])

    def __call__(self, features: Floats, source: Floats, timbre: Floats) -> Floats:
        """Sound, from features with time first, and from a harmonic source with its padding."""
        with one_blas_thread:
            source = self._polar_spectra(source)
            for stage in range(len(STRIDES)):
                features = self._stage(stage, features, source, timbre)
            polar = self._last(features, lambda rows, out: np.maximum(rows, rows / 100, out=out))
            log_size, angle = np.hsplit(polar, 2)
            size, phase = np.exp(log_size), np.sin(angle)
            spectra = np.hstack([size * np.cos(phase), size * np.sin(phase)])
            sound = upsample(spectra, self._weights["istft"], _HOP, _WINDOW // 2)
        return sound.ravel() * (_WINDOW // _HOP)

    def _polar_spectra(self, source: Floats) -> Floats:
        """Without voicing the source rests at a constant, whose phases are only rounding errors.

        The published graph's are kept, so that its sound is made on any processor.
        """
        frames = sliding_window_view(source - self._weights["rest"], _WINDOW)[::_HOP]
        parts = np.ascontiguousarray(frames) @ _fourier_basis() + self._weights["rest.spectrum"]
        real, imaginary = map(np.ascontiguousarray, np.hsplit(parts, 2))
        return np.hstack([np.sqrt(real**2 + imaginary**2), np.arctan2(imaginary, real)])

    def _stage(self, stage: int, x: Floats, source: Floats, timbre: Floats) -> Floats:
        weights = self._weights
        harmonics = downsample(
            source, weights[f"noise_convs.{stage}"], math.prod(STRIDES[stage + 1 :])
        )
        harmonics = self._excitations[stage](
            harmonics + weights[f"noise_convs.{stage}.bias"], timbre
        )
        x = self._upsamplings[stage](x)
        x = np.pad(x, ((len(harmonics) - len(x), 0), (0, 0)), "reflect")
        x += harmonics
        total, *others = (block(x, timbre) for block in self._branches[stage])
        for other in others:
            total += other
        total /= BRANCHES
        return total


class _Layer(NamedTuple):
    """Adaptive instance normalisation, the snake activation x + sin²x, and a convolution."""

    levels: Floats
    offsets: Floats
    sums: Callable[[Floats], Floats]  # for each block of rows: of each channel, and of its squares
    convolve: _Convolve

    def __call__(self, x: Floats, timbre: Floats, residual: Floats | None = None) -> Floats:
        spread, centre = np.split(self.levels @ timbre + self.offsets, 2)
        mean, square = self.sums(x).sum(axis=0, dtype=np.float64) / len(x)
        scale = spread / np.sqrt(np.maximum(square - mean**2, 0) + 1e-5)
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


def _upsample_on_kernels(
    kernels: Kernels, layer: Int8Convolution, stride: int, x: Floats
) -> Floats:
    y = layer.add_upsampling(program := Program(kernels), x, stride)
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


def _sums_on_kernels(kernels: Kernels, x: Floats) -> Floats:
    sums, program = np.zeros((-(-len(x) // _SUMMED), 2, x.shape[1]), np.float32), Program(kernels)
    program.add("sum_channels", len(sums), x, sums)
    program.run()
    return sums


def _sums_in_numpy(x: Floats) -> Floats:
    blocks, ones = np.split(x, range(_SUMMED, len(x), _SUMMED)), np.ones(_SUMMED, np.float32)
    return np.array([(ones[: len(b)] @ b, np.einsum("tc,tc->c", b, b)) for b in blocks])


@cache
def _fourier_basis() -> Floats:
    """With a Hann window; the real parts come first."""
    basis = np.fft.rfft(np.diag(np.hanning(_WINDOW + 1)[:-1]))
    return np.hstack([basis.real, basis.imag]).astype(np.float32)
