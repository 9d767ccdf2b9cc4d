"""Codeword-dependent cepstral normalisation (Acero and Stern), on natural-log mel bands.

Clean speech x, through a channel q and with noise n, is heard as z = x + q + softplus(n - q - x).
Clean speech is a Gaussian mixture, the codebook; about each codeword the relation is linear.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vivavoce.packs.words.acoustic.mixture import Mixtures, fit_mixture
from vivavoce.protocols import Floats

_ROUNDS = 4
_CHANNEL_PRIOR = 30.0  # the precision of the belief that the channel is flat
_NOISE_PRIOR = 2.0  # holds a step in check where speech hides the noise
_LEAST_VARIANCE = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Environment:
    channel: Floats
    noise: Floats
    noise_variance: Floats


def fit_codebook(recordings: Sequence[Floats], size: int) -> Mixtures:
    """A codebook of clean speech, refitted with each recording's own channel taken out."""
    codebook = fit_mixture(np.concatenate(recordings), size, rounds=3)
    for _ in range(2):
        flat = [bands - estimate_environment(codebook, bands).channel for bands in recordings]
        codebook = fit_mixture(np.concatenate(flat), size, rounds=3)
    return codebook


def estimate_environment(codebook: Mixtures, heard: Floats) -> Environment:
    """The likeliest channel and noise, by EM from a flat channel and the quietest frames.

    Every codeword informs both, by how much of it is speech, so a clip needs no silence.
    """
    quietest = heard[np.argsort(heard.mean(axis=1))[: len(heard) // 5 + 1]]
    spread = quietest.var(axis=0) + _LEAST_VARIANCE
    found = Environment(np.zeros_like(spread), quietest.mean(axis=0), spread)
    for _ in range(_ROUNDS):
        noisy, speech = _corrupted(codebook, found)
        means, variances, noise = noisy.means[:, 0], noisy.variances[:, 0], 1 - speech
        shares = noisy.posteriors(heard)[1][:, 0]
        counts, sums = shares.sum(axis=1, keepdims=True), shares @ heard
        errors, weights = (sums - counts * means) / variances, counts / variances

        # A Gauss-Newton step in each band: dz/dq is the speech's share, and dz/dn the noise's.
        qq = (weights * speech**2).sum(axis=0) + _CHANNEL_PRIOR
        nn = (weights * noise**2).sum(axis=0) + _NOISE_PRIOR
        qn = (weights * speech * noise).sum(axis=0)
        q = (errors * speech).sum(axis=0) - _CHANNEL_PRIOR * (found.channel - found.channel.mean())
        n = (errors * noise).sum(axis=0)
        step = np.array([nn * q - qn * n, qq * n - qn * q]) / (qq * nn - qn**2)

        # The noise's variance follows the spread of the frames where noise dominates.
        squares = shares @ heard**2 - 2 * means * sums + counts * means**2
        trust = (noise**2 * found.noise_variance / variances) ** 2
        ratio = ((trust * squares / variances).sum(axis=0) + 1) / ((trust * counts).sum(axis=0) + 1)
        spread = np.maximum(found.noise_variance * ratio, _LEAST_VARIANCE)
        found = Environment(found.channel + step[0], found.noise + step[1], spread)
    return found


def restore(codebook: Mixtures, heard: Floats, environment: Environment) -> Floats:
    """The MMSE estimate of clean speech: z - q - r[k], averaged over the codewords' posteriors."""
    noisy, _ = _corrupted(codebook, environment)
    shares = noisy.posteriors(heard)[1][:, 0].T
    return heard - shares @ (noisy.means - codebook.means)[:, 0]


def _corrupted(codebook: Mixtures, environment: Environment) -> tuple[Mixtures, Floats]:
    """The codebook as it would be heard, and the speech's share of each of its bands' power."""
    filtered = codebook.means + environment.channel
    means = np.logaddexp(filtered, environment.noise)
    speech = np.exp(filtered - means)
    variances = speech**2 * codebook.variances + (1 - speech) ** 2 * environment.noise_variance
    return Mixtures(codebook.weights, means, variances), speech[:, 0]
