"""Utterance verification: the chance that a window's words were really said.

A search over a small vocabulary finds the nearest word for anything. A logistic regression over
these cues tells when that was a word which the models do not know. No cue depends on the words
themselves, so one set of weights serves every pack; `scripts/fit_verifier.py` fits them.
"""

from typing import NamedTuple

import numpy as np

from vivavoce.packs.words.acoustic.hmm import Doubles
from vivavoce.packs.words.acoustic.state_prosody import Norms
from vivavoce.packs.words.search import HeardWord, WordHypothesis
from vivavoce.protocols import Floats


class VerifierCues(NamedTuple):
    misfit: float  # of the whole window
    surprise: float  # log likelihood a dimension, below what the word's states expect
    contrast: float  # how far that exceeds the surprise of the window's other words
    margin: float  # the log of the word's lead over the next best
    rhythm: float  # how unusually it shares its time among its states
    uncovered: float  # the share of the window's sound that lies in no word
    clearness: float  # the peak over the noise, in bels; noise excuses the other cues
    share: float  # one over the number of words, each of which could raise a false alarm


_WEIGHTS = VerifierCues(
    misfit=2.8,
    surprise=9.07,
    contrast=2.8,
    margin=-2.13,
    rhythm=3.4,
    uncovered=9.33,
    clearness=2.9,
    share=2.13,
)
_BIAS = -15.12
_EDGE = 4  # frames beside a word that still belong to it


def confidence(found: WordHypothesis, cues: Doubles) -> float:
    """The worst word's confidence; below a half if any speech fitted no word and is lost."""
    if not found.tokens:
        return 0.0 if found.fillers else 1.0
    worst = float((cues @ _WEIGHTS).max()) + _BIAS
    chance = float(np.exp(-np.logaddexp(0, worst)))
    return round(min(chance, 0.4) if found.fillers else chance, 3)


def measure_cues(
    found: WordHypothesis, norms: Norms, impostor: float, frames: Floats, power_db: Floats
) -> Doubles:
    """A row for each word. `frames` are as they were heard, not adapted."""
    power = 10 ** (power_db / 10)
    noise = 3 * np.quantile(power, 0.1)
    sound = np.sqrt((power - noise).clip(0))
    total = sound.sum() + 1e-9
    for edges in (token.visit.edges for token in found.tokens):
        sound[max(edges[0] - _EDGE, 0) : edges[-1] + _EDGE] = 0
    surprises = [_surprise(token, norms, frames) for token in found.tokens]
    rows = []
    for number, token in enumerate(found.tokens):
        second, best = np.sort(token.scores)[-2:]
        lead = min(best - second, 4 * impostor)  # A vocabulary of one word has no second.
        durations, usual = token.visit.durations, norms[token.visit.model][:, 0]
        stretches = np.log(durations / durations.sum() / (usual / usual.sum()))
        others = surprises[:number] + surprises[number + 1 :] or surprises
        rows.append(
            VerifierCues(
                misfit=found.misfit,
                surprise=surprises[number],
                contrast=max(surprises[number], 0) - max(float(np.median(others)), 0),
                margin=np.log(lead / impostor + 0.2),
                rhythm=np.sqrt(np.square(stretches).mean()),
                uncovered=np.sqrt(sound.sum() / total),
                clearness=min(np.log10(power.max() / noise), 3),
                share=1 / len(found.tokens),
            )
        )
    return np.array(rows)


def _surprise(token: HeardWord, norms: Norms, frames: Floats) -> float:
    mixtures, states = norms.models.mixtures, norms.models.states(token.visit.model)
    path = norms.models.path(token.visit) - states[0]
    weights, variances = mixtures.weights[:, states], mixtures.variances[:, states]
    own = frames[token.visit.frames].copy()
    levels = (weights * mixtures.means[:, states, 0]).sum(axis=0)
    own[:, 0] -= np.mean(own[:, 0] - levels[path])  # A stressed word is louder, not stranger.
    likelihoods = mixtures.log_likelihood(own, states)
    entropies = (np.log(2 * np.pi * variances) + 1).sum(axis=2) / 2 - np.log(weights)
    expected = -(weights * entropies).sum(axis=0)
    return float((expected - likelihoods)[range(len(path)), path].mean() / frames.shape[1])
