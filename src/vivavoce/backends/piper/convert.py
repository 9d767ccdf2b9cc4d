"""Cuts a Piper voice (VITS) into parts that can be steered, quantises them, and checks the result.

The cuts are found from the graph's structure, since exporters name its values differently.
"""

import json
from dataclasses import asdict, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from piper.config import PiperConfig as PublishedConfig
from piper.phoneme_ids import phonemes_to_ids
from piper.phonemize_espeak import EspeakPhonemizer

from vivavoce.audio.pitch import track
from vivavoce.backends.piper.engine import (
    Piper,
    PiperConfig,
    flow_feeds,
    sample,
    token_feeds,
    tokenize,
)
from vivavoce.backends.piper.vocoder import VocoderStage
from vivavoce.backends.synthesis.convolution import Arrays, pack, pack_upsampling
from vivavoce.backends.synthesis.engine import SynthesisPlan
from vivavoce.backends.synthesis.parity import add_packed, choose_form
from vivavoce.errors import ModelError
from vivavoce.models.graph_editing import Subgraph, attributes
from vivavoce.models.kernels.program import Kernels
from vivavoce.models.runtime import open_session
from vivavoce.text.pronunciation import espeak
from vivavoce.text.words import split_words

_CALIBRATION = (
    "The beige hue on the waters of the loch impressed all, including the French queen, "
    "before she heard that symphony again, just as young Arthur wanted"
)
_PROBE = "9 and 1000, 68 or 2."  # espeak-ng reads digits in the voice's own language.
_INT8_UP_TO = 64
"""Samples a frame. Later graphs stay in floats: with their fixed ranges, rounding would hiss."""


def convert(graph: Path, folder: Path, kernels: Kernels | None = None) -> None:
    config = json.loads(graph.with_name(f"{graph.name}.json").read_bytes())
    settings = read_settings(config)
    probe = split_words(_PROBE, "en")
    ids = tokenize(settings, probe)[1]
    if ids != published_ids(config, _PROBE):
        raise ModelError("Piper makes other phoneme ids for it than Vivavoce does")
    published = open_session(graph).run(None, token_feeds(settings, ids))[0].ravel()
    whole = Subgraph.load(graph)

    def read() -> SynthesisPlan:
        return Piper(folder, kernels, noise_share=0).read(probe)

    def build(fast: bool) -> SynthesisPlan:
        _write(whole, settings, folder, fast)
        return read()

    forms = {"int8": partial(build, True), "plain": partial(build, False)}
    choose_form(graph.stem, forms, published, settings.rate)
    if kernels:
        add_packed(folder, partial(_packed, whole), read, published, settings.rate)


def read_settings(config: dict[str, Any]) -> PiperConfig:
    if (kind := config.get("phoneme_type", "espeak")) != "espeak":
        raise ModelError(f"it takes {kind} phonemes; choose a voice that takes espeak's")
    inference = config.get("inference", {})
    return PiperConfig(
        rate=config["audio"]["sample_rate"],
        espeak=config["espeak"]["voice"],
        ids={symbol: ids[0] for symbol, ids in config["phoneme_id_map"].items()},
        noise=inference.get("noise_scale", 0.667),
        length=inference.get("length_scale", 1.0),
        speaker=config.get("default_speaker_id", 0) if config["num_speakers"] > 1 else None,
        clusters=["".join(vowels) for vowels in config.get("vowel_clusters") or ()],
        glides=_knows_glides(config),
    )


def published_ids(config: dict[str, Any], sentence: str) -> list[int]:
    """The ids that Piper's own code makes, less doubled spaces and glides that the voice lacks."""
    published = PublishedConfig.from_dict(config)
    espeak.ipa("", published.espeak_voice)  # Starts the library, which Piper would do unsafely.
    phonemizer = EspeakPhonemizer.__new__(EspeakPhonemizer)
    with espeak.LOCK:
        [tokens] = phonemizer.phonemize(published.espeak_voice, sentence, published.vowel_clusters)
    if not _knows_glides(config):
        tokens = list(espeak.VOWEL_GLIDE.sub("", "".join(tokens)))
    spaced = (b for a, b in pairwise([" ", *tokens]) if (a, b) != (" ", " "))
    known = [token for token in spaced if token in published.phoneme_id_map]
    return phonemes_to_ids(known, published.phoneme_id_map)


def _knows_glides(config: dict[str, Any]) -> bool:
    """Piper 1.3 moved to an espeak-ng that writes them. Older voices say them as a consonant."""
    old = str(config.get("piper_version", "0.")).startswith(("0.", "1.0.", "1.1.", "1.2."))
    return bool(config.get("vowel_clusters")) or not old


