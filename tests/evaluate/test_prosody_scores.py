import numpy as np
import pytest

from vivavoce.document import Word
from vivavoce.evaluate.metrics.prosody import (
    PAUSE_F1,
    STRESS_FOUND,
    MeasuredSpeech,
    delivery_tally,
    rmse_tally,
    stress_counts,
    stress_tally,
)
from vivavoce.protocols import RATE
from vivavoce.text.marks import make_line, parse_line


def hummed(text, changes=None):
    """Each word is a tone; `changes` gives some their (seconds, dB, semitones, pause after)."""
    words, parts, now = [], [], 0.0
    for word in text.split():
        seconds, gain_db, pitch_st, pause_s = (changes or {}).get(word, (0.3, 0, 0, 0))
        phase = 2 * np.pi * 120 * 2 ** (pitch_st / 12) * np.arange(round(seconds * RATE)) / RATE
        parts += [0.1 * 10 ** (gain_db / 20) * np.sin(phase), np.zeros(round(pause_s * RATE))]
        words.append(Word(word, now, now + seconds))
        now += seconds + pause_s
    return MeasuredSpeech.of(np.concatenate(parts).astype(np.float32), RATE, make_line(words, "en"))


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("I never said *she* took it", "I never said *he* took it.", (1, 1, 1)),
        ("I never said *she* took it", "I *never* said she took it", (0, 1, 1)),
        ("I never said *she* took it", "I never said took it", (0, 0, 1)),
        ("an *ice cream* cone", "an *icecream* cone", (2, 2, 2)),
        ("five *eight* three", "5*8*3", (1, 1, 1)),
        ("nothing marked", "", (0, 0, 0)),
    ],
)
def test_stress_is_compared_across_recognition_errors(reference, hypothesis, expected):
    assert stress_counts(parse_line(reference, "en"), parse_line(hypothesis, "en")) == expected


@pytest.mark.parametrize(
    ("changes", "found"),
    [
        ({"small": (0.42, 0, 3, 0)}, True),
        ({"small": (0.33, 1, 0, 0)}, False),
        ({"dog": (0.42, 4, 3, 0)}, False),
        (dict.fromkeys(["a", "small", "dog"], (0.42, 4, 3, 0)), False),
    ],
)
def test_stress_is_found_where_the_marked_word_rises_most_and_enough(changes, found):
    marked = parse_line("One *small* dog.", "en")
    tally = stress_tally(marked, hummed("a small dog", changes), hummed("a small dog"))
    assert tally == {STRESS_FOUND: (found, 1)}


def test_rmse_recovers_a_planted_difference():
    person = hummed("the small dog", {"small": (0.5, 6, 0, 0)})
    tally = rmse_tally(person, hummed("a small dog"), "off")
    values = {metric.name: metric.of(counts) for metric, counts in tally.items()}
    expected = {"duration_rmse_off": 200 / 2**0.5, "level_rmse_off": 3}
    assert values == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("after", "hits"), [("yes", 1), ("but", 0)])
def test_a_pause_agrees_only_at_the_linked_boundary(after, hits):
    source = hummed("oui mais non", {"oui": (0.3, 0, 0, 0.5)})
    spoken = hummed("yes but no", {after: (0.3, 0, 0, 0.4)})
    assert delivery_tally(source, spoken, [(0, 0), (1, 1), (2, 2)])[PAUSE_F1] == (hits, 1, 1)


def test_a_pause_agrees_though_the_words_beside_it_changed_places():
    source = hummed("er hat es getan weil es kalt war", {"getan": (0.3, 0, 0, 0.5)})
    spoken = hummed("he did that as it was cold", {"that": (0.3, 0, 0, 0.4)})
    links = [(0, 0), (2, 2), (3, 1), (5, 4), (6, 6), (7, 5)]
    assert delivery_tally(source, spoken, links)[PAUSE_F1] == (1, 1, 1)
