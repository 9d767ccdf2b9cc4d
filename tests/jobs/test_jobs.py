"""Most inputs here are English texts to be read out, which is the cheapest real job."""

import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
from recordings import amount, frames, tone, write_film, write_wav
from sentences import line

from vivavoce.audio.decode import load, probe
from vivavoce.backends.synthesis.voice import SteeredVoice
from vivavoce.document import Document, Media, Sentence
from vivavoce.errors import CancelledError, OptionError, OutputError, UnsupportedError
from vivavoce.formats.document import read_document, write_document
from vivavoce.jobs import targets
from vivavoce.jobs.batch import run_jobs
from vivavoce.jobs.job import Outcome
from vivavoce.jobs.plan import plan_jobs
from vivavoce.jobs.render import render, save_edits
from vivavoce.jobs.workspace import workspace
from vivavoce.options import Options

LINES = ["Good morning.", "Come in.", "Sit down."]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text(LINES[0])


@pytest.fixture
def run(english):
    def run(*inputs, formats=None, force=False, folder="out", cancel=None, **options):
        pipeline = english.replace(**{"language": "en"} | options)
        return list(run_jobs(pipeline, inputs, folder, formats, force=force, cancel=cancel))

    return run


def listing(folder="out"):
    paths = (path for path in Path(folder).rglob("*") if path.suffix not in (".speech", ".receipt"))
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def contents(folder="out"):
    return {name: Path(folder, name).read_bytes() for name in listing(folder)}


def test_a_video_gives_a_dubbed_copy_and_every_other_format(run, english, french_talk):
    seconds = len(french_talk) // 16_000 + 1
    film = write_film(Path("-l'été 1.mp4"), french_talk, seconds)
    formats = "wav,mp3,srt,vtt,txt,json,html,textgrid,video"
    (outcome,) = run(film, formats=formats, language=None)
    suffixes = ["TextGrid", "html", "json", "mp3", "mp4", "srt", "txt", "vtt", "wav"]
    assert listing() == [f"-l'été 1.en.{suffix}" for suffix in suffixes]
    document = read_document(Path("out/-l'été 1.en.json"))
    assert document.media.path == "../-l'été 1.mp4" and len(document.sentences) > 1
    assert probe(outcome.files[0]).duration == pytest.approx(seconds, abs=0.05)
    video = outcome.files[-1]
    assert frames(video) == frames(film)
    with av.open(str(video)) as file:
        assert [stream.language for stream in file.streams][1:] == ["eng", "fra", "eng"]
    for sentence in document.sentences:
        assert sentence.target.start == pytest.approx(sentence.source.start, abs=0.3)
        assert np.std(load(video, sentence.target.start, sentence.target.end)) > 0.02
    path = Path("out/-l'été 1.en.json")
    last = document.sentences[-1]
    last = replace(last, target=replace(last.target, text="The end."))
    save_edits(path, replace(document, sentences=(*document.sentences[:-1], last)))
    assert render(path, english).respoken == (last.id,) and len(listing()) == len(suffixes)
    assert b"The end." in video.read_bytes()


def test_a_folder_is_mirrored_and_its_own_results_are_no_inputs(run):
    Path("in/deep").mkdir(parents=True)
    for name in ("in/one.wav", "in/deep/one.WAV", "in/.hidden.wav"):
        write_wav(Path(name), np.zeros(8000))
    Path("in/bad.mp3").write_text("not sound")
    Path("in/notes.txt").write_text("Not a recording.")
    bad, *good = run("in", folder="in")
    assert "bad.mp3" in str(bad.error)
    assert [outcome.document.sentences for outcome in good] == [(), ()]
    assert {"one.en.wav", "one.en.srt", "deep/one.en.json"} < set(listing("in"))
    assert [outcome.skipped for outcome in run("in", folder="in")] == [True, True, False]


def test_each_bad_input_is_named_and_the_others_are_done(run):
    Path("empty").mkdir()
    Path("b.srt").write_text("00:00:01,000 --> soon\nHello\n")
    *bad, good = run("missing.wav", "empty", "b.srt", "a.txt", formats="txt,json")
    assert all(one.input.name in str(one.error) and not one.resumable for one in bad)
    assert good.error is None and listing() == ["a.en.json", "a.en.txt"]


def test_the_language_of_a_text_comes_from_its_name_or_is_asked_for(run):
    Path("b.en.txt").write_text("Hello.")
    unknown, known = run("a.txt", "b.en.txt", formats="json", language=None)
    assert "--from" in str(unknown.error)
    assert known.document.sentences[0].source.language == "en"


