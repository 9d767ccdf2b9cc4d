import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.audio.decode import load
from vivavoce.backends.whisper import graph_network
from vivavoce.backends.whisper.engine import DecodingTask, Whisper, choices, prepare
from vivavoce.backends.whisper.graph_network import GraphNetwork
from vivavoce.backends.whisper.padding import Padding, denser_paddings
from vivavoce.backends.whisper.search import repeated_tail
from vivavoce.backends.whisper.spec import POSITIONS
from vivavoce.errors import ModelError, UnsupportedError
from vivavoce.models.runtime import chosen_device, ctranslate2_device
from vivavoce.models.store import Store
from vivavoce.parallel import ordered_map

EXAMPLE = Path(__file__).parents[3] / "examples" / "concert.opus"
BOTH = [DecodingTask("transcribe"), DecodingTask("translate")]


@pytest.fixture(scope="module")
def whisper():
    return Whisper.load("tiny")


@pytest.fixture(scope="module")
def clips(data):
    names = [
        "agent-pass",
        "conf-onlyperson",
        "vm-nobox",
        "vm-nomore",
        "vm-nobodyavail",
        "conf-onlyone",
    ]
    return [load(data / f"prompts/audio/en_{name}.opus") for name in names]


def read(whisper, samples, readings=BOTH, **settings):
    encoding = whisper.encoder.encode(whisper.encoder.features(samples), **settings)
    return whisper.decode(encoding, "en", readings)


def opened(size, form):
    if form == "kernels":
        return Whisper.load(size)
    name, folder = prepare(choices(size), Store(), form)
    return Whisper(name, folder, GraphNetwork(folder))


@pytest.mark.parametrize(
    ("size", "form", "exact", "tolerance"),
    [
        ("tiny", "cpu", True, 0.05),
        ("tiny", "cuda", True, 0.01),
        ("tiny", "kernels", True, 0.05),
        ("small", "kernels", False, 0.03),
    ],
)
def test_each_form_agrees_with_the_publishers_model(size, form, exact, tolerance):
    """The float graphs for a GPU run on the CPU here. The last case is the default."""
    import torch
    import transformers

    whisper = opened(size, form)
    samples = load(EXAMPLE)
    samples *= np.float32(0.5 / np.abs(samples).max())
    encoding = whisper.encoder.encode(whisper.encoder.features(samples), exact=exact)
    ours = whisper.decode(encoding, "fr", BOTH)[0][0]
    model = transformers.WhisperForConditionalGeneration.from_pretrained(f"openai/whisper-{size}")
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    names = ["startoftranscript", "fr", "transcribe", "notimestamps"]
    tokens = [*(whisper.spec.special[name] for name in names), *ours.tokens]
    with torch.no_grad():
        logits = model(mel.input_features, decoder_input_ids=torch.tensor([tokens])).logits
    theirs = logits[0, 3:-1].log_softmax(-1)[range(len(ours.tokens)), ours.tokens].numpy()
    assert "dimanche" in whisper.vocabulary.text(ours.tokens)
    assert np.abs(np.exp(theirs) - np.exp(ours.logprobs[:-1])).mean() < tolerance
    assert whisper.identify(encoding)[0].languages["fr"] > -0.1
    assert logits[0, 0].argmax() == whisper.spec.special["fr"]


def test_cantonese_is_decoded_as_chinese_by_a_whisper_without_its_token(whisper):
    encoding = whisper.encode_to_decode(load(EXAMPLE))
    yue, zh = (whisper.decode(encoding, code, BOTH[:1])[0][0].tokens for code in ("yue", "zh"))
    languages = whisper.identify(encoding)[0].languages
    assert (yue, languages["yue"]) == (zh, languages["zh"])


def test_stand_ins_for_the_padding_give_the_words_of_a_full_window(clips):
    whisper = Whisper.load("base")

    def words(samples, exact):
        text = whisper.vocabulary.text(read(whisper, samples, exact=exact)[0][0].tokens)
        return [word.strip(".,").lower() for word in text.split()]

    assert [words(clip, False) for clip in clips] == [words(clip, True) for clip in clips]


@pytest.mark.parametrize("form", ["cpu", "kernels"])
def test_a_window_is_not_changed_by_those_decoded_with_it(form, clips):
    whisper = opened("tiny", form)

    def exactly(samples):
        return [(found[0].tokens, found[0].logprobs) for found in read(whisper, samples)]

    assert list(ordered_map(exactly, clips, 6)) == [exactly(clip) for clip in clips]


