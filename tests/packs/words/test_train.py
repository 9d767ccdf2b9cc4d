"""Packs trained on people's digits, from the corpus check to the whole pipeline."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from typer.testing import CliRunner

from vivavoce import translate
from vivavoce.audio import pitch
from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.audio.noise import mix
from vivavoce.backends.synthesis.psola import retime
from vivavoce.cli.train import app
from vivavoce.document import Flag, Profile, Sentence
from vivavoce.errors import CancelledError, InputError, OptionError, UnsupportedError
from vivavoce.evaluate.metrics.prosody import MeasuredSpeech, rises
from vivavoce.evaluate.references import References
from vivavoce.evaluate.run import score_pipeline
from vivavoce.formats.corpus import Row, read_corpus, write_corpus
from vivavoce.formats.pack import Pack
from vivavoce.jobs.render import render
from vivavoce.packs.words.recognizer import WordRecognizer
from vivavoce.packs.words.train.prosody import train_prosody
from vivavoce.packs.words.train.recognizer import train_recognizer
from vivavoce.packs.words.train.voice import train_voice
from vivavoce.packs.words.translator import WordTranslator
from vivavoce.packs.words.voice import WordVoice
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE, Clip, Utterance
from vivavoce.text.marks import make_line, plain_line

ENGLISH = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
FRENCH = {1: "un", 3: "trois", 5: "cinq", 8: "huit"}


@pytest.fixture(scope="module")
def string(data):
    """Digits joined from one speaker's take, with one of them longer and louder."""

    def string(digits, take=0, speaker="jackson", stressed=None, strength=1.0):
        parts = []
        for place, digit in enumerate(digits):
            if speaker == "June":
                samples = load(data / "prompts" / "audio" / f"fr_digits_{digit}.opus")
            else:
                samples = load(data / "digits" / "audio" / f"{digit}_{speaker}_{take}.flac")
            samples = samples * np.float32(0.03 / samples.std())
            if place == stressed:
                ends = np.array([0, len(samples)])
                samples = retime(samples, RATE, ends, ends * 1.5**strength) * 2**strength
            parts.append(np.pad(samples, (0, 600)))
        return np.pad(np.concatenate(parts), 3200)

    return string


@pytest.fixture(scope="module")
def singles(data, tmp_path_factory):
    """Eight training takes of each of one speaker's digits, at 8 kHz, and five test takes."""
    corpus = tmp_path_factory.mktemp("singles") / "manifest.jsonl"
    rows = read_corpus(data / "digits")
    write_corpus(corpus, (r for r in rows if "jackson" in r.id and int(r.id.split("_")[2]) < 13))
    return corpus


