"""Vectors for words in context, from a multilingual BERT."""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vivavoce.models.runtime import open_session
from vivavoce.parallel import once
from vivavoce.protocols import Floats

if TYPE_CHECKING:
    from vivavoce.models.checkpoint import Checkpoint
    from vivavoce.models.graph import Graph, Quantized

_WINDOW = 254  # pieces; a longer text is read in parts
_START, _END, _UNKNOWN = 0, 2, 3  # Other pieces have SentencePiece's ids plus one, as in XLM-R.
_KEEP_SPACES = b"\x1a\x04\x18\x00\x20\x00"
"""Appended to a SentencePiece model, it turns off add_dummy_prefix and remove_extra_whitespaces."""


class Bert:
    """The embedding table is most of the model, so it stays on disk and only its rows are read."""

    def __init__(self, folder: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        # Building its trie takes 0.4 s without the GIL, so it goes on beside the listening.
        pieces = (folder / "pieces.spm").read_bytes()
        self._tokenizer = once(lambda: SentencePieceProcessor(model_proto=pieces))
        threading.Thread(target=self._tokenizer).start()
        self._table = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._scales = np.load(folder / "scales.npy", mmap_mode="r")
        self._session = open_session(folder / "encoder.onnx", optimize=False)

    def tokenize(self, word: str, joined: bool = False) -> list[int]:
        """At least one id for a word, which is `joined` if no space comes before it."""
        text = (word if joined else f" {word}").encode(errors="replace")
        return [each + 1 if each else _UNKNOWN for each in self._tokenizer().encode(text) or [0]]

    def encode(self, ids: Sequence[int]) -> Floats:
        """[layers, pieces, width]: each piece in the context of the others."""
        parts = []
        for start in range(0, len(ids), _WINDOW):
            rows = [_START, *ids[start : start + _WINDOW], _END]
            parts.append(np.stack(self._session.run(None, {"pieces": self.rows(rows)}))[:, 1:-1])
        return np.concatenate(parts, axis=1)

    def rows(self, ids: Sequence[int]) -> Floats:
        """The pieces' vectors out of context."""
        return np.asarray(self._table[ids] * self._scales[ids, None])


def convert(source: Path, out: Path, layers: Sequence[int]) -> None:
    """Write the model as int8, with an output for each of `layers`, which count from 1."""
    from vivavoce.models.checkpoint import Checkpoint
    from vivavoce.models.graph import Graph, quantize_rows

    config = json.loads((source / "config.json").read_bytes())
    pieces_model = (source / "sentencepiece.bpe.model").read_bytes()
    (out / "pieces.spm").write_bytes(pieces_model + _KEEP_SPACES)
    weights = Checkpoint(source)
    parts = map(quantize_rows, np.array_split(weights["embeddings.word_embeddings.weight"], 64))
    for name, arrays in zip(("embeddings", "scales"), zip(*parts, strict=True), strict=True):
        np.save(out / f"{name}.npy", np.concatenate(arrays))

    graph = Graph(out / "encoder.onnx")
    pieces = graph.input("pieces")
    places = weights["embeddings.position_embeddings.weight"]
    places += weights["embeddings.token_type_embeddings.weight"][0]
    used = graph.op("Slice", places, np.array([0], np.int64), graph.op("Shape", pieces, end=1))
    states = _norm(graph, weights, "embeddings", graph.op("Add", pieces, used))
    outputs = []
    for block in range(max(layers)):
        outputs.append(states := _block(graph, weights, f"encoder.layer.{block}", states, config))
    graph.save({f"layer{layer}": outputs[layer - 1] for layer in layers})


def _block(graph: "Graph", weights: "Checkpoint", name: str, x: str, config: dict[str, int]) -> str:
    def pair(part: str) -> tuple[Floats, Floats]:
        return weights[f"{name}.{part}.weight"], weights[f"{name}.{part}.bias"]

    def close(part: str, inner: "Quantized", residual: str) -> str:
        total = graph.op("Add", graph.linear(inner, *pair(f"{part}.dense")), residual)
        return _norm(graph, weights, f"{name}.{part}", total)

    rows, width = graph.quantize(x), config["hidden_size"]
    heads = (
        graph.reshape(graph.linear(rows, *pair(f"attention.self.{role}")), 1, -1, width)
        for role in ("query", "key", "value")
    )
    mixed = graph.op("MultiHeadAttention", *heads, num_heads=config["num_attention_heads"])
    x = close("attention.output", graph.quantize(graph.reshape(mixed, -1, width)), x)
    return close("output", graph.gelu_layer(graph.quantize(x), *pair("intermediate.dense")), x)


def _norm(graph: "Graph", weights: "Checkpoint", name: str, x: str) -> str:
    scale, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
    return graph.layer_norm(x, scale, bias, epsilon=1e-12)
