"""Kokoro's vocoder (iSTFTNet), which is nine tenths of its arithmetic.

It runs in NumPy, since ONNX Runtime convolves directly, and `Convolution` takes half the time.
"""

import math
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vivavoce.backends.kokoro.convolution import Convolution, downsample, upsample
from vivavoce.models.runtime import one_blas_thread
from vivavoce.protocols import Floats

STRIDES = (10, 6)
BRANCHES = 3  # residual blocks of a stage, side by side
DILATIONS = (1, 3, 5)
_HOP, _WINDOW = 5, 20  # of the spectra that it reads and writes


class Vocoder:
    def __init__(self, path: Path) -> None:
        self._weights = weights = load_file(path)
        stages = range(len(STRIDES))
        with one_blas_thread:
            self._excitations = [_ResBlock(weights, f"noise_res.{stage}") for stage in stages]
            self._branches = [
                [_ResBlock(weights, f"resblocks.{stage * BRANCHES + n}") for n in range(BRANCHES)]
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
        x += harmonics + weights[f"ups.{stage}.bias"]
        first, *others = (block(x, timbre) for block in self._branches[stage])
        return np.asarray(sum(others, first) / BRANCHES, np.float32)


class _ResBlock:
    def __init__(self, weights: dict[str, Floats], name: str) -> None:
        self._pairs = [
            (_Layer(weights, f"{name}.1.{n}", dilation), _Layer(weights, f"{name}.2.{n}", 1))
            for n, dilation in enumerate(DILATIONS)
        ]

    def __call__(self, x: Floats, timbre: Floats) -> Floats:
        for first, second in self._pairs:
            change = second(first(x, timbre), timbre)
            x = np.add(change, x, out=change)
        return x


class _Layer:
    """Adaptive instance normalisation, the snake activation x + sin²x, and a convolution."""

    def __init__(self, weights: dict[str, Floats], name: str, dilation: int) -> None:
        self._levels, self._offsets = weights[f"{name}.levels"], weights[f"{name}.offsets"]
        kernel = weights.pop(name)  # Only its transform is kept.
        self._convolve = Convolution(kernel, weights[f"{name}.bias"], dilation)

    def __call__(self, x: Floats, timbre: Floats) -> Floats:
        spread, centre = np.split(self._levels @ timbre + self._offsets, 2)
        mean, variance = _moments(x)
        scale = spread / np.sqrt(variance + 1e-5)

        def activate(rows: Floats, out: Floats) -> None:
            np.multiply(rows, scale, out=out)
            out += centre - mean * scale
            ripple = np.sin(out)
            out += np.square(ripple, out=ripple)

        return self._convolve(x, activate)


def _moments(x: Floats) -> tuple[Floats, Floats]:
    """Each channel's mean and variance, without a copy of the whole."""
    mean = np.ones(len(x), np.float32) @ x / len(x)
    offsets = (x[start : start + 512] - mean for start in range(0, len(x), 512))
    return mean, np.sum([np.einsum("tc,tc->c", each, each) for each in offsets], axis=0) / len(x)
