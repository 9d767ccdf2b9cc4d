import io
import json
import shutil
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from server_jobs import LINES, document, finished_job, sentences, settled, texts, upload

from vivavoce.audio.encode import write_audio
from vivavoce.jobs.render import render

SOURCES, TARGETS = map(list, zip(*LINES, strict=True))


@pytest.fixture(scope="module")
def tour(client):
    return finished_job(client)


@pytest.fixture
def job(client, tour):
    """Whatever a test does to it, undoing that gives back the first texts and times."""

    def facts():
        return [(s["id"], s["speaker"], s["source"]) for s in sentences(client, tour)]

    before = facts()
    yield tour
    while client.post(f"{tour}/undo").status_code == 202:
        pass
    assert (facts(), texts(client, tour)) == (before, TARGETS)


def row(client, job, index):
    return client.get(f"{job}/view").json()["sentences"][index]


def test_edits_of_one_sentence_at_once_all_hold(client, job):
    changes = [{"stress": {0: True}}, {"stress": {4: True}}, {"speaker": "Cy"}, {"end": 11}]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda change: client.patch(f"{job}/sentences/3", json=change), changes))
    settled(client, job)
    found = sentences(client, job)[2]
    assert found["target"]["text"] == "*Pekin* ist eine große *Stadt*."
    assert (found["speaker"], found["source"]["end"]) == ("Cy", 11)


def test_an_edit_that_comes_during_a_render_gets_the_next(client, job, monkeypatch):
    def interrupted(*arguments, **keywords):
        monkeypatch.undo()
        client.patch(f"{job}/sentences/2", json={"target": "Nein."})
        return render(*arguments, **keywords)

    monkeypatch.setattr("vivavoce.server.files.outputs.render", interrupted)
    client.patch(f"{job}/sentences/1", json={"target": "Ja."})
    settled(client, job)
    stored = client.get(f"{job}/files/json").json()["sentences"]
    assert [s["target"]["text"].replace("*", "") for s in stored[:2]] == ["Ja.", "Nein."]
    assert all(s["target"]["start"] is not None for s in stored)


def test_a_persons_translation_outlasts_a_new_original_and_is_flagged(client, job):
    client.patch(f"{job}/sentences/3", json={"target": "Die Stadt ist groß."})
    client.patch(f"{job}/sentences/3", json={"source": "The house is small."})
    settled(client, job)
    found = row(client, job, 2)
    assert (found["source"]["text"], found["target"]["text"]) == (
        "The house is small.",
        "Die Stadt ist groß.",
    )
    assert found["flags"] and "was changed" in found["note"]
    client.post(f"{job}/sentences/3/translate")
    assert "Haus" in texts(client, job)[2]
    assert row(client, job, 2)["note"] is None


def test_a_new_original_is_translated_again(client, job):
    client.patch(f"{job}/sentences/2", json={"source": "The house is small."})
    client.patch(f"{job}/sentences/2", json={"stress": {1: True}})
    assert texts(client, job)[1] == "Das *Haus* ist klein."


def test_an_original_that_cannot_be_translated_again_says_why(client):
    job = finished_job(client, lines=[("Mbo ya kondo.", "Good day.")], languages=("mdw", "en"))
    client.patch(f"{job}/sentences/1", json={"source": "Mbo ya isonga."})
    found = row(client, job, 0)
    assert (found["target"]["text"], found["flags"]) == ("Good day.", ["untranslated"])
    assert "cannot be translated again" in found["note"] and "--" not in found["note"]


def test_control_characters_are_left_out(client, job):
    change = {"target": "Vier Zim\x02mer.", "speaker": "B\x00ea"}
    assert client.patch(f"{job}/sentences/2", json=change).status_code == 202
    assert client.patch(f"{job}/speakers", json={"speaker": "A", "name": "\x02"}).status_code == 400
    settled(client, job)
    assert (texts(client, job)[1], row(client, job, 1)["speaker"]) == ("Vier Zimmer.", "Bea")


@pytest.mark.parametrize(("side", "after"), [("source", "Good morning,"), ("target", "Guten Mor")])
def test_a_sentence_is_split_on_both_sides_and_merged_again(client, job, side, after):
    client.post(f"{job}/sentences/1/split", json={"side": side, "after": after})
    first, second, *_ = sentences(client, job)
    assert texts(client, job)[:2] == ["Guten Morgen,", "und willkommen in Pekin."]
    assert texts(client, job, "source")[:2] == ["Good morning,", "and welcome to Pekin."]
    assert 0.5 == first["source"]["start"] < first["source"]["end"] <= second["source"]["start"]
    client.post(f"{job}/sentences/1/merge")
    assert (texts(client, job, "source"), texts(client, job)) == (SOURCES, TARGETS)


