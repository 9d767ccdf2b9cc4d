"""The API page, and the description that it is made from."""

import json
import os
import subprocess

import pytest
from browser import PHONE, button, fits_the_screen, opened, type_into
from playwright.sync_api import expect
from server_jobs import settled

TOKEN = "correct-horse"


@pytest.fixture(scope="module")
def shared(serving, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("shared"), token=TOKEN) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        yield client


def test_the_examples_run_as_they_are_shown(shared, synthetic, tmp_path):
    (tmp_path / "talk.mp3").write_bytes(synthetic("Good morning, my friends.", "en").read_bytes())
    variables = {"PATH": os.environ["PATH"], "VIVAVOCE_TOKEN": TOKEN}
    with opened(f"{shared.url}/docs", **PHONE) as page:
        entry = page.locator("details", has_text="POST /v1/audio/translations")
        entry.locator("summary").click()
        expect(entry).to_contain_text("the language to translate into")
        assert fits_the_screen(page)
        names, examples = (page.locator(f"details:has(pre) {part}") for part in ("summary", "pre"))
        examples = dict(zip(names.all_text_contents(), examples.all_text_contents(), strict=True))

    def run(name):
        [command] = (text for key, text in examples.items() if key.endswith(name))
        command = f"{command} --silent --fail-with-body"
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=variables, capture_output=True)
        assert done.returncode == 0, (command, done.stdout)
        return done.stdout

    assert b"morning" in run("POST /v1/audio/transcriptions")
    run("POST /v1/audio/speech")
    variables["COLLECTION"] = json.loads(run("POST /v1/collections"))["id"]
    run("POST /v1/collections/{id}/takes")
    variables["JOB"] = json.loads(run("POST /v1/jobs"))["id"]
    settled(shared, f"/v1/jobs/{variables['JOB']}")
    run("PATCH /v1/jobs/{id}/sentences/{sentence}")
    for name in ("PATCH /v1/jobs/{id}", "/split", "/merge", "/replace", "/undo", "/{format}"):
        run(name)
    run("PATCH /v1/jobs/{id}/speakers")
    assert "dear" in (tmp_path / "answer").read_text(encoding="utf-8")
    run("DELETE /v1/jobs/{id}")


def test_the_description_has_the_token_and_the_true_errors(shared):
    description = shared.get("/openapi.json").json()
    speech = description["paths"]["/v1/audio/speech"]["post"]
    assert (speech["security"], list(speech["responses"])) == (
        [{"token": []}],
        ["200", "4XX", "5XX"],
    )
    refused = shared.post("/v1/audio/speech", json={})
    details = description["components"]["schemas"]["ErrorDetails"]["required"]
    assert (refused.status_code, list(refused.json()["error"])) == (400, details)


def test_a_page_without_the_token_asks_for_it(shared):
    with opened(f"{shared.url}/#files") as page:
        type_into(page.get_by_label("Token"), TOKEN)
        button(page, "Open").click()
        page.wait_for_selector("#drop")
        assert page.url == f"{shared.url}/#files"
