from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import DecodingTask, Whisper, choices, prepare
from vivavoce.backends.whisper.padding import Padding
from vivavoce.backends.whisper.search import repeated_tail
from vivavoce.backends.whisper.spec import POSITIONS
from vivavoce.errors import ModelError, UnsupportedError
from vivavoce.models.runtime import chosen_device
from vivavoce.models.store import Store
from vivavoce.parallel import ordered_map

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


@pytest.mark.parametrize(("device", "tolerance"), [("cpu", 0.05), ("cuda", 0.01)])
def test_the_graphs_agree_with_the_publishers_model(clips, device, tolerance):
    """The float graphs that are built for a GPU are run on the CPU here."""
    whisper = Whisper(*prepare(choices("tiny"), Store(), device))
    transformers = pytest.importorskip("transformers")
    torch = pytest.importorskip("torch")
    samples = clips[0] * np.float32(0.5 / np.abs(clips[0]).max())
    ours = read(whisper, samples, exact=True)[0][0]
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt")
    names = ["startoftranscript", "en", "transcribe", "notimestamps"]
    tokens = [*(whisper.spec.special[name] for name in names), *ours.tokens]
    with torch.no_grad():
        logits = model(mel.input_features, decoder_input_ids=torch.tensor([tokens])).logits
    theirs = logits[0, 3:-1].log_softmax(-1)[range(len(ours.tokens)), ours.tokens].numpy()
    assert "enter your password" in whisper.vocabulary.text(ours.tokens)
    assert np.abs(np.exp(theirs) - np.exp(ours.logprobs[:-1])).mean() < tolerance


def test_stand_ins_for_the_padding_give_the_words_of_a_full_window(clips):
    whisper = Whisper.load("base")

    def words(samples, exact):
        text = whisper.vocabulary.text(read(whisper, samples, exact=exact)[0][0].tokens)
        return [word.strip(".,").lower() for word in text.split()]

    assert [words(clip, False) for clip in clips] == [words(clip, True) for clip in clips]


def test_a_window_is_not_changed_by_those_decoded_with_it(whisper, clips):
    def exactly(samples):
        return [(found[0].tokens, found[0].logprobs) for found in read(whisper, samples)]

    assert list(ordered_map(exactly, clips, 6)) == [exactly(clip) for clip in clips]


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


@given(st.integers(0, POSITIONS))
def test_every_frame_of_a_window_is_stood_for_once(whole):
    folder = prepare(choices("tiny"), Store())[1]
    sinks = np.load(folder / "sinks.npy")
    positions, counts = Padding(folder).after(whole)
    assert positions[:whole].tolist() == list(range(whole))
    assert len(set(positions)) == len(positions) <= whole + 40
    assert counts.sum() == POSITIONS
    assert counts[sinks[positions]].sum() == sinks.sum() > 10
