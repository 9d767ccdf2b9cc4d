import json
import signal
import threading
from pathlib import Path

import av
import pytest
from av.stream import Disposition
from recordings import tone, write_film, write_wav

import vivavoce
from vivavoce.audio.decode import load
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.transcribe import WindowTranscriber
from vivavoce.cli.summary import Summary
from vivavoce.errors import InputError, ModelError
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.render import render
from vivavoce.jobs.targets import side_by_side
from vivavoce.pipeline.selection.voices import VoiceSelection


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


@pytest.fixture
def film(speech, tmp_path):
    (tmp_path / "far" / "away").mkdir(parents=True)
    return write_film(tmp_path / "far" / "away" / "a.mkv", load(speech), 3)


@pytest.fixture
def both(english):
    return english.replace(language="en", to="fr,en", background="none")


def test_the_video_follows_options_and_far_files(both, film, tmp_path, caplog):
    music, style = write_wav(film.with_name("music.wav"), tone(3)), film.with_name("house.toml")
    style.write_text("line_length = 10\n")
    pipeline, out = both.replace(background=music, style=style), tmp_path / "out"
    *_, video = run_jobs(pipeline, [film], out)
    assert video.error is None and "chien est" not in subtitles(video.files[0])

    style.write_text("line_length = 40\n")  # It changes neither the sound nor the documents.
    *_, video = run_jobs(pipeline, [film], out)
    assert not video.skipped and "chien est" in subtitles(video.files[0])

    style.unlink(), music.unlink()
    assert video.files[0] in render(out / "a.fr.json", background="none").files
    assert "house.toml is gone" in caplog.text

    film.unlink()
    assert video.files[0] not in render(out / "a.fr.json", both).files
    assert "a.fr+en.* is left as it was" in caplog.text
    assert not (out / ".a.fr+en.speech").exists()  # It may hold sentences that were deleted.


def test_a_target_that_fails_is_named_and_resumes_without_listening_again(
    both, film, tmp_path, monkeypatch, capsys
):
    def failing(voices, language, *others):
        if language == "fr":
            raise ModelError("no voice today")
        return cast(voices, language, *others)

    cast, summary = VoiceSelection.cast, Summary()
    with monkeypatch.context() as patch:
        patch.setattr(VoiceSelection, "cast", failing)
        french, english = run_jobs(both, [film], tmp_path)
    summary.add(french)
    assert "a.mkv into fr: no voice today" in capsys.readouterr().err and english.files

    monkeypatch.delattr(WindowTranscriber, "hear")
    french, english, video = run_jobs(both, [film], tmp_path)
    assert french.document and english.skipped and video.files
    assert not list(tmp_path.glob("*.work"))


def test_a_video_of_a_sound_file_is_refused_before_any_work(both, speech, tmp_path):
    (outcome,) = run_jobs(both, [speech], tmp_path, "mp4")
    assert isinstance(outcome.error, InputError) and not list(tmp_path.iterdir())


def test_ctrl_c_cancels_every_target(request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    cancel, cancelled = threading.Event(), []

    def interrupted():
        signal.raise_signal(signal.SIGINT)
        cancelled.append(cancel.wait(20))

    with pytest.raises(KeyboardInterrupt):
        side_by_side([lambda: cancelled.append(cancel.wait(20)), interrupted], cancel)
    while len(cancelled) < 2:  # Ctrl-C may come before the pool knows of the last thread.
        threading.Event().wait(0.01)
    assert all(cancelled)
