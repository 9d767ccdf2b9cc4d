"""The Python API, on the repository's synthetic example, so these run without any corpus."""

import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sentences import said

import vivavoce
from vivavoce import Pipeline, plugins
from vivavoce.audio.decode import load
from vivavoce.document import Delivery
from vivavoce.errors import CancelledError, InputError, OptionError, UnsupportedError
from vivavoce.models.store import Store
from vivavoce.protocols import RATE, Translation

(EXAMPLE,) = (Path(__file__).parents[1] / "examples").glob("*.opus")


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(to="en")


@pytest.fixture(scope="module")
def thrice():
    return np.tile(np.pad(load(EXAMPLE), (0, RATE)), 3), RATE


def stressed(line):
    return [index for index, word in enumerate(line.words) if word.stressed]


def test_the_stressed_word_arrives_and_nothing_is_printed_or_written(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (sentence,) = vivavoce.translate(EXAMPLE, to="en").sentences
    (origin,), (landing,) = stressed(sentence.source), stressed(sentence.target)
    assert (origin, landing) in sentence.links
    assert sentence.source.language != sentence.target.language == "en"
    assert sentence.target.start == pytest.approx(sentence.source.start, abs=0.01)
    assert sentence.confidence > 0.6
    assert not sentence.flags
    assert list(tmp_path.iterdir()) == []
    assert capfd.readouterr() == ("", "")


def test_each_prosody_mode_adds_what_it_names(pipeline):
    off, duration, full = (
        pipeline.replace(prosody=mode, timing="natural").run(EXAMPLE).sentences[0].target
        for mode in ("off", "duration", "full")
    )
    (index,) = stressed(full)
    plain, longer, whole = (line.words[index] for line in (off, duration, full))
    assert (plain.profile, off.delivery) == (None, Delivery())
    assert longer.profile.stretch[0] > 0 == longer.profile.gain_db[0] == longer.profile.pitch_st[0]
    assert min(whole.profile.stretch + whole.profile.gain_db + whole.profile.pitch_st) > 0


def test_sentences_stream_in_order_with_their_speech(pipeline, thrice):
    run = pipeline.start(thrice)
    results = list(run)
    assert [sentence.id for sentence, _ in results] == [1, 2, 3]
    for sentence, speech in results:
        target = sentence.target
        assert len(speech.samples) / speech.rate == pytest.approx(
            target.end - target.start, abs=2e-3
        )
        assert all(target.start <= word.start <= word.end <= target.end for word in target.words)
    assert all(a.target.end <= b.target.start for a, b in pairwise(run.document.sentences))
    assert set(run.document.models) == {"recognizer", "translator", "voice"}


def test_threads_that_share_a_pipeline_get_the_result_of_one(pipeline):
    alone = pipeline.run(EXAMPLE)
    assert list(pipeline.each([EXAMPLE] * 3, pipeline.run)) == [alone] * 3


def test_a_preview_keeps_the_recordings_clock(pipeline, thrice):
    third = len(thrice[0]) / 3 / RATE
    preview = pipeline.replace(start=third - 0.2, end=2 * third - 0.2)
    (sentence,) = preview.run(thrice, speak=False).sentences
    assert third - 0.05 < sentence.source.start < sentence.source.end < 2 * third
    with pytest.raises(OptionError, match="long, so nothing starts at 90"):
        pipeline.replace(start=90).run(thrice)


def test_a_run_reports_progress_and_can_be_cancelled(pipeline, thrice):
    cancel, steps = threading.Event(), []
    long = np.tile(thrice[0], 20), RATE
    run = pipeline.replace(report=steps.append, speakers=1).start(long, cancel=cancel)
    next(run)
    cancel.set()
    with pytest.raises(CancelledError):
        list(run)
    assert 0 < steps[0].done < steps[0].total == pytest.approx(len(long[0]) / RATE)


def test_a_run_that_is_dropped_leaves_no_thread(pipeline, thrice):
    before = set(threading.enumerate())
    for _ in pipeline.replace(speakers=1).start((np.tile(thrice[0], 20), RATE)):
        started = set(threading.enumerate()) - before
        break
    for thread in started:
        thread.join(120)
    assert started and not any(thread.is_alive() for thread in started)


def test_samples_without_their_rate_are_refused(pipeline):
    with pytest.raises(InputError, match=r"\(samples, rate\) pair, not ndarray"):
        pipeline.run(np.zeros(RATE))


@pytest.mark.parametrize("links", [None, ((0, 0),)])
def test_any_translators_chinese_comes_in_the_script_asked_for(links):
    fixed = SimpleNamespace(
        name="fixed", translate=lambda *_: [Translation("取消闹钟", links=links)]
    )
    plugins.register("translators", "fixed", lambda: fixed)
    text = [said("Cancel the alarm", language="en")]
    (sentence,) = Pipeline(to="zh-Hant", translator="fixed").run(text, speak=False).sentences
    assert sentence.target.text == "取消鬧鐘"


def test_one_bad_input_does_not_stop_the_others(pipeline, tmp_path):
    bad, good = pipeline.each([tmp_path / "absent.wav", EXAMPLE], pipeline.run)
    assert isinstance(bad, InputError)
    assert good.sentences


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"language": "mdw", "to": "en"}, UnsupportedError, "Whisper knows .*fr"),
        ({"language": "fr", "to": "mdw"}, UnsupportedError, "Supported targets are .*en"),
        ({"to": "klingonese"}, OptionError, "is not a language"),
        ({"to": "en,fr"}, OptionError, "one target language; for en,fr, use `by_target`"),
        ({"to": "en", "prosody": "loud"}, OptionError, "full, duration, off"),
        ({"to": "en", "too": "fr"}, OptionError, "'too' is not an option"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_download(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        Pipeline(store=Store(tmp_path), **options).run(EXAMPLE)
    assert list(tmp_path.iterdir()) == []


def test_a_poorly_translated_language_is_announced_before_listening(pipeline, caplog):
    pipeline.replace(language="fr").start(EXAMPLE).close()
    assert not caplog.text
    pipeline.replace(language="zh").start(EXAMPLE).close()
    assert "whisper-small translates" in caplog.text
    assert "--quality balanced" in caplog.text


def test_a_cached_job_uses_no_network_and_none_of_the_slow_imports(pipeline, tmp_path):
    pipeline.run(EXAMPLE)
    program = """
import sys
def guard(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit("the network was used")
sys.addaudithook(guard)
import vivavoce
assert vivavoce.translate(sys.argv[1], to="en", output=sys.argv[2]).sentences
print(*sys.modules)
"""
    command = [sys.executable, "-c", program, EXAMPLE, tmp_path]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "scipy", "numba", "ctranslate2", "onnx", "huggingface_hub"}
    assert {path.suffix for path in tmp_path.glob("[!.]*")} == {".wav", ".srt", ".json"}
