"""A lexicon is planted in strings of phones, and must be found again."""

from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.learn.discriminant import fit_discriminant
from vivavoce.packs.lexicon.discovery.clustering import cluster, consensus, outlier_index
from vivavoce.packs.lexicon.discovery.matching import Matcher
from vivavoce.packs.lexicon.discovery.segmentation import segment

PHONES = "ptkmnslaeiou"


@pytest.fixture(scope="module")
def planted():
    """Sentences as lists of words, and their prompts."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list(PHONES), rng.integers(3, 7))) for _ in range(60)]
    drawn = [rng.choice(60, rng.integers(3, 7), replace=False) for _ in range(200)]
    return [[words[n] for n in row] for row in drawn], [[f"w{n}" for n in row] for row in drawn]


def test_planted_words_are_cut_out_and_the_same_each_time(planted):
    sentences, prompts = planted
    arguments = ["".join(words) for words in sentences], [[prompt] for prompt in prompts]
    cuts = segment(*arguments, chains=2)
    true = [[0, *accumulate(map(len, words[:-1]))] for words in sentences]
    hits = sum(len({*found[1:]} & {*wanted}) for found, wanted in zip(cuts, true, strict=True))
    assert hits > 0.95 * sum(len(wanted) - 1 for wanted in true)
    assert hits > 0.8 * sum(len(found) - 1 for found in cuts)
    assert cuts == segment(*arguments, chains=2)


def test_a_long_string_without_prompts_is_cut_at_its_pauses():
    string = np.random.default_rng(0).choice(list(PHONES), 1000).tolist()
    (cuts,) = segment([string], odds=[[1e6 if i % 100 == 0 else 1 for i in range(1000)]], chains=1)
    assert set(range(0, 1000, 100)) <= set(cuts)
    assert len(cuts) < 600


def test_the_consensus_need_not_be_a_member():
    heard = {tuple(string): 1 for string in ("polan", "bulan", "bolam", "boln", "bolani")}
    assert consensus(heard) == tuple("bolan")


def test_a_frequent_variant_is_split_off_as_a_word():
    heard = {"huevr": 20, "hauevr": 8, "juevr": 1, "huevrm": 1, "huevrr": 1}
    counts = {tuple(string): count for string, count in heard.items()}
    assert outlier_index([8, 1, 1, 1]) == 8
    assert set(cluster(counts, 1, oidx=np.inf).values()) == {tuple("huevr")}
    means = cluster(counts, 1, oidx=2)
    assert means[tuple("hauevr")] == tuple("hauevr")
    assert means[tuple("juevr")] == tuple("huevr")


def test_a_fixed_mean_takes_its_variants():
    means = cluster({tuple("mwona"): 1, tuple("ki"): 5}, 1, fixed=[tuple("mwana")])
    assert means == {tuple("mwona"): tuple("mwana"), tuple("ki"): tuple("ki")}


@given(st.dictionaries(st.text("abc", min_size=1).map(tuple), st.integers(1, 9), min_size=1))
def test_every_string_gets_a_mean(counts):
    means = cluster(counts, 2)
    assert means.keys() == counts.keys()
    assert all(means.values())


def test_an_unseen_sentence_is_matched_through_noise(planted, tmp_path):
    sentences, prompts = planted
    rng, table = np.random.default_rng(0), np.eye(len(PHONES), dtype=np.float32)
    clean = [table[[PHONES.index(phone) for phone in "".join(words)]] for words in sentences]
    heard = [vectors + rng.normal(0, 0.15, vectors.shape).astype("f4") for vectors in clean]
    Matcher.fit(heard[:170], {"en": prompts[:170], "de": [["ja"], *[[]] * 169]})[0].save(tmp_path)
    matcher = Matcher.load(tmp_path)
    scores = np.array([matcher.scores(vectors, prompts[170:], "en") for vectors in heard[170:]])
    assert (scores.argmax(axis=1) == np.arange(30)).all()
    assert (scores.diagonal() > 0).all()
    assert np.median(scores) < 0
    assert matcher.shares(heard[170], prompts[170], "en")[1].argmax() == 0


def test_a_discriminant_sees_past_shared_noise():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    rows = rng.normal(0, 5, (2000, 1)) + rng.normal(0, 0.1, (2000, 2)) + np.outer(labels, [0, 4])
    weights, biases = fit_discriminant([(rows[:900], labels[:900]), (rows[900:], labels[900:])], 3)
    assert np.mean((rows @ weights + biases).argmax(axis=1) == labels) > 0.99
