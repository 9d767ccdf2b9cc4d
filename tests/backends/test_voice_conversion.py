"""The check of a voice against its published graph, on models that are broken on purpose."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from onnx import numpy_helper
from piper import PiperConfig, PiperVoice

from vivavoce.backends.kokoro import convert as kokoro
from vivavoce.backends.piper import convert as piper
from vivavoce.backends.piper.engine import Piper, tokenize
from vivavoce.backends.synthesis.convolution import PACKED, pack
from vivavoce.backends.synthesis.parity import spectral_distance_db
from vivavoce.document import Speaker
from vivavoce.dub.voices import Voices
from vivavoce.errors import ModelError
from vivavoce.models import graph_editing
from vivavoce.models.kernels.program import load_kernels
from vivavoce.models.store import Store
from vivavoce.text.marks import plain_line
from vivavoce.text.words import split_words

LJSPEECH = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
CLUSTERS = {"aɪ": [161], "aʊ": [162], "ɔɪ": [163], "eɪ": [164], "oʊ": [165]}


@pytest.fixture
def config():
    return json.loads(
        Path(hf_hub_download("rhasspy/piper-voices", f"{LJSPEECH}.json")).read_bytes()
    )


@pytest.fixture
def graph():
    return onnx.load(hf_hub_download("rhasspy/piper-voices", LJSPEECH))


def with_clusters(config):
    ids = config["phoneme_id_map"] | CLUSTERS
    return config | {"phoneme_id_map": ids, "vowel_clusters": [list(each) for each in CLUSTERS]}


def speak(folder, graph, config):
    onnx.save(graph, folder / "mine.onnx")
    (folder / "mine.onnx.json").write_text(json.dumps(config))
    voice = Voices(Store(folder / "cache")).cast("en", Speaker(voice=str(folder / "mine.onnx")))
    return voice.speak(plain_line("My house.", "en"))


@pytest.mark.parametrize(
    ("espeak", "text", "clusters"),
    [
        ("de", "Mein Haus ist klein, aber schön.", 3),
        ("en-us", "The boy is out, so I may go!", 6),
        ("es", "Hay aire en el aula.", 3),
        ("fr", "Les amis de la rue ont le temps.", 0),
    ],
)
def test_ids_are_those_that_piper_makes(config, espeak, text, clusters):
    config = with_clusters(config) | {"espeak": {"voice": espeak}}
    stock = PiperVoice(session=None, config=PiperConfig.from_dict(config))
    phones, ids = tokenize(piper.read_settings(config), split_words(text, espeak[:2]))
    assert ids == stock.phonemes_to_ids(stock.phonemize(text)[0])
    assert sum(each > 160 for each in ids) == clusters
    assert len(ids) == 2 * len(phones) + 3


def test_a_voice_with_other_ids_is_named_and_refused(tmp_path, graph, config):
    config["phoneme_id_map"]["n"] = [26, 26]
    with pytest.raises(ModelError, match=r"mine.*other phoneme ids"):
        speak(tmp_path, graph, config)


def test_a_voice_that_makes_no_speech_is_named_and_refused(tmp_path, graph, config):
    [last] = (t for t in graph.graph.initializer if t.name == "dec.conv_post.weight")
    last.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(last) * 0, last.name))
    with pytest.raises(ModelError, match=r"mine.*makes no speech"):
        speak(tmp_path, graph, config)


def test_a_voice_that_the_cuts_would_change_is_named_and_refused(tmp_path, graph, config):
    output = graph.graph.output[0].name
    next(node for node in graph.graph.node if output in node.output).output[0] = "half"
    graph.graph.node.append(onnx.helper.make_node("Add", ["half", "half"], [output]))
    with pytest.raises(ModelError, match=r"mine.*plain form differs .* by 6\.0 dB"):
        speak(tmp_path, graph, config)


def test_bad_quantisation_gives_way_to_the_plain_form(tmp_path, graph, config, monkeypatch, caplog):
    monkeypatch.setattr(graph_editing, "_HEADROOM", 30)  # leaves about three bits
    ids = config["phoneme_id_map"] | {"aɪ": config["phoneme_id_map"]["a"]}
    speech = speak(tmp_path, graph, config | {"phoneme_id_map": ids, "vowel_clusters": ["aɪ"]})
    assert "The int8 form of mine differs" in caplog.text
    assert np.std(speech.samples) > 0.01
    [flow] = tmp_path.glob("cache/voice/*/flow.onnx")
    assert "QLinearConv" not in {node.op_type for node in onnx.load(flow).graph.node}
    assert len(Piper(flow.parent).read(split_words("my", "en")).phones) == len("mˈa.")


def test_kernels_that_change_a_voice_give_way_to_its_graphs(tmp_path, graph, config, monkeypatch):
    monkeypatch.setattr(piper, "pack", lambda name, weight, *rest: pack(name, 2 * weight, *rest))
    assert np.std(speak(tmp_path, graph, config).samples) > 0.01
    [flow] = tmp_path.glob("cache/voice/*/flow.onnx")
    assert not flow.with_name(PACKED).exists()


@pytest.mark.skipif(not load_kernels(Store()), reason="the kernels need Linux and AVX2")
@pytest.mark.parametrize("name", ["ljspeech", "af_heart"])
def test_a_voice_sounds_the_same_with_and_without_the_kernels(name, monkeypatch):
    def said():
        voice = Voices(Store()).cast("en", Speaker(voice=name))
        return voice.speak(plain_line("She sells books.", "en"))

    fast = said()
    monkeypatch.setattr("vivavoce.dub.voices.load_kernels", lambda store: None)
    assert 0 < spectral_distance_db(fast.samples, said().samples, fast.rate) < 1.5


def test_kokoro_exported_with_other_names_runs_in_its_plain_form(tmp_path, caplog):
    repo = "onnx-community/Kokoro-82M-v1.0-ONNX"
    model, names = onnx.load(hf_hub_download(repo, "onnx/model.onnx")), {}
    for node in model.graph.node:
        node.input[:] = [names.get(value, value) for value in node.input]
        names |= {v: f"v{len(names)}_{i}" for i, v in enumerate(node.output) if v.startswith("/")}
        node.output[:] = [names.get(value, value) for value in node.output]
    (tmp_path / "onnx").mkdir()
    onnx.save(model, tmp_path / "onnx" / "model.onnx")
    hf_hub_download(repo, "tokenizer.json", local_dir=tmp_path)
    kokoro.convert(tmp_path, tmp_path)  # raises unless the plain form sounds as published
    assert "The fast form of kokoro cannot be built" in caplog.text
    assert not (tmp_path / "vocoder.safetensors").exists()
