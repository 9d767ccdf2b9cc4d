"""Builds listen/weights/silero_vad.onnx from Silero's own release of its voice activity detector.

    pip download --no-deps silero-vad==6.0.0
    python scripts/build_vad.py silero_vad-6.0.0-py3-none-any.whl

That package needs torch, and its graph takes one hop a call. This graph has the same weights, and
takes any number of consecutive hops at once.
"""

import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

import vivavoce.listen

GRAPH = """
<ir_version: 8, opset_import: ["" : 18]>
silero_vad (float[hops, 576] input, float[1, 1, 128] h, float[1, 1, 128] c)
    => (float[hops] speech, float[1, 1, 128] next_h, float[1, 1, 128] next_c)
<int64[4] pads = {0, 0, 0, 64}, int64[1] second = {1}, int64[1] flat = {-1},
 int64[3] column = {-1, 128, 1}>
{
    padded = Pad <mode = "reflect"> (input, pads)
    signal = Unsqueeze (padded, second)
    spectrum = Conv <strides = [128]> (signal, basis)
    squares = Mul (spectrum, spectrum)
    real, imaginary = Split <axis = 1, num_outputs = 2> (squares)
    power = Add (real, imaginary)
    x0 = Sqrt (power)
    y0 = Conv <pads = [1, 1]> (x0, weight0, bias0)
    x1 = Relu (y0)
    y1 = Conv <pads = [1, 1], strides = [2]> (x1, weight1, bias1)
    x2 = Relu (y1)
    y2 = Conv <pads = [1, 1], strides = [2]> (x2, weight2, bias2)
    x3 = Relu (y2)
    y3 = Conv <pads = [1, 1]> (x3, weight3, bias3)
    x4 = Relu (y3)
    steps = Transpose <perm = [0, 2, 1]> (x4)
    states, next_h, next_c = LSTM <hidden_size = 128> (steps, lstm_w, lstm_r, lstm_b, "", h, c)
    columns = Reshape (states, column)
    x5 = Relu (columns)
    logits = Conv (x5, weight5, bias5)
    probabilities = Sigmoid (logits)
    speech = Reshape (probabilities, flat)
}
"""


def main(wheel):
    with ZipFile(wheel) as archive:
        published = onnx.load_from_string(archive.read("silero_vad/data/silero_vad_16k_op15.onnx"))
        licence = archive.read(next(name for name in archive.namelist() if "LICENSE" in name))
    given = {t.name: numpy_helper.to_array(t) for t in published.graph.initializer}

    def gates(name):
        """Torch orders an LSTM's gates as input, forget, cell, output; ONNX as i, o, f, c."""
        i, f, c, o = np.split(given[f"model.decoder.rnn.{name}"], 4)
        return np.concatenate([i, o, f, c])[None]

    weights = {
        "basis": given["model.stft.forward_basis_buffer"],
        "lstm_w": gates("weight_ih"),
        "lstm_r": gates("weight_hh"),
        "lstm_b": np.hstack([gates("bias_ih"), gates("bias_hh")]),
    }
    for kind in ("weight", "bias"):
        weights |= {f"{kind}{n}": given[f"model.encoder.{n}.reparam_conv.{kind}"] for n in range(4)}
        weights[f"{kind}5"] = given[f"model.decoder.decoder.2.{kind}"]
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    folder = Path(vivavoce.listen.__file__).with_name("weights")
    onnx.save(model, folder / "silero_vad.onnx")
    (folder / "silero_vad.LICENSE").write_bytes(licence)


if __name__ == "__main__":
    main(sys.argv[1])
