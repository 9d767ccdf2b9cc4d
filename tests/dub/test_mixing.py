import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from recordings import amount, tone, write_film, write_wav
from sentences import Metronome, said

from vivavoce.audio.decode import load, stream_channels
from vivavoce.cache import MemoryCache
from vivavoce.dub import separation
from vivavoce.dub.loudness import block_powers, integrated_lufs
from vivavoce.dub.mixing import Mixer, Stems
from vivavoce.dub.timeline import Timeline
from vivavoce.evaluate.metrics.mix import BACKGROUND_KEPT, VOICE_LEFT, separation_tally
from vivavoce.options import Options

RATE = 16_000
MUSIC, SPEAKER, DUB = 200, 440, 700


def spoken(sentences, voices=(Metronome(),), start=None):  # noqa: B008
    timeline = Timeline("natural", start)
    for index, sentence in enumerate(sentences):
        if sentence.target is None:
            yield timeline.keep(replace(sentence, target=sentence.source)), None
        elif sentence.target.words:
            voice = voices[index % len(voices)]
            placed = timeline.place([sentence], voice)
            yield placed, voice.speak(placed.target)
        else:
            yield timeline.skip(sentence), None


@pytest.fixture
def dub():
    def mix(source, sentences, removed=(), voices=(Metronome(),), **options):  # noqa: B008
        results = spoken(sentences, voices, options.get("start"))
        mixer = Mixer(source, Options(**options), results, MemoryCache(), None, removed)
        tiles = [mixer.mix(mixer.read(number)) for number in range(mixer.tiles)]
        whole = Stems(*(np.concatenate(stem) for stem in [*zip(*tiles, strict=True)][:2]), {})
        rate = mixer.format.rate
        return whole, lambda hz, a, b: amount(
            whole.mix[round(a * rate) : round(b * rate), 0], hz, rate
        )

    return mix


@pytest.fixture
def never_separated(monkeypatch):
    monkeypatch.setattr(separation, "_network", lambda: pytest.fail("the network ran"))


@pytest.fixture(scope="module")
def voice(synthetic):
    """Eight seconds, with synthetic speech from the second one on; and that sentence."""
    samples = load(synthetic("The rain had stopped long before we reached the old harbour.", "en"))
    sentence = said("a", 2.25, 1.75 + len(samples) / RATE, "a b c d e f")
    return np.pad(samples, (2 * RATE, 6 * RATE - len(samples))), sentence


def broadcast(*spans, seconds=12):
    samples = tone(seconds, MUSIC, level=0.1)
    for start, end in spans:
        samples[round(start * RATE) :][: round((end - start) * RATE)] += tone(end - start)
    return samples, RATE


