from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.packs.words.acoustic.hmm import Hmm, forward_backward, viterbi
from vivavoce.packs.words.acoustic.mixture import Mixtures, fit_mixture


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_both_searches_agree_with_trying_every_path(seed, length):
    rng = np.random.default_rng(seed)
    emits, moves = [0, 1, 0], np.log(rng.dirichlet(np.ones(3), 3))
    arcs = [(a, b, moves[a, b]) for a, b in product(range(3), repeat=2)]
    graph = Hmm.of(emits, arcs, {0: -1.0, 1: -0.5}, {1: 0.0, 2: -0.3})
    scores = rng.normal(size=(length, 2)).astype(np.float32)
    paths = np.array(list(product(range(3), repeat=length)))
    columns = graph.emits[paths]
    each = scores[np.arange(length), columns].sum(axis=1) + moves[paths[:, :-1], paths[:, 1:]].sum(
        1
    )
    each += graph.first[paths[:, 0]] + graph.last[paths[:, -1]]

    path, best = viterbi(graph, scores)
    assert list(path) == list(paths[each.argmax()])
    assert best == pytest.approx(each.max(), abs=1e-4)
    posteriors, total = forward_backward(graph, scores)
    assert total == pytest.approx(np.logaddexp.reduce(each), abs=1e-4)
    assert posteriors[:, 1] == pytest.approx(np.exp(each - total) @ columns, abs=1e-3)


def test_a_beam_drops_paths_that_fall_behind_unless_no_other_ends():
    arcs, first = [(0, 0, 0.0), (1, 1, 0.0)], {0: 0.0, 1: 0.0}
    scores = np.array([[0, -5], [-9, 0]], np.float32)
    either, second = (Hmm.of([0, 1], arcs, first, last) for last in (first, {1: 0.0}))
    assert [viterbi(either, scores, beam)[1] for beam in (4, 6)] == [-9, -5]
    assert list(viterbi(second, scores, 4)[0]) == [1, 1]


def test_too_few_frames_fit_no_path():
    graph = Hmm.of([0, 0, 0], [(0, 1, 0.0), (1, 2, 0.0)], {0: 0.0}, {2: 0.0})
    scores = np.zeros((2, 1), np.float32)
    assert viterbi(graph, scores)[1] == viterbi(graph, scores[:0])[1] == -np.inf
    posteriors, total = forward_backward(graph, scores)
    assert total == -np.inf
    assert not posteriors.any()


def test_a_mixture_has_the_gaussian_density():
    one = np.ones((1, 1, 1), np.float32)
    density = np.exp(Mixtures(one[0], 3 * one, 4 * one).log_likelihood(5 * one[0]))
    assert density.item() == pytest.approx(np.exp(-0.5) / np.sqrt(8 * np.pi), rel=1e-5)


def test_em_recovers_a_planted_mixture():
    rng = np.random.default_rng(0)
    frames = np.concatenate([rng.normal(-3, 1, (3000, 2)), rng.normal(4, 0.5, (1000, 2))])
    mixture = fit_mixture(frames.astype(np.float32), 2, rounds=20)
    assert mixture.weights.ravel() == pytest.approx([0.75, 0.25], abs=0.01)
    assert mixture.means.ravel() == pytest.approx([-3, -3, 4, 4], abs=0.1)
    assert mixture.variances.ravel() == pytest.approx([1, 1, 0.25, 0.25], abs=0.1)
