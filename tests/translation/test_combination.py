"""Whisper small on the synthetic example. No text model into English is small enough for a test,
so that side is scripted."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from vivavoce import Pipeline, plugins
from vivavoce.backends.seq2seq.registry import ModelRegistry
from vivavoce.backends.whisper.translator import WhisperTranslator
from vivavoce.document import Flag
from vivavoce.errors import ModelUnavailableError
from vivavoce.protocols import Translation

EXAMPLE = Path(__file__).parents[2] / "examples" / "concert.opus"
FREE = "The concert's on Sunday, and we've already got our tickets."
WRONG = "The concert is not on Sunday."


def saying(*answer):
    return SimpleNamespace(
        name="scripted", translate=lambda run, *_: [Translation(*answer)] * len(run)
    )


def translated(quality, **options):
    pipeline = Pipeline(to="en", language="fr", recognizer="small", quality=quality, **options)
    document = pipeline.run(EXAMPLE, speak=False)
    [sentence] = document.sentences
    return sentence.target.text.replace("*", ""), sentence.flags, document.models["translator"]


@pytest.mark.parametrize(("quality", "given"), [("best", FREE), ("balanced", WRONG)])
def test_a_named_model_stands_if_it_is_right_or_best_was_not_asked_for(monkeypatch, quality, given):
    monkeypatch.setattr(ModelRegistry, "load", lambda *_: saying(given))
    assert translated(quality, translator="opus-mt-fr-en")[0] == given


@pytest.mark.parametrize("given", [(WRONG,), ("", 0.0, (Flag.UNTRANSLATED,))])
def test_whisper_mends_what_a_named_model_got_wrong(monkeypatch, given):
    monkeypatch.setattr(ModelRegistry, "load", lambda *_: saying(*given))
    text, flags, name = translated("best", translator="opus-mt-fr-en")
    assert "tickets" in text and not flags
    assert name == "scripted + whisper-small"


def test_a_plug_in_is_never_overruled(monkeypatch):
    found = {("translators", "mine"): lambda: saying(WRONG)}
    monkeypatch.setattr(plugins, "find", lambda *key: found.get(key))
    assert translated("best", translator="mine")[0] == WRONG


def test_best_takes_the_text_model_where_whisper_is_wrong(monkeypatch):
    monkeypatch.setattr(ModelRegistry, "load", lambda *_: saying(FREE))
    monkeypatch.setattr(WhisperTranslator, "translate", lambda *_: [Translation(WRONG)])
    assert translated("best") == (FREE, (), "whisper-small + scripted")


def test_best_goes_on_without_a_text_model_that_cannot_be_had(monkeypatch, caplog):
    def refuse(*_):
        raise ModelUnavailableError("the hub refused it")

    monkeypatch.setattr(ModelRegistry, "load", refuse)
    text, _, name = translated("best")
    assert "tickets" in text and name == "whisper-small"
    assert caplog.text.count("without a text model") == 1