@pytest.fixture(scope="module")
def parallel(string, tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("parallel"), np.random.default_rng(0), []
    for number in range(32):
        digits, stressed, strength = rng.choice(list(FRENCH), 3), number % 3, rng.uniform(0.6, 1.3)
        texts, paths = [], [folder / f"{number}.en.wav", folder / f"{number}.fr.wav"]
        for path, speaker, names in zip(paths, ("jackson", "June"), (ENGLISH, FRENCH), strict=True):
            write_audio(path, string(digits, 5 + number, speaker, stressed, strength), RATE)
            texts.append(
                " ".join(
                    f"*{names[d]}*" if n == stressed else names[d] for n, d in enumerate(digits)
                )
            )
        rows.append(
            Row(
                id=str(number),
                audio=paths[0],
                language="en",
                text=texts[0],
                translations={"fr": texts[1]},
                target_audio=paths[1],
            )
        )
    write_corpus(folder / "manifest.jsonl", rows)
    return folder


@pytest.fixture(scope="module")
def pack(singles, parallel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "digits"
    for arguments in (
        ["recognizer", singles],
        ["voice", parallel, "--to", "fr"],
        ["prosody", parallel],
    ):
        result = CliRunner().invoke(
            app, [*map(str, arguments), "-o", str(folder)], catch_exceptions=False
        )
        assert f"--pack {folder}" in result.output
    return Pack.open(folder)


def heard(pack, samples, **settings):
    (utterance,) = WordRecognizer(pack.part("recognizer"), **settings).recognize(
        [Clip(samples, 10.0)]
    )
    return utterance.sentence


def errors(pack, string, treat=lambda samples: samples, speaker="jackson", **settings):
    """In fifty digits that were not trained on."""
    orders = [np.random.default_rng(take).permutation(10) for take in range(5)]
    clips = [Clip(treat(string(digits, take, speaker))) for take, digits in enumerate(orders)]
    found = WordRecognizer(pack.part("recognizer"), **settings).recognize(clips)
    words = [word.text for utterance in found for word in utterance.sentence.source.words]
    return Levenshtein.distance(words, [ENGLISH[digit] for digit in np.concatenate(orders)])


def test_single_words_teach_connected_ones_and_test_rows_are_left_out(pack, string):
    assert pack.facts("recognizer")["recordings"] == 80
    assert errors(pack, string) <= 2
    assert errors(pack, string, denoise=False) <= 2


def test_words_are_timed_in_the_recording_and_heard_as_often_as_said(pack, string):
    samples = string([5, 5, 5, 1])
    sentence = heard(pack, samples)
    assert sentence.source.text == "five five five one"
    assert sentence.source.start == pytest.approx(10.2, abs=0.06)
    assert sentence.source.end == pytest.approx(10 + len(samples) / RATE - 0.24, abs=0.1)
    assert sentence.confidence > 0.8
    assert not sentence.flags
    assert heard(pack, samples / 100).source.text == sentence.source.text


def test_noise_treatment_halves_the_errors_in_unheard_babble(pack, string, data):
    noise = load(data / "noise" / "audio" / "restaurant.opus")

    def noisy(samples):
        return mix(samples, noise, 8, np.random.default_rng(0))

    treated = errors(pack, string, noisy)
    assert treated <= 8
    assert treated <= errors(pack, string, noisy, baseline=True, denoise=False) / 2


def test_other_speech_silence_and_hiss_give_no_digits(pack, data):
    sentence = heard(pack, load(read_corpus(data / "librispeech")[0].audio, end=5))
    assert not sentence.source.words
    assert sentence.flags == (Flag.UNCLEAR,)
    assert not heard(pack, np.zeros(RATE, np.float32)).source.words
    assert not heard(
        pack, np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32)
    ).source.words


def test_a_short_foreign_word_is_rejected_or_flagged(pack, data):
    rows = [row for row in read_corpus(data / "prompts") if len(row.text.split()) == 1]
    rows = [row for row in rows if "digits" not in row.id][2::8]
    sentences = [heard(pack, np.pad(load(row.audio), 3200)) for row in rows]
    assert len(rows) > 30
    assert np.mean([bool(s.flags or not s.source.words) for s in sentences]) >= 0.9


@pytest.mark.parametrize("stressed", range(3))
def test_the_stressed_digit_is_stressed_in_the_translation_with_no_pretrained_model(
    pack, string, stressed, tmp_path, monkeypatch
):
    monkeypatch.setenv("VIVAVOCE_MODELS", str(tmp_path))
    pipeline = Pipeline(to="fr", pack=pack.folder, timing="natural", offline=True)
    readings = []
    for prosody in ("full", "off"):
        (result,) = pipeline.replace(prosody=prosody).start(
            (string([5, 8, 1], 1, stressed=stressed), RATE)
        )
        assert [word.text for word in result.speech.line.words] == ["cinq", "huit", "un"]
        readings.append(
            MeasuredSpeech.of(result.speech.samples, result.speech.rate, result.speech.line)
        )
    rise = rises(*(reading.measures for reading in readings)).sum(axis=1)
    assert rise.argmax() == stressed
    assert rise.max() > 1.5


def test_the_rules_link_each_word_and_decline_an_unknown_one(pack):
    utterances = [
        Utterance(Sentence(plain_line(text, "en"))) for text in ("Five, five one.", "five cats")
    ]
    known, unknown = WordTranslator(pack.part("prosody")).translate(utterances, "fr")
    assert (known.text, known.links) == ("cinq cinq un", ((0, 0), (1, 1), (2, 2)))
    assert (unknown.text, unknown.flags) == ("", (Flag.OUT_OF_DOMAIN,))


def test_a_glossary_adds_rules_and_prosody_needs_no_other_part(parallel, tmp_path, caplog):
    (tmp_path / "terms.csv").write_text("en,fr\nroom number,numéro de chambre\none,une\n", "utf-8")
    train_prosody(parallel, tmp_path / "pack", glossary=tmp_path / "terms.csv")
    assert "no recognizer for en" in caplog.text
    translator = WordTranslator(Pack.open(tmp_path / "pack").part("prosody"))
    (found,) = translator.translate(
        [Utterance(Sentence(plain_line("room number one five", "en")))], "fr"
    )
    assert found.text == "numéro de chambre une cinq"
    assert found.links[-2:] == ((2, 3), (3, 4))


def test_the_voice_holds_to_a_profile_and_a_pause(pack):
    voice, line = WordVoice(pack.part("voice")), plain_line("trois un trois", "fr")
    first = replace(line.words[0], profile=Profile((np.log(1.5),), (5.0,), (3.0,)), pause_s=0.4)
    styled = make_line([first, *line.words[1:]], "fr")
    neutral, speech = voice.speak(line), voice.speak(styled)
    after, before = (
        MeasuredSpeech.of(s.samples, s.rate, s.line).measures for s in (speech, neutral)
    )
    assert after[0, 0] / before[0, 0] == pytest.approx(1.5, abs=0.03)
    assert (after - before)[0, 1:] == pytest.approx([5, 3], abs=1.3)
    assert speech.line.words[1].start - speech.line.words[0].end == pytest.approx(0.4)
    assert voice.duration(styled) == pytest.approx(len(speech.samples) / speech.rate)
    assert np.array_equal(speech.samples, voice.speak(styled).samples)
    assert np.abs(speech.samples).max() < 1


def test_the_voice_says_numerals_digit_by_digit_and_names_a_word_it_lacks(pack):
    voice = WordVoice(pack.part("voice"))
    assert voice.duration(plain_line("58", "fr")) > 1.5 * voice.duration(plain_line("Cinq!", "fr"))
    assert not voice.speak(plain_line("", "fr")).line.words
    assert voice.unknown(plain_line("5,8 1/3 cinqhuit un", "fr")) == ["5,8", "1/3", "cinqhuit"]
    with pytest.raises(UnsupportedError, match="'chats'"):
        voice.speak(plain_line("cinq chats", "fr"))


def test_the_recogniser_understands_a_voice_trained_on_single_words(pack, singles, tmp_path):
    train_voice(singles, tmp_path / "pack")
    speech = WordVoice(Pack.open(tmp_path / "pack").part("voice")).speak(
        plain_line(" ".join(ENGLISH), "en")
    )
    assert heard(pack, speech.samples).source.text.split() == ENGLISH


def test_render_speaks_again_only_once_the_voice_is_retrained(singles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train_voice(singles, tmp_path / "pack")
    (tmp_path / "n.txt").write_text("one two\nthree\n")
    translate("n.txt", "en", language="en", pack="pack", output=".")
    assert render("n.en.json").respoken == ()
    train_voice(singles, tmp_path / "pack", states=8)
    assert render("n.en.json").respoken == (1, 2)


def test_the_voice_says_a_faint_s_at_the_start_of_a_word(data, tmp_path):
    """This one is 30 dB below its vowel, and lasts 0.15 s."""
    (cinco,) = (row for row in read_corpus(data / "prompts") if row.id == "es_digits_5")
    write_corpus(tmp_path / "c.jsonl", (replace(cinco, id=name) for name in "abc"))
    train_voice(tmp_path / "c.jsonl", tmp_path / "pack")
    speech = WordVoice(Pack.open(tmp_path / "pack").part("voice")).speak(plain_line("cinco", "es"))
    vowel_s = np.flatnonzero(pitch.track(speech.samples, RATE))[0] * pitch.STEP_S
    assert vowel_s - speech.line.words[0].start == pytest.approx(0.17, abs=0.06)


def test_phrases_train_a_bigram_and_no_noise_trains_only_the_baseline(parallel, string, tmp_path):
    summary = train_recognizer(parallel, tmp_path / "pack", noise="none")
    assert (summary.grammar, summary.multi_style, summary.words) == ("bigram", False, 4)
    assert (
        heard(Pack.open(tmp_path / "pack"), string([8, 3, 1, 5])).source.text
        == "eight three one five"
    )


def test_every_bad_row_is_listed_before_training(singles, tmp_path):
    good = read_corpus(singles)[2:5]
    (tmp_path / "text.wav").write_text("not sound")
    write_audio(tmp_path / "silent.wav", np.zeros(RATE, np.float32), RATE)
    faults = [
        {"audio": tmp_path / "absent.wav"},
        {"text": ""},
        {"text": "..."},
        {"text": "nought"},
        {"audio": tmp_path / "text.wav"},
        {"audio": tmp_path / "silent.wav"},
        {"text": "zero " * 30},
        {"text": "*zero"},
    ]
    rows = [*good, *(replace(good[0], id=str(n), **fault) for n, fault in enumerate(faults))]
    write_corpus(tmp_path / "bad.jsonl", rows)
    with pytest.raises(InputError) as raised:
        train_recognizer(tmp_path / "bad.jsonl", tmp_path / "pack")
    causes = [
        "is missing",
        "no text",
        "no words",
        '"nought" needs 3',
        "not an audio",
        "silent",
        "too short",
        "not closed",
    ]
    for line, (listed, cause) in enumerate(
        zip(str(raised.value).split("\n")[1:], causes, strict=True), 4
    ):
        assert f"line {line}:" in listed
        assert cause in listed
    assert not (tmp_path / "pack").exists()


def test_nothing_is_asked_of_rows_that_are_held_out_or_in_another_language(singles, tmp_path):
    rows = [row for row in read_corpus(singles) if row.text == "one"]
    lost = [Row(id="a", audio=tmp_path / "lost.wav", split="test"), Row(id="b", language="fr")]
    write_corpus(tmp_path / "c.jsonl", [*rows, *lost])
    assert train_voice(tmp_path / "c.jsonl", tmp_path / "pack", language="en").recordings == 8


def test_evaluation_names_a_row_that_was_not_understood(pack, data, tmp_path, caplog):
    row = replace(read_corpus(data / "librispeech")[0], id="other", end=5.0)
    write_corpus(tmp_path / "c.jsonl", [row])
    score_pipeline(References(tmp_path / "c.jsonl"), Pipeline(pack=pack.folder))
    assert "of row other was not understood" in caplog.text


def test_unclear_choices_are_refused_with_what_there_is(singles, data, tmp_path):
    with pytest.raises(OptionError, match=r"is in en, es, fr.*--from"):
        train_recognizer(data / "prompts", tmp_path / "pack")
    with pytest.raises(OptionError, match="no speaker 'Jill'; it has jackson"):
        train_voice(singles, tmp_path / "pack", speaker="Jill")
    with pytest.raises(OptionError, match="no translations"):
        train_prosody(singles, tmp_path / "pack")


def test_an_interrupted_run_leaves_the_pack_as_it_was(pack, singles, tmp_path):
    folder = shutil.copytree(pack.folder, tmp_path / "pack")

    def interrupt(progress):
        if progress.task == "Training word models":
            raise CancelledError

    with pytest.raises(CancelledError):
        train_recognizer(singles, folder, report=interrupt)
    assert Pack.open(folder).parts == pack.parts


def test_a_part_that_does_not_fit_together_is_named(pack, tmp_path):
    part = shutil.copytree(pack.part("recognizer"), tmp_path / "recognizer")
    (part / "words.json").write_text(json.dumps({"language": "en", "words": ["one"]}))
    with pytest.raises(InputError, match="recognizer is damaged"):
        WordRecognizer(part)
    (part / "models.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match=r"models\.safetensors is not"):
        WordRecognizer(part)