def _write(whole: Subgraph, settings: PiperConfig, folder: Path, fast: bool) -> None:
    """Write the parts. The plain form keeps the published operators and their precision."""
    encoder, flow = _encoder(whole), _flow(whole)
    encoder.save_optimized(folder / "encoder.onnx")

    ids = tokenize(settings, split_words(_CALIBRATION, "en"))[1]
    frames, mean, log_spread = encoder.run(token_feeds(settings, ids))
    spread = np.exp(log_spread[0]) * settings.noise
    counts = frames.ravel().astype(np.int64)
    feeds = flow_feeds(settings, sample(mean[0], spread, counts, counts))
    signal = flow.run(feeds)[0][:, :, None]
    if fast:
        flow.to_int8(feeds)
    flow.save_optimized(folder / "flow.onnx")

    stages: list[VocoderStage] = []
    for part in _stages(whole):
        stages.append(_measure(part))
        part.to_images(rewrite=fast)
        feeds = {"x": signal}
        signal = part.run(feeds)[0]
        if fast and np.prod([stage.factor for stage in stages]) <= _INT8_UP_TO:
            part.to_int8(feeds)
        (folder / f"vocoder{len(stages) - 1}.onnx").write_bytes(part.serialize())

    hz = track(signal.ravel(), settings.rate)
    settings = replace(settings, stages=stages, pitch_hz=float(np.median(hz[hz > 0])))
    (folder / "voice.json").write_text(json.dumps(asdict(settings)), encoding="utf-8")


def _encoder(whole: Subgraph) -> Subgraph:
    """Tokens to each one's frames, and to the mean and spread of its latent sound."""
    expansion = whole.producer(whole.producer(whole.find("RandomNormalLike")[-1].input[0]).input[0])
    mean, log_spread = whole.producer(whole.producer(expansion.input[1]).input[0]).output
    (ceiling,) = whole.find("Ceil")
    return whole.cut({}, {"frames": ceiling.output[0], "mean": mean, "log_spread": log_spread})


def _flow(whole: Subgraph) -> Subgraph:
    """Latent frames to the input of the first upsampling."""
    latent = whole.find("RandomNormalLike")[-1]
    while latent.op_type != "Add":
        latent = whole.consumer(latent.output[0])
    masking = upsampling = whole.find("ConvTranspose")[0]
    while masking.op_type != "Mul":
        masking = whole.producer(masking.input[0])
    inputs = {"latent": latent.output[0], "mask": masking.input[1]}
    return whole.cut(inputs, {"y": upsampling.input[0]})


def _stages(whole: Subgraph) -> list[Subgraph]:
    """The vocoder, cut before each upsampling."""
    cuts = [node.input[0] for node in whole.find("ConvTranspose")]
    ends = [*cuts[1:], whole.find("Tanh")[-1].output[0]]
    return [whole.cut({"x": start}, {"y": end}) for start, end in zip(cuts, ends, strict=True)]


def _packed(whole: Subgraph) -> Arrays:
    """The layers of each stage. Its mean and its last activation move into the layer after it."""
    arrays: dict[str, Any] = {}
    slope, branches = 1.0, 1
    for number, part in enumerate(_stages(whole)):
        (up,) = part.find("ConvTranspose")
        weight, bias = map(part.array, up.input[1:])
        arrays |= pack_upsampling(f"{number}.up", (weight / branches).astype("f"), bias, slope)
        branch = unit = layer = -1
        for node in part.find("Conv"):
            weight, activation = part.array(node.input[1]).T, part.producer(node.input[0])
            slope = attributes(activation)["alpha"]
            if weight.shape[2] == 1:
                arrays[f"{number}.last"] = np.ascontiguousarray(weight[..., 0] / (branch + 1))
                arrays[f"{number}.slope"] = np.array([slope], np.float32)
                break
            follows = part.producer(activation.input[0]).op_type
            if follows == "ConvTranspose":
                branch, unit = branch + 1, -1
            unit, layer = (unit, layer + 1) if follows == "Conv" else (unit + 1, 0)
            bias, (dilation,) = part.array(node.input[2]), attributes(node)["dilations"]
            name = f"{number}.{branch}.{unit}.{layer}"
            arrays |= pack(name, weight, bias, dilation, len(weight) // 2, slope)
        arrays[f"{number}.shape"] = np.array([branch, unit, layer]) + 1
        slope, branches = attributes(part.find("LeakyRelu")[-1])["alpha"], branch + 1
    return arrays


def _measure(part: Subgraph) -> VocoderStage:
    """How much a stage upsamples, and how far in its input an output sample looks."""
    factor = attributes(part.find("ConvTranspose")[0])["strides"][0]
    reach: dict[str, int] = {}
    for node in part.nodes:
        own = attributes(node)["pads"][0] if node.op_type == "Conv" else 0
        reach[node.output[0]] = own + max((reach.get(value, 0) for value in node.input), default=0)
    return VocoderStage(factor, context=reach["y"] // factor + 2)
