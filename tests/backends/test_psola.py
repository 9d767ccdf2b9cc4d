import numpy as np
import pytest

from vivavoce.audio.pitch import semitones, track
from vivavoce.backends.synthesis import psola
from vivavoce.backends.synthesis.controls import STEP_S, Melody

RATE = 22050


def syllables(*pitches_hz):
    """For each pitch, 0.2 s of a buzz and 0.1 s of a hiss."""
    time, hiss = np.arange(RATE // 5) / RATE, np.random.default_rng(0).normal(0, 0.01, RATE // 10)
    parts = [np.r_[0.2 * (time * hz % 1 - 0.5), hiss] for hz in pitches_hz]
    return np.concatenate(parts).astype(np.float32)


def melody(*changes_st, **more):
    change = np.repeat(changes_st, round(0.3 / STEP_S)).astype(float)
    return Melody(np.arange(len(change)) * STEP_S, change, False, 0, 0, 0.8, **more)


@pytest.mark.parametrize("hz", [90, 210])
@pytest.mark.parametrize("change_st", [-3, 1, 4])
def test_a_short_syllable_moves_as_asked_and_the_others_are_untouched(hz, change_st):
    samples = syllables(hz, hz, hz)
    bent = psola.bend(samples, RATE, melody(0, 0.2, change_st))
    assert len(bent) == len(samples)
    assert np.array_equal(bent[: RATE // 2], samples[: RATE // 2])
    heard = np.median(semitones(track(bent, RATE))[64:76]) - semitones(hz)
    assert heard == pytest.approx(change_st, abs=0.15)


@pytest.mark.parametrize(
    ("tune", "times"), [(melody(0, 0.2, 0), 0), (melody(3, 0, 3, range_st=9), 1)]
)
def test_pitch_is_tracked_once_and_only_if_it_is_to_change(monkeypatch, tune, times):
    calls = []
    monkeypatch.setattr(psola, "track", lambda *sound: calls.append(sound) or track(*sound))
    psola.bend(syllables(100, 120, 140), RATE, tune)
    assert len(calls) == times


def test_a_wide_range_does_not_lift_other_words_over_a_stress():
    samples = syllables(100, 150, 110)

    def lift(accent_st):
        tones = semitones(
            track(psola.bend(samples, RATE, melody(0, 0, accent_st, range_st=14)), RATE)
        )
        return np.median(tones[34:46]) - semitones(150)

    assert lift(0) > 2.5 and lift(4) < 1.2


def test_an_accent_rises_less_where_flattening_lowers_the_other_words():
    samples, after = syllables(150, 160, 160, 130), np.repeat([0.0, 1, 1, 1], round(0.3 / STEP_S))

    def shifts(**more):
        bent = psola.bend(samples, RATE, melody(5, 0, 0, 0, **more))
        return (semitones(track(bent, RATE)) - semitones(track(samples, RATE)))[[10, 40]]

    assert shifts() == pytest.approx([5, 0], abs=0.2)
    accent, other = shifts(deaccent=0.5 * after)
    assert other < -1.5 and accent - other == pytest.approx(5, abs=0.3)
