"""Train a whole-word recogniser, on clean speech and then on the same speech in noise."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from math import log2
from pathlib import Path
from typing import Literal

import numpy as np

from vivavoce.audio.noise import babble, load_noise, mix
from vivavoce.formats.pack import check_writable, write_part
from vivavoce.learn.ngram import END, START, NGram
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.corpus import Corpus
from vivavoce.packs.words.acoustic import baum_welch
from vivavoce.packs.words.acoustic.baum_welch import TrainingUtterance
from vivavoce.packs.words.acoustic.cdcn import fit_codebook
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.word_models import WordModels
from vivavoce.packs.words.front_end import Spectrum
from vivavoce.packs.words.recognizer import models_name
from vivavoce.packs.words.search import impostor_misfit
from vivavoce.packs.words.storage import Arrays, WordList, write_models
from vivavoce.packs.words.train.aligner import (
    STATES,
    check_states,
    examples_a_word,
    fit_norms,
    variance_floor,
)
from vivavoce.packs.words.train.strings import JoinedTakes, strings
from vivavoce.packs.words.train.takes import (
    WordTake,
    check_examples,
    read_takes,
    seconds,
    vocabulary_of,
)
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.protocols import RATE, Floats

Noise = Path | Literal["babble", "none"]
Grammar = Literal["auto", "loop", "bigram"]

SNRS_DB = (20, 12, 5)
_NOISY_S = 2700  # about this much noisy speech is made, in one to six copies of the corpus
_CODEWORDS = 64
_MOST_COMPONENTS = 8


@dataclass(frozen=True, slots=True)
class RecognizerSummary:
    language: str
    words: int
    recordings: int
    seconds: float
    multi_style: bool
    grammar: str


@accepts_zip
def train_recognizer(
    path: Path,
    pack: Path,
    *,
    language: str | None = None,
    noise: Noise = "babble",
    grammar: Grammar = "auto",
    states: int = STATES,
    report: Reporter = silent,
) -> RecognizerSummary:
    """Train word HMMs. `noise` is a folder of recordings, "babble" from the corpus, or "none"."""
    check_states(states)
    check_writable(pack)
    recordings = [] if noise in ("babble", "none") else load_noise(Path(noise))
    corpus = Corpus.read(path)
    language = corpus.keep_language(language)
    takes = read_takes(corpus, language, report)
    check_examples(corpus, takes)
    corpus.check()

    rng = np.random.default_rng(0)
    if noise == "babble":
        recordings = [babble([take.samples for take in takes], 120 * RATE, rng)]
    if grammar == "auto":  # Single words say nothing of the order that words come in.
        grammar = "bigram" if sum(len(t.words) > 1 for t in takes) > len(takes) / 2 else "loop"
    vocabulary = vocabulary_of(takes, language)
    arrays = _Training(takes, vocabulary, rng, report).run(recordings, states)
    summary = RecognizerSummary(
        language,
        len(vocabulary.words),
        len(takes),
        round(seconds(takes), 1),
        bool(recordings),
        grammar,
    )
    with write_part(pack, "recognizer", asdict(summary)) as part:
        write_models(part, vocabulary, {**arrays, "bigram": _bigram(takes, vocabulary, grammar)})
    return summary


class _Training:
    def __init__(
        self,
        takes: Sequence[WordTake],
        vocabulary: WordList,
        rng: np.random.Generator,
        report: Reporter,
    ) -> None:
        self._takes, self._rng, self._report = takes, rng, report
        self._vocabulary = vocabulary
        self._floor = variance_floor(takes)
        affordable = 2 ** int(log2(max(examples_a_word(takes) / 4, 2)))
        self._components = min(affordable, _MOST_COMPONENTS)
        self._clean = list(strings(takes, rng))
        self._spectra = [Spectrum.of(string.samples) for string in self._clean]

    def run(self, noise: Sequence[Floats], states: int) -> Arrays:
        steps = count(1)

        def step() -> None:
            self._report(Progress("Training word models", next(steps), 7 if noise else 2))

        floor, examples = self._floor, self._examples(self._clean, self._spectra)
        models = baum_welch.fit(examples, states, floor)
        models = baum_welch.grow(models, examples, floor, self._components // 2)
        step()
        stride = max(4, round(seconds(self._takes) / 200))
        codebook = fit_codebook(
            [spectrum.bands[::stride] for spectrum in self._spectra], _CODEWORDS
        )
        arrays = {**codebook.arrays("codebook"), **self._finished("clean", models, examples, None)}
        step()
        if not noise:
            return arrays

        # Each noisy copy is aligned by its clean twin, which is only needed for the first round.
        joined, spectra, twins = list(self._clean), list(self._spectra), list(examples)
        for string, noisy in self._noisy(noise):
            twins += self._examples([string], [Spectrum.of(string.samples)])
            joined.append(replace(string, samples=string.samples[:0].copy()))
            spectra.append(Spectrum.of(noisy))
        step()
        for front_end in (None, codebook):
            examples.clear()  # before the next ones take as much memory again
            examples = self._examples(joined, spectra, front_end)
            retrained = baum_welch.reestimate(models, twins, floor, onto=examples)
            retrained = baum_welch.reestimate(retrained, examples, floor)
            step()
            retrained = baum_welch.grow(retrained, examples, floor, self._components)
            name = models_name(multi_style=True, denoise=front_end is not None)
            arrays |= self._finished(name, retrained, examples, front_end)
            step()
        return arrays

    def _noisy(self, noise: Sequence[Floats]) -> Iterator[tuple[JoinedTakes, Floats]]:
        rng = self._rng
        for _ in range(min(max(round(_NOISY_S / seconds(self._takes)), 1), 6)):
            for string in strings(self._takes, rng):
                recording = noise[int(rng.integers(len(noise)))]
                yield string, mix(string.samples, recording, rng.choice(SNRS_DB), rng)

    def _examples(
        self,
        joined: Sequence[JoinedTakes],
        spectra: Sequence[Spectrum],
        codebook: Mixtures | None = None,
    ) -> list[TrainingUtterance]:
        return [
            example
            for string, spectrum in zip(joined, spectra, strict=True)
            for example in string.examples(
                spectrum.features(codebook), spectrum.power_db, self._vocabulary
            )
        ]

    def _finished(
        self,
        name: str,
        models: WordModels,
        examples: Sequence[TrainingUtterance],
        codebook: Mixtures | None,
    ) -> Arrays:
        """The models, with their words' neutral readings and the scale of their rejection."""
        takes = [take for string in self._clean for take in string.takes]
        norms = fit_norms(models, examples[: len(takes)], takes)
        sample = self._spectra[:: len(self._spectra) // 40 + 1]
        backwards = (Spectrum(spectrum.bands[::-1]).features(codebook) for spectrum in sample)
        return {
            **norms.arrays(name),
            f"{name}.impostor": np.array([impostor_misfit(models, backwards)]),
        }


def _bigram(takes: Sequence[WordTake], vocabulary: WordList, grammar: Grammar) -> Floats:
    """log P(column | row), where the first row starts a sentence and the first column ends one."""
    size = len(vocabulary.words) + 1
    table = np.full((size, size), 1 / size)
    if grammar == "bigram":
        words = [str(number) for number in range(1, size)]
        ngram = NGram.fit(
            ([str(number) for number in vocabulary.models(take.words)] for take in takes), order=2
        )
        columns = ngram.encode([END, *words])
        learned = np.exp([ngram.logprobs([before])[columns] for before in (START, *words)])
        table = 0.9 * learned + 0.1 * table  # A window may begin or end inside a sentence.
    return np.asarray(np.log(table), np.float32)
