import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from recordings import amount, tone, write_film
from sentences import Metronome, said

from vivavoce.audio.blocks import joined
from vivavoce.dub.mixing import Mixer
from vivavoce.dub.timeline import Timeline
from vivavoce.options import Options

RATE = 24_000
MUSIC, SPEAKER, DUB = 200, 440, 700


def spoken(sentences, voices=(Metronome(),), start=None):  # noqa: B008
    timeline = Timeline("natural", start)
    for index, sentence in enumerate(sentences):
        if sentence.target is None:
            yield timeline.keep(replace(sentence, target=sentence.source)), None
            continue
        if not sentence.target.words:
            yield timeline.skip(sentence), None
            continue
        voice = voices[index % len(voices)]
        placed = timeline.place([sentence], voice)
        yield placed, voice.speak(placed.target)


def broadcast(*spans, seconds=12):
    samples = tone(seconds, MUSIC, level=0.1)
    for start, end in spans:
        samples[round(start * 16_000) :][: round((end - start) * 16_000)] += tone(end - start)
    return samples, 16_000


def dub(source, sentences, **options):
    mixer = Mixer(source, Options(**options))
    track = joined(mixer.mix(spoken(sentences, start=options.get("start"))))
    return track, lambda hz, a, b: amount(
        track[round(a * mixer.rate) : round(b * mixer.rate)], hz, mixer.rate
    )


def test_music_survives_between_sentences_and_the_speaker_does_not_leak():
    sentences = [said("a", 2, 5, "one word"), said("b", 5.7, 8, "two")]
    track, heard = dub(broadcast((1.85, 5.25), (5.55, 8.25)), sentences)
    assert len(track) == 12 * RATE
    assert heard(MUSIC, 0, 1.5) == pytest.approx(0.1, rel=0.02) == heard(MUSIC, 9, 12)
    assert heard(DUB, 2, 3) == pytest.approx(0.3, rel=0.02)
    assert not track[round(3.01 * RATE) : round(5.69 * RATE)].any()
    assert heard(SPEAKER, 0, 12) < 1e-3


def test_a_voice_over_keeps_the_original_faintly_and_none_drops_it():
    source, sentences = broadcast((2, 5)), [said("a", 2, 5, "one word")]
    _, heard = dub(source, sentences, background="duck")
    assert 20 * np.log10(heard(SPEAKER, 2, 5) / 0.3) == pytest.approx(-16, abs=0.2)
    track, heard = dub(source, sentences, background="none")
    assert len(track) == 12 * RATE and not track[: 2 * RATE].any() and not track[4 * RATE :].any()


@pytest.mark.parametrize("background", ["between", "duck", "none"])
def test_a_sentence_in_the_target_language_keeps_its_sound_even_when_pushed(background):
    sentences = [said("a", 0, 1, "a b c d e f"), said("kept", 2, 4)]
    _, heard = dub(broadcast((2, 4)), sentences, background=background)
    assert heard(SPEAKER, 3.1, 5) == pytest.approx(0.3, rel=0.02)
    assert heard(SPEAKER, 2, 3) < 0.05


def test_a_declined_sentence_is_heard_in_the_original():
    _, heard = dub(broadcast((2, 4)), [said("a", 2, 4, "")])
    assert heard(SPEAKER, 2, 4) == pytest.approx(0.3, rel=0.02)


def test_the_last_of_a_hundred_onsets_has_not_drifted():
    sentences = [said("a", 0.777 * n, 0.777 * n + 0.5, "a") for n in range(100)]
    voices = (Metronome(22_050), Metronome(16_000))
    track = joined(Mixer(None, Options()).mix(spoken(sentences, voices)))
    onset = np.argmax(abs(track[round(76.8 * RATE) :]) > 0.01) / RATE + 76.8
    assert onset == pytest.approx(0.777 * 99, abs=2e-4)


def test_the_last_sentence_is_never_cut_short():
    track, heard = dub(broadcast(seconds=3), [said("a", 2, 3, "a b c d")])
    assert len(track) == 4 * RATE and heard(DUB, 3, 4) > 0.29


def test_an_excerpt_is_mixed_on_its_own_clock():
    track, heard = dub(broadcast((6, 8)), [said("a", 6, 8, "a")], start=5, end=10)
    assert len(track) == 5 * RATE and heard(DUB, 1, 1.5) > 0.29 and heard(SPEAKER, 0, 5) < 1e-3


def test_the_track_lasts_as_long_as_the_picture(tmp_path):
    track, _ = dub(write_film(tmp_path / "a.mp4", tone(1), 3), [])
    assert len(track) == 3 * 48_000


def test_memory_does_not_grow_with_the_recording():
    def peak(seconds):
        source = np.broadcast_to(np.float32(0.1), seconds * 16_000), 16_000
        sentences = (said("a", at, at + 2, "a b c") for at in range(0, seconds // 2, 3))
        tracemalloc.start()
        length = sum(map(len, Mixer(source, Options()).mix(spoken(sentences))))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert length == seconds * RATE
        return most

    assert peak(200) < 1.25 * peak(20)