def test_windows_that_are_encoded_in_one_batch_come_out_as_they_do_alone(clips, monkeypatch):
    """The batches are for a GPU; here its graph runs on the CPU."""
    whisper = opened("tiny", "cuda")
    alone = [whisper.encode_to_decode(clip) for clip in clips]
    whisper.network.batching, whisper.network.encoders = True, 16
    sizes, join = [], graph_network._side_by_side
    monkeypatch.setattr(graph_network, "_side_by_side", lambda w: sizes.append(len(w)) or join(w))
    batching = Whisper("tiny", prepare(choices("tiny"), Store(), "cuda")[1], whisper.network)
    with ThreadPoolExecutor(len(clips)) as pool:
        with whisper.network._turn:  # as if the GPU were busy
            together = pool.map(batching.encode_to_decode, clips)
            while len(whisper.network._waiting) < len(clips):
                time.sleep(0.01)
        for one, other in zip(alone, together, strict=True):
            np.testing.assert_allclose(one.states, other.states, atol=0.01)
    assert sizes == [len(clips)]


def test_a_beam_gives_distinct_hypotheses_and_the_best_first(whisper, clips):
    (found,) = read(whisper, clips[1], [DecodingTask("transcribe", width=3)])
    assert len({hypothesis.tokens for hypothesis in found}) == 3
    assert found[0].confidence == max(hypothesis.confidence for hypothesis in found)


def test_a_failing_bias_fails_only_its_own_window(whisper, clips):
    def attempt(bias):
        try:
            return read(whisper, clips[0], [DecodingTask("transcribe", bias=bias)])[0][0].tokens
        except ZeroDivisionError:
            return None

    first, failed, last = ordered_map(attempt, [None, lambda *_: 1 / 0, None], 3)
    assert failed is None
    assert first == last != ()


@given(st.text(st.characters(codec="utf-8"), max_size=30))
def test_tokens_spell_their_text(whisper, text):
    assert whisper.vocabulary.text(whisper.vocabulary.tokens(text)) == text


@given(st.lists(st.integers(0, 9), min_size=1, max_size=6, unique=True), st.integers(1, 5))
def test_a_repeated_ending_is_measured(phrase, times):
    expected = len(phrase) * times if times > 1 else 0
    assert repeated_tail([77, 88, *phrase * times], 2) == expected


def test_a_recognizer_is_named_by_size_hub_name_or_folder(tmp_path):
    assert choices("base") == choices("whisper-base") == choices("openai/whisper-base")
    assert choices("someone/whisper-fr")[0].repo == "someone/whisper-fr"
    assert Path(choices(str(tmp_path))[0].repo) == tmp_path.resolve()
    assert [choices(None, q)[0].name for q in ("fast", "balanced", "best")] == [
        "whisper-small",
        "whisper-medium",
        "whisper-large-v3",
    ]
    with pytest.raises(ModelError, match="not in the catalogue"):
        choices("smal")


def test_a_folder_with_another_kind_of_model_is_refused(tmp_path):
    for name in choices("tiny")[0].files:
        (tmp_path / name).write_text('{"model_type": "bert"}')
    with pytest.raises(ModelError, match="not a Whisper model"):
        Whisper.load(str(tmp_path), Store(tmp_path / "cache"))


def test_without_cuda_auto_takes_the_cpu_and_cuda_is_refused():
    if chosen_device("auto") == "cuda":
        pytest.skip("this machine has CUDA")
    with pytest.raises(UnsupportedError, match="onnxruntime-gpu"):
        chosen_device("cuda")


@pytest.mark.parametrize(("cublas", "device"), [(True, "cuda"), (False, "cpu")])
def test_text_models_take_the_gpu_only_with_their_own_cuda(monkeypatch, cublas, device):
    """The GPU and its library are mocked."""
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    monkeypatch.setattr("vivavoce.models.runtime._load_cublas", lambda: cublas)
    assert ctranslate2_device("cuda") == device


@given(st.integers(0, POSITIONS), st.sets(st.integers(0, POSITIONS - 1)), st.integers(0, 4))
def test_every_frame_of_a_window_is_stood_for_once(whole, places, level):
    sinks = np.isin(np.arange(POSITIONS), list(places))
    padding = [Padding(sinks), *denser_paddings(sinks)][level]
    positions, counts = padding.after(whole)
    assert positions[:whole].tolist() == list(range(whole))
    assert len(set(positions)) == len(positions) <= whole + padding.plain_count + padding.sink_count
    assert counts.sum() == POSITIONS
    assert counts[sinks[positions]].sum() == sinks.sum()
    assert level < 4 or len(positions) == POSITIONS
