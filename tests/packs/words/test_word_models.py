"""Each method is given something planted, and must find it again."""

import numpy as np
import pytest

from vivavoce.audio.features import with_deltas
from vivavoce.packs.words.acoustic import baum_welch
from vivavoce.packs.words.acoustic.adaptation import Adapter
from vivavoce.packs.words.acoustic.cdcn import estimate_environment, restore
from vivavoce.packs.words.acoustic.consistency import consistent_labels, dtw_distances
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.mlpg import likeliest_trajectory
from vivavoce.packs.words.acoustic.state_prosody import MeasuredWord, Norms, measure, reading


def mixtures(rng, components, states, width, spread, variance):
    means = rng.normal(0, spread, (components, states, width)).astype(np.float32)
    weights = np.full((components, states), 1 / components, np.float32)
    return Mixtures(weights, means, np.full_like(means, variance))


@pytest.fixture(scope="module")
def say():
    """Three words of four sounds each; the third is very short."""
    rng = np.random.default_rng(0)
    sounds = rng.normal(0, 3, (4, 4, 6))

    def say(words, slower=None):
        frames, power_db, starts = [np.zeros(6)] * 10, [-60] * 10, []
        for place, word in enumerate(words):
            starts.append(len(frames))
            each = (2 if word == 3 else 6) * (1 + (place == slower))
            frames += [*np.repeat(sounds[word], each, axis=0), *[np.zeros(6)] * 6]
            power_db += [6 * (place == slower)] * 4 * each + [-60] * 6
        frames = (frames + rng.normal(0, 0.3, np.shape(frames))).astype(np.float32)
        return baum_welch.TrainingUtterance(
            frames, np.array(power_db, np.float32), tuple(words)
        ), starts

    return say


@pytest.fixture(scope="module")
def trained(say):
    rng = np.random.default_rng(1)
    examples = [say(rng.integers(1, 4, n % 3 + 1))[0] for n in range(60)]
    models = baum_welch.fit(examples, 8, 0.01)
    lines = [
        (
            measure(models, models.align(e.frames, e.words), e.frames, e.power_db),
            [False] * len(e.words),
        )
        for e in examples
    ]
    return Norms.fit(models, lines)


def test_word_times_are_learned_from_transcripts_alone(say, trained):
    example, starts = say([2, 3, 1, 1])
    visits = trained.models.align(example.frames, example.words)
    assert [visit.model for visit in visits] == [2, 3, 1, 1]
    assert [visit.frames.start for visit in visits] == pytest.approx(starts, abs=1)


def test_a_short_word_gets_fewer_states(trained):
    long, _, short = trained.models.sizes[1:]
    assert (long, short) == (8, 4)


def test_a_longer_and_louder_word_shows_in_its_profile_alone(say, trained):
    example, _ = say([1, 2, 1], slower=1)
    visits = trained.models.align(example.frames, example.words)
    words = measure(trained.models, visits, example.frames, example.power_db + 20)
    profiles = trained.profiles(words)
    assert [np.exp(np.mean(p.stretch)) for p in profiles] == pytest.approx([1, 2, 1], abs=0.1)
    assert [np.mean(p.gain_db) for p in profiles] == pytest.approx([0, 6, 0], abs=0.5)
    assert len(profiles[1].gain_slope) == len(profiles[1].gain_curve) == trained.models.sizes[2]
    assert reading(trained[2], profiles[1])[:, 0] == pytest.approx(words[1][1][:, 0], rel=0.1)


def test_cmllr_and_mllr_undo_a_planted_speaker():
    rng = np.random.default_rng(0)
    models = mixtures(rng, 2, 30, 12, spread=2, variance=0.25)
    states, components = rng.integers(30, size=5000), rng.integers(2, size=5000)
    clean = models.means[components, states] + rng.normal(0, 0.5, (5000, 12)).astype(np.float32)
    warp = np.kron(np.eye(3), np.eye(4) + rng.normal(0, 0.15, (4, 4)))
    heard = (clean @ warp + 1).astype(np.float32)
    adapter = Adapter(models)
    gaussians = adapter.gaussians(clean, states)
    assert np.mean(gaussians == components * 30 + states) > 0.99
    assert np.abs(adapter.cmllr(heard, gaussians, prior=1)(heard) - clean).mean() < 0.03
    assert adapter.mllr(heard, gaussians, prior=1) == pytest.approx(
        models.means @ warp + 1, abs=0.1
    )
    unmoved = adapter.cmllr(heard[:1], gaussians[:1], prior=1e6)
    assert unmoved(heard) == pytest.approx(heard, abs=0.01)


