"""Decoding in passes, each of which adapts the next to the speaker (Tomalin et al. 2007)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from vivavoce.packs.words.acoustic.adaptation import Adapter
from vivavoce.packs.words.acoustic.consistency import consistent_labels, dtw_distances
from vivavoce.packs.words.acoustic.hmm import Indices
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.word_models import SILENCE
from vivavoce.packs.words.search import WordHypothesis, WordSearch
from vivavoce.protocols import Floats

Adaptation = Literal["none", "cmllr", "mllr"]

# In frames. The first map is timid, so that it cannot learn the first pass's mistakes.
_CMLLR_PRIORS = (3000, 500)
_MLLR_PRIOR = 1000
_STRIDE = 4  # Frames overlap so much that one in four serves to compare two tokens.


class AdaptiveDecoder:
    def __init__(self, search: WordSearch, adaptation: Adaptation) -> None:
        self._search, self._adaptation = search, adaptation
        self._mixtures = mixtures = search.models.mixtures
        self._adapter = Adapter(mixtures)
        self._deviations = np.sqrt(mixtures.variances[:, search.models.heads[1] :].mean((0, 1)))

    def __call__(self, windows: Sequence[Floats]) -> list[WordHypothesis]:
        """The windows are taken for one speaker's."""
        mixtures, seen = self._mixtures, windows
        if self._adaptation == "none":
            return [self._search(frames, mixtures) for frames in windows]
        found = self._pass(seen, mixtures)
        for prior in _CMLLR_PRIORS:
            at, gaussians = self._supervision(seen, found)
            if not len(at):
                return found
            transform = self._adapter.cmllr(np.concatenate(windows)[at], gaussians, prior)
            seen = [transform(frames) for frames in windows]
            found = self._pass(seen, mixtures)
        at, gaussians = self._supervision(seen, found)
        if self._adaptation == "cmllr" or not len(at):
            return found
        silence = self._search.models.states(SILENCE)
        means = self._adapter.mllr(np.concatenate(seen)[at], gaussians, _MLLR_PRIOR)
        means[:, silence] = mixtures.means[:, silence]
        return self._pass(seen, replace(mixtures, means=means))

    def _pass(self, windows: Sequence[Floats], mixtures: Mixtures) -> list[WordHypothesis]:
        """Search each window, and then make the labels of like sounds agree."""
        found = [self._search(frames, mixtures) for frames in windows]
        heard = [(t, frames) for h, frames in zip(found, windows, strict=True) for t in h.tokens]
        if len(heard) < 2:
            return found
        sounds = [frames[t.visit.frames][::_STRIDE] / self._deviations for t, frames in heard]
        scores = np.array([token.scores for token, _ in heard])
        old = np.array([token.visit.model for token, _ in heard])
        labels = consistent_labels(scores, dtw_distances(sounds), old).tolist()
        new = {
            token: self._search.relabelled(token, label, frames, mixtures)
            for (token, frames), label in zip(heard, labels, strict=True)
        }
        return [replace(one, tokens=[new[token] for token in one.tokens]) for one in found]

    def _supervision(
        self, windows: Sequence[Floats], found: Sequence[WordHypothesis]
    ) -> tuple[Indices, Indices]:
        """The frames of the words worth learning from, through all windows, and their Gaussians."""
        paths = [
            self._search.models.paths((t.visit for t in one.tokens if one.misfit < 1), len(frames))
            for frames, one in zip(windows, found, strict=True)
        ]
        states = np.concatenate(paths)
        at = np.flatnonzero(states >= 0)
        return at, self._adapter.gaussians(np.concatenate(windows)[at], states[at])
