"""Chooses and loads a voice for a language and a speaker."""

import logging
import math
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vivavoce.backends.espeak.engine import VARIANTS, Espeak
from vivavoce.backends.kokoro import engine as kokoro
from vivavoce.backends.piper.engine import Piper
from vivavoce.backends.synthesis.engine import Engine
from vivavoce.backends.synthesis.voice import SteeredVoice
from vivavoce.document import Speaker
from vivavoce.errors import ModelUnavailableError, OptionError, UnsupportedError
from vivavoce.models.catalogue import Model, catalogue
from vivavoce.models.store import Store
from vivavoce.options import Quality
from vivavoce.protocols import Voice
from vivavoce.text.languages import base, language
from vivavoce.text.pronunciation import japanese
from vivavoce.text.pronunciation.espeak import knows
from vivavoce.text.pronunciation.phonemes import espeak_voice

log = logging.getLogger(__name__)

# What a voice's faults weigh, in semitones of distance from the speaker's pitch.
_TAKEN, _OTHER_REGISTER, _ACCENT, _EACH_RANK = 4.0, 3.0, 2.5, 0.1
_REACH = 3.5  # semitones that cost nothing, since one speaker's short clips differ by as much
_REGISTERS_MEET_HZ = 150  # most men are below it, and most women above

_ESPEAK = [
    Model(name, "voice", "", (), details={"pitch_hz": pitch}) for name, pitch in VARIANTS.items()
]


class Voices:
    """The voices of one process. Each is fetched and loaded when a speaker first needs it."""

    def __init__(self, store: Store, quality: Quality = "balanced") -> None:
        self._store = store
        self._quality = quality
        self._lock = threading.Lock()
        self._loaded: dict[tuple[str, str], Voice] = {}
        self._unavailable: dict[str, str] = {}
        self._told: set[str] = set()
        self._network: kokoro.KokoroNetwork | None = None

    def check(self, tag: str, name: str | None = None) -> None:
        """Raise now, with no download, if the language cannot be spoken, or not by that voice."""
        if base(tag) == "ja":
            japanese.require()
        if name:
            _named(name, tag)
        elif not self._choices(tag):
            raise UnsupportedError(
                f"no voice speaks {language(tag).name}: ask for text only (--formats srt,json), "
                "name a Piper voice with --voice, or make one with `vivavoce train voice`"
            )

    def cast(self, tag: str, speaker: Speaker | None = None, taken: Collection[str] = ()) -> Voice:
        """The speaker's named voice; else the nearest in pitch, unlike those already `taken`."""
        speaker = speaker or Speaker()
        self.check(tag, speaker.voice)
        if speaker.voice:
            return self._load(_named(speaker.voice, tag), tag)
        choices = [
            model for tier in self._choices(tag) for model in _by_fit(tier, tag, speaker, taken)
        ]
        for model in choices:
            if model.name not in self._unavailable:
                try:
                    voice = self._load(model, tag)
                except ModelUnavailableError as error:
                    self._unavailable[model.name] = str(error)
                else:
                    self._explain(model, choices[0], tag)
                    return voice
        raise ModelUnavailableError(self._unavailable[choices[0].name])

    def names(self, tag: str) -> list[str]:
        """The catalogue's voices for a language, the preferred first."""
        return [model.name for tier in self._choices(tag) for model in tier]

    def fetch(self, tag: str, name: str | None = None) -> None:
        """Fill the cache with every voice that `cast` could choose, whoever speaks."""
        self.check(tag, name)
        for model in [] if name else self._choices(tag)[0]:
            with suppress(ModelUnavailableError):  # `cast` tells of it, if it comes to matter.
                if model not in _ESPEAK:
                    self._prepare(model)
        self.cast(tag, Speaker(voice=name))

    def _choices(self, tag: str) -> list[list[Model]]:
        """The voices of this quality, then the language's others, then espeak-ng's."""
        code = base(tag)
        models = [
            model
            for model in catalogue("voice")
            if "pitch_hz" in model.details
            and code in (*model.languages, *model.details.get("accented", ()))
        ]
        tiers = [
            [model for model in models if self._quality in model.quality],
            [model for model in models if self._quality not in model.quality],
            _ESPEAK if knows(espeak_voice(tag)) else [],
        ]
        return [tier for tier in tiers if tier]

    def _explain(self, model: Model, first: Model, tag: str) -> None:
        notice, facts = "", language(tag)
        robotic = ", a robotic voice" * (model in _ESPEAK)
        if model != first:
            notice = f"Using {model.name}{robotic}, because {self._unavailable[first.name]}."
        elif model in _ESPEAK:
            accent = " with another language's sounds" * facts.borrowed
            notice = f"Only espeak-ng speaks {facts.name}{robotic}{accent}."
        if notice and notice not in self._told:
            self._told.add(notice)
            log.warning("%s", notice)

    def _load(self, model: Model, tag: str) -> Voice:
        key = model.name, tag
        if key not in self._loaded:
            with self._lock:
                if key not in self._loaded:
                    self._loaded[key] = SteeredVoice(model.name, self._engine(model, tag))
        return self._loaded[key]

    def _engine(self, model: Model, tag: str) -> Engine:
        if model in _ESPEAK:
            return Espeak(model.name, tag)
        if _is_piper(model):
            return Piper(self._prepare(model))
        styles = kokoro.read_styles(self._prepare(model) / model.files[0])
        self._network = self._network or kokoro.KokoroNetwork(self._store.path(_network()))
        return kokoro.Kokoro(self._network, styles, tag, model.details.get("pitch_hz"))

    def _prepare(self, model: Model) -> Path:
        """The voice's folder, once all that it needs is in the cache."""

        def convert(source: Path, folder: Path) -> None:
            from vivavoce.backends.piper.convert import convert

            convert(source / model.files[0], folder)

        if _is_piper(model):
            return self._store.first([model], convert)[1]
        folder = self._store.first([model])[1]
        kokoro.read_styles(folder / model.files[0])  # A bad file shows before the big download.
        self._store.first([_network()], _convert_kokoro)
        return folder


