import numpy as np
import pytest

from vivavoce.learn.alignment import align
from vivavoce.packs.concepts.maxent import Choice, Maxent, beam_search

OPTIONS = [("tea",), ("coffee",)]


def test_the_probabilities_come_to_match_the_frequencies():
    morning, evening = (Choice([time], OPTIONS) for time in ("morning", "evening"))
    examples = [(morning, 0)] * 20 + [(morning, 1)] * 80 + [(evening, 0)] * 60 + [(evening, 1)] * 40
    model = Maxent.fit(examples, variance=100)
    assert np.exp(model.logprobs(morning)) == pytest.approx([0.2, 0.8], abs=0.02)
    assert np.exp(model.logprobs(evening)) == pytest.approx([0.6, 0.4], abs=0.02)


def test_a_new_option_is_judged_by_its_tags():
    model = Maxent.fit([(Choice([""], [("tea", "hot"), ("juice", "cold")]), 0)] * 9)
    soup, ice = model.scores(Choice([""], [("soup", "hot"), ("ice", "cold")]))
    assert soup > ice


def test_a_beam_recovers_from_a_tempting_first_step():
    steps = {"": [(-0.1, "a"), (-1.0, "b")], "a": [(-3.0, "ax")], "b": [(-0.1, "by")]}
    assert [beam_search("", 2, steps.get, width)[0][1] for width in (1, 2)] == ["ax", "by"]


def test_alignment_recovers_a_planted_dictionary():
    rng = np.random.default_rng(0)
    sources = [rng.permutation(list("abcdefghijkl"))[:4] for _ in range(60)]
    pairs = [(words, [word.upper() for word in words[::-1]]) for words in sources]
    for forward, backward in align(pairs):
        assert (forward * backward).argmax(axis=1).tolist() == [3, 2, 1, 0]
