import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.audio.features import log_mel
from vivavoce.packs.words.vocoder import (
    APERIODICITY,
    PITCH,
    POWER,
    SHAPE,
    VOICED,
    analyse,
    synthesise,
)


@pytest.fixture(scope="module")
def speech(data):
    return load(data / "prompts" / "audio" / "en_digits_7.opus")


def test_resynthesis_keeps_the_spectrum(speech):
    before, after = (
        log_mel(s, bands=20, high_hz=3600) for s in (speech, synthesise(analyse(speech)))
    )
    loud = before.max(axis=1) > before.max() - 6
    assert np.median(np.abs(after - before)[loud]) * 10 / np.log(10) < 2.5


def test_power_and_pitch_can_be_set_apart(speech):
    wanted = analyse(speech)
    wanted[:, POWER] -= 6
    wanted[:, PITCH] += 3
    found = analyse(synthesise(wanted))
    voiced = found[:, VOICED] * wanted[:, VOICED] > 0
    assert voiced.sum() > 50
    assert np.median((found - wanted)[voiced][:, [POWER, PITCH]], axis=0) == pytest.approx(
        0, abs=0.7
    )


def test_silence_has_no_pitch_and_nothing_else_undefined():
    parameters = analyse(np.zeros(4000, np.float32))
    assert np.isnan(parameters[:, PITCH]).all()
    assert np.isfinite(np.delete(parameters, PITCH, axis=1)).all()


def test_noise_is_found_in_the_band_where_it_was_put(speech):
    wanted = analyse(speech)
    wanted[:, SHAPE], wanted[:, APERIODICITY] = 0, [0, 0, 0, 1, 1]
    found = analyse(synthesise(wanted))
    shares = np.median(found[found[:, VOICED] > 0][:, APERIODICITY], axis=0)
    assert shares[:2].max() < 0.1 < 0.7 < shares[3:].min()
