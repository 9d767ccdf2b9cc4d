"""Cuts Kokoro into parts, between which durations and pitch can be set, and checks the result.

The parts are found from the graph's structure. Only the fast vocoder's weights are found by name;
if an export names them otherwise, the published vocoder runs in its place.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from vivavoce.backends.kokoro.engine import (
    STYLES,
    Kokoro,
    KokoroNetwork,
    planned_frames,
    whole_frames,
)
from vivavoce.backends.kokoro.vocoder import BRANCHES, DILATIONS, SLOPE, STRIDES, WEIGHTS
from vivavoce.backends.synthesis.convolution import Arrays, pack, pack_upsampling
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.backends.synthesis.parity import add_packed, choose_form
from vivavoce.models.graph_editing import Subgraph
from vivavoce.models.kernels.program import Kernels
from vivavoce.models.runtime import open_session
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.phonemes import pronounce, symbols_of
from vivavoce.text.words import split_words

_VOCODER, _PARAMETERS = "/decoder/decoder/generator", "decoder.decoder.generator"
_PROBE = "Yes, we will."
_PROBE_STYLE = Path(__file__).with_name("probe_style.npy")
"""Row 15 of Kokoro's voice af_heart. With a made-up style, rounding alone changes the sound."""


def convert(source: Path, folder: Path, kernels: Kernels | None = None) -> None:
    graph = source / "onnx" / "model.onnx"
    ids = json.loads((source / "tokenizer.json").read_bytes())["model"]["vocab"]
    (folder / "ids.json").write_text(json.dumps(ids), encoding="utf-8")
    probe, styles = split_words(_PROBE, "en"), np.broadcast_to(np.load(_PROBE_STYLE), STYLES)
    tokens = [0, *(ids[symbol] for symbol in symbols_of(pronounce(probe, "en-us"))), 0]
    feeds = {"input_ids": np.array([tokens]), "style": styles[:1], "speed": np.ones(1, np.float32)}
    published = open_session(graph, optimize=False).run(None, feeds)[0].ravel()
    whole = Subgraph.load(graph)
    timing = whole.cut({}, {"frames": _frames(whole)})
    frames = planned_frames(
        whole_frames(timing.run({n.name: feeds[n.name] for n in timing.inputs})[0])
    )

    def read() -> SynthesisPlan:
        """With the published durations, if its own differ only as a rounding may."""
        plan = Kokoro(KokoroNetwork(folder, kernels), styles, "en-US", pitch_hz=1).read(probe)
        return replace(plan, frames=frames) if np.abs(plan.frames - frames).max() <= 1 else plan

    def build(fast: bool) -> SynthesisPlan:
        _write(whole, folder, fast)
        return read()

    forms = {"fast": partial(build, True), "plain": partial(build, False)}
    choose_form("kokoro", forms, published, Kokoro.rate)
    if kernels and (folder / WEIGHTS).exists():
        add_packed(folder, partial(_packed, folder), read, published, Kokoro.rate)


def _write(whole: Subgraph, folder: Path, fast: bool) -> None:
    vocoder = folder / WEIGHTS
    if fast:
        outputs = {
            "features": whole.producer(f"{_VOCODER}/LeakyRelu_output_0").input[0],
            "source": whole.find("STFT")[0].input[0],
            "timbre": whole.producer(f"{_VOCODER}/noise_res.0/adain1.0/fc/Gemm_output_0").input[0],
        }
    else:
        vocoder.unlink(missing_ok=True)
        outputs = {"sound": whole.outputs[0].name}

    frames = _frames(whole)
    timed, styled = whole.downstream(frames), whole.downstream("style")
    # Two products repeat each token for its frames. Only the one for prosody depends on the voice.
    repeats = (n for n in whole.find("MatMul") if n.input[1] in timed and n.input[0] not in timed)
    sound, prosody = sorted(repeats, key=lambda node: node.input[0] in styled)
    # Two convolutions give one value a frame. Only the pitch reaches the oscillator's phase.
    phase = whole.find("CumSum")[-1].output[0]
    heads = (
        n.output[0] for n in whole.find("Conv") if whole.array(n.input[1]).shape[::2] == (1, 1)
    )
    energy, hz = sorted(heads, key=lambda head: phase in whole.downstream(head))

    tokens = {"frames": frames, "for_prosody": prosody.input[0], "for_sound": sound.input[0]}
    curves = {"hz": hz, "energy": energy}
    parts = {
        "encoder": whole.cut({}, tokens),
        "prosody": whole.cut({"x": prosody.output[0]}, curves),
        "decoder": whole.cut({"x": sound.output[0], **curves}, outputs),
    }
    if fast:
        weights = chain(_vocoder_weights(whole), _resting_source(whole, hz))
        save_file({name: np.ascontiguousarray(w) for name, w in weights}, vocoder)
    for name, part in parts.items():
        if fast:
            part.to_int8_products()
        part.save_optimized(folder / f"{name}.onnx")


