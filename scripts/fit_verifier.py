"""Fit the weights of `packs/words/verification.py`, and print them.

    python scripts/fit_verifier.py DATA WORK

It uses the dev takes and dev prompts of benchmarks/digits.py, and shares its packs in WORK. True
speech is digits by known and new speakers, clean and in babble. Foreign speech is short telephone
prompts in three languages, and a digit whose model was taken out of the pack.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from digits import Digits, verification_trials

from vivavoce.packs.words.verification import VerifierCues

TRUE_WEIGHT = 3.0  # A false alarm costs this many misses.
CAUTION = 0.6  # added to the odds, so that nine foreign words in ten are caught
FALSE_ALARMS = 0.03  # of all true trials, of which two in five are by new speakers

windows, foreign, kinds = [], [], []
for kind, recognizer, clips, said in verification_trials(
    Digits(*map(Path, sys.argv[1:]), dev=True)
):
    heard = [(found, cues) for *_, found, cues in recognizer.decode(clips) if found.tokens]
    words = [recognizer.words[t.visit.model - 1] for found, _ in heard for t in found.tokens]
    if heard and said in (None, words):
        windows.append(np.concatenate([cues for _, cues in heard]))
        foreign.append(said is None)
        kinds.append(kind)

rows, sizes = np.concatenate(windows), [len(cues) for cues in windows]
mean, deviation = rows.mean(axis=0), rows.std(axis=0)
inputs = np.c_[(rows - mean) / deviation, np.ones(len(rows))]


def loss(weights):
    """A window is foreign if any of its words is."""
    odds = inputs @ weights
    costs = np.add.reduceat(np.logaddexp(0, odds), np.cumsum(sizes) - sizes)
    losses = np.where(foreign, -np.log(1e-9 - np.expm1(-costs)), TRUE_WEIGHT * costs)
    slopes = np.where(foreign, -1 / (1e-9 + np.expm1(costs)), TRUE_WEIGHT)
    held = np.r_[weights[:-1], 0]
    return losses.sum() + held @ held, inputs.T @ (
        np.repeat(slopes, sizes) * expit(odds)
    ) + 2 * held


weights = minimize(loss, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x[:-1] / deviation
worst = np.array([(cues @ weights).max() for cues in windows])
bias = CAUTION - np.quantile(worst[np.logical_not(foreign)], 1 - FALSE_ALARMS)
print(f"_WEIGHTS = {VerifierCues(*weights.round(2).tolist())}\n_BIAS = {bias:.2f}\n")
for kind in sorted(set(kinds)):
    print(f"{kind}: {np.mean(worst[np.equal(kinds, kind)] + bias > 0):.0%} of those heard as words")
