from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce import Pipeline
from vivavoce.audio.decode import resample
from vivavoce.audio.pitch import semitones, track
from vivavoce.backends.synthesis.controls import Melody
from vivavoce.document import Delivery, Profile, Speaker
from vivavoce.dub.voices import Voices
from vivavoce.errors import ModelUnavailableError
from vivavoce.models.store import Store
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import make_line, parse_line, plain_line
from vivavoce.text.syllables import syllables
from vivavoce.text.words import bare

PIPER = "en_US-ljspeech-medium"
LINE = plain_line("I never said she took it.", "en")
STRESS = Profile((np.log(1.3),), (3.0,), (2.0,))
VOICES = Voices(Store())


def cast(name, language="en"):
    try:
        return VOICES.cast(language, Speaker(voice=name))
    except ModelUnavailableError:
        if name == PIPER:
            raise
        pytest.skip("needs Kokoro's voice files: see docs/voices.md")


@pytest.fixture(scope="module", params=[PIPER, "af_heart", "espeak"])
def voice(request):
    return cast(request.param)


@pytest.fixture(scope="module")
def neutral(voice):
    return voice.speak(LINE)


def changed(line, index, **changes):
    words = [replace(word, **changes) if i == index else word for i, word in enumerate(line.words)]
    return make_line(words, line.language)


def level(speech, start=0.0, end=1e3):
    samples = speech.samples[round(start * speech.rate) : round(end * speech.rate)]
    return 10 * np.log10(np.mean(samples**2) + 1e-12)


def tones(speech, start=0.0, end=1e3):
    contour = semitones(track(speech.samples, speech.rate))[round(start * 100) : round(end * 100)]
    return contour[np.isfinite(contour)]


def measured(speech):
    spans = [(word.start, word.end) for word in speech.line.words]
    return np.array(
        [[np.log(b - a), level(speech, a, b), np.median(tones(speech, a, b))] for a, b in spans[:3]]
    )


def test_a_profile_is_what_one_measures_over_its_word(voice, neutral):
    change = measured(voice.speak(changed(LINE, 2, profile=STRESS))) - measured(neutral)
    assert np.all(np.abs(change[2] - [np.log(1.3), 3, 2]) < [0.05, 1.2, 0.8])
    assert np.all(np.abs(change[0]) < [0.02, 1.2, 0.8])


@pytest.mark.parametrize(
    ("emphasis", "pace", "is_longer"), [(0.3, 1.0, True), (0.3, 1.3, False), (1.0, 1.3, True)]
)
def test_in_a_hurry_only_a_marked_word_takes_more_time(voice, emphasis, pace, is_longer):
    plain, accented = (
        replace(line, delivery=Delivery(pace))
        for line in (LINE, changed(LINE, 1, profile=STRESS, emphasis=emphasis))
    )
    assert (voice.duration(accented) > voice.duration(plain)) == is_longer


def test_a_pause_is_silent_and_as_long_as_asked(voice):
    speech = voice.speak(changed(LINE, 2, pause_s=0.6))
    end, start = speech.line.words[2].end, speech.line.words[3].start
    assert 0.45 < start - end < 0.85  # The closure of the d is silent too.
    assert level(speech, end + 0.05, start - 0.05) < level(speech) - 30


def test_words_are_timed_in_order_with_little_silence_around_them(neutral):
    times = [time for word in neutral.line.words for time in (word.start, word.end)]
    assert times == sorted(times) and min(np.diff(times)[::2]) > 0.03
    assert times[0] < 0.1 and 0 <= len(neutral.samples) / neutral.rate - times[-1] < 0.25


def test_delivery_and_key_are_followed_and_the_length_is_known_beforehand(voice, neutral):
    line = replace(LINE, delivery=Delivery(pace=1.3, gain_db=-6))
    speech = voice.speak(line, pitch_hz=400)
    assert len(speech.samples) == round(voice.duration(line) * speech.rate)
    assert voice.duration(LINE) / voice.duration(line) == pytest.approx(1.25, abs=0.1)
    assert level(speech) - level(neutral) == pytest.approx(-6, abs=1)
    assert 1.2 < np.median(tones(speech)) - np.median(tones(neutral)) < 5


