"""Cuts Kokoro into parts, between which durations and pitch can be set."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from vivavoce.backends.kokoro.vocoder import BRANCHES, DILATIONS, STRIDES
from vivavoce.models.graph_editing import Subgraph
from vivavoce.protocols import Floats

_VOCODER, _WEIGHTS = "/decoder/decoder/generator", "decoder.decoder.generator"


def convert(source: Path, folder: Path) -> None:
    whole = Subgraph.load(source / "onnx" / "model.onnx")
    tokens = {
        "frames": "/encoder/predictor/ReduceSum_output_0",
        "for_prosody": "/encoder/Transpose_output_0",
        "for_sound": "/encoder/text_encoder/Transpose_2_output_0",
    }
    curves = {"hz": "/encoder/F0_proj/Conv_output_0", "energy": "/encoder/N_proj/Conv_output_0"}
    for_vocoder = {
        "features": "/decoder/decoder/decode.3/Div_4_output_0",
        "source": f"{_VOCODER}/Concat_3_output_0",
        "timbre": "/decoder/Slice_output_0",
    }
    parts = {
        "encoder": whole.cut({}, tokens),
        "prosody": whole.cut({"x": "/encoder/MatMul_output_0"}, curves),
        "decoder": whole.cut({"x": "/encoder/MatMul_1_output_0", **curves}, for_vocoder),
    }
    for name, part in parts.items():
        part.save_optimized(folder / f"{name}.onnx")
    weights = {name: np.ascontiguousarray(weight) for name, weight in _vocoder_weights(whole)}
    save_file(weights, folder / "vocoder.safetensors")
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    (folder / "ids.json").write_text(json.dumps(tokenizer["model"]["vocab"]), encoding="utf-8")


def _vocoder_weights(whole: Subgraph) -> Iterator[tuple[str, Floats]]:
    def operands(value: str) -> list[Floats]:
        return [whole.array(name) for name in whole.maker(f"{_VOCODER}/{value}_output_0").input[1:]]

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
        alpha = whole.array(f"{_WEIGHTS}.{block}.alpha{side}.{n}").ravel()
        one, twice = np.repeat(np.array([1, 0], np.float32), len(alpha)), np.tile(alpha, 2)
        yield name, np.asarray(weight.T / alpha[:, None], np.float32)
        yield f"{name}.bias", bias
        yield f"{name}.levels", levels * twice[:, None]
        yield f"{name}.offsets", (offsets + one) * twice
