"""Piper's vocoder (HiFi-GAN), stage by stage. A signal is [time, channels]."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from vivavoce.backends.synthesis.convolution import PACKED, Arrays, Int8Convolution
from vivavoce.models.kernels import BLOCK
from vivavoce.models.kernels.program import Kernels, Program
from vivavoce.models.runtime import Session, open_session, spread
from vivavoce.protocols import Floats

_CHUNK = 1 << 16  # values of a stage's input; what it makes of them stays in the cache


class VocoderStage(NamedTuple):
    factor: int  # of upsampling
    context: int  # input frames on each side that an output sample depends on


class PiperVocoder:
    """It runs on the kernels if they suit this machine and this voice, or else on its graphs."""

    def __init__(self, folder: Path, stages: Sequence[VocoderStage], kernels: Kernels | None):
        self._stages, numbers = stages, range(len(stages))
        self._runs: list[Callable[[Floats], Floats]]
        if kernels and (folder / PACKED).exists():
            arrays = load_file(folder / PACKED)
            self._runs = [_KernelStage(kernels, arrays, n, stages[n].factor) for n in numbers]
        else:
            sessions = (open_session(folder / f"vocoder{n}.onnx") for n in numbers)
            self._runs = [partial(_run_graph, session) for session in sessions]

    def __call__(self, signal: Floats) -> Floats:
        for run, stage in zip(self._runs, self._stages, strict=True):
            signal = _in_chunks(run, stage, signal)
        return signal.ravel()


class _KernelStage:
    """An upsampling, and then the sum of several branches, each a chain of residual units."""

    def __init__(self, kernels: Kernels, arrays: Arrays, number: int, factor: int) -> None:
        def layer(*place: object) -> Int8Convolution:
            return Int8Convolution(arrays, ".".join(map(str, (number, *place))))

        branches, units, layers = map(range, arrays[f"{number}.shape"])
        self._kernels, self._factor, self._upsampling = kernels, factor, layer("up")
        self._branches = [[[layer(b, u, n) for n in layers] for u in units] for b in branches]
        self._last = [arrays[key] for key in (f"{number}.slope", f"{number}.last") if key in arrays]

    def __call__(self, x: Floats) -> Floats:
        program = Program(self._kernels)
        x = self._upsampling.add_upsampling(program, x, self._factor)
        blocks, ends = -(-len(x) // BLOCK), []
        for branch in self._branches:
            y = x
            for *inner, outer in branch:
                hidden = y
                for layer in inner:
                    hidden = layer.add(program, hidden)
                y = outer.add(program, hidden, residual=y)
            ends.append(y)
        for end in ends[1:]:
            program.add("accumulate", blocks, ends[0], end)
        if not self._last:
            program.run()
            return ends[0]
        sound = np.empty((len(x), 1), np.float32)
        program.add("convolve_to_mono", blocks, ends[0], *self._last, sound)
        program.run()
        return np.tanh(sound, out=sound)


def _run_graph(session: Session, x: Floats) -> Floats:
    y: Floats = session.run(None, {"x": x.T[None, :, None]})[0]
    return y[0, :, 0].T


def _in_chunks(run: Callable[[Floats], Floats], stage: VocoderStage, signal: Floats) -> Floats:
    """Each chunk sees all the context that its samples depend on, so there are no seams."""
    size = max(_CHUNK // signal.shape[1], 16 * stage.context)

    def chunk(start: int) -> Floats:
        first = max(0, start - stage.context)
        wide = run(signal[first : start + size + stage.context])
        return wide[(start - first) * stage.factor :][: size * stage.factor]

    return np.concatenate(spread(chunk, range(0, len(signal), size)))