def _frames(whole: Subgraph) -> str:
    return str(whole.consumer(whole.find("Sigmoid")[0].output[0]).output[0])


def _packed(folder: Path) -> Arrays:
    weights, arrays = load_file(folder / WEIGHTS), dict[str, Any]()
    for name in (key.removesuffix(".levels") for key in weights if key.endswith(".levels")):
        *_, side, n = name.split(".")
        dilation, weight = DILATIONS[int(n)] if side == "1" else 1, weights[name]
        arrays |= pack(name, weight, weights[f"{name}.bias"], dilation, len(weight) // 2)
    for name in (f"ups.{stage}" for stage in range(len(STRIDES))):
        weight, bias = weights[name].swapaxes(1, 2), weights[f"{name}.bias"]
        arrays |= pack_upsampling(name, weight, bias, SLOPE)
    return arrays


def _resting_source(whole: Subgraph, hz: str) -> Iterator[tuple[str, Floats]]:
    """The harmonic source where there is no voicing, and the real and imaginary parts of that."""
    (stft,) = whole.find("STFT")
    part = whole.cut({"hz": hz}, {"source": stft.input[0], "spectra": stft.output[0]})
    source, spectra = part.run({"hz": np.zeros((1, 1, 2), np.float32)})
    yield from (("rest", source[0, :1]), ("rest.spectrum", spectra[0, 0].T.ravel()))


def _vocoder_weights(whole: Subgraph) -> Iterator[tuple[str, Floats]]:
    def operands(value: str) -> list[Floats]:
        node = whole.producer(f"{_VOCODER}/{value}_output_0")
        return [whole.array(name) for name in node.input[1:]]

    stages = range(len(STRIDES))
    for name in ["conv_post", *(f"noise_convs.{stage}" for stage in stages)]:
        weight, bias = operands(f"{name}/Conv")
        yield from ((name, weight.T), (f"{name}.bias", bias))
    for stage in stages:
        weight, bias = operands(f"ups.{stage}/ConvTranspose")
        yield from ((f"ups.{stage}", weight.swapaxes(1, 2)), (f"ups.{stage}.bias", bias))
    yield "istft", operands("istft/stft/ConvTranspose")[0].swapaxes(1, 2)

    blocks = [f"noise_res.{stage}" for stage in stages]
    blocks += [f"resblocks.{n}" for n in range(len(STRIDES) * BRANCHES)]
    for block, side, n in product(blocks, (1, 2), range(len(DILATIONS))):
        name = f"{block}.{side}.{n}"
        weight, bias = operands(f"{block}/convs{side}.{n}/Conv")
        levels, offsets = operands(f"{block}/adain{side}.{n}/fc/Gemm")
        # The activation is x + sin²(αx) / α. Its α moves into the weights on either side.
        alpha = whole.array(f"{_PARAMETERS}.{block}.alpha{side}.{n}").ravel()
        one, twice = np.repeat(np.array([1, 0], np.float32), len(alpha)), np.tile(alpha, 2)
        yield name, np.asarray(weight.T / alpha[:, None], np.float32)
        yield f"{name}.bias", bias
        yield f"{name}.levels", levels * twice[:, None]
        yield f"{name}.offsets", (offsets + one) * twice
