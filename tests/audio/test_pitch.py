import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.audio.pitch import STEP_S, track


def buzz(hz, rate, seconds=0.5, lowest=0):
    time = np.arange(round(rate * seconds)) / rate
    harmonics = [k for k in range(1, int(3400 / hz)) if k * hz >= lowest]
    return sum(0.2 / k * np.sin(2 * np.pi * k * hz * time) for k in harmonics).astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 48000])
@pytest.mark.parametrize("hz", [65, 110, 230, 480])
def test_low_and_high_voices_are_found_at_any_rate(hz, rate):
    np.testing.assert_allclose(track(buzz(hz, rate), rate)[5:-5], hz, rtol=0.01)


def test_a_telephone_line_that_drops_the_fundamental_keeps_the_pitch():
    assert track(buzz(100, 16000, lowest=300), 16000)[5:-5] == pytest.approx(100, rel=0.01)


def test_frames_keep_to_the_clock():
    silence = np.zeros(16000, np.float32)
    voiced = np.flatnonzero(track(np.concatenate([silence, buzz(150, 16000), silence]), 16000))
    assert voiced[[0, -1]] * STEP_S == pytest.approx([1.0, 1.5], abs=0.025)


@given(st.integers(0, 4000), st.sampled_from([0.0, 0.1]))
def test_noise_and_silence_of_any_length_give_zeros(length, scale):
    hz = track(np.random.default_rng(length).normal(0, scale, length).astype(np.float32), 16000)
    assert len(hz) == round(length / 16000 / STEP_S)
    assert not hz.any()


def glide(first_hz, last_hz, seconds):
    """Unlike a steady buzz, it does not repeat as well after two periods as after one."""
    phase = np.cumsum(np.linspace(first_hz, last_hz, round(16000 * seconds))) / 16000
    return sum(0.2 / k * np.sin(2 * np.pi * k * phase) for k in range(1, 7))


@pytest.mark.parametrize("closure_s", [0.03, 0.08])
def test_a_burst_that_rings_at_a_formant_has_no_pitch(closure_s):
    closure, burst = np.zeros(round(16000 * closure_s)), 0.2 * glide(590, 480, 0.12)
    sounds = glide(180, 220, 0.2), closure, burst, closure, glide(220, 180, 0.2)
    hz = track(np.concatenate(sounds, dtype="f"), 16000)
    assert np.count_nonzero(hz) > 32 and hz[hz > 0] == pytest.approx(200, rel=0.12)


def test_a_moment_of_creak_does_not_halve_the_pitch():
    sounds = glide(260, 200, 0.2), 0.6 * glide(100, 100, 0.1), glide(200, 260, 0.2)
    assert track(np.concatenate(sounds, dtype="f"), 16000)[5:-5].min() > 190


def test_a_short_last_syllable_may_leap_an_octave():
    syllables = buzz(120, 16000), np.zeros(1200), 0.7 * buzz(240, 16000, 0.1), np.zeros(1200)
    hz = track(np.concatenate(syllables).astype("f"), 16000)
    assert hz[60:66] == pytest.approx(240, rel=0.01)