def test_a_request_that_is_sent_again_is_applied_once(client, job):
    for _ in range(2):
        client.post(f"{job}/sentences/1/merge", headers={"Idempotency-Key": "k"})
    assert len(texts(client, job)) == 2


def test_a_deleted_sentence_comes_back_after_a_render_and_goes_again(client, job):
    client.delete(f"{job}/sentences/2")
    assert "Zimmer" not in client.get(f"{job}/files/srt").text
    client.post(f"{job}/undo")
    assert "Zimmer" in client.get(f"{job}/files/srt").text
    client.post(f"{job}/redo")
    assert texts(client, job) == TARGETS[::2]


def test_a_retimed_sentence_moves_in_the_dub_and_in_the_order(client, job):
    client.patch(f"{job}/sentences/2", json={"start": 11.5, "end": 12})
    settled(client, job)
    *_, last = sentences(client, job)
    assert last["id"] == 2 and last["target"]["start"] > 10


def test_a_replacement_keeps_stress_and_flags_and_translates_nothing(client, job):
    client.patch(f"{job}/sentences/1", json={"stress": {5: True}})
    for find, new in (("pekin", "Beijing"), ("rooms", "beds"), ("in", "x")):
        client.post(f"{job}/replace", json={"find": find, "replacement": new, "whole_words": True})
    settled(client, job)
    assert texts(client, job) == [
        "Guten Morgen, und willkommen x *Beijing*.",
        "Wir haben 4 Zimmer.",
        "Beijing ist eine große Stadt.",
    ]
    assert texts(client, job, "source")[1] == "We have 3 beds."
    assert "number" in row(client, job, 1)["flags"]


def test_a_renamed_speaker_keeps_the_voice(client, job):
    voices = client.get(f"{job}/document").json()["speakers"]
    client.patch(f"{job}/speakers", json={"speaker": "A", "name": "Ada"})
    settled(client, job)
    voices["Ada"] = voices.pop("A")
    assert client.get(f"{job}/document").json()["speakers"] == voices


@pytest.mark.parametrize(
    ("request_line", "change", "status"),
    [
        ("PATCH sentences/9", {"target": "x"}, 404),
        ("PATCH sentences/1?to=fr", {"target": "x"}, 404),
        ("PATCH sentences/1", {"target": "an *open mark"}, 400),
        ("PATCH sentences/1", {"stress": {99: True}}, 400),
        ("PATCH sentences/1", {"start": 5}, 400),
        ("PATCH sentences/3", {"end": 1e9}, 400),
        ("PATCH speakers", {"speaker": "A", "voice": "mine.onnx"}, 400),
        ("POST sentences/1/split", {"after": ""}, 400),
        ("POST sentences/3/merge", None, 400),
        ("POST undo", None, 409),
    ],
)
def test_a_bad_edit_is_refused(client, job, request_line, change, status):
    method, part = request_line.split()
    assert client.request(method, f"{job}/{part}", json=change).status_code == status


def test_a_persons_cues_stay_until_their_sentence_is_retimed(client):
    cues = "1\n00:00:01,000 --> 00:00:04,000\nCome in, and sit down.\n\n"
    cues += "2\n00:00:05,000 --> 00:00:07,000\nThank you.\n\n"
    job = upload(client, "film.en.srt", cues)
    settled(client, job)
    client.post(f"{job}/sentences/1/split", json={"after": "Come in,"})
    client.post(f"{job}/sentences/3/merge")
    assert texts(client, job, "source") == ["Come in,", "and sit down. Thank you."]
    assert client.get(f"{job}/files/srt").text == cues
    for _ in range(2):
        client.post(f"{job}/undo")
    client.patch(f"{job}/sentences/2", json={"start": 5.5})
    moved = client.get(f"{job}/files/srt").text
    assert moved.count("Thank you.") == 1 and "00:00:05,500 -->" in moved