def chords(channels):
    """Eight seconds of notes that change each half second, and differ between the channels."""
    rng, decay = np.random.default_rng(0), np.exp(-np.arange(RATE // 2) / 5000).astype("f4")

    def chord():
        notes = 110 * 2 ** (rng.integers(0, 36, 3) / 12)
        return decay * sum(tone(0.5, hz * n, level=0.02 / n) for hz in notes for n in (1, 2, 3))

    return np.column_stack([np.concatenate([chord() for _ in range(16)]) for _ in range(channels)])


def during(sentence, samples):
    return samples[round(sentence.source.start * RATE) : round(sentence.source.end * RATE)]


def lufs(samples):
    return integrated_lufs(block_powers(samples, RATE, ("FL", "FR")[: samples.shape[1]]))


def test_real_music_goes_on_under_a_sentence_and_the_voice_is_gone(dub, data):
    speech = load(data / "dubbing" / "de040.opus")
    speech, seconds = np.column_stack([speech, speech]), len(speech) / RATE
    piece = data / "music" / "fate.opus"
    music = np.concatenate(list(stream_channels(piece, 5, rate=RATE)))[: len(speech)]
    music *= 0.3 * speech.std() / music.std()
    stems, _ = dub((speech + music, RATE), [said("a", 0, seconds, "a")])
    tally = separation_tally(stems.background, speech, music, RATE, [(0, seconds)])
    assert (
        BACKGROUND_KEPT.of(tally[BACKGROUND_KEPT]) > -5 and VOICE_LEFT.of(tally[VOICE_LEFT]) < -24
    )


@pytest.mark.parametrize("pan", [(1, 1), (1, 0.3), (0, 1)])
def test_the_dub_is_as_loud_as_its_source_and_sits_where_that_did(dub, voice, pan):
    samples, sentence = voice
    speech, music = samples[:, None] * np.float32(pan), chords(2)
    stems, _ = dub((speech + music, RATE), [sentence])
    new = during(sentence, stems.mix - stems.background)
    assert lufs(new) == pytest.approx(lufs(during(sentence, speech)), abs=1)
    assert new.std(axis=0) / new.std(axis=0).max() == pytest.approx(pan, abs=0.06)
    tally = separation_tally(stems.background, speech, music, RATE, [(2.25, sentence.source.end)])
    assert (
        BACKGROUND_KEPT.of(tally[BACKGROUND_KEPT]) > -11 and VOICE_LEFT.of(tally[VOICE_LEFT]) < -24
    )
    untouched = np.r_[: round(1.9 * RATE), 7 * RATE : 8 * RATE]
    assert np.array_equal(stems.mix[untouched], (speech + music)[untouched])


def test_room_tone_goes_on_with_no_separation(dub, voice, never_separated):
    samples, sentence = voice
    hiss = np.random.default_rng(0).normal(0, 0.0008, len(samples)).astype("f4")
    stems, _ = dub((samples + hiss, RATE), [sentence])
    levels = stems.background[:, 0].reshape(-1, RATE // 10).std(axis=1)
    assert abs(20 * np.log10(levels / 0.0008)).max() < 2


def test_in_surround_sound_only_the_centre_is_replaced(dub, voice, never_separated):
    samples, sentence = voice
    source = chords(6)
    source[:, 2] = samples
    stems, _ = dub((source, RATE), [sentence])
    assert np.allclose(np.delete(stems.mix, 2, 1), np.delete(source, 2, 1), atol=1e-6)
    assert abs(stems.background[:, 2]).max() < 1e-3 < amount(stems.mix[:, 2], DUB, RATE)


def test_a_voice_that_is_also_in_the_front_pair_goes_there_too(dub, voice):
    samples, sentence = voice
    music, speech = chords(6) / 2, samples[:, None] * np.float32([0.5, 0.5, 1, 0, 0, 0])
    stems, _ = dub((speech + music, RATE), [sentence])
    tally = separation_tally(stems.background[:, 0], speech[:, 0], music[:, 0], RATE, [(2, 6)])
    assert VOICE_LEFT.of(tally[VOICE_LEFT]) < -24
    assert np.allclose(stems.mix[:, 3:], music[:, 3:], atol=1e-6)


def test_a_deleted_sentence_leaves_its_music_and_an_untranslated_one_its_voice(dub, voice):
    samples, sentence = voice
    speech, music, span = samples[:, None], chords(1), (2.25, sentence.source.end)
    declined = said("a", *span, "")
    for sentences in [], [declined]:
        stems, _ = dub((speech + music, RATE), sentences, removed=[span])
        tally = separation_tally(stems.mix, speech, music, RATE, [span])
        assert BACKGROUND_KEPT.of(tally[BACKGROUND_KEPT]) > -14
        assert VOICE_LEFT.of(tally[VOICE_LEFT]) < -24
    stems, _ = dub((speech + music, RATE), [said("b", 0.5, 2.15, "b"), declined])
    assert np.array_equal(during(declined, stems.mix), during(declined, speech + music))


def test_a_studios_own_track_is_the_background(dub, voice, tmp_path):
    samples, sentence = voice
    track = write_wav(tmp_path / "effects.wav", music := chords(2))
    stems, _ = dub((samples, RATE), [sentence], background=track)
    assert np.allclose(stems.background, music, atol=1e-4)
    new = during(sentence, stems.mix - stems.background)
    assert lufs(new) == pytest.approx(lufs(during(sentence, samples[:, None])), abs=0.5)
    assert np.allclose(*new.T, atol=1e-6)


@pytest.mark.parametrize(("start", "end", "told"), [(0, 12, True), (0, 4, False), (2, 8, True)])
def test_a_track_that_ends_before_the_dub_is_told_of(dub, tmp_path, caplog, start, end, told):
    track = write_wav(tmp_path / "effects.wav", np.zeros((4 * RATE, 1), np.float32))
    dub(broadcast((2, 3)), [], background=track, start=start, end=end)
    notice = f"effects.wav ends at 4.0 s, so the dub has none from there to {end}.0 s"
    assert (notice in caplog.text) == bool(caplog.text) == told


def test_between_keeps_music_only_between_the_sentences(dub):
    sentences = [said("a", 2, 5, "one word"), said("b", 5.7, 8, "two")]
    source = broadcast((1.85, 5.25), (5.55, 8.25))
    stems, heard = dub(source, sentences, background="between", loudness="off")
    assert stems.mix.shape == (12 * 24_000, 1)
    assert heard(MUSIC, 0, 1.5) == pytest.approx(0.1, rel=0.02) == heard(MUSIC, 9, 12)
    assert heard(DUB, 2, 3) == pytest.approx(0.3, rel=0.02)
    assert not stems.mix[round(3.01 * 24_000) : round(5.69 * 24_000)].any()
    assert heard(SPEAKER, 0, 12) < 1e-3


def test_a_voice_over_keeps_the_original_faintly_and_none_drops_it(dub):
    source, sentences = broadcast((2, 5)), [said("a", 2, 5, "one word")]
    _, heard = dub(source, sentences, background="duck")
    assert 20 * np.log10(heard(SPEAKER, 2, 5) / 0.3) == pytest.approx(-16, abs=0.2)
    stems, _ = dub(source, sentences, background="none")
    assert len(stems.mix) == 12 * RATE and not stems.background.any()


@pytest.mark.parametrize("background", ["keep", "between", "duck", "none"])
def test_a_sentence_in_the_target_language_keeps_its_sound_even_when_pushed(dub, background):
    source = np.pad(tone(2), (2 * RATE, 4 * RATE)), RATE
    sentences = [said("a", 0, 1, "a b c d e f"), said("kept", 2, 4)]
    _, heard = dub(source, sentences, background=background)
    assert heard(SPEAKER, 3.1, 5) == pytest.approx(0.3, rel=0.03)
    assert heard(SPEAKER, 2, 3) < 0.05


def test_the_last_of_a_hundred_onsets_has_not_drifted(dub):
    sentences = [said("a", 0.777 * n, 0.777 * n + 0.5, "a") for n in range(100)]
    stems, _ = dub(None, sentences, voices=(Metronome(22_050), Metronome(16_000)))
    onset = np.argmax(abs(stems.mix[round(76.8 * 24_000) :]) > 0.01) / 24_000 + 76.8
    assert onset == pytest.approx(0.777 * 99, abs=2e-4)


def test_the_last_sentence_is_never_cut_short(dub):
    stems, heard = dub(broadcast((2, 3), seconds=3), [said("a", 2, 3, "a b c d")], loudness="off")
    assert len(stems.mix) == 4 * 24_000 and heard(DUB, 3, 4) > 0.29


def test_an_excerpt_is_mixed_on_its_own_clock(dub):
    source = np.pad(tone(2), (6 * RATE, 4 * RATE)), RATE
    stems, heard = dub(source, [said("a", 6, 8, "a")], start=5, end=10)
    assert len(stems.mix) == 5 * RATE and heard(DUB, 1, 1.5) > 0.25 and heard(SPEAKER, 0, 5) < 1e-3


def test_the_track_lasts_as_long_as_the_picture(dub, tmp_path):
    stems, _ = dub(write_film(tmp_path / "a.mp4", tone(1), 3), [])
    assert len(stems.mix) == 3 * 48_000


def test_memory_does_not_grow_with_the_recording(tmp_path, monkeypatch):
    monkeypatch.setenv("VIVAVOCE_THREADS", "1")

    class Files:
        def get(self, key):
            return (tmp_path / key).read_bytes() if (tmp_path / key).exists() else None

        def put(self, key, value):
            (tmp_path / key).write_bytes(value)

    def peak(seconds):
        source = np.broadcast_to(np.float32(0), seconds * RATE), RATE
        sentences = (said("a", at, at + 2, "a b c") for at in range(0, seconds - 3, 3))
        tracemalloc.start()
        mixer = Mixer(source, Options(), spoken(sentences), Files(), seconds)
        length = sum(len(mixer.mix(mixer.read(number)).mix) for number in range(mixer.tiles))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert length == seconds * RATE
        return most

    assert peak(250) < peak(100) + 3_000_000  # The sound of the difference would take 10 MB.