def test_clashes_and_bad_formats_are_caught_before_any_work():
    for name in ("a.wav", "A.mp3", "a.en.wav"):
        Path(name).touch()
    options = Options(to="en")
    with pytest.raises(OutputError, match=r"a\.wav and A\.mp3 would both be written"):
        plan_jobs(["a.wav", "A.mp3"], Path("out"), options)
    with pytest.raises(OutputError, match=r"would overwrite the input a\.en\.wav"):
        plan_jobs(["a.wav", "a.en.wav"], Path(), options, force=True)
    with pytest.raises(OutputError, match=r"would overwrite the input a\.txt"):
        plan_jobs(["a.txt"], Path(), Options(), "txt", force=True)
    with pytest.raises(OptionError, match="'doc'; the formats are"):
        plan_jobs(["a.wav"], Path(), options, "srt,doc")
    with pytest.raises(OptionError, match="a transcript has no sound"):
        plan_jobs(["a.wav"], Path(), Options(), "wav")
    assert len(plan_jobs(["a.wav", "./a.wav", Path("a.wav").absolute()], Path("out"), options)) == 1


@pytest.mark.parametrize("formats", ["srt,json", "srt"])
def test_finished_work_is_skipped_until_input_options_or_files_change(run, formats):
    def skipped(**options):
        (outcome,) = run("a.txt", formats=formats, **options)
        assert outcome.error is None
        return outcome.skipped

    assert [skipped(), skipped(), skipped(force=True)] == [False, True, False]
    Path("a.txt").write_text("Good evening.")
    assert not skipped() and "evening" in Path("out/a.en.srt").read_text()
    Path("out/a.en.srt").unlink()
    assert [skipped(), skipped(subtitles="both"), skipped(subtitles="both")] == [False, False, True]


def test_a_large_input_that_is_touched_is_skipped_and_one_that_changes_is_not(run):
    path = write_wav(Path("b.wav"), np.zeros(520_000), 192_000)
    assert [run(path, formats="srt")[0].skipped for _ in range(2)] == [False, True]
    path.touch()
    assert run(path, formats="srt")[0].skipped
    write_wav(path, np.full(520_000, 0.001), 192_000)
    assert not run(path, formats="srt")[0].skipped


def test_files_of_an_earlier_run_with_other_formats_are_still_known(run):
    run("a.txt", formats="srt,json")
    run("a.txt", formats="vtt", subtitles="both")
    (outcome,) = run("a.txt", formats="srt,vtt,json")
    assert outcome.document and listing() == ["a.en.json", "a.en.srt", "a.en.vtt"]


@pytest.mark.parametrize("name", ["a.en.srt", "a.en.json"])
def test_what_a_person_edited_is_replaced_only_by_force(run, name):
    run("a.txt", formats="srt,json")
    path = Path("out", name)
    path.write_text(path.read_text().replace("morning", "day"))
    before = contents()
    assert f"{name} was edited" in str(run("a.txt", formats="srt,json", prosody="off")[0].error)
    assert contents() == before
    assert run("a.txt", formats="srt,json", force=True)[0].document
    assert "morning" in path.read_text()


def test_what_a_person_or_another_input_made_is_not_replaced(run):
    Path("a.en.srt").write_text("mine")
    assert "did not write it" in str(run("a.txt", folder=".", formats="srt")[0].error)
    run("a.txt", formats="json")
    Path("a.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nHello.")
    assert "was made from a.txt" in str(run("a.vtt", formats="json")[0].error)


def test_an_excerpt_neither_poses_as_a_full_run_nor_replaces_one(run):
    cues = (f"00:00:{n}0,000 --> 00:00:{n}2,000\n{text}\n\n" for n, text in enumerate(LINES))
    Path("b.srt").write_text("".join(cues))
    (excerpt,) = run("b.srt", start=9, end=15)
    assert [s.target.start for s in excerpt.document.sentences] == [1]
    assert Path("out/b.en.srt").read_text().startswith("1\n00:00:01,")
    assert len(run("b.srt")[0].document.sentences) == 3
    full = contents()
    (excerpt,) = run("b.srt", end=5, formats="srt,json")
    assert excerpt.files[0].name == "b.en.preview.srt" and contents().items() > full.items()


def test_a_corrected_transcript_is_an_input(run):
    (transcript,) = run("a.txt", to=None)
    assert listing() == ["a.json"]
    path = transcript.files[0]
    path.write_text(path.read_text().replace("Good morning.", "Good *night*."))
    run(path, formats="txt")
    assert Path("out/a.en.txt").read_text() == "Good *night*.\n"


def test_after_an_interruption_finished_sentences_are_not_spoken_again(
    run, said_aloud, monkeypatch
):
    Path("a.txt").write_text("\n".join(LINES))
    run("a.txt", folder="whole")
    cancel, speak = threading.Event(), SteeredVoice.speak
    said_aloud.clear()
    with monkeypatch.context() as patch, pytest.raises(CancelledError):
        patch.setattr(SteeredVoice, "speak", lambda *args: (speak(*args), cancel.set())[0])
        run("a.txt", cancel=cancel)
    assert [path.name for path in Path("out").iterdir()] == [".a.en.work"]
    kept = len(list(Path("out").glob(".a.en.work/cache/*/[!.]*")))
    said_aloud.clear()
    run("a.txt")
    assert kept > 1 and len(said_aloud) < 3 and contents() == contents("whole")


