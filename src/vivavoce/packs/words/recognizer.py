"""A pack's recogniser: whole-word HMMs, adapted to the speaker as it listens."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vivavoce.document import Delivery, Flag, Sentence, Word
from vivavoce.packs.words import verification
from vivavoce.packs.words.acoustic.hmm import Doubles
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.state_prosody import Norms, measure
from vivavoce.packs.words.acoustic.word_models import HOP_S
from vivavoce.packs.words.decoder import Adaptation, AdaptiveDecoder
from vivavoce.packs.words.front_end import Spectrum
from vivavoce.packs.words.search import WordHypothesis, WordSearch
from vivavoce.packs.words.storage import read_models
from vivavoce.protocols import NO_HINTS, Clip, Floats, RecognitionHints, Utterance
from vivavoce.text.marks import make_line

_GROUP_S = 45.0  # Windows are adapted to together, until they last this long.
_SHORTEST_S = 0.05
_OTHER_SPEECH = 0.87  # A window's misfit above which most of it is no word of the pack.
_SURE = 0.5  # In such a window, only words that fit this well are kept.


class DecodedWindow(NamedTuple):
    clip: Clip
    frames: Floats
    power_db: Floats
    found: WordHypothesis
    cues: Doubles


def models_name(multi_style: bool, denoise: bool) -> str:
    """The set of models to use. The clean-trained set serves with CDCN and without."""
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
        with read_models(folder) as (vocabulary, arrays):
            self.language, self.words = vocabulary.language, vocabulary.words
            self.languages = [self.language]
            name = models_name("noisy.stay" in arrays and not baseline, denoise)
            self._norms = Norms.of(arrays, name)
            self._codebook = Mixtures.of(arrays, "codebook") if denoise else None
            self._impostor = arrays[f"{name}.impostor"].item()
            search = WordSearch(self._norms.models, arrays["bigram"], self._impostor)
            self._decoder = AdaptiveDecoder(search, adaptation)

    def recognize(
        self,
        windows: Iterable[Clip],
        language: str | None = None,
        hints: RecognitionHints = NO_HINTS,
    ) -> Iterator[Utterance]:
        return map(self._utterance, self.decode(windows))

    def decode(self, windows: Iterable[Clip]) -> Iterator[DecodedWindow]:
        for clips in _groups(clip for clip in windows if clip.duration >= _SHORTEST_S):
            spectra = [Spectrum.of(clip.samples) for clip in clips]
            features = [spectrum.features(self._codebook) for spectrum in spectra]
            hypotheses = self._decoder(features)
            for clip, spectrum, frames, found in zip(
                clips, spectra, features, hypotheses, strict=True
            ):
                power_db = spectrum.power_db
                cues = verification.measure_cues(
                    found, self._norms, self._impostor, frames, power_db
                )
                yield DecodedWindow(clip, frames, power_db, found, cues)

    def _utterance(self, window: DecodedWindow) -> Utterance:
        clip, frames, power_db, found, cues = window
        doubtful = found.misfit > _OTHER_SPEECH
        visits = [t.visit for t in found.tokens if not doubtful or t.misfits.mean() < _SURE]
        # Stress is measured on the levels as they were heard, never on the denoised ones.
        measured = measure(self._norms.models, visits, frames, power_db)
        words = []
        for visit, profile in zip(visits, self._norms.profiles(measured), strict=True):
            start, end = (clip.start + visit.edges[[0, -1]] * HOP_S).round(3).tolist()
            words.append(Word(self.words[visit.model - 1], start, end, profile=profile))
        confidence = min(verification.confidence(found, cues), 0.4 if doubtful else 1)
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
