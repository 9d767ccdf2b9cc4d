import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recordings import tone

from vivavoce.audio.decode import resample
from vivavoce.dub.loudness import block_powers, integrated_lufs, limiter_gains, true_peak_db

STEREO = ("FL", "FR")


def sine(seconds, db, hz=1000, rate=48_000):
    return np.repeat(tone(seconds, hz, rate, 10 ** (db / 20))[:, None], 2, axis=1)


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
@pytest.mark.parametrize("parts", [[(4, -23)], [(2, -72), (2, -36), (24, -23), (2, -36), (2, -72)]])
def test_the_ebus_test_tones_measure_23_below_full_scale(parts, rate):
    samples = np.concatenate([sine(seconds, db, rate=rate) for seconds, db in parts])
    assert integrated_lufs(block_powers(samples, rate, STEREO)) == pytest.approx(-23, abs=0.1)


def test_bass_counts_less_treble_more_and_the_lfe_not_at_all():
    def lufs(hz, channels=STEREO):
        return integrated_lufs(block_powers(sine(1, -20, hz), 48_000, channels))

    assert lufs(100) == pytest.approx(-21.8, abs=0.1) and lufs(8000) == pytest.approx(
        -16.7, abs=0.1
    )
    assert lufs(1000, ("SL", "LFE")) == pytest.approx(-21.5, abs=0.1)
    assert integrated_lufs([]) == integrated_lufs([0, 0]) == -np.inf


def test_a_peak_between_samples_is_found():
    wave = np.sin(np.pi / 2 * np.arange(4000) + np.pi / 4) * np.hanning(4000)
    assert true_peak_db(wave.astype("f4")[:, None]) == pytest.approx(0, abs=0.05)


@given(st.integers(0, 999), st.floats(0.1, 3))
def test_the_limiter_holds_true_peaks_and_gives_parts_the_gains_of_the_whole(seed, level):
    rng = np.random.default_rng(seed)
    noise = resample(rng.standard_normal(4000, "f"), 12_000, 24_000) * np.hanning(8000) ** 4
    samples = (level * noise).astype("f4")[:, None]
    gains = limiter_gains(samples, 24_000, -1.5)
    if gains is None:
        assert true_peak_db(samples) <= -1.5
        return
    assert abs(resample((samples * gains)[:, 0], 24_000, 192_000)).max() < 10 ** (-1.3 / 20)
    part = limiter_gains(samples[2001:], 24_000, -1.5, 2001)
    assert np.allclose(gains[3500:], 1 if part is None else part[1499:], atol=1e-6)
