"""Builds the engine's graphs from a Whisper checkpoint in Hugging Face's layout."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer, pre_tokenizers
from tokenizers.models import BPE

from vivavoce.backends.whisper.graph_network import GraphNetwork
from vivavoce.backends.whisper.network import EncoderInput
from vivavoce.backends.whisper.padding import Padding, find_sinks
from vivavoce.backends.whisper.spec import POSITIONS, SLOTS, Spec
from vivavoce.backends.whisper.vocabulary import write_pieces
from vivavoce.errors import ModelError
from vivavoce.models.checkpoint import Checkpoint
from vivavoce.models.graph import Graph, Quantized, quantize_rows
from vivavoce.protocols import Floats

_SILENT_MEL = -0.75  # the usual floor of levelled speech, in Whisper's scale

# Medium's listed heads all look 0.1 s or more into a token. The added ones look at its start, but
# lose their place in a translation, so both kinds are needed.
_MEDIUM_HEADS = [[13, 15], [15, 4], [15, 15], [16, 1], [20, 0], [23, 4]]
_MEDIUM_ONSET_HEADS = [[8, 6], [9, 0], [10, 10], [17, 0], [22, 0]]


def build_graphs(source: Path, folder: Path, int8: bool = True) -> None:
    config = _read_json(source / "config.json")
    if config.get("model_type") != "whisper":
        raise ModelError("it is not a Whisper model")
    generation = config | _read_json(source / "generation_config.json")
    tokenizer = _read_json(source / "tokenizer.json") or _assemble_tokenizer(source)
    spec, weights = _spec(config, generation, tokenizer), Checkpoint(source)
    _EncoderBuilder(folder / "encoder.onnx", weights, spec, int8).build()
    _CrossAttentionBuilder(folder / "memory.onnx", weights, spec, int8).build()
    heads = _alignment_heads(generation, spec)
    _DecoderBuilder(folder / "decoder.onnx", weights, spec, int8).build(heads)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer), encoding="utf-8")
    write_pieces(tokenizer["model"]["vocab"], spec.special["endoftext"], folder)
    spec.save(folder)
    Padding(find_sinks(_silence(folder, spec))).save(folder)


def _read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _assemble_tokenizer(source: Path) -> dict[str, Any]:
    """The content of `tokenizer.json`, from the separate files that many fine-tunes have."""
    listed = _read_json(source / "tokenizer_config.json").get("added_tokens_decoder", {})
    ids = _read_json(source / "vocab.json") | _read_json(source / "added_tokens.json")
    ids |= {token["content"]: int(index) for index, token in listed.items()}
    if "<|notimestamps|>" not in ids or not (source / "merges.txt").is_file():
        raise ModelError("it needs tokenizer.json, or vocab.json, merges.txt and added_tokens.json")
    tokenizer = Tokenizer(BPE.from_file(str(source / "vocab.json"), str(source / "merges.txt")))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(
        sorted((t for t in ids if t.startswith("<|")), key=ids.__getitem__)
    )
    return dict(json.loads(tokenizer.to_str()))


def _alignment_heads(generation: dict[str, Any], spec: Spec) -> list[list[int]]:
    """The listed heads, or else all of the upper half. A distilled model may list its teacher's."""
    listed: list[list[int]] = generation.get("alignment_heads") or []
    if listed and all(layer < spec.decoder_layers and head < spec.heads for layer, head in listed):
        return listed + _MEDIUM_ONSET_HEADS * (listed == _MEDIUM_HEADS)
    upper_half = range(spec.decoder_layers // 2, spec.decoder_layers)
    return [[layer, head] for layer in upper_half for head in range(spec.heads)]


def _silence(folder: Path, spec: Spec) -> Floats:
    """The states of an empty window, before the last layer's are normalised."""
    positions = np.arange(POSITIONS)
    mel = np.full((2 * POSITIONS, 3 * spec.bands), _SILENT_MEL, np.float32)
    taps = 2 * positions[:, None] + np.arange(3)
    window = EncoderInput(mel, taps, positions, np.zeros(POSITIONS, np.float32))
    return GraphNetwork(folder).encode(window, [spec.encoder_layers - 1])[0]


def _spec(config: dict[str, Any], generation: dict[str, Any], tokenizer: dict[str, Any]) -> Spec:
    special = {
        match[1]: token["id"]
        for token in tokenizer["added_tokens"]
        if (match := re.fullmatch(r"<\|([a-z]+)\|>", token["content"]))
    }
    special.setdefault("nospeech", special["notimestamps"] - 1)  # Older files call it nocaptions.
    codes = [
        n for n, i in special.items() if special["startoftranscript"] < i < special["translate"]
    ]
    multilingual = config["vocab_size"] > 51864
    # Turbo and the distilled models lost translation along with most of their decoder.
    pruned = config["decoder_layers"] < config["encoder_layers"]
    return Spec(
        bands=config["num_mel_bins"],
        width=config["d_model"],
        heads=config["encoder_attention_heads"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        max_tokens=config["max_target_positions"],
        special=special,
        languages=codes if multilingual else ["en"],
        suppressed=generation.get("suppress_tokens") or [],
        translates=multilingual and not pruned,
    )


class _GraphBuilder(Graph):
    def __init__(self, path: Path, checkpoint: Checkpoint, spec: Spec, int8: bool) -> None:
        super().__init__(path, int8=int8)
        self.checkpoint = checkpoint
        self.spec = spec
        self.head_width = spec.width // spec.heads

    def tensor(self, name: str) -> Floats:
        return self.checkpoint[name if name in self.checkpoint else f"model.{name}"]

    def pair(self, name: str) -> tuple[Floats, Floats]:
        weight = self.tensor(f"{name}.weight")
        if name.endswith("k_proj"):
            return weight, np.zeros(len(weight), np.float32)
        return weight, self.tensor(f"{name}.bias")

    def project(self, x: Quantized, name: str) -> str:
        weight, bias = self.pair(name)
        return self.linear(x, weight, bias if bias.any() else None)

    def normed(self, x: str, name: str) -> Quantized:
        return self.quantize(self.layer_norm(x, *self.pair(name)))

    def residual(self, x: str, mixed: str, name: str) -> str:
        return self.op("Add", x, self.project(self.quantize(mixed), name))

    def feed_forward(self, x: str, layer: str) -> str:
        normed = self.normed(x, f"{layer}.final_layer_norm")
        hidden = self.gelu_layer(normed, *self.pair(f"{layer}.fc1"))
        return self.op("Add", x, self.project(hidden, f"{layer}.fc2"))

    def heads_apart(self, x: str, order: list[int]) -> str:
        """[rows, width] as [rows, heads, 1, head width], with those axes in the given order."""
        apart = self.reshape(x, -1, self.spec.heads, 1, self.head_width)
        return self.op("Transpose", apart, perm=order)


class _EncoderBuilder(_GraphBuilder):
    """Takes frames at any positions, each standing for `exp(weight)` frames in attention.

    In float, which a GPU runs, the frames may be those of several windows of one length.
    """

    def build(self) -> None:
        self.windows = None if self._int8 else self.input("windows", np.int64)
        x = self.op("Add", self._convolve(), self._positions())
        # The weight rides on one more dimension of each head, where every query holds 1. That
        # adds it to the scores without a mask, which would rule out the fused attention kernel.
        spare = np.tile(np.arange(self.head_width + 1) == self.head_width, self.spec.heads)
        weights = self.op("Mul", self.reshape(self.input("weights"), -1, 1), spare.astype("f4"))
        outputs = {}
        for index in range(self.spec.encoder_layers):
            layer = f"encoder.layers.{index}"
            x = self.feed_forward(self._attend(x, layer, weights, spare), layer)
            outputs[f"layer{index + 1}"] = x
        final = self.layer_norm(x, *self.pair("encoder.layer_norm"))
        self.save(outputs | {f"layer{self.spec.encoder_layers}": final})

    def _convolve(self) -> str:
        """Both convolutions as matrix products; `taps` picks three mel frames for each output."""
        (first, bias), (second, offset) = self.pair("encoder.conv1"), self.pair("encoder.conv2")
        x = self.op("Gemm", self.input("mel"), first.reshape(len(first), -1), bias, transB=1)
        x = self.op("Pad", self.op("Gelu", x), np.array([1, 0, 0, 0], np.int64))
        x = self.reshape(self.op("Gather", x, self.input("taps", np.int64)), -1, 3 * len(second))
        kernel = second.transpose(0, 2, 1).reshape(len(second), -1)
        return self.op("Gelu", self.linear(self.quantize(x), kernel, offset))

    def _positions(self) -> str:
        table = self.tensor("encoder.embed_positions.weight")
        return self.op("Gather", table, self.input("positions", np.int64))

    def _by_window(self, x: str) -> str:
        if not self.windows:
            return self.op("Unsqueeze", x, np.zeros(1, np.int64))
        shape = self.op("Concat", self.windows, self.op("Shape", x, start=1), axis=0)
        return self.op("Reshape", x, shape)

    def _attend(self, x: str, layer: str, weights: str, spare: Any) -> str:
        normed = self.normed(x, f"{layer}.self_attn_layer_norm")

        def widened(kind: str, scale: float, fill: float) -> str:
            weight, bias = self.pair(f"{layer}.self_attn.{kind}_proj")
            wide = np.zeros((len(spare), self.spec.width), np.float32)
            offset = np.full(len(spare), fill, np.float32)
            wide[~spare], offset[~spare] = weight * scale, bias * scale
            return self.linear(normed, wide, offset if offset.any() else None)

        queries = widened("q", self.head_width**-0.5, 1)
        keys = self.op("Add", widened("k", 1, 0), weights)
        values = self.project(normed, f"{layer}.self_attn.v_proj")
        batched = map(self._by_window, (queries, keys, values))
        mixed = self.op("MultiHeadAttention", *batched, num_heads=self.spec.heads, scale=1.0)
        return self.residual(
            x, self.reshape(mixed, -1, self.spec.width), f"{layer}.self_attn.out_proj"
        )


class _CrossAttentionBuilder(_GraphBuilder):
    """The keys and values that the decoder reads, from the encoder's last layer."""

    def build(self) -> None:
        states, outputs = self.quantize(self.input("states")), {}
        for index in range(self.spec.decoder_layers):
            name = f"decoder.layers.{index}.encoder_attn"
            keys, values = (self.project(states, f"{name}.{kind}_proj") for kind in "kv")
            outputs[f"keys{index}"] = self.heads_apart(keys, [1, 2, 3, 0])
            outputs[f"values{index}"] = self.heads_apart(values, [1, 2, 0, 3])
        self.save(outputs)


class _DecoderBuilder(_GraphBuilder):
    """One step for several windows. They share the matrix products, and attend each by itself.

    So nothing is padded, and a window's result does not depend on its batch. The rows of a slot
    (a transcript and a translation, say) share one copy of their window's keys and values.
    """

    def build(self, timing_heads: list[list[int]]) -> None:
        self.outputs: dict[str, str] = {}
        self.timing: list[list[str]] = [[] for _ in range(SLOTS)]
        self.input("sizes", np.int64)
        for slot in range(SLOTS):
            self.input(f"shape/{slot}", np.int64)
            self.input(f"weights/{slot}")
        embeddings = self.tensor("decoder.embed_tokens.weight")
        x = self._embed(embeddings)
        for index in range(self.spec.decoder_layers):
            heads = [head for layer, head in timing_heads if layer == index]
            x = self._attend_to_speech(self._attend_to_text(x, index), index, heads)
            x = self.feed_forward(x, f"decoder.layers.{index}")
        last = self.op("Gather", x, self.input("last", np.int64))
        logits = self.linear(self.normed(last, "decoder.layer_norm"), embeddings)
        self.outputs["scores"] = self.op("LogSoftmax", logits)
        for slot, maps in enumerate(self.timing):
            self.outputs[f"timing/{slot}"] = self.op("Concat", *maps, axis=0)
        self.save(self.outputs)

    def _embed(self, embeddings: Floats) -> str:
        tokens = self.input("tokens", np.int64)
        table, scales = quantize_rows(embeddings)
        rows = self.op("Cast", self.op("Gather", table, tokens), to=1)
        x = self.op("Mul", rows, self.op("Gather", scales[:, None], tokens))
        positions = self.tensor("decoder.embed_positions.weight")
        return self.op("Add", x, self.op("Gather", positions, self.input("positions", np.int64)))

    def _by_slot(self, x: str) -> list[str]:
        return self.ops("Split", SLOTS, x, "sizes", axis=0)

    def _attend_to_text(self, x: str, index: int) -> str:
        layer = f"decoder.layers.{index}"
        normed = self.normed(x, f"{layer}.self_attn_layer_norm")
        parts = [self._by_slot(self.project(normed, f"{layer}.self_attn.{k}_proj")) for k in "qkv"]
        results = []
        for slot in range(SLOTS):
            names = [f"past{2 * index + kind}/{slot}" for kind in range(2)]
            mixed, *grown = self.ops(
                "MultiHeadAttention",
                3,
                *(self.op("Reshape", part[slot], f"shape/{slot}") for part in parts),
                *(None, None, None),
                *map(self.input, names),
                num_heads=self.spec.heads,
                unidirectional=1,
            )
            self.outputs |= {
                f"next-{name}": value for name, value in zip(names, grown, strict=True)
            }
            results.append(self.reshape(mixed, -1, self.spec.width))
        return self.residual(x, self.op("Concat", *results, axis=0), f"{layer}.self_attn.out_proj")

    def _attend_to_speech(self, x: str, index: int, timing_heads: list[int]) -> str:
        name = f"decoder.layers.{index}.encoder_attn"
        weight, bias = (part * self.head_width**-0.5 for part in self.pair(f"{name}.q_proj"))
        queries = self.linear(self.normed(x, f"{name}_layer_norm"), weight, bias)
        # One query a product: the vector kernel streams the keys without repacking them.
        queries = self.heads_apart(queries, [1, 0, 2, 3])
        results = []
        for slot, part in enumerate(self.ops("Split", SLOTS, queries, "sizes", axis=1)):
            scores = self.op("MatMul", part, self.input(f"keys{index}/{slot}"))
            shares = self.op("Softmax", self.op("Add", scores, f"weights/{slot}"))
            results.append(self.op("MatMul", shares, self.input(f"values{index}/{slot}")))
            if timing_heads:
                self.timing[slot].append(
                    self.op("Gather", shares, np.array(timing_heads, np.int64))
                )
        mixed = self.op("Transpose", self.op("Concat", *results, axis=1), perm=[1, 0, 2, 3])
        return self.residual(x, self.reshape(mixed, -1, self.spec.width), f"{name}.out_proj")