DIES = """
import os, sys
from pathlib import Path
from vivavoce.jobs.batch import run_jobs
from vivavoce.pipeline import Pipeline

move = Path.replace
Path.replace = lambda a, b: os._exit(9) if str(b) == "out/a.en.json" else move(a, b)
list(run_jobs(Pipeline(to="en", language="en", recognizer="base"), ["a.txt"], "out"))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="names a path with a slash")
def test_a_kill_between_two_files_is_recovered_from(run, said_aloud):
    run("a.txt")
    Path("a.txt").write_text("Good evening.")
    assert subprocess.run([sys.executable, "-c", DIES], check=False).returncode == 9
    assert "evening" in Path("out/a.en.srt").read_text()
    said_aloud.clear()
    (outcome,) = run("a.txt")
    assert outcome.document and not said_aloud
    assert listing() == ["a.en.json", "a.en.srt", "a.en.wav"]


def test_a_full_disk_is_named_and_leaves_nothing_half_written(run, said_aloud):
    resource = pytest.importorskip("resource")
    Path("b.srt").write_text("00:00:30,000 --> 00:00:32,000\nGood morning.\n")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, usual[1]))
    try:
        (outcome,) = run("b.srt")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert "cannot write" in str(outcome.error) and outcome.resumable
    assert [path.name for path in Path("out").iterdir()] == [".b.en.work"]
    assert run("b.srt")[0].document and said_aloud == ["Good morning."]


def test_two_runs_never_write_the_same_files(run):
    with workspace(Path("out/a.en"), "recipe"):
        assert "another run is writing" in str(run("a.txt", formats="srt")[0].error)


def test_a_damaged_cache_entry_is_forgotten():
    with workspace(Path("a"), "recipe") as work:
        work.put("key", b"value")
        assert work.get("key") == b"value" and work.get("other") is None
        (entry,) = work.cache.iterdir()
        for damaged in (entry.read_bytes()[:-1], b""):
            entry.write_bytes(damaged)
            assert work.get("key") is None


def test_a_video_format_is_refused_for_an_input_without_a_picture(run):
    write_wav(Path("b.wav"), tone(1))
    assert "has no picture" in str(run("b.wav", formats="mp4")[0].error)
    assert not Path("out").exists()


def test_an_unsupported_target_is_refused_once_for_a_whole_archive(run):
    paths = [write_wav(Path(f"{name}.wav"), tone(1)) for name in "bc"]
    with pytest.raises(UnsupportedError, match="no model translates into mdw"):
        run(*paths, to="mdw", language=None)


def test_a_fault_on_one_input_does_not_end_the_batch(run, monkeypatch):
    Path("b.txt").write_text(LINES[1])
    work = targets.run_job
    monkeypatch.setattr(
        targets, "run_job", lambda p, job, c: work(p, job, c) if "b" in job.input.name else 1 / 0
    )
    failed, done = run("a.txt", "b.txt", formats="txt")
    assert "ZeroDivisionError" in str(failed.error) and done.document


def test_long_recordings_take_turns_and_short_ones_do_not(run, monkeypatch):
    meetings = {
        seconds: threading.Barrier(2, timeout=60 if seconds == 1 else 0.3) for seconds in (1, 100)
    }
    paths = [
        write_wav(Path(f"{s}.{n}.wav"), np.zeros(s * 1000), 1000) for s in meetings for n in "ab"
    ]

    def meet(_, job, __):
        meetings[int(job.input.name.split(".")[0])].wait()
        return Outcome(job.input)

    monkeypatch.setattr(targets, "run_job", meet)
    assert [outcome.error is None for outcome in run(*paths)] == [True, True, False, False]


def test_only_speech_whose_words_stay_keeps_its_own_sound(run, said_aloud):
    write_wav(Path("b.wav"), tone(3))

    def dubbed(text, spoken, **options):
        sentence = Sentence(line(text, 0.5, 2.5, spoken), id=1)
        write_document(Path("b.json"), Document(Media("b.wav", 3), sentences=(sentence,)))
        (outcome,) = run("b.json", formats="wav,json", force=True, **options)
        return outcome.document.sentences[0].target

    target = dubbed("他们*仍在*努力确定规模", "zh", to="zh-TW")
    assert (target.language, target.text, target.start) == ("zh-TW", "他們*仍在*努力確定規模", 0.5)
    assert amount(load("out/b.zh-TW.wav", 1, 2), 440, 16_000) == pytest.approx(0.3, abs=0.01)
    assert render("out/b.zh-TW.json").document.sentences[0].target == target
    assert dubbed("Please take *the* seat", "en").text == "Please take *the* seat"
    assert not said_aloud
    Path("book.txt").write_text("Please take a seat.")
    target = dubbed("please take a seat", "en", phrasebook="book.txt")
    assert [target.text] == said_aloud == ["Please take a seat."]
