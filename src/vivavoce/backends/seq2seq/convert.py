"""Converts Marian, M2M100 and T5 checkpoints to CTranslate2, from a table of weight names."""

import json
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vivavoce.backends.seq2seq.tokenizer import TOKENIZERS, vocabularies
from vivavoce.errors import ModelError
from vivavoce.models.checkpoint import Checkpoint

Config = Mapping[str, Any]

PUBLISHED_CONFIG = "published.json"  # CTranslate2 takes the name config.json for its own

# A CTranslate2 layer's modules, and the checkpoint's that are stacked to fill each. `ffn` is the
# last sublayer of a T5 block. Modules that a layer does not have, such as an encoder's
# cross-attention, are passed over.
_BART_LAYER = {
    "self_attention/linear_0": "self_attn.q_proj self_attn.k_proj self_attn.v_proj",
    "self_attention/linear_1": "self_attn.out_proj",
    "self_attention/layer_norm": "self_attn_layer_norm",
    "attention/linear_0": "encoder_attn.q_proj",
    "attention/linear_1": "encoder_attn.k_proj encoder_attn.v_proj",
    "attention/linear_2": "encoder_attn.out_proj",
    "attention/layer_norm": "encoder_attn_layer_norm",
    "ffn/linear_0": "fc1",
    "ffn/linear_1": "fc2",
    "ffn/layer_norm": "final_layer_norm",
}
_T5_LAYER = {
    "self_attention/linear_0": "0.SelfAttention.q 0.SelfAttention.k 0.SelfAttention.v",
    "self_attention/linear_1": "0.SelfAttention.o",
    "self_attention/layer_norm": "0.layer_norm",
    "attention/linear_0": "1.EncDecAttention.q",
    "attention/linear_1": "1.EncDecAttention.k 1.EncDecAttention.v",
    "attention/linear_2": "1.EncDecAttention.o",
    "attention/layer_norm": "1.layer_norm",
    "ffn/linear_0": "{ffn}.DenseReluDense.{wi}",
    "ffn/linear_0_noact": "{ffn}.DenseReluDense.wi_1",
    "ffn/linear_1": "{ffn}.DenseReluDense.wo",
    "ffn/layer_norm": "{ffn}.layer_norm",
}
_ACTIVATIONS = {
    "relu": "RELU",
    "gelu": "GELU",
    "gelu_new": "GELUTanh",
    "gated-gelu": "GELUTanh",
    "swish": "SWISH",
    "silu": "SWISH",
}


def convert(source: Path, out: Path, quantization: str) -> None:
    """Write the model, its tokenizers and its published settings into `out`."""
    config = _read_object(source / "config.json")
    if (settings := source / "tokenizer_config.json").is_file():
        _read_object(settings)  # It is only copied, but a damaged one must not reach the cache.
    family = config.get("model_type")
    if family not in _FAMILIES:
        raise ModelError(
            f"{source} holds a model of type {family!r}; a translator is Marian, M2M100 or T5"
        )
    spec = _FAMILIES[family](config, Checkpoint(source))
    sizes = len(spec.encoder.embeddings[0].weight), len(spec.decoder.embeddings.weight)
    source_tokens, target_tokens = vocabularies(source, family, sizes)
    spec.register_source_vocabulary(source_tokens)
    spec.register_target_vocabulary(target_tokens)
    start = config.get("decoder_start_token_id")
    spec.config.decoder_start_token = target_tokens[
        config["pad_token_id"] if start is None else start
    ]
    spec.config.layer_norm_epsilon = config.get("layer_norm_epsilon", 1e-5)
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(out))
    shutil.copyfile(source / "config.json", out / PUBLISHED_CONFIG)
    for name in (*TOKENIZERS, "tokenizer_config.json"):
        if (source / name).is_file():
            shutil.copyfile(source / name, out / name)


