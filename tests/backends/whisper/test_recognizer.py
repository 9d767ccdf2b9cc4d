"""What users of Whisper report, each with its right result, on human speech."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from recordings import tone

from vivavoce import Pipeline
from vivavoce.audio.decode import load
from vivavoce.audio.noise import mix
from vivavoce.backends.whisper.engine import DecodingTask, Whisper, choices
from vivavoce.backends.whisper.network import Prediction
from vivavoce.backends.whisper.search import Task, search
from vivavoce.backends.whisper.timing import _monotonic_entries
from vivavoce.evaluate.metrics.text import normalized
from vivavoce.listen.windows import speech_windows
from vivavoce.models.catalogue import catalogue
from vivavoce.prosody.stress import StressModel
from vivavoce.protocols import RATE, Clip


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


@pytest.fixture(scope="module")
def prompt(data):
    return lambda name: load(data / f"prompts/audio/{name}.opus")


def hear(pipeline, *parts, **options):
    """The sentences in some sounds, with seconds of silence between them."""
    sound = [np.zeros(round(p * RATE), "f4") if np.isscalar(p) else p for p in parts]
    return pipeline.replace(**options).run((np.concatenate(sound), RATE), speak=False).sentences


def text(sentences):
    return normalized(" ".join(sentence.source.text for sentence in sentences), "en")


def test_zeros_hiss_and_chords_have_no_words(pipeline):
    hiss = np.random.default_rng(0).normal(0, 0.05, 30 * RATE).astype("f4")
    chord = sum(tone(30, hz, level=0.1) for hz in (220, 277, 330))
    assert [hear(pipeline, sound) for sound in (30, hiss, chord)] == [(), (), ()]


@pytest.mark.parametrize(
    "name", ["restaurant", "music_song", "music_jazz", "music_strings", "city"]
)
def test_music_and_crowds_have_no_words(pipeline, data, name):
    assert hear(pipeline, load(data / f"noise/audio/{name}.opus", 0, 30)) == ()


@pytest.mark.parametrize("gap_s", [0.4, 20])
def test_a_phrase_is_written_as_often_as_it_was_said(pipeline, prompt, gap_s):
    phrase = prompt("en_vm-nobodyavail")
    assert text(hear(pipeline, phrase, gap_s, phrase)).count("nobody is available") == 2


def test_repeated_words_are_all_kept(pipeline, prompt):
    no, five, one = map(prompt, ["en_vm-no", "en_digits_5", "en_digits_1"])
    assert text(hear(pipeline, no, no, no, language="en")) == "no no no"
    assert text(hear(pipeline, five, five, five, one, language="en")).replace(" ", "") == "5551"


def test_french_is_found_after_music_and_a_foreign_greeting(pipeline, prompt, data):
    music = load(data / "noise/audio/music_jazz.opus", 0, 35)
    parts = music, prompt("en_auth-thankyou"), 1.5, prompt("fr_vm-nobox"), 1, prompt("fr_vm-intro")
    sentences = hear(pipeline, *parts, recognizer="base")
    assert {s.source.language for s in sentences if s.source.start > 37} == {"fr"}


def test_each_sentence_is_heard_in_its_own_language(pipeline, prompt, data):
    (german,) = data.glob("emphasis/audio/de_*_A03.flac")
    parts = prompt("en_conf-onlyperson"), 0.3, load(german), prompt("en_vm-nobodyavail")
    sentences = hear(pipeline, *parts, to="en")
    assert [sentence.source.language for sentence in sentences] == ["en", "de", "en"]
    assert "Netherlands" in sentences[1].target.text
    assert sentences[0].target.text == sentences[0].source.text


def test_a_language_that_changes_between_quick_sentences_is_followed(pipeline, data):
    def said(name):
        samples = load(data / f"emphasis/audio/{name}.flac")
        loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
        return samples[loud[0] : loud[-1]]

    english, french, again = map(said, ["en_male_A04", "fr_male_B06", "en_male_B02"])
    sentences = hear(pipeline, english, 0.25, french, 0.25, again)
    assert [sentence.source.language for sentence in sentences] == ["en", "fr", "en"]


def test_no_sentence_is_lost_under_a_street_as_loud_as_the_voice(pipeline, data):
    clips = [load(data / f"emphasis/audio/fr_male_A0{n}.flac") for n in (1, 2, 4)]
    street = load(data / "noise/audio/train.opus", end=20)
    sentences = hear(pipeline, mix(np.concatenate(clips), street, -3, np.random.default_rng(0)))
    for start, end in pairwise(np.cumsum([0, *map(len, clips)]) / RATE):
        assert any(s.source.start < (start + end) / 2 + 0.5 < s.source.end + 1 for s in sentences)
    assert text(sentences).startswith("tout le monde")


def test_a_barking_dog_has_no_words(pipeline, data):
    heard = hear(pipeline, load(data / "music/dog_bark.opus", end=25))
    assert not any(sentence.source.words for sentence in heard)


def test_whisper_would_describe_a_bark_and_not_speech(data):
    engine, task = Whisper.load("small"), DecodingTask("transcribe")
    (bark,) = speech_windows([load(data / "music/dog_bark.opus", 5, 8.5)])
    (speech,) = speech_windows([load(data / "prompts/audio/en_vm-goodbye.opus")])
    assert bark.doubtful
    assert not speech.doubtful
    texts = [
        engine.decode(engine.encode_to_decode(clip.samples), "en", [task])[0][0]
        for clip in (bark, speech)
    ]
    assert engine.caption_chance(texts[0]) > 0.1 > engine.caption_chance(texts[1])


@pytest.mark.parametrize(("margin", "tokens", "rows"), [(0.1, (0,), 1), (1.5, (1,), 2)])
def test_a_beam_widens_only_within_its_margin(margin, tokens, rows):
    """Token 0 is likelier at first, but only token 1 leads to a sure end."""
    after = {9: [0.5, 0.4, 0.05, 0.05], 0: [0.1, 0.1, 0.1, 0.5], 1: [0.01, 0.01, 0.01, 0.97]}
    steps = search([Task([9], 3, margin=margin)], 3, np.zeros(0, int), 5)
    step, widths = next(steps), []
    with pytest.raises(StopIteration) as stop:
        while True:
            widths.append(len(step.tokens))
            scores = np.log([after[row[-1]] for row in step.tokens])
            step = steps.send(Prediction(scores, np.zeros((len(scores), 1, 1))))
    assert (stop.value.value[0][0].tokens, widths) == (tokens, [1, rows])


@pytest.mark.parametrize("seconds", [6, 6.2])  # At 6.2 s, Whisper's first try may be a loop.
def test_cantonese_is_written_as_it_is_spoken(pipeline, data, seconds):
    heard = hear(pipeline, load(data / "talk/d1.opus", end=seconds), language="yue")
    written = "".join(sentence.source.text for sentence in heard).replace("*", "")
    assert "鍾意" in written and "系" not in written


def test_the_last_word_does_not_run_on_into_music(pipeline, prompt):
    phrase = prompt("en_vm-nobodyavail")
    spoken_s = len(phrase) / RATE
    chord = np.pad(sum(tone(6, hz, level=0.05) for hz in (440, 554, 660)), (len(phrase) - RATE, 0))
    sound = chord + np.pad(phrase, (0, len(chord) - len(phrase)))
    heard = pipeline.replace(language="en").recognize(Clip(sound)).windows
    ends = [word.end for window in heard for word in window.sentence.source.words]
    assert spoken_s - 1 < max(ends) < spoken_s + 1.5


def test_twelve_numbered_sentences_and_a_one_word_answer_are_all_there(pipeline, prompt):
    parts = []
    for number in range(1, 13):
        parts += [prompt(f"en_digits_{number}"), prompt("en_vm-nomore"), 1.5]
        parts += [prompt("en_vm-goodbye"), 1.2] if number == 6 else []
    heard = text(hear(pipeline, *parts, language="en", recognizer="base"))
    assert "".join(filter(str.isdigit, heard)) == "".join(map(str, range(1, 13)))
    assert heard.count("no more messages") == 12
    assert "goodbye" in heard


def test_no_word_spans_a_gap_or_reads_as_stressed_for_it(pipeline, prompt):
    first, second = prompt("en_digits_day-0"), prompt("en_digits_mon-1")
    words = [w for s in hear(pipeline, first, 3, second, language="en") for w in s.source.words]
    assert len(words) == 2
    assert words[0].end <= len(first) / RATE + 0.05
    assert words[1].start >= len(first) / RATE + 2.95
    assert not any(word.stressed for word in words)


def test_quiet_speech_gives_the_same_words(pipeline, prompt):
    clean = prompt("fr_vm-nobodyavail")
    quiet = np.round(clean * 0.01 * 32768) / np.float32(32768)
    assert text(hear(pipeline, quiet)) == text(hear(pipeline, clean)) != ""


def test_mandarin_comes_in_one_script_without_spaces(pipeline, data):
    speech = load(data / "fleurs/audio/fleurs_zh_001.opus")
    assert "他们仍在努力" in hear(pipeline, speech)[0].source.text.replace("*", "")
    assert "他們仍在努力" in hear(pipeline, speech, language="zh-TW")[0].source.text.replace(
        "*", ""
    )


def test_words_are_timed_close_to_the_corpus_alignment(pipeline, data):
    rows = map(json.loads, (data / "emphasis/manifest.jsonl").read_text("utf-8").splitlines())
    misses = []
    for row in [r for r in rows if r["language"] == "en" and r["sentence"] in ("A02", "A04")]:
        sentences = hear(pipeline, load(data / "emphasis" / row["audio"]), language="en")
        words = [word for sentence in sentences for word in sentence.source.words]
        assert all(a.start < a.end <= b.start for a, b in pairwise(words))
        assert abs(words[-1].end - row["word_times"][-1][1]) < 0.2
        if len(words) == len(row["word_times"]):
            misses += [abs(w.start - t[0]) for w, t in zip(words, row["word_times"], strict=True)]
    assert np.median(misses) < 0.04


@pytest.mark.parametrize("seed", range(20))
def test_a_planted_alignment_is_recovered(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 12, rng.integers(1, 15))
    planted = np.repeat(np.eye(len(lengths)), lengths, axis=1)
    entries = _monotonic_entries(planted + rng.normal(0, 0.05, planted.shape))
    assert entries.tolist() == [0, *np.cumsum(lengths)[:-1]]


def test_a_size_without_stress_weights_hears_stress_through_another(monkeypatch):
    """Base plays the large size, which is too big to download here."""
    monkeypatch.setitem(choices("base")[0].details, "described_by", "whisper-small")
    example = Path(__file__).parents[3] / "examples" / "concert.opus"
    document = Pipeline(recognizer="base").run(example)
    assert document.models["recognizer"] == "whisper-base"
    words = [word for sentence in document.sentences for word in sentence.source.words]
    assert [word.text for word in words if word.stressed] == ["dimanche"]


def test_every_size_in_the_catalogue_has_weights_for_stress():
    for model in catalogue("recognizer"):
        name = model.details.get("described_by", model.name)
        assert StressModel.load(name)
