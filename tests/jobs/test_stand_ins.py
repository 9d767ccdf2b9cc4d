"""A result of a stand-in model is made again once the first choice is there."""

import json
from contextlib import suppress

import pytest

from vivavoce import Pipeline
from vivavoce.backends.whisper.engine import choices
from vivavoce.document import Document, Media, Sentence
from vivavoce.errors import ModelUnavailableError
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.render import render
from vivavoce.models import hub
from vivavoce.models.store import Store
from vivavoce.text.marks import plain_line


@pytest.fixture
def refusing(monkeypatch):
    """Makes the hub, which is mocked, refuse everything."""

    def refuse(*_):
        raise ModelUnavailableError("the hub refused it", refused=True)

    def begin():
        monkeypatch.setattr(hub, "download", refuse)
        monkeypatch.setattr(hub, "find_pinned", refuse)

    return begin


def test_a_stand_in_is_replaced_unless_a_person_has_edited_its_result(
    synthetic, tmp_path, refusing
):
    def supply(model):
        (cache / model.stage / model.key).symlink_to(shared.path(model))

    def transcribe(folder):
        pipeline = Pipeline(store=Store(cache), language="en", quality="fast")
        (outcome,) = run_jobs(pipeline, [speech], tmp_path / folder)
        return outcome

    speech, shared, cache = synthetic("The dog is small.", "en"), Store(), tmp_path / "models"
    first, second, *_ = choices(None, "fast")
    for model in first, second:
        Pipeline(recognizer=model.name).load()
    (cache / first.stage).mkdir(parents=True)
    (cache / "segmenter").symlink_to(shared.folder / "segmenter")
    supply(second)
    refusing()

    assert transcribe("plain").document.models["recognizer"] == second.name
    assert transcribe("plain").skipped
    path = transcribe("edited").files[-1]
    data = json.loads(path.read_text("utf-8"))
    data["sentences"][0]["source"]["text"] = "The frog is small."
    path.write_text(json.dumps(data))
    render(path)

    supply(first)
    assert transcribe("plain").document.models["recognizer"] == first.name
    assert transcribe("plain").skipped
    assert transcribe("edited").skipped and "frog" in path.read_text("utf-8")


def test_a_result_notes_only_the_models_that_its_own_job_went_without(tmp_path, refusing):
    def missed(source, *, speech=False, spoken=False, **options):
        sentences = (Sentence(plain_line("Hello.", source)),)
        document = Document(Media(), {"voice": "any"} if spoken else {}, {}, sentences)
        return {m["stage"] for m in pipeline.replace(**options).missed(document, speech=speech)}

    refusing()
    pipeline = Pipeline(store=Store(tmp_path), quality="fast")
    for source, to in ("en", "fr"), ("fr", "en"):
        with suppress(ModelUnavailableError):
            pipeline.replace(to=to).run([Sentence(plain_line("Hello.", source))])
    pipeline.speak("Bonjour.", "fr")

    assert missed("en", to="fr") == missed("fr", to="en") == {"translator"}
    assert missed("en", to="fr", spoken=True) == {"translator", "voice"}
    assert missed("fr", to="en", speech=True) == {"recognizer"}
    assert missed("fr", to="en", speech=True, recognizer="medium") == set()
    assert missed("en", to="en", spoken=True) == missed("en") == set()
