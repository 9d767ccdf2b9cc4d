from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vivavoce.audio.decode import load
from vivavoce.listen.windows import speech_windows
from vivavoce.protocols import RATE


@pytest.fixture(scope="module")
def phrase(data):
    return load(data / "prompts/audio/en_conf-onlyperson.opus")


@settings(max_examples=15)
@given(st.lists(st.floats(0, 4), min_size=1, max_size=12), st.integers(1000, 60000))
def test_windows_hold_all_the_speech_once_and_in_place(phrase, gaps_s, block):
    parts = [part for gap in gaps_s for part in (np.zeros(int(gap * RATE), "f4"), phrase)]
    sound = np.concatenate(parts)
    blocks = [sound[first : first + block] for first in range(0, len(sound), block)]
    windows = list(speech_windows(blocks, start=100))
    assert all(before.end <= after.start + 1e-6 for before, after in pairwise(windows))
    assert max(window.duration for window in windows) < 28
    for window in windows:
        first = round((window.start - 100) * RATE)
        assert np.array_equal(window.samples, sound[first : first + len(window.samples)])
    assert sum(np.square(w.samples).sum() for w in windows) > 0.999 * np.square(sound).sum()


def test_speech_without_a_pause_is_still_cut_to_fit(data):
    crowd = load(data / "noise/audio/babble_mixed.opus", 0, 40)
    lengths = [window.duration for window in speech_windows([crowd])]
    assert sum(lengths) > 38
    assert max(lengths) < 28


def test_a_word_at_the_very_end_is_found(data):
    word = load(data / "digits/audio/7_jackson_5.flac")
    (window,) = speech_windows([np.zeros(3 * RATE, "f4"), word])
    assert window.start <= 3 < 3 + len(word) / RATE - 0.04 <= window.end


@pytest.mark.parametrize("samples", [0, 1, 511, 5000])
def test_next_to_no_sound_has_no_windows(samples):
    assert list(speech_windows([np.zeros(samples, "f4")])) == []


def test_a_word_that_begins_at_the_first_sample_is_found(data):
    takes = sorted(data.glob("digits/audio/*_7.flac"))
    assert [path.name for path in takes if not list(speech_windows([load(path)]))] == []
