import numpy as np
import pytest
from recordings import tone

from vivavoce.evaluate.metrics.mix import WORDS_LEFT, separation_tally, words_tally
from vivavoce.evaluate.metrics.timing import ON_TIME, OVERLAP, speech_spans, timing_tally
from vivavoce.protocols import RATE


def bursts(*spans, hiss=0.0):
    samples = np.random.default_rng(0).normal(0, hiss, 10 * RATE).astype("f4")
    for start, end in spans:
        samples[round(start * RATE) :][: round((end - start) * RATE)] += tone(end - start)
    return samples


@pytest.mark.parametrize("hiss", [0, 0.012])
def test_planted_times_are_recovered_even_over_noise(hiss):
    source = speech_spans(bursts((1, 2), (2.2, 3), (5, 7), hiss=hiss), RATE)
    assert np.allclose(source, [(1, 3), (5, 7)])
    tally = timing_tally(source, speech_spans(bursts((1.2, 3), (5.4, 8)), RATE))
    assert tally[OVERLAP] == pytest.approx((3.4, 5)) and tally[ON_TIME] == (1, 2)


def test_planted_gains_are_recovered():
    speech, music = bursts((1, 3), (5, 7)), tone(10, 150, level=0.1)
    stem = 0.1 * speech + np.where(np.arange(len(music)) < 4 * RATE, 0.5, 1) * music
    tally = separation_tally(stem, speech, music, RATE, [(1, 3), (5, 7)])
    assert [metric.of(counts) for metric, counts in tally.items()] == pytest.approx([-6, -20], 0.01)


def test_only_the_old_words_count_in_the_background():
    assert words_tally("The cat sat down.", "Thanks, cat!", "en") == {WORDS_LEFT: (1, 4)}
