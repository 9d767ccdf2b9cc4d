"""Forced alignment of training recordings, which gives each word's times and profile."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Self

from vivavoce.document import Word
from vivavoce.errors import OptionError
from vivavoce.packs.words.acoustic import baum_welch
from vivavoce.packs.words.acoustic.baum_welch import TrainingUtterance
from vivavoce.packs.words.acoustic.durations import retrain_with_durations
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.state_prosody import Norms, measure
from vivavoce.packs.words.acoustic.word_models import HOP_S, WordModels
from vivavoce.packs.words.front_end import TELEPHONE, WIDEBAND, Spectrum
from vivavoce.packs.words.recognizer import models_name
from vivavoce.packs.words.storage import WordList, read_models
from vivavoce.packs.words.train.takes import WordTake

STATES = 16


@dataclass(frozen=True, slots=True, eq=False)
class Aligner:
    vocabulary: WordList
    norms: Norms
    codebook: Mixtures | None = None

    @classmethod
    def fit(cls, takes: Sequence[WordTake], vocabulary: WordList, states: int = STATES) -> Self:
        examples = [example(take, vocabulary) for take in takes]
        floor = variance_floor(takes)
        models = retrain_with_durations(baum_welch.fit(examples, states, floor), examples, floor)
        return cls(vocabulary, fit_norms(models, examples, takes))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """The states that a recogniser measures by default, or that a voice speaks by."""
        with read_models(folder) as (vocabulary, arrays):
            name = models_name("noisy.stay" in arrays, denoise=True)
            codebook = Mixtures.of(arrays, "codebook") if "codebook.means" in arrays else None
            return cls(vocabulary, Norms.of(arrays, name), codebook)

    def words(self, take: WordTake) -> list[Word]:
        """The take's words with their times and profiles; none if it is too short for them."""
        heard = example(take, self.vocabulary, self.codebook)
        visits = self.norms.models.align(heard.frames, heard.words)
        profiles = self.norms.profiles(
            measure(self.norms.models, visits, heard.frames, heard.power_db)
        )
        return [
            replace(
                word,
                start=visit.frames.start * HOP_S,
                end=visit.frames.stop * HOP_S,
                profile=profile,
            )
            for word, visit, profile in zip(take.words, visits, profiles, strict=False)
        ]


def check_states(states: int) -> None:
    if not 3 <= states <= 64:
        raise OptionError(f"states must be from 3 to 64, not {states}")


def example(
    take: WordTake, vocabulary: WordList, codebook: Mixtures | None = None
) -> TrainingUtterance:
    """As the recogniser with this codebook hears it, or else as a voice does."""
    spectrum = Spectrum.of(take.samples, TELEPHONE if codebook else WIDEBAND)
    return TrainingUtterance(
        spectrum.features(codebook), spectrum.power_db, vocabulary.models(take.words)
    )


def examples_a_word(takes: Sequence[WordTake]) -> float:
    return median(Counter(key for take in takes for key in take.keys).values())


def variance_floor(takes: Sequence[WordTake]) -> float:
    """Higher for a small corpus, whose few examples understate how much a word varies."""
    return float(min(max(1.6 / examples_a_word(takes) ** 0.5, 0.08), 0.9))


def fit_norms(
    models: WordModels, examples: Sequence[TrainingUtterance], takes: Sequence[WordTake]
) -> Norms:
    lines = [
        (
            measure(models, visits, heard.frames, heard.power_db),
            [word.stressed for word in take.words],
        )
        for heard, take in zip(examples, takes, strict=True)
        if (visits := models.align(heard.frames, heard.words))
    ]
    return Norms.fit(models, lines)
