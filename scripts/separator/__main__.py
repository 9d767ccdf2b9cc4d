"""Trains dub/weights/separator.onnx, which tells speech from music and other sound.

    apt install fluidsynth fluid-soundfont-gm && pip install torch mido
    python scripts/separator DATA WORK [--steps N]

DATA holds the corpora. WORK keeps the decoded sound and a checkpoint, from which a run resumes.
"""

import argparse
import pickle
import time
from pathlib import Path

import numpy as np
import onnx
import torch
from mixtures import FRAMES, Mixtures, material
from network import BANDS, Network
from onnx import helper, numpy_helper
from torch.nn.functional import softplus

import vivavoce.dub

BATCH = 8
CAUTION = 3.0  # how much worse it is to leave speech in than to take other sound out


def loss_of(odds, voice, rest):
    """Cross-entropy with the speech's share of each band, weighted toward the loud bands."""
    total = voice + rest + 1e-12
    weights = total**0.4
    weights = weights / weights.mean((1, 2), keepdim=True) / total
    return (weights * (CAUTION * voice * softplus(-odds) + rest * softplus(odds))).mean()


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised. Torch's own takes no convolution kernels."""

    def __init__(self, kernels, lr):
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            x = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.08), 0.92).flatten(1).bfloat16()
            tall = x.shape[0] > x.shape[1]
            x = (x.T if tall else x) / (x.norm() + 1e-9)
            for _ in range(5):
                gram = x @ x.T
                x = 3.4445 * x + (2.0315 * gram @ gram - 4.775 * gram) @ x
            update = (x.T * (x.shape[1] / x.shape[0]) ** 0.5 if tall else x).reshape(kernel.shape)
            kernel.mul_(1 - 0.03 * group["lr"]).sub_(update, alpha=group["lr"])


def train(clips, checkpoint, steps):
    network = Network().to(memory_format=torch.channels_last)
    kernels = [
        p for name, p in network.named_parameters() if name.endswith(".0.weight") and p.ndim == 4
    ]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    optimizers, rates = [Muon(kernels, 0), torch.optim.Adam(others)], [0.015, 0.006]
    parts, done = [network, *optimizers], 0
    if checkpoint.exists():
        done, states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    mixtures, losses = Mixtures(clips, np.random.default_rng(done)), []
    for step in range(done + 1, steps + 1):
        inputs, voice, rest = mixtures.batch(BATCH)
        with torch.autocast("cpu", torch.bfloat16):
            odds = network(inputs)
        loss = loss_of(odds.float(), voice, rest)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer, rate in zip(optimizers, rates, strict=True):
            optimizer.param_groups[0]["lr"] = rate * min(step / 30, 1, 1.6 * (1.01 - step / steps))
            optimizer.step()
        losses.append(loss.item())
        if step % 100 == 0 or step == steps:
            print(
                f"{step}: loss {np.mean(losses[-100:]):.4f}, {time.process_time():.0f} s",
                flush=True,
            )
            torch.save((step, [part.state_dict() for part in parts]), checkpoint)
    return network.eval().to(memory_format=torch.contiguous_format)


def export(network, path):
    """As ONNX, with the weights stored in 16 bits."""
    axes = {"features": {0: "batch", 1: "frames"}, "odds": {0: "batch", 1: "frames"}}
    names = {"input_names": ["features"], "output_names": ["odds"], "dynamic_axes": axes}
    example = torch.zeros(2, FRAMES, BANDS, 4)
    torch.onnx.export(network, (example,), path, dynamo=False, opset_version=18, **names)
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype == np.float32:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--steps", type=int, default=8500)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    decoded = arguments.work / "clips.pickle"
    if not decoded.exists():
        arguments.work.mkdir(parents=True, exist_ok=True)
        decoded.write_bytes(pickle.dumps(material(arguments.data, np.random.default_rng(0))))
    clips = pickle.loads(decoded.read_bytes())
    network = train(clips, arguments.work / "checkpoint.pt", arguments.steps)
    export(network, Path(vivavoce.dub.__file__).with_name("weights") / "separator.onnx")


if __name__ == "__main__":
    main()
