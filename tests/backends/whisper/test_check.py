"""Conversion and its check, on copies of Whisper tiny that are changed or broken on purpose."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from vivavoce.audio.decode import load
from vivavoce.backends.whisper import check, convert
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.backends.whisper.padding import Padding
from vivavoce.errors import ModelError
from vivavoce.models import graph
from vivavoce.models.catalogue import pins
from vivavoce.models.store import Store

EXAMPLE = Path(__file__).parents[3] / "examples" / "concert.opus"


def published(name):
    repo = "openai/whisper-tiny"
    return Path(hf_hub_download(repo, name, revision=pins()[repo]["revision"]))


def copy(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_bytes(published(name).read_bytes())
    return folder


def converted(source):
    return Whisper.load(str(source), Store(source.parent / "cache"))


def hear(whisper):
    encoding = whisper.encode_to_decode(load(EXAMPLE))
    languages = whisper.identify(encoding)[0].languages
    language = max(languages, key=languages.get)
    best = whisper.decode(encoding, language, [DecodingTask("transcribe")])[0][0]
    return language, whisper.vocabulary.text(best.tokens), best


@pytest.fixture
def source(tmp_path):
    return copy(tmp_path / "own", "config.json", "tokenizer.json", "model.safetensors")


@pytest.fixture(autouse=True)
def two_probes(monkeypatch):
    """The third only adds time here."""
    probes = check._probes()[:2]
    monkeypatch.setattr(check, "_probes", lambda: probes)


def test_a_model_that_hears_nonsense_is_named_and_not_used(source):
    weights = load_file(source / "model.safetensors")
    np.random.default_rng(0).shuffle(weights["model.encoder.conv2.weight"])
    save_file(weights, source / "model.safetensors")
    with pytest.raises(ModelError, match=r'own cannot be used: it hears "Please close.*" as'):
        converted(source)
    assert not list(source.parent.glob("cache/**/*.onnx"))


def test_int8_that_disagrees_gives_way_to_float(source, monkeypatch):
    def coarse(weights, quantize=graph.quantize_rows):
        rows, scales = quantize(weights)
        return rows // 32 * 32, scales

    monkeypatch.setattr(graph, "quantize_rows", coarse)
    assert "dimanche" in hear(converted(source))[1]


def test_stand_ins_that_mislead_give_way_to_denser_ones(source, monkeypatch):
    monkeypatch.setattr(convert, "Padding", lambda sinks: Padding(sinks & False, plain_count=1))
    whisper = converted(source)
    language, text, _ = hear(whisper)
    assert whisper.encoder.padding.plain_count > 1
    assert (language, text.count("dimanche")) == ("fr", 1)


def test_a_distilled_fine_tune_in_shards_with_a_split_tokenizer_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_SIMILAR", 101)  # as if it wrote only another language
    source = copy(tmp_path / "own", "config.json", "vocab.json", "merges.txt", "added_tokens.json")
    (source / "generation_config.json").write_text('{"alignment_heads": [[7, 0], [25, 6]]}')
    weights = load_file(published("model.safetensors"))
    places = {name: f"part{index % 2}.bin" for index, name in enumerate(weights)}
    for shard in set(places.values()):
        tensors = {
            n: torch.from_numpy(w).bfloat16() for n, w in weights.items() if places[n] == shard
        }
        torch.save(tensors, source / shard)
    (source / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    whisper, usual = converted(source), Whisper.load("tiny")
    _, text, best = hear(whisper)
    assert "dimanche" in text
    assert len(best.attention[0]) == 2 * whisper.spec.heads
    assert whisper.spec == replace(usual.spec, suppressed=whisper.spec.suppressed)
    assert whisper.vocabulary.tokens(" Déjà 東京!") == usual.vocabulary.tokens(" Déjà 東京!")
