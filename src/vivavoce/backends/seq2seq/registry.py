"""The text models that can be had: what each serves, known before any download, and loading."""

import re
import threading
from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path

from vivavoce.backends.seq2seq.probes import convert_checked
from vivavoce.backends.seq2seq.prompts import ANY, Pair, find, named_pairs
from vivavoce.backends.seq2seq.translator import TextModel
from vivavoce.errors import OptionError
from vivavoce.models.catalogue import Model, catalogue, locate
from vivavoce.models.store import Store

_ANY_LAYOUT = (
    "config.json",
    "source.spm|sentencepiece.bpe.model|spiece.model|tokenizer.json",
    *("tokenizer_config.json?", "target.spm?", "vocab.json?", "target_vocab.json?"),
    "model.safetensors|pytorch_model.bin",
)


def named_model(name: str) -> Model:
    """The model that a user means by a catalogue name, a hub name or a folder."""
    if not Path(name).is_dir():
        if re.match(r"[\w.-]+:\d+(?:[/#]|$)|localhost\b", name):
            raise OptionError("an endpoint begins with its scheme, as http://HOST:PORT/v1#MODEL")
        for model in catalogue("translator"):
            if name.casefold() in (model.name.casefold(), model.repo.casefold()):
                return model
    repo = locate(name)
    name = Path(repo).name if Path(repo).is_absolute() else repo
    return Model(name, "translator", repo, _ANY_LAYOUT, recipe=catalogue("translator")[0].recipe)


@cache
def choices(source: str, to: str, quality: str) -> tuple[Model, ...]:
    """The catalogue's models for a pair, the best first."""
    fitting = (model for model in catalogue("translator") if quality in model.quality)
    return tuple(model for model in fitting if find(listed_pairs(model), source, to))


@cache
def listed_pairs(model: Model) -> frozenset[Pair]:
    return frozenset(product(model.details.get("sources") or model.languages, model.languages))


class ModelRegistry:
    """Loads each model once."""

    def __init__(self, store: Store, device: str) -> None:
        self._store, self._device = store, device
        self._lock = threading.Lock()
        self._chosen: dict[tuple[Model, ...], TextModel] = {}
        self._loaded: dict[Model, TextModel] = {}

    def pairs(self, model: Model) -> Collection[Pair]:
        """The pairs that it serves. Until an unlisted model is fetched, its name must tell."""
        if model.languages:
            return listed_pairs(model)
        if Path(model.repo).is_absolute() or self._store.holds(model):
            return self.load([model]).prompts
        match = re.search(r"/opus-mt-(?:tc-(?:\w+-)*)?(\w+)-(\w+)$", model.repo)
        return named_pairs(match[1], match[2]) if match else [(ANY, ANY)]

    def load(self, models: Sequence[Model]) -> TextModel:
        """The first of them that can be had."""
        key = tuple(models)
        if key not in self._chosen:
            with self._lock:
                if key not in self._chosen:
                    self._chosen[key] = self._open(models)
        return self._chosen[key]

    def _open(self, models: Sequence[Model]) -> TextModel:
        wanted = frozenset.intersection(*map(listed_pairs, models))
        convert = partial(convert_checked, wanted)
        if len(models) == 1 and not self._store.offline:  # A past refusal is not trusted.
            model, folder = models[0], self._store.prepare(models[0], convert)
        else:
            model, folder = self._store.first(models, convert)
        if model not in self._loaded:
            self._loaded[model] = TextModel(model.name, folder, listed_pairs(model), self._device)
        return self._loaded[model]
