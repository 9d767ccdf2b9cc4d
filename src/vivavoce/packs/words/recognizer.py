"""A pack's recogniser: whole-word HMMs, adapted to the speaker as it listens."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import exp
from pathlib import Path
from typing import Literal

import numpy as np

from vivavoce.document import Delivery, Flag, Sentence, Word
from vivavoce.packs.words.acoustic.adaptation import Adapter
from vivavoce.packs.words.acoustic.hmm import Indices
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.state_prosody import Norms, measure
from vivavoce.packs.words.acoustic.word_models import HOP_S, SILENCE
from vivavoce.packs.words.front_end import Spectrum
from vivavoce.packs.words.search import WordPath, WordSearch
from vivavoce.packs.words.storage import read_models
from vivavoce.protocols import NO_HINTS, Clip, Floats, RecognitionHints, Utterance
from vivavoce.text.marks import make_line

Adaptation = Literal["none", "cmllr", "mllr"]

# In frames. The first map is timid, so that it cannot learn the first pass's mistakes.
_CMLLR_PRIORS = (3000, 500)
_MLLR_PRIOR = 1000

_GROUP_S = 45.0  # Windows are adapted to together, until they last this long.
_SHORTEST_S = 0.05
_DOUBTFUL = 0.87  # the misfit at which confidence is a half
_SURE = 0.5  # Amid other speech, only words that fit this well are kept.


def models_name(multi_style: bool, denoise: bool) -> str:
    """CDCN restores clean speech, so the clean models serve with it and without."""
    return "clean" if not multi_style else "denoised" if denoise else "noisy"


class WordRecognizer:
    name = "pack"
    open_vocabulary = False

    def __init__(
        self,
        folder: Path,
        *,
        denoise: bool = True,
        baseline: bool = False,
        adaptation: Adaptation = "mllr",
    ) -> None:
        """`baseline` takes the models that heard no noise."""
        self._adaptation = adaptation
        with read_models(folder) as (vocabulary, arrays):
            self.language, self.words = vocabulary.language, vocabulary.words
            self.languages = [self.language]
            name = models_name("noisy.stay" in arrays and not baseline, denoise)
            self._norms = Norms.of(arrays, name)
            models = self._norms.models
            self._codebook = Mixtures.of(arrays, "codebook") if denoise else None
            self._search = WordSearch(models, arrays["bigram"], arrays[f"{name}.impostor"].item())
            self._adapter = Adapter(models.mixtures)

    def recognize(
        self,
        windows: Iterable[Clip],
        language: str | None = None,
        hints: RecognitionHints = NO_HINTS,
    ) -> Iterator[Utterance]:
        for clips in _groups(clip for clip in windows if clip.duration >= _SHORTEST_S):
            spectra = [Spectrum.of(clip.samples) for clip in clips]
            frames = [spectrum.features(self._codebook) for spectrum in spectra]
            yield from map(self._utterance, clips, spectra, frames, self._passes(frames))

    def _passes(self, windows: list[Floats]) -> list[WordPath]:
        search, adapter = self._search, self._adapter
        seen, found = windows, [search(frames) for frames in windows]
        if self._adaptation == "none":
            return found
        for prior in _CMLLR_PRIORS:
            at, gaussians = self._supervision(seen, found)
            if not len(at):
                return found
            transform = adapter.cmllr(np.concatenate(windows)[at], gaussians, prior)
            seen = [transform(frames) for frames in windows]
            found = [search(frames) for frames in seen]
        at, gaussians = self._supervision(seen, found)
        if self._adaptation == "cmllr" or not len(at):
            return found
        mixtures, silence = search.models.mixtures, search.models.states(SILENCE)
        means = adapter.mllr(np.concatenate(seen)[at], gaussians, _MLLR_PRIOR)
        means[:, silence] = mixtures.means[:, silence]
        adapted = replace(mixtures, means=means)
        return [search(frames, adapted) for frames in seen]

    def _supervision(self, seen: list[Floats], found: list[WordPath]) -> tuple[Indices, Indices]:
        """The frames of the words worth learning from, through all windows, and their Gaussians."""
        paths = (
            self._search.models.paths(
                hypothesis.words if hypothesis.misfit < 1 else (), len(frames)
            )
            for frames, hypothesis in zip(seen, found, strict=True)
        )
        joined = np.concatenate(list(paths))
        at = np.flatnonzero(joined >= 0)
        return at, self._adapter.gaussians(np.concatenate(seen)[at], joined[at])

    def _utterance(
        self, clip: Clip, spectrum: Spectrum, frames: Floats, found: WordPath
    ) -> Utterance:
        doubtful = found.misfit > _DOUBTFUL
        scored = zip(found.words, found.misfits, strict=True)
        visits = [visit for visit, misfit in scored if not doubtful or misfit < _SURE]
        # Stress is measured on the levels as they were heard, never on the denoised ones.
        measured = measure(self._norms.models, visits, frames, spectrum.power_db)
        words = []
        for visit, profile in zip(visits, self._norms.profiles(measured), strict=True):
            start, end = (clip.start + visit.edges[[0, -1]] * HOP_S).round(3).tolist()
            words.append(Word(self.words[visit.model - 1], start, end, profile=profile))
        worst = max([found.misfit, *found.misfits])
        confidence = round(1 / (1 + exp(min(6 * (worst - _DOUBTFUL), 30))), 3)
        flags = (Flag.UNCLEAR,) * (confidence < 0.5)
        delivery = Delivery(pace=round(self._norms.pace(measured), 3))
        line = replace(make_line(words, self.language), delivery=delivery)
        return Utterance(Sentence(line, confidence=confidence, flags=flags), clip)


def _groups(windows: Iterable[Clip]) -> Iterator[list[Clip]]:
    group: list[Clip] = []
    for clip in windows:
        group.append(clip)
        if sum(member.duration for member in group) >= _GROUP_S:
            yield group
            group = []
    if group:
        yield group
