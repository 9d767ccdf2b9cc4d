import io
import json

import av
import numpy as np
import pytest
from recordings import amount, tone, write_film
from server_jobs import document, settled, texts, upload

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.protocols import RATE


@pytest.fixture(scope="module")
def job(client, french):
    path = upload(client, 'é "talk".flac', french.read_bytes(), to="en", language="fr")
    settled(client, path)
    return path


def test_every_format_can_be_downloaded(client, job):
    formats = client.get(job).json()["formats"]
    files = {kind: client.get(f"{job}/files/{kind}") for kind in formats}
    assert {"wav", "mp3", "srt", "vtt", "txt", "json", "html", "TextGrid"} <= files.keys()
    assert all(file.status_code == 200 and file.content for file in files.values())
    assert all("bikes" in files[kind].text for kind in ("srt", "txt", "json", "TextGrid"))
    disposition = files["srt"].headers["content-disposition"]
    assert disposition.startswith("attachment") and disposition.endswith(".en.srt")


def test_edits_reach_the_sound_and_the_downloads(client, job, tmp_path):
    before = client.get(f"{job}/files/wav").content
    client.patch(f"{job}/sentences/1", json={"target": "There are more bikes than people."})
    client.patch(f"{job}/sentences/1", json={"stress": {3: True}})
    voice = client.get("/v1/voices").json()[0]
    client.patch(f"{job}/speakers", json={"speaker": "A", "voice": voice})
    early = tmp_path / "early.wav"
    early.write_bytes(client.get(f"{job}/sentences/1/speech").content)
    assert texts(client, job) == ["There are more *bikes* than people."]
    assert "more <i>bikes</i> than" in client.get(f"{job}/files/srt").text
    settled(client, job)
    sound = client.get(f"{job}/files/wav").content
    heard = client.post("/v1/audio/transcriptions", files={"file": sound}).json()["text"]
    assert sound != before
    assert "than people" in heard
    data = client.get(f"{job}/document").json()
    assert data["speakers"]["A"]["voice"] == voice
    line = data["sentences"][0]["target"]
    assert len(load(early)) / RATE == pytest.approx(line["end"] - line["start"], abs=0.002)


@pytest.mark.parametrize(
    "fields", [{"recognizer": "tiny"}, {"pack": "pack"}, {"translator": "mine"}, {"to": "xx-"}, {}]
)
def test_a_bad_upload_or_a_named_model_is_refused_and_leaves_nothing(client, english, fields):
    before = set(client.folder.glob("jobs/*"))
    content = english.read_bytes() if fields else b"not sound"
    answer = client.post("/v1/jobs", files={"file": ("a.flac", content)}, data=fields)
    assert answer.status_code == 400
    assert str(client.folder) not in answer.text
    assert set(client.folder.glob("jobs/*")) == before


def test_a_document_opens_with_its_recording_and_cannot_name_other_files(client, job, french):
    data = client.get(f"{job}/files/json").json()
    data["media"]["path"] = str(french)
    data["speakers"]["A"]["voice"] = "mine.onnx"
    alone = upload(client, "talk.en.json", json.dumps(data))
    whole = upload(client, "talk.en.json", json.dumps(data), {"media": french.read_bytes()})
    for path, status in ((alone, 404), (whole, 200)):
        settled(client, path)
        assert texts(client, path) == texts(client, job)
        assert client.get(f"{path}/sound/source").status_code == status


def test_a_document_is_dubbed_though_its_recording_has_the_name_of_the_dub(client, job, french):
    data = client.get(f"{job}/document").json()
    source = data["sentences"][0]["source"]
    target = {"language": "en", "text": "Bikes."}
    data["sentences"] = [{"id": 1, "speaker": "A", "source": source, "target": target}]
    sound = audio_bytes(load(french), RATE)
    path = upload(client, "talk.json", json.dumps(data), {"media": ("talk.wav", sound)})
    settled(client, path)
    assert client.get(f"{path}/sound/upload").content == sound
    assert client.get(f"{path}/files/wav").content != sound


def test_a_recording_without_speech_gives_every_format(client):
    silence = audio_bytes(np.zeros(RATE, np.float32), RATE)
    path = upload(client, "quiet.wav", silence, to="en", language="fr")
    for kind in settled(client, path)["formats"]:
        assert client.get(f"{path}/files/{kind}").status_code == 200, kind


