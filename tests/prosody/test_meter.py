"""Stress detection on real speech. The shipped weights were trained on these takes, but not on
these alterations of them; `scripts/prosody` gives the figures for speech they have not seen."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, istft, sosfilt, stft

from vivavoce.audio.decode import load
from vivavoce.audio.noise import mix
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.timing import stress_states
from vivavoce.document import Delivery, Document, Media, Profile, Sentence, Word
from vivavoce.formats.document_faults import value_faults
from vivavoce.prosody.cues import measure_cues
from vivavoce.prosody.meter import Meter
from vivavoce.prosody.stress import StressModel, background, inputs
from vivavoce.protocols import RATE, Clip, Utterance
from vivavoce.text.marks import make_line
from vivavoce.text.words import bare


@pytest.fixture(scope="module")
def take(data):
    return lambda name: load(next((data / "emphasis" / "audio").glob(f"{name}.*")))


@pytest.fixture(scope="module")
def recognize():
    recognizer = WhisperRecognizer(Whisper.load("small"))
    return lambda samples, language: next(
        recognizer.recognize([Clip(samples.astype(np.float32))], language)
    )


def measured(utterance, **byproducts):
    utterance = replace(utterance, byproducts=replace(utterance.byproducts, **byproducts))
    return Meter().measure(utterance).sentence.source


def stressed(line):
    return [bare(word.text) for word in line.words if word.stressed]


@pytest.mark.parametrize(
    ("name", "words"),
    [("fr_male_A03", ["vélo"]), ("de_male_B05", ["geld"]), ("en_male_A03", ["bicycle"])],
)
def test_the_stressed_word_is_heard_and_a_neutral_take_has_none(take, recognize, name, words):
    assert [
        word.rstrip("s") for word in stressed(measured(recognize(take(f"{name}E"), name[:2])))
    ] == words
    assert stressed(measured(recognize(take(name), name[:2]))) == []


@pytest.mark.parametrize("size", ["tiny", "base"])
def test_the_smaller_whispers_have_weights_of_their_own(take, size):
    recognizer = WhisperRecognizer(Whisper.load(size))
    (utterance,) = recognizer.recognize([Clip(take("de_male_B05E"))], "de")
    assert stressed(measured(utterance)) == ["geld"]
    assert measured(utterance) != measured(utterance, encoder="another")


def test_an_unknown_recogniser_gets_the_acoustic_model(take, recognize):
    utterance = recognize(take("de_male_B05E"), "de")
    heard = measured(utterance, states=utterance.byproducts.states[:, :5], encoder="another")
    assert heard == measured(utterance, states=None)
    assert stressed(heard) == ["geld"]


def test_stress_is_heard_in_a_voice_made_a_womans(take, recognize):
    from parselmouth import Sound
    from parselmouth.praat import call

    def heard(name):
        higher = call(
            Sound(take(name).astype(float), RATE), "Change gender", 60, 400, 1.2, 230, 1, 1
        )
        return stressed(measured(recognize(higher.values[0], "en")))

    assert (heard("en_male_A06E"), heard("en_male_A05")) == (["fake"], [])


@pytest.mark.parametrize("accented", [1, 2, 3])
def test_in_a_question_the_accent_is_the_dip_before_the_high_end(accented):
    pitches = [200] * accented + [165] + [290] * (4 - accented) + [330]
    line = measured(tones(pitches, texts=["lala"] * 5 + ["lala?"]))
    assert np.argmax([word.emphasis for word in line.words]) == accented
    assert line.delivery.rise_st > 6


def test_a_question_that_is_high_from_its_first_word_on_is_still_a_question():
    utterance = tones([170] + [290] * 4 + [310], texts=["lala"] * 5 + ["lala?"])
    assert measure_cues(utterance.clip, utterance.sentence.source.words).asking == 1
    assert np.argmax([word.emphasis for word in measured(utterance).words]) == 0


def test_the_threshold_follows_a_speaker_whose_words_all_score_high_but_not_their_stresses():
    model = StressModel.acoustic()
    threshold, _, usual = model.calibration
    scores = np.r_[[usual] * 7, threshold + 0.5]
    stresses = np.tile(background(scores + 5 * np.eye(8)[-1]), 20)
    assert model.emphases(scores, 0).max() == pytest.approx(
        model.emphases(scores, 0, stresses).max()
    )
    assert model.emphases(scores, 0, stresses + 1).max() < 0.5 < model.emphases(scores, 0).max()


def inserted(samples, at_s, sound):
    return np.insert(samples, round(at_s * RATE), sound)


def prolonged(samples, word):
    from parselmouth import Sound
    from parselmouth.praat import call

    first, last = round(word.start * RATE), round(word.end * RATE)
    longer = call(
        Sound(samples[first:last].astype(float), RATE), "Lengthen (overlap-add)", 60, 600, 2
    )
    return np.concatenate([samples[:first], longer.values[0], samples[last:]])


def cough(samples):
    burst = np.random.default_rng(0).normal(size=RATE // 4) * np.exp(-np.arange(RATE // 4) / 900)
    return np.pad(sosfilt(butter(2, 2000, fs=RATE, output="sos"), burst) * samples.max(), 1600)


@pytest.mark.parametrize("name", ["fr_male_A05", "de_male_B06"])
@pytest.mark.parametrize("hardship", ["babble", "telephone", "cough", "hesitation", "drawl"])
def test_hardship_does_not_create_stress(data, take, recognize, name, hardship):
    samples = take(name)
    words = recognize(samples, name[:2]).sentence.source.words
    match hardship:
        case "babble":
            noise = load(data / "noise" / "audio" / "babble_mixed.opus")
            samples = mix(samples, noise, 10, np.random.default_rng(0))
        case "telephone":
            samples = sosfilt(butter(4, [300, 3400], "bandpass", fs=RATE, output="sos"), samples)
        case "cough":
            samples = inserted(samples, words[1].end, cough(samples))
        case "hesitation":
            samples = prolonged(inserted(samples, words[1].end, np.zeros(RATE // 2)), words[1])
        case "drawl":
            samples = prolonged(samples, words[-1])
    assert stressed(measured(recognize(samples, name[:2]))) == []


def test_a_drawl_does_not_make_a_words_states_count_for_more():
    def rows(seconds):
        utterance = tones([120] * 3, seconds)
        cues = measure_cues(utterance.clip, utterance.sentence.source.words)
        return inputs(np.zeros((3, 0)), cues, np.eye(3))

    assert rows(0.5) == pytest.approx(rows(0.8)) and rows(0.2)[0, 1] < rows(0.5)[0, 1]


def test_a_click_before_a_sentence_does_not_take_its_first_word(take, recognize):
    words = measured(recognize(take("en_male_B04E"), "en")).words
    assert (words[0].start, words[0].end) == pytest.approx((0.95, 1.53), abs=0.1)
    assert not words[0].pause_s


def test_a_long_silence_is_a_pause_and_stresses_neither_side(take, recognize):
    samples = take("fr_male_A05")
    before = recognize(samples, "fr").sentence.source.words[1]
    line = measured(recognize(inserted(samples, before.end, np.zeros(3 * RATE)), "fr"))
    assert [round(word.pause_s) for word in line.words[:3]] == [0, 3, 0]
    assert stressed(line) == []


def test_a_whisper_is_measured_without_pitch(take, recognize):
    samples = take("en_male_A03")
    envelope = np.abs(stft(samples, nperseg=64)[2])  # Frames too short to hold harmonics.
    noise = stft(np.random.default_rng(0).normal(size=len(samples)), nperseg=64)[2]
    whispered = istft(envelope * noise * np.minimum(np.arange(33) / 4, 1)[:, None], nperseg=64)[1]
    line = measured(recognize(whispered, "en"))
    assert line.words and line.delivery.rise_st == 0
    assert all(0 <= w.emphasis <= 1 and np.isfinite(w.profile.pitch_st[0]) for w in line.words)


def tones(pitches_hz, seconds=0.3, gain=0.1, texts=None, speaker="A"):
    """A word for each pitch, as a buzz that swells and fades."""
    length = round(seconds * RATE)
    phase = np.cumsum(np.repeat(pitches_hz, length)) / RATE
    samples = gain * (phase % 1 - 0.5) * np.tile(np.hanning(length) ** 0.5, len(pitches_hz))
    words = [
        Word(text, k * seconds, (k + 1) * seconds)
        for k, text in enumerate(texts or ["lala"] * len(pitches_hz))
    ]
    return Utterance(
        Sentence(make_line(words, "en"), speaker=speaker), Clip(samples.astype(np.float32))
    )


def test_silence_within_a_words_times_does_not_dilute_its_states():
    clip = Clip(np.pad(tones([120], 0.4).clip.samples, (0, RATE)), start=5.0)
    states = np.repeat([[1.0], [0.0]], [21, 50], axis=0).astype(np.float32)
    words = [Word("la", 5.0, 6.0), Word("hush", 6.0, 9.0)]
    assert stress_states([states], words, clip)[:, 0] == pytest.approx([1, 0], abs=0.01)


def test_a_word_that_ends_in_creak_keeps_its_length_and_is_followed_by_no_pause():
    texts = ["lala", "lala", "lalalala", "lala"]
    voiced = tones([120] * 4, 0.6, texts=texts)
    samples, rough = voiced.clip.samples.copy(), slice(round(1.4 * RATE), round(1.8 * RATE))
    samples[rough] = np.random.default_rng(0).normal(0, 0.01, len(samples[rough]))
    line = measured(replace(voiced, clip=Clip(samples)))
    assert line.delivery.pace == pytest.approx(measured(voiced).delivery.pace, abs=0.01)
    assert not any(word.pause_s for word in line.words)


def test_one_word_is_never_stressed_and_silence_breaks_nothing():
    assert stressed(measured(tones([300]))) == []
    assert stressed(measured(tones([100] * 4, gain=0))) == []


def test_pace_and_a_final_rise_are_measured():
    slow, fast = (measured(tones([120] * 8, seconds)).delivery for seconds in (0.4, 0.25))
    assert fast.pace / slow.pace == pytest.approx(1.6, rel=0.05)
    assert fast.rise_st == pytest.approx(0, abs=0.2)
    assert measured(tones([120] * 7 + [160], 0.2)).delivery.rise_st == pytest.approx(5, abs=0.3)


def test_loudness_is_relative_to_each_speakers_own_norm():
    meter = Meter()

    def gain_db(**how):
        return meter.measure(tones([120] * 8, **how)).sentence.source.delivery.gain_db

    assert [gain_db(), gain_db()] == [0, 0]
    assert gain_db(gain=0.2) == pytest.approx(6, abs=0.5)
    assert gain_db(gain=0.2, speaker="B") == 0


def test_pitch_range_is_the_sentences_own_and_height_is_against_the_speakers_norm():
    meter = Meter()
    *_, usual, shouted = (
        meter.measure(tones(pitches * 4)).sentence.source.delivery
        for pitches in [[110, 130]] * 4 + [[150, 240]]
    )
    assert (usual.range_st, shouted.range_st) == pytest.approx((2.9, 8.1), abs=0.5)
    assert abs(usual.pitch_st) < 0.5 and shouted.pitch_st > 5


def test_a_speakers_pitch_is_not_taken_from_a_greeting():
    said = [
        tones([250]),
        tones([100] * 3, speaker="B"),
        tones([120] * 8),
        tones([0] * 8, speaker="C"),
    ]
    heard = [(u.sentence.speaker, speaker.pitch_hz) for u, speaker in Meter().hear(said)]
    low, usual = pytest.approx(100, abs=1), pytest.approx(120, abs=1)
    assert heard == [("A", usual), ("B", low), ("A", usual), ("C", None)]


@pytest.mark.parametrize(("words", "read"), [(1, 4), (8, 1)])
def test_only_a_few_short_sentences_wait_for_the_next(words, read):
    said = iter([tones([120] * words)] * 10)
    next(Meter().hear(said))
    assert len(list(said)) == 10 - read


def test_a_word_models_profiles_are_kept_and_give_the_emphasis():
    utterance = tones([120] * 3)
    profiles = [Profile(), Profile((0.4,) * 16, (6.0,) * 16), Profile()]
    words = [
        replace(w, profile=p)
        for w, p in zip(utterance.sentence.source.words, profiles, strict=True)
    ]
    line = replace(make_line(words, "en"), delivery=Delivery(pace=1.1))
    heard = measured(replace(utterance, sentence=Sentence(line)))
    assert [word.profile for word in heard.words] == profiles
    assert (heard.text, heard.delivery.pace) == ("lala *lala* lala", 1.1)


@pytest.mark.parametrize(
    ("gain", "higher", "gap_s", "text"),
    [
        (1, 1, 0.15, "581"),
        (3, 1.7, 0.15, "5*8*1"),
        (3, 1.7, 0, "5-*8*-1"),
        (3, 1.7, 0, "581"),  # It could be an amount, which must not be read digit by digit.
    ],
)
def test_digits_said_one_by_one_are_split_for_a_stress(data, gain, higher, gap_s, text):
    from parselmouth import Sound
    from parselmouth.praat import call

    five, eight, one = (
        load(data / "digits" / "audio" / f"{digit}_jackson_0.flac") for digit in (5, 8, 1)
    )
    five, eight, one = (digit / np.abs(digit).max() / 4 for digit in (five, eight, one))
    raised = call(
        Sound(eight.astype(float), RATE), "Change gender", 60, 400, 1, 110 * higher, 1, higher
    )
    samples = np.concatenate(
        [five, np.pad(gain * raised.values[0], round(gap_s * RATE)), one]
    ).astype(np.float32)
    line = make_line([Word(text.replace("*", ""), 0, len(samples) / RATE)], "en")
    assert measured(Utterance(Sentence(line), Clip(samples))).text == text


@pytest.fixture(autouse=True)
def seeded_praat():
    """Its resynthesis cuts unvoiced sound at random."""
    from parselmouth.praat import run

    run("random_initializeWithSeedUnsafelyButPredictably (0)")


@pytest.mark.parametrize("seconds", [0.02, 6.0])
def test_mistimed_words_give_a_pace_that_a_document_can_hold(seconds):
    words = [Word("Oh,", 0, seconds), Word("sunburn.", seconds, 2 * seconds)]
    clip = Clip(np.zeros(13 * RATE, np.float32))
    sentence = Meter().measure(Utterance(Sentence(make_line(words, "en")), clip)).sentence
    assert not list(value_faults(Document(Media(), {}, {}, (sentence,))))
