import numpy as np
import pytest

from vivavoce import Options, Pipeline
from vivavoce.audio.decode import load
from vivavoce.backends.whisper.sizes import advice
from vivavoce.models.store import Store
from vivavoce.pipeline.selection.resources import Resources
from vivavoce.protocols import RATE
from vivavoce.server.app import for_live_speech


@pytest.mark.parametrize(
    ("quality", "language", "size"),
    [
        ("fast", None, "small"),
        ("fast", "zh", "small"),
        ("balanced", None, "medium"),
        ("balanced", "fr", "medium"),
        ("balanced", "ja", "medium"),
        ("balanced", "en,fr", "medium"),
        ("balanced", "en-GB", "small"),
        ("balanced", "fr,bn", "large-v3"),
        ("best", "en", "large-v3"),
    ],
)
def test_quality_and_language_choose_the_whisper(tmp_path, quality, language, size):
    resources = Resources(Options(quality=quality, language=language), Store(tmp_path), {})
    assert resources.whisper_choices()[0].name == f"whisper-{size}"


def test_a_named_whisper_is_never_swapped(tmp_path):
    options = Options(quality="balanced", language="bn", recognizer="tiny")
    assert [m.name for m in Resources(options, Store(tmp_path), {}).whisper_choices()] == [
        "whisper-tiny"
    ]


def test_advice_names_the_lowest_quality_that_serves_the_language():
    assert "--quality balanced" in advice("whisper-small", "zh-TW")
    assert "--quality best" in advice("whisper-medium", "bn")
    assert "as every Whisper does" in advice("whisper-medium", "yo")
    assert advice("whisper-medium", "zh") is advice("someone/whisper-yo", "yo") is None


def test_advice_on_a_named_whisper_names_one_that_can_take_its_place(tmp_path):
    told = Pipeline(to="en", quality="fast", recognizer="base").advice("cs")
    assert "--recognizer whisper-small " in told and "--quality" not in told
    resources = Resources(Options(recognizer="whisper-small"), Store(tmp_path), {})
    assert [model.name for model in resources.whisper_choices()] == ["whisper-small"]


@pytest.mark.parametrize(("quality", "live"), [("balanced", "fast"), ("best", "best")])
def test_live_speech_is_fast_unless_more_was_asked_for(quality, live):
    assert for_live_speech(Pipeline(quality=quality)).options.quality == live


@pytest.mark.parametrize(
    ("languages", "size"), [(["en", "en"], "small"), (["en", "fr", "en"], "medium")]
)
def test_a_recording_that_is_all_english_is_heard_by_small(synthetic, languages, size):
    said = {"en": "The train leaves at nine tomorrow.", "fr": "Le train part demain à neuf heures."}
    sound = np.concatenate([load(synthetic(said[code], code)) for code in languages]), RATE
    pipeline = Pipeline(quality="balanced")
    assert pipeline.start(sound).document.models["recognizer"] == f"whisper-{size}"
    (branch,) = pipeline.share(sound, 1)
    assert pipeline.start(branch).document.models["recognizer"] == f"whisper-{size}"