def _read_object(path: Path) -> Config:
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def _bart(config: Config, weights: Checkpoint) -> Any:
    """Marian normalises after each sublayer; M2M100 before, and once more at the end."""
    marian = config["model_type"] == "marian"
    spec = _empty_spec(
        (config["encoder_layers"], config["decoder_layers"]),
        config["encoder_attention_heads"],
        config["activation_function"],
        pre_norm=not marian,
    )
    shared = config.get("share_encoder_decoder_embeddings", True)
    _embed(spec, weights, "model.", shared, tied=config.get("tie_word_embeddings", True))
    width, positions = config["d_model"], config["max_position_embeddings"]
    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.scale_embeddings = width**0.5 if config.get("scale_embedding") else 1.0
        stack.position_encodings.encodings = (
            _sinusoids(np.arange(positions), width, steps=width // 2)
            if marian
            else _sinusoids(np.arange(positions) + 2, width, steps=width // 2 - 1)
        )
        if not marian:
            _fill(stack.layer_norm, weights, [f"model.{side}.layer_norm"])
        for index, layer in enumerate(stack.layer):
            _fill_layer(layer, _BART_LAYER, weights, f"model.{side}.layers.{index}.")
    if marian:
        # <pad> only starts the decoder: Marian itself has no such token to write.
        known = "final_logits_bias" in weights
        size = len(spec.decoder.projection.weight)
        bias = weights["final_logits_bias"].ravel() if known else np.zeros(size, np.float32)
        bias[config["pad_token_id"]] = -1e4
        spec.decoder.projection.bias = bias
    return spec


def _t5(config: Config, weights: Checkpoint) -> Any:
    activation = config.get("feed_forward_proj", "relu")
    gated = activation.startswith("gated-")
    spec = _empty_spec(
        (config["num_layers"], config.get("num_decoder_layers") or config["num_layers"]),
        config["num_heads"],
        activation if activation in _ACTIVATIONS else activation.removeprefix("gated-"),
        ffn_glu=gated,
        relative_attention_bias=True,
        rms_norm=True,
    )
    # Transformers 5 saves every T5 as tied, and tells the two designs apart by this scaling.
    tied = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    _embed(spec, weights, "", shared=True, tied=tied and config["model_type"] == "t5")
    if tied and config["model_type"] == "t5":
        spec.decoder.scale_outputs = config["d_model"] ** -0.5
    reach = np.int32(config.get("relative_attention_max_distance", 128))
    for side, ffn in (("encoder", 1), ("decoder", 2)):
        stack = getattr(spec, side)
        stack.scale_embeddings = False
        _fill(stack.layer_norm, weights, [f"{side}.final_layer_norm"])
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        table = {k: v.format(ffn=ffn, wi="wi_0" if gated else "wi") for k, v in _T5_LAYER.items()}
        for index, layer in enumerate(stack.layer):
            _fill_layer(layer, table, weights, f"{side}.block.{index}.layer.")
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = reach
            layer.self_attention.queries_scale = 1.0
            if side == "decoder":
                layer.attention.queries_scale = 1.0
    return spec


_FAMILIES: dict[str, Callable[[Config, Checkpoint], Any]] = {
    "marian": _bart,
    "m2m_100": _bart,
    "t5": _t5,
    "mt5": _t5,
}


def _empty_spec(layers: tuple[int, int], heads: int, activation: str, **design: bool) -> Any:
    from ctranslate2.specs import Activation, TransformerSpec

    if activation not in _ACTIVATIONS:
        raise ModelError(f"the activation function {activation!r} is not supported")
    chosen = Activation[_ACTIVATIONS[activation]]
    return TransformerSpec.from_config(layers, heads, activation=chosen, **design)


def _embed(spec: Any, weights: Checkpoint, prefix: str, shared: bool, tied: bool) -> None:
    """Of equal matrices a file may keep any one, or keep stale copies beside the trained one.

    In a `tied` model the shared embedding is the trained one, and `lm_head` is ignored.
    """

    def first(*names: str) -> NDArray[np.float32]:
        present = (name for name in names if f"{name}.weight" in weights)
        return weights[f"{next(present, names[0])}.weight"]

    encoder, decoder = f"{prefix}encoder.embed_tokens", f"{prefix}decoder.embed_tokens"
    common = (f"{prefix}shared", encoder, decoder) if shared else ()
    overriding = common if tied else ()
    spec.encoder.embeddings[0].weight = first(*overriding, encoder, *common, "lm_head")
    spec.decoder.embeddings.weight = first(*overriding, decoder, *common, "lm_head")
    spec.decoder.projection.weight = (
        spec.decoder.embeddings.weight if tied else first("lm_head", decoder, *common)
    )


def _fill_layer(layer: Any, table: Mapping[str, str], weights: Checkpoint, prefix: str) -> None:
    from ctranslate2.specs.model_spec import index_spec

    for path, names in table.items():
        try:
            module = index_spec(layer, path)
        except (AttributeError, ValueError):
            continue
        _fill(module, weights, [prefix + name for name in names.split()])


def _fill(module: Any, weights: Checkpoint, names: list[str]) -> None:
    attributes = ("gamma", "beta") if hasattr(module, "gamma") else ("weight", "bias")
    for attribute, kind in zip(attributes, ("weight", "bias"), strict=True):
        if kind == "weight" or f"{names[0]}.bias" in weights:
            setattr(module, attribute, np.concatenate([weights[f"{n}.{kind}"] for n in names]))


def _sinusoids(positions: NDArray[Any], width: int, steps: int) -> NDArray[np.float32]:
    """All the sines, then all the cosines, of position / 10000^(i / steps)."""
    angles = positions[:, None] / 10000 ** (np.arange(width // 2) / steps)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