@pytest.mark.parametrize("silent_share", [0.3, 0])
def test_cdcn_finds_a_planted_channel_and_noise(silent_share):
    rng = np.random.default_rng(0)
    codebook = mixtures(rng, 16, 1, 12, spread=3, variance=0.1)
    codebook.means[0] = -12
    codewords = rng.integers(1, 16, 2000) * (rng.random(2000) >= silent_share)
    clean = codebook.means[codewords, 0] + rng.normal(0, 0.3, (2000, 12))
    channel, noise = np.linspace(1, -1, 12), np.linspace(-1, -2, 12)
    heard = np.logaddexp(clean + channel, noise + rng.normal(0, 0.3, clean.shape)).astype(
        np.float32
    )
    found = estimate_environment(codebook, heard)
    assert found.channel == pytest.approx(channel, abs=0.15)
    assert found.noise == pytest.approx(noise, abs=0.25)
    assert (
        np.abs(restore(codebook, heard, found) - clean).mean() < 0.4 * np.abs(heard - clean).mean()
    )


def test_mlpg_returns_a_trajectory_that_fits_exactly():
    statics = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    means = with_deltas(statics)
    variances = np.random.default_rng(1).uniform(0.01, 2, means.shape).astype(np.float32)
    assert likeliest_trajectory(means, variances) == pytest.approx(statics, abs=1e-4)


def test_mlpg_smooths_a_step_that_the_deltas_do_not_expect():
    means = np.zeros((40, 3), np.float32)
    means[20:, 0] = 1
    trajectory = likeliest_trajectory(means, np.tile(np.float32([1, 0.02, 0.02]), (40, 1)))[:, 0]
    assert np.abs(np.diff(trajectory)).max() < 0.5
    assert trajectory[[0, -1]] == pytest.approx([0, 1], abs=0.15)


def test_a_steady_confusion_is_undone_by_the_speakers_own_consistency():
    rng, said = np.random.default_rng(0), np.repeat([0, 1, 2], 4)
    sounds = rng.normal(0, 1, (3, 12, 6))
    tokens = [np.repeat(sounds[word], rng.integers(1, 3, 12), axis=0) for word in said]
    distances = dtw_distances(
        [(t + rng.normal(0, 0.4, t.shape)).astype(np.float32) for t in tokens]
    )
    scores = np.array([[0, -4, -4], [-4, -1, 0], [-4, -4, 0]], float)[said]
    assert consistent_labels(scores, distances, scores.argmax(axis=1)).tolist() == said.tolist()
    sure = np.where(np.eye(3)[np.minimum(said, 1)], 0.0, -30)
    assert consistent_labels(sure, distances, sure.argmax(axis=1)).max() == 1


def test_a_words_place_is_not_taken_for_stress(trained):
    """Every last word is half as long again and 5 dB fainter, as the end of a string is."""

    def line(models, stressed=None):
        words = []
        for place, model in enumerate(models):
            last, loud = place == len(models) - 1, place == stressed
            states = trained[model] * [1.5**last * 1.4**loud, 1, 1, 1] + [
                0,
                5 * (loud - last),
                0,
                0,
            ]
            words.append(MeasuredWord(model, states, last))
        return words

    rng = np.random.default_rng(0)
    lines = [(line(rng.integers(1, 4, 4), n % 5), np.arange(4) == n % 5) for n in range(100)]
    norms = Norms.of(Norms.fit(trained.models, lines).arrays("saved"), "saved")
    profiles = norms.profiles(line([3, 1, 2, 1], stressed=3))
    assert [np.exp(np.mean(p.stretch)) for p in profiles] == pytest.approx([1, 1, 1, 1.4], abs=0.05)
    assert [np.mean(p.gain_db) for p in profiles] == pytest.approx([0, 0, 0, 5], abs=0.4)
