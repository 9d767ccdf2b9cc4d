"""Whisper small on the synthetic example. No text model into English is small enough for a test,
so that side is scripted."""

from pathlib import Path
from types import SimpleNamespace

from vivavoce import Pipeline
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


def test_a_named_model_is_never_overruled(monkeypatch):
    monkeypatch.setattr(ModelRegistry, "load", lambda *_: saying(WRONG))
    assert translated("best", translator="opus-mt-fr-en")[0] == WRONG


def test_a_glossarys_odd_term_is_not_taken_for_a_change_of_meaning(tmp_path):
    (glossary := tmp_path / "terms.csv").write_text("fr,en\nbillets,FastPass Gold\n")
    text, flags, _ = translated("fast", glossary=glossary)
    assert "FastPass Gold" in text and Flag.MEANING not in flags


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
