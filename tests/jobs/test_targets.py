import json
from pathlib import Path

import av
import pytest
from av.stream import Disposition
from recordings import write_film

import vivavoce
from vivavoce.audio.decode import load
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.render import render


@pytest.fixture(scope="module")
def speech(synthetic):
    return synthetic("The dog is small.", "en")


def subtitles(path):
    with av.open(str(path)) as video:
        return b" ".join(bytes(cue) for cue in video.demux(video.streams.subtitles)).decode()


def test_one_listening_gives_each_language_its_files_and_a_track(
    english, speech, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    listenings, recognize = [], WhisperRecognizer.recognize
    monkeypatch.setattr(
        WhisperRecognizer, "recognize", lambda *a: listenings.append(1) or recognize(*a)
    )
    write_film(Path("a.mkv"), load(speech), 3)
    pipeline = english.replace(language="en", to=["fr", "German"])
    french, german, film = run_jobs(pipeline, ["a.mkv"], ".")
    assert len(listenings) == 1 and film.files == (Path("a.fr+de.mkv"),)
    assert [path.name for path in german.files] == ["a.de.wav", "a.de.srt", "a.de.json"]
    assert french.document.sentences[0].source == german.document.sentences[0].source
    with av.open("a.fr+de.mkv") as video:
        tracks = [
            (s.language, bool(s.disposition & Disposition.default)) for s in video.streams.audio
        ]
        assert tracks == [("fre", True), ("ger", False), ("eng", False)]
    assert "chien" in subtitles("a.fr+de.mkv") and "Hund" in subtitles("a.fr+de.mkv")
    assert all(outcome.skipped for outcome in run_jobs(pipeline, ["a.mkv"], "."))

    data = json.loads(Path("a.de.json").read_text("utf-8"))
    data["sentences"][0]["target"]["text"] = "Der Dackel ist klein."
    Path("a.de.json").write_text(json.dumps(data))
    assert Path("a.fr+de.mkv") in render("a.de.json", english).files
    assert "Dackel" in subtitles("a.fr+de.mkv") and len(listenings) == 1


def test_a_list_of_targets_gives_a_document_for_each(speech):
    documents = vivavoce.translate(speech, to=["fr", "en"], recognizer="base", language="en")
    assert {to: d.sentences[0].target.language for to, d in documents.items()} == {
        "fr": "fr",
        "en": "en",
    }
    assert documents["fr"].speakers["A"].voice != documents["en"].speakers["A"].voice