def test_a_restart_loses_no_job_and_no_edit(serving, tmp_path, french):
    with serving(tmp_path) as client:
        path = upload(client, "talk.flac", french.read_bytes(), to="en")
    with serving(tmp_path) as client:
        settled(client, path)
        client.patch(f"{path}/sentences/1", json={"target": "So *many* bikes."})
    with serving(tmp_path) as client:
        settled(client, path)
        assert "So *many* bikes." in client.get(f"{path}/files/txt").text
        assert client.delete(path).status_code == 204
        assert client.get(path).status_code == 404
    assert not list(tmp_path.glob("jobs/*"))


def test_a_job_can_be_cancelled_and_resumed(client, english):
    path = upload(client, "talk.wav", audio_bytes(load(english), RATE), language="en")
    assert client.post(f"{path}/cancel").json()["state"] == "cancelled"
    assert client.get(f"{path}/files/srt").status_code == 409
    client.post(f"{path}/resume")
    assert "wav" not in settled(client, path)["formats"]
    assert client.get(f"{path}/files/txt").text.count("disgusting") == 1


def test_a_document_keeps_the_options_that_made_it_but_names_no_file(client, french):
    sound = audio_bytes(np.tile(load(french), 9)[: 12 * RATE], RATE)
    made = {"background": "duck", "subtitles": "both", "start": 4, "glossary": str(french)}
    given = document(receipt={"options": made | {"style": str(french)}})
    data = json.loads(given)
    del data["sentences"][0]
    path = upload(client, "tour.json", json.dumps(data), {"media": sound}, prosody="off")
    options = {name: value for name, value in settled(client, path)["options"].items() if value}
    assert options == {
        **{"to": "de", "prosody": "off"},
        **{"background": "duck", "subtitles": "both", "start": 4},
    }
    assert client.get(f"{path}/files/srt").text.startswith("1\n00:00:00,")
    assert "We have" in client.get(f"{path}/files/srt").text
    client.patch(path, json={"subtitles": "target"})
    assert "We have" not in client.get(f"{path}/files/srt").text


def test_a_document_with_another_recording_is_refused(client, job, french, english):
    given = client.get(f"{job}/files/json").content
    alike = audio_bytes(load(french)[::-1].copy(), RATE)
    for media in (("other.wav", alike), ('é "talk".flac', english.read_bytes())):
        answer = client.post("/v1/jobs", files={"file": ("talk.json", given), "media": media})
        assert "is not the recording of talk.json" in answer.json()["error"]["message"]


def test_several_targets_are_edited_apart_and_share_a_video(client, synthetic, tmp_path):
    film = write_film(
        tmp_path / "film.mp4", load(synthetic("The house is small.", "en")), 3
    ).read_bytes()
    glossary = {"glossary": ("terms.csv", "en,de\nhouse,Hütte\n")}
    options = {"language": "en", "to": "de,ro", "background": "none"}
    path = upload(client, "film.mp4", film, glossary, **options)
    settled(client, path)
    client.patch(f"{path}/sentences/1?to=ro", json={"target": "Bună ziua."})
    assert "Bună ziua." in client.get(f"{path}/files/srt?to=ro").text
    assert "Hütte" in client.get(f"{path}/files/srt").text
    with av.open(io.BytesIO(client.get(f"{path}/files/video").content)) as video:
        assert [track.language for track in video.streams.audio][:2] == ["deu", "ron"]
    assert str(client.folder) not in client.get(f"{path}/files/json").text
    with av.open(io.BytesIO(client.get(f"{path}/files/burned?to=ro").content)) as video:
        assert video.streams.video and video.streams.audio


def test_own_music_and_subtitle_rules_are_used_and_bad_ones_refused(client, tmp_path):
    files = {
        "media": ("tour.wav", audio_bytes(tone(12, 200, level=0.01), RATE)),
        "background_file": ("music.wav", audio_bytes(tone(12, 3000), RATE)),
        "style_file": ("narrow.toml", "line_length = 20"),
    }
    path = upload(client, "tour.json", document(), files)
    settled(client, path)
    (tmp_path / "dub.wav").write_bytes(client.get(f"{path}/files/wav").content)
    dub = load(tmp_path / "dub.wav")
    assert amount(dub, 3000, RATE) > 20 * amount(dub, 200, RATE)
    rows = client.get(f"{path}/files/srt").text.splitlines()
    assert max(len(row) for row in rows if "-->" not in row) <= 20
    for extra, fields in (
        ({"background_file": b"x"}, {}),
        ({"style_file": b"="}, {}),
        ({}, {"track": 2}),
    ):
        given = {"file": ("tour.json", document())} | files | extra
        assert client.post("/v1/jobs", files=given, data=fields).status_code == 400