def _by_fit(models: list[Model], tag: str, speaker: Speaker, taken: Collection[str]) -> list[Model]:
    def misfit(model: Model) -> float:
        own: float = model.details["pitch_hz"]
        low, high = sorted([own, speaker.pitch_hz or own])
        return (
            max(12 * math.log2(high / low) - _REACH, 0)
            + _OTHER_REGISTER * (low < _REGISTERS_MEET_HZ <= high)
            + _TAKEN * list(taken).count(model.name)
            + _ACCENT * (base(tag) in model.details.get("accented", ()))
            + _EACH_RANK * models.index(model)
        )

    return sorted(models, key=misfit)


def _convert_kokoro(source: Path, folder: Path) -> None:
    from vivavoce.backends.kokoro.convert import convert

    convert(source, folder)


def _is_piper(model: Model) -> bool:
    return model.files[0].endswith(".onnx")


def _network() -> Model:
    return next(model for model in catalogue("voice") if model.name == "kokoro")


def _named(name: str, tag: str) -> Model:
    """A voice of the catalogue, any other on Piper's or Kokoro's hub page, or a file."""
    voices = [*(model for model in catalogue("voice") if model != _network()), *_ESPEAK]
    known = (m for m in voices if name == m.name or name in m.name.split("-")[1:2])
    model = next(known, None) or _from_file(name) or _from_hub(name)
    if model in _ESPEAK or not _is_piper(model):
        if not knows(espeak_voice(tag)):
            raise UnsupportedError(f"the voice {name} cannot read {language(tag).name}")
    elif model.languages and base(tag) not in model.languages:
        speaks = language(model.languages[0]).name
        raise OptionError(f"the voice {name} speaks {speaks}, not {language(tag).name}")
    return model


def _from_file(name: str) -> Model | None:
    path = Path(name).expanduser().absolute()
    if path.suffix not in (".onnx", ".bin"):
        return None
    files = (path.name, f"{path.name}.json") if path.suffix == ".onnx" else (path.name,)
    for file in files:
        if not path.with_name(file).is_file():
            raise OptionError(f"the voice needs {path.with_name(file)}, which does not exist")
    languages = tuple(re.findall("^([a-z]{2,3})_[A-Z]{2}-", path.name))
    recipe = catalogue("voice")[0].recipe
    return Model(str(path), "voice", str(path.parent), files, languages=languages, recipe=recipe)


def _from_hub(name: str) -> Model:
    piper = catalogue("voice")[0]
    if parts := re.fullmatch(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)", name):
        graph = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
        files = graph, f"{graph}.json"
        return Model(name, "voice", piper.repo, files, languages=(parts[2],), recipe=piper.recipe)
    if re.fullmatch("[a-z][fm]_[a-z]+", name):
        return Model(name, "voice", _network().repo, (f"voices/{name}.bin",))
    raise OptionError(
        f"there is no voice {name!r}: give a name from `vivavoce models list`, "
        "a Piper .onnx file or a Kokoro .bin file"
    )