def test_what_version_0_1_0_stored_opens_whole(serving, tmp_path):
    """Its second job and its collection were spoilt by a control character."""
    shutil.copytree(Path(__file__).with_name("stored"), tmp_path, dirs_exist_ok=True)
    hello, note, memo = (f"/v1/jobs/{path.name}" for path in sorted(tmp_path.glob("jobs/*")))
    record = tmp_path / memo[4:] / "job.json"
    edit = '{"sentence": 1, "source": "Soon.", "target": null, "speaker": "Cy", "voice": null}'
    record.write_text(record.read_text().replace('"edits": []', f'"edits": [{edit}]'))
    [old] = (tmp_path / note[4:]).glob("files/*.json")
    old = old.read_text().replace("\\u0002", "")
    with serving(tmp_path) as client:
        for job in (note, upload(client, "note.json", old)):  # It keeps the defaults of its day.
            options = settled(client, job)["options"]
            assert (options["background"], options["loudness"]) == ("between", "off")
        for job, said in ((hello, "Good morning."), (note, "Danke."), (memo, "Soon.")):
            settled(client, job)
            assert said in client.get(f"{job}/files/txt").text
        client.patch(f"{hello}/sentences/1", json={"source": "Good evening."})
        assert "Good evening." in client.get(f"{hello}/files/ass").text
        [collection] = client.get("/v1/collections").json()
        assert (collection["prompts"], len(collection["takes"])) == (["vélo", "non"], 1)


@pytest.mark.parametrize("kind", ["csv", "srt"])
def test_a_corrected_sheet_or_subtitle_file_is_taken_in(client, job, kind):
    sent = client.get(f"{job}/files/{kind}").content
    back = {"file": (f"tour.{kind}", sent.replace(b"4 Zimmer", b"3 Zimmer"))}
    assert client.post(f"{job}/review", files=back).status_code == 202
    assert texts(client, job) == [TARGETS[0], "Wir haben 3 Zimmer.", TARGETS[2]]
    assert row(client, job, 1)["flags"] == []


def test_subtitles_that_come_back_undo_no_edit_made_meanwhile(client, job):
    sent = client.get(f"{job}/files/srt").content
    client.patch(f"{job}/sentences/3", json={"target": "Die Stadt ist groß."})
    client.patch(f"{job}/sentences/1", json={"stress": {1: True}})
    client.post(f"{job}/review", files={"file": ("t.srt", sent.replace(b"4 Zim", b"3 Zim"))})
    assert texts(client, job) == [
        "Guten *Morgen*, und willkommen in Pekin.",
        "Wir haben 3 Zimmer.",
        "Die Stadt ist groß.",
    ]
    assert TARGETS[2] in row(client, job, 2)["note"]
    shown = client.get(f"{job}/files/srt").text
    assert "Die Stadt ist groß." in shown and "große" not in shown


def test_each_target_has_its_own_downloads(client):
    cue = "1\n00:00:01,000 --> 00:00:04,000\nThank you.\n\n"
    job = upload(client, "film.en.srt", cue, to="de,fr", subtitles="source")
    settled(client, job)
    client.patch(f"{job}/sentences/1?to=fr", json={"source": "Thank you all."})
    assert "Thank you." in client.get(f"{job}/files/srt?to=de").text
    assert "Thank you all." in client.get(f"{job}/files/srt?to=fr").text


def test_stress_answers_no_flag_in_a_transcript(client):
    data = json.loads(document([("Thank you.", None)]))
    data["sentences"][0]["flags"] = ["unclear"]
    settled(client, job := upload(client, "memo.json", json.dumps(data)))
    client.patch(f"{job}/sentences/1", json={"stress": {1: True}})
    assert row(client, job, 0)["flags"] == ["unclear"]
    client.patch(f"{job}/sentences/1", json={"source": "Thank Hugh."})
    assert row(client, job, 0)["flags"] == []


def test_the_original_is_played_with_its_own_channels_and_rate(client, tmp_path):
    write_audio(path := tmp_path / "tour.wav", np.zeros((4 * 22050, 2), "f4"), 22050, ("FL", "FR"))
    job = finished_job(client, {"media": (path.name, path.read_bytes())}, lines=LINES[:1])
    with wave.open(io.BytesIO(client.get(f"{job}/sound/source").content)) as played:
        assert (played.getnchannels(), played.getframerate()) == (2, 22050)


def test_speech_that_was_not_understood_can_be_typed_in_or_merged(client):
    data = json.loads(document([("", None), ("Thank you.", "Besten Dank.")]))
    data["sentences"][0]["flags"] = ["unclear"]
    job = upload(client, "gap.json", json.dumps(data), background="none")
    settled(client, job)
    client.post(f"{job}/sentences/1/merge")
    assert texts(client, job) == ["Besten Dank."]
    client.post(f"{job}/undo")
    for thing, translated in (("house", "Haus"), ("car", "Auto")):
        client.patch(f"{job}/sentences/1", json={"source": f"The {thing} is small."})
        assert translated in texts(client, job)[0]
