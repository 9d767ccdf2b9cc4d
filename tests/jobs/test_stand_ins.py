"""A result of a stand-in model is made again once the first choice is there."""

import json

from vivavoce import Pipeline
from vivavoce.backends.whisper.engine import choices
from vivavoce.errors import ModelUnavailableError
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.render import render
from vivavoce.models import hub
from vivavoce.models.store import Store


def test_a_stand_in_is_replaced_unless_a_person_has_edited_its_result(
    synthetic, tmp_path, monkeypatch
):
    """The hub is mocked: it refuses everything. The models are real."""

    def refuse(*_):
        raise ModelUnavailableError("the hub refused it", refused=True)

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
    monkeypatch.setattr(hub, "download", refuse)
    monkeypatch.setattr(hub, "find_pinned", refuse)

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
