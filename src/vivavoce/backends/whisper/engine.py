"""The one Whisper that recognition, translation and stress all draw on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np

from vivavoce.backends.whisper.decoder import Decoder, Search
from vivavoce.backends.whisper.encoder import Encoder, Encoding
from vivavoce.backends.whisper.graph_network import GraphNetwork
from vivavoce.backends.whisper.kernel_network import KernelNetwork
from vivavoce.backends.whisper.network import Network, Step
from vivavoce.backends.whisper.packing import read_packed, write_packed
from vivavoce.backends.whisper.padding import Padding
from vivavoce.backends.whisper.search import Bias, Hypothesis, Task, search
from vivavoce.backends.whisper.spec import FRAME_S, NEAREST, Spec
from vivavoce.backends.whisper.vocabulary import Vocabulary
from vivavoce.models.catalogue import WEIGHTS, Model, catalogue, locate
from vivavoce.models.kernels.program import load_kernels
from vivavoce.models.store import Store
from vivavoce.protocols import Floats
from vivavoce.text.languages import base, language

log = logging.getLogger(__name__)

Span = tuple[float, float]

_TOKENS_PER_S = 40  # Scripts that are spelled byte by byte come near this.
_PACKED = "packed-1"  # The number changes with the layout.
_ANY_LAYOUT = (
    *("config.json", "generation_config.json?", "tokenizer.json|vocab.json"),
    *("merges.txt?", "added_tokens.json?", "tokenizer_config.json?", WEIGHTS),
)


@dataclass(frozen=True)
class DecodingTask:
    """One text to decode from a window."""

    task: Literal["transcribe", "translate"]
    width: int = 1  # of the beam
    bias: Bias | None = None
    margin: float = np.inf  # With a narrow one, a beam widens only where the model is in doubt.


class _LanguageScores(dict[str, float]):
    """A language that the model lacks has the score of the one that it is decoded as."""

    def __missing__(self, code: str) -> float:
        return self.get(NEAREST.get(code, code), -np.inf)


@dataclass(frozen=True)
class Identification:
    languages: dict[str, float]  # log probabilities
    no_speech: float


def choices(name: str | None, quality: str = "balanced") -> list[Model]:
    """The models to try for a quality, or the one that the user named."""
    models = catalogue("recognizer")
    if name is None:
        return [model for model in models if quality in model.quality]
    named = [m for m in models if name in (m.name, m.repo, m.name.removeprefix("whisper-"))]
    return named or [Model(name, "recognizer", locate(name), _ANY_LAYOUT, recipe=models[0].recipe)]


def prepare(models: Sequence[Model], store: Store, device: str = "cpu") -> tuple[str, Path]:
    """The name and folder of the first that can be had, converted for the device."""
    suffix = "" if device == "cpu" else "-float32"

    def convert(source: Path, folder: Path) -> None:
        from vivavoce.backends.whisper.check import convert

        convert(source, folder, int8=not suffix)

    model, folder = store.first([replace(m, name=m.name + suffix) for m in models], convert)
    return model.name.removesuffix(suffix), folder


def _kernel_network(folder: Path, store: Store) -> KernelNetwork | None:
    """None if the kernels do not suit this machine or this model."""
    kernels = load_kernels(store)
    packed = kernels and store.derive(folder / _PACKED, partial(write_packed, folder))
    if not (kernels and packed and (weights := read_packed(packed))):
        return None
    network = KernelNetwork(kernels, weights, Spec.load(folder))

    def check(verdict: Path) -> None:
        from vivavoce.backends.whisper.check import agrees_with_graphs

        if agrees_with_graphs(folder, network):
            (verdict / "passed").touch()
        else:
            log.warning("%s will run slower, since it failed the kernels' check.", folder.name)

    verdict = store.derive(folder / f"checked-{kernels.fingerprint}", check)
    return network if verdict and (verdict / "passed").exists() else None


class Whisper:
    """Any number of threads may use it at once, and their windows are decoded together."""

    def __init__(self, name: str, folder: Path, network: Network) -> None:
        self.name = name
        self.spec = Spec.load(folder)
        self.vocabulary = Vocabulary(folder)
        self.network = network
        self.encoder = Encoder(network, self.spec, Padding.load(folder))
        self._decoder = Decoder(network, self.encoder.busy)

    @classmethod
    def load(cls, name: str | None = None, store: Store | None = None) -> "Whisper":
        store = store or Store()
        return cls.open(*prepare(choices(name), store), store)

    @classmethod
    def open(cls, name: str, folder: Path, store: Store, device: str = "cpu") -> "Whisper":
        """A converted model, in the fastest form that this machine can run."""
        network = _kernel_network(folder, store) if device == "cpu" else None
        return cls(name, folder, network or GraphNetwork(folder, device))

    def encode_to_decode(self, samples: Floats) -> Encoding:
        """With the tapped layers."""
        features = self.encoder.features(samples)
        self.network.expect_decoding()
        return self.encoder.encode(features, self.spec.tapped_layers)

    def identify(self, encoding: Encoding, spans: Sequence[Span] = ()) -> list[Identification]:
        """The language of the whole window, and then of each span of it, in seconds."""
        special, decoder = self.spec.special, self._decoder

        def first_step() -> Search[Identification]:
            scores = (yield Step([[special["startoftranscript"]]], [0])).scores[0]
            own = np.array([scores[special[code]] for code in self.spec.languages])
            own -= np.logaddexp.reduce(own)
            languages = _LanguageScores(
                zip(map(base, self.spec.languages), own.tolist(), strict=True)
            )
            return Identification(languages, float(np.exp(scores[special["nospeech"]])))

        with decoder.memory(encoding, keep=True) as memory:
            masks = [encoding.weights, *(encoding.weights_within(*span) for span in spans)]
            searches = [(replace(memory, weights=mask), first_step()) for mask in masks]
            return decoder.run(searches, urgent=True)

    def decode(
        self,
        encoding: Encoding,
        spoken: str,
        readings: Sequence[DecodingTask],
        prompt: str | None = None,
    ) -> list[list[Hypothesis]]:
        """For each reading its hypotheses, best first. A `prompt` is text that came before."""
        special, decoder = self.spec.special, self._decoder
        opening = [special["startoftranscript"]]
        if prompt:  # As in Whisper's training, it takes at most half of the context.
            before = self.vocabulary.tokens(f" {prompt}")[1 - self.spec.max_tokens // 2 :]
            opening = [special["startofprev"], *before, *opening]
        tasks = []
        for reading in readings:
            prefix = [special["notimestamps"]]
            if self.spec.multilingual:
                code = language(spoken).whisper or spoken
                prefix[:0] = self.spec.language_token(code), special[reading.task]
            tasks.append(Task(prefix, reading.width, reading.bias, reading.margin))
        room = self.spec.max_tokens - 4 - len(opening)
        limit = min(room, 16 + round(_TOKENS_PER_S * FRAME_S * encoding.frames))

        def steps() -> Search[list[list[Hypothesis]]]:
            scores = (yield Step([opening], [0])).scores[0]
            no_speech = float(np.exp(scores[special["nospeech"]]))
            results = yield from search(tasks, special["endoftext"], self._suppressed, limit)
            return [[replace(h, no_speech=no_speech) for h in found] for found in results]

        with decoder.memory(encoding) as memory:
            return decoder.run([(memory, steps())])[0]

    def song_chance(self, hypothesis: Hypothesis) -> float:
        """How likely Whisper was to begin with a musical note, as subtitles mark a song."""
        return hypothesis.chance_to_open_with(self._notes)

    def caption_chance(self, hypothesis: Hypothesis) -> float:
        """How likely Whisper was to begin with a bracket, as subtitles describe a sound."""
        return hypothesis.chance_to_open_with(self._brackets)

    @cached_property
    def _brackets(self) -> list[int]:
        piece, opening = self.vocabulary.piece, (b"[", b"(", b"*")
        return [t for t in self._suppressed.tolist() if piece(t).lstrip().startswith(opening)]

    @cached_property
    def _notes(self) -> list[int]:
        note, piece = "♪".encode()[:2], self.vocabulary.piece
        return [token for token in self._suppressed.tolist() if note in piece(token)]

    @cached_property
    def _suppressed(self) -> np.typing.NDArray[np.int64]:
        """Tokens that begin sound effects and speaker tags, which are not speech."""
        end = self.spec.special["endoftext"]
        return np.array([token for token in self.spec.suppressed if token < end], np.int64)
