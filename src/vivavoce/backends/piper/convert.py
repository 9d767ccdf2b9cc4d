"""Cuts a Piper voice (VITS) into parts that can be steered, and makes them cheap.

The cuts are found from the graph's structure, since exporters name its values differently.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from vivavoce.audio.pitch import track
from vivavoce.backends.piper.engine import PiperConfig, Stage, flow_feeds, sample, token_feeds
from vivavoce.errors import ModelError
from vivavoce.models.graph_editing import Subgraph, attributes
from vivavoce.text.pronunciation.espeak import ipa

_SAMPLE = (
    "The beige hue on the waters of the loch impressed all, including the French queen, "
    "before she heard that symphony again, just as young Arthur wanted"
)
_INT8_UP_TO = 64
"""Samples a frame. Later stages stay in floats: rounding there is heard as hiss."""


def convert(graph: Path, folder: Path) -> None:
    settings = _read_settings(graph.with_name(f"{graph.name}.json"))
    whole = Subgraph.load(graph)
    encoder, flow = _encoder(whole), _flow(whole)
    encoder.save_optimized(folder / "encoder.onnx")

    phonemes = ", ".join(ipa(clause, settings.espeak) for clause in _SAMPLE.split(",")) + "."
    frames, mean, log_spread = encoder.run(token_feeds(settings, phonemes))
    spread = np.exp(log_spread[0]) * settings.noise
    counts = frames.ravel().astype(np.int64)
    feeds = flow_feeds(settings, sample(mean[0], spread, counts, counts))
    signal = flow.run(feeds)[0][:, :, None]
    flow.to_int8(feeds)
    (folder / "flow.onnx").write_bytes(flow.serialize())

    stages: list[Stage] = []
    cuts = [node.input[0] for node in whole.find("ConvTranspose")]
    for start, end in zip(cuts, [*cuts[1:], whole.find("Tanh")[-1].output[0]], strict=True):
        part = whole.cut({"x": start}, {"y": end})
        stages.append(_measure(part))
        part.to_images()
        feeds = {"x": signal}
        signal = part.run(feeds)[0]
        if np.prod([stage.factor for stage in stages]) <= _INT8_UP_TO:
            part.to_int8(feeds)
        (folder / f"vocoder{len(stages) - 1}.onnx").write_bytes(part.serialize())

    hz = track(signal.ravel(), settings.rate)
    settings = replace(settings, stages=stages, pitch_hz=float(np.median(hz[hz > 0])))
    (folder / "voice.json").write_text(json.dumps(asdict(settings)), encoding="utf-8")


def _read_settings(path: Path) -> PiperConfig:
    config = json.loads(path.read_text(encoding="utf-8-sig"))
    if (kind := config.get("phoneme_type", "espeak")) != "espeak":
        raise ModelError(f"{path.name} takes {kind} phonemes; choose a voice that takes espeak's")
    inference = config.get("inference", {})
    return PiperConfig(
        rate=config["audio"]["sample_rate"],
        espeak=config["espeak"]["voice"],
        ids={symbol: ids[0] for symbol, ids in config["phoneme_id_map"].items()},
        noise=inference.get("noise_scale", 0.667),
        length=inference.get("length_scale", 1.0),
        speakers=config.get("num_speakers", 1),
    )


def _encoder(whole: Subgraph) -> Subgraph:
    """Tokens to each one's frames, and to the mean and spread of its latent sound."""
    expansion = whole.maker(whole.maker(whole.find("RandomNormalLike")[-1].input[0]).input[0])
    mean, log_spread = whole.maker(whole.maker(expansion.input[1]).input[0]).output
    (ceiling,) = whole.find("Ceil")
    return whole.cut({}, {"frames": ceiling.output[0], "mean": mean, "log_spread": log_spread})


def _flow(whole: Subgraph) -> Subgraph:
    """Latent frames to the input of the first upsampling."""
    latent = whole.find("RandomNormalLike")[-1]
    while latent.op_type != "Add":
        latent = whole.user(latent.output[0])
    masking = upsampling = whole.find("ConvTranspose")[0]
    while masking.op_type != "Mul":
        masking = whole.maker(masking.input[0])
    inputs = {"latent": latent.output[0], "mask": masking.input[1]}
    return whole.cut(inputs, {"y": upsampling.input[0]})


def _measure(part: Subgraph) -> Stage:
    """How much a stage upsamples, and how far in its input an output sample looks."""
    factor = attributes(part.find("ConvTranspose")[0])["strides"][0]
    reach: dict[str, int] = {}
    for node in part.nodes:
        own = attributes(node)["pads"][0] if node.op_type == "Conv" else 0
        reach[node.output[0]] = own + max((reach.get(value, 0) for value in node.input), default=0)
    return Stage(factor, context=reach["y"] // factor + 2)