@pytest.mark.parametrize(
    ("name", "language", "text"),
    [
        ("ef_dora", "es", "hola oye corre nada bueno ahora"),
        ("en_US-kristin-medium", "en", "yes no wait now stop good"),
    ],
)
def test_a_word_that_stands_alone_is_said_and_nothing_more(name, language, text):
    voice, listener = cast(name, language), Pipeline(language=language)
    words, understood = text.split(), 0
    for word in words:
        speech = voice.speak(line := plain_line(f"{word.title()}.", language))
        assert len(speech.samples) / speech.rate == pytest.approx(voice.duration(line), abs=1e-3)
        assert len(speech.samples) < speech.rate
        sound = Clip(np.pad(resample(speech.samples, speech.rate, RATE), RATE // 2))
        heard = (
            w for part in listener.recognize(sound).windows for w in part.sentence.source.words
        )
        understood += [bare(each.text) for each in heard] == [word]
    assert understood >= 4


@pytest.mark.parametrize(
    ("name", "language", "text"),
    [("zf_xiaobei", "zh", "啊！"), ("ff_siwis", "fr", "Ou,"), ("ef_dora", "es", "¿Y?")],
)
def test_a_lone_vowel_is_not_swallowed(name, language, text):
    (word,) = cast(name, language).speak(plain_line(text, language)).line.words
    assert word.end - word.start > 0.13


def test_a_slow_phrase_keeps_its_onset():
    line = replace(plain_line("いち", "ja"), delivery=Delivery(pace=0.85))
    speech = cast("jf_alpha", "ja").speak(line)
    assert level(speech, 0, 0.015) < level(speech) - 3


def test_threads_get_the_same_sound(voice, neutral):
    with ThreadPoolExecutor(2) as pool:
        for speech in pool.map(voice.speak, [LINE, LINE]):
            assert np.array_equal(speech.samples, neutral.samples)


def test_a_question_rises_at_its_end_only():
    line = plain_line("You are leaving now?", "en")
    flat, asked = (cast(PIPER).speak(replace(line, delivery=Delivery(rise_st=r))) for r in (0, 5))
    assert np.median(tones(asked)[-8:]) - np.median(tones(flat)[-8:]) > 3.5
    assert np.allclose(tones(asked)[:30], tones(flat)[:30], atol=0.1)


def test_slices_are_equal_parts_of_the_word():
    voice = cast(PIPER)
    before = voice.speak(LINE)
    after = voice.speak(changed(LINE, 1, profile=Profile((0.0, 0.0), (0.0, -12.0), (0.0, 0.0))))
    a, b, c, d, e = np.linspace(before.line.words[1].start, before.line.words[1].end, 5)
    assert level(after, a, b) - level(before, a, b) == pytest.approx(0, abs=0.5)
    assert level(after, (c + d) / 2, (d + e) / 2) < level(before, (c + d) / 2, (d + e) / 2) - 10


def test_a_shouted_word_neither_clips_nor_clicks():
    voice = cast(PIPER)
    line = changed(LINE, 1, profile=Profile((0.5,), (12.0,), (6.0,)), pause_s=0.3)
    samples = voice.speak(replace(line, delivery=Delivery(gain_db=6))).samples
    assert 0.8 < np.abs(samples).max() <= 0.951
    assert np.count_nonzero(np.abs(samples) > 0.94) < 20
    beside_silence = np.flatnonzero(np.diff(samples == 0))
    assert np.abs(samples[beside_silence]).max() < 0.01 > np.abs(samples[[0, -1]]).max()


def test_numbers_and_marked_digits_are_timed_as_words():
    speech = cast(PIPER).speak(parse_line("In 2014 it cost £13.60, Dr. Ng said: 5*8*1", "en"))
    seconds = {word.text: word.end - word.start for word in speech.line.words}
    assert seconds["£13.60,"] > 1 and seconds["2014"] > 0.6
    assert 0.1 < seconds["8"] < 0.6 and min(seconds.values()) > 0.04


def test_run_on_text_and_endless_words_are_said_in_full():
    line = plain_line("and then we went on " * 15 + "la" * 120, "en")
    speech = cast(PIPER).speak(line)
    assert all(word.end - word.start > 0.02 for word in speech.line.words)
    assert speech.line.words[-1].end - speech.line.words[-1].start > 6


@settings(max_examples=20)
@given(st.text(" aI1.,?-*[我é😀\x00", max_size=12), st.floats(0, 0.5), st.floats(0.5, 2))
def test_any_text_is_spoken_within_its_planned_time(text, pause_s, pace):
    line = changed(plain_line(text, "en"), 0, profile=STRESS, pause_s=pause_s)
    line = replace(line, delivery=Delivery(pace, 0, 3))
    for voice in cast(PIPER), cast("espeak"):
        speech = voice.speak(line, 150)
        assert len(speech.samples) == round(voice.duration(line) * speech.rate)
        assert np.all(np.abs(speech.samples) < 1)
        times = [time for word in speech.line.words for time in (word.start, word.end)]
        assert times == sorted(times) and max(times, default=0) <= voice.duration(line)


def test_mandarin_stress_widens_the_range_and_keeps_the_tone():
    voice, line = cast("zf_xiaoxiao", "zh"), plain_line("他要去看电影。", "zh")
    index = next(i for i, word in enumerate(line.words) if word.text.startswith("电影"))
    contours = []
    for said in line, changed(line, index, profile=Profile(pitch_st=(3.0,))):
        speech = voice.speak(said)
        contours.append(tones(speech, speech.line.words[index].start, speech.line.words[index].end))
    plain, stressed = (np.percentile(contour, [10, 90]) for contour in contours)
    assert np.ptp(stressed) > np.ptp(plain) + 1
    assert contours[1][:8].mean() > contours[1][-8:].mean() + 2  # A falling tone, then a low one.


@pytest.mark.parametrize(
    ("language", "text"),
    [("zh", "你好，我有2个问题。"), ("sw", "Habari ya asubuhi"), ("ar", "صباح الخير")],
)
def test_espeak_leaves_no_language_mute(language, text):
    speech = cast("espeak", language).speak(plain_line(text, language))
    assert all(word.end - word.start > 0.05 for word in speech.line.words)
    assert len(tones(speech)) > 30


def spread(speech, start=0.0):
    return np.ptp(np.percentile(tones(speech, start), [10, 90]))


def test_the_pitch_range_and_height_are_the_speakers(voice, neutral):
    flat, lively = (
        voice.speak(replace(LINE, delivery=Delivery(range_st=spread(neutral) * k, pitch_st=up)))
        for k, up in ((0.6, 0), (1.4, 2))
    )
    assert spread(flat) < 0.8 * spread(neutral) and spread(lively) > 1.15 * spread(neutral)
    assert np.median(tones(lively)) - np.median(tones(flat)) == pytest.approx(2, abs=1)


def test_deaccented_words_lose_their_peaks_and_the_others_keep_theirs():
    voice, line = cast(PIPER), plain_line("Mary gave the yellow roses to Leonard.", "en")
    tail = make_line([line.words[0], *(replace(w, deaccent=1) for w in line.words[1:])], "en")
    before, after = voice.speak(line), voice.speak(tail)
    start = before.line.words[2].start
    assert spread(after, start) < spread(before, start) / 2
    assert np.allclose(tones(after)[:10], tones(before)[:10], atol=0.3)
    assert len(after.samples) == len(before.samples)


def test_an_absolute_pace_cancels_the_voices_own_changes_of_rate():
    texts = ["It is a bit of a pity that it is over.", "Those five strange men found gold."]

    def difference(delivery):
        lines = [replace(plain_line(text, "en"), delivery=delivery) for text in texts]
        counts = [sum(syllables(word.text) for word in line.words) for line in lines]
        return np.ptp(np.log([cast(PIPER).duration(line) for line in lines]) - np.log(counts))

    assert difference(Delivery(absolute_pace=True)) < difference(Delivery()) / 2


def test_an_unvoiced_frame_between_voiced_ones_does_not_spoil_the_melody():
    hz = np.linspace(150, 200, 40, dtype=np.float32)
    hz[20] = 0
    times = np.arange(len(hz)) * 0.01
    melody = Melody(times, np.zeros(len(hz)), False, key_st=0, rise_st=0, end_s=0.4, range_st=6)
    shift = melody.shift_st(times, hz)
    assert np.isfinite(shift).all() and shift[0] < 0 < shift[-1]
