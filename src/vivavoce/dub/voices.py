"""The voices that a language has: finding them by name, fetching them and loading them."""

import logging
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import get_args

import numpy as np

from vivavoce.backends.espeak.engine import VARIANTS, Espeak
from vivavoce.backends.kokoro import engine as kokoro
from vivavoce.backends.piper.engine import Piper
from vivavoce.backends.synthesis.engine import Engine
from vivavoce.backends.synthesis.voice import SteeredVoice
from vivavoce.document import Speaker
from vivavoce.dub.casting import Gender, Person, VoiceChoice, blends, grade, ranked
from vivavoce.errors import ModelUnavailableError, OptionError, UnsupportedError
from vivavoce.models.catalogue import Model, catalogue
from vivavoce.models.kernels.program import load_kernels
from vivavoce.models.store import Store
from vivavoce.options import Quality
from vivavoce.parallel import once
from vivavoce.protocols import Floats, Voice
from vivavoce.text.languages import base, language
from vivavoce.text.pronunciation import japanese
from vivavoce.text.pronunciation.espeak import knows
from vivavoce.text.pronunciation.phonemes import espeak_voice

log = logging.getLogger(__name__)

_AUDITIONED = 12  # of the speakers of a voice that has many
_MEN_BELOW_HZ, _WOMEN_ABOVE_HZ = 145, 175

_ESPEAK = [
    Model(name, "voice", "", (), details={"pitch_hz": hz, "gender": "f" if "+f" in name else "m"})
    for name, hz in VARIANTS.items()
]


class Voices:
    """The voices of one process. Each is fetched and loaded when a speaker first needs it."""

    def __init__(self, store: Store, quality: Quality = "balanced") -> None:
        self._store = store
        self._kernels = once(partial(load_kernels, store))
        self._quality = quality
        self._lock = threading.Lock()
        self._loaded: dict[tuple[str, str], Voice] = {}
        self._unavailable: dict[str, str] = {}
        self._speakers: dict[str, list[VoiceChoice]] = {}
        self._told: set[str] = set()
        self._network: kokoro.KokoroNetwork | None = None

    def check(self, tag: str, name: str | None = None) -> None:
        """Raise now, with no download, if the language cannot be spoken, or not by that voice."""
        if base(tag) == "ja":
            japanese.require()
        if name:
            _named(name, tag)
        elif not self._candidates(tag):
            raise UnsupportedError(
                f"no voice speaks {language(tag).name}: ask for text only (--formats srt,json), "
                "name a Piper voice with --voice, or make one with `vivavoce train voice`"
            )

    def cast(
        self,
        tag: str,
        speaker: Speaker | None = None,
        taken: Collection[str] = (),
        voiceprint: Floats | None = None,
        *,
        heard: bool = True,
    ) -> Voice:
        """The speaker's named voice; else the most like them, unlike those already `taken`.

        The faults of a voice get a notice only if its speech will be `heard` by people.
        """
        speaker = speaker or Speaker()
        self.check(tag, speaker.voice)
        if speaker.voice:
            return self._load(_named(speaker.voice, tag), tag)
        person = Person(speaker.pitch_hz, voiceprint)
        choices = ranked(self._candidates(tag), person, taken)
        for choice in choices:
            if voice := self._attempt(choice, tag, person, taken):
                if heard:
                    self._explain(choice, choices[0], tag, person)
                return voice
        raise ModelUnavailableError(next(iter(self._unavailable.values()), "no voice can be had"))

    def names(self, tag: str) -> list[str]:
        """The catalogue's voices for a language, the preferred first."""
        voices = (voice for voice in self._candidates(tag) if not voice.parts)
        return [voice.name for voice in sorted(voices, key=lambda voice: grade(voice, None))]

    def models(self, tag: str) -> list[Model]:
        """All that the catalogue's voices for a language are made of."""
        names = {_network().name, *self.names(tag)}
        return [model for model in catalogue("voice") if model.name in names]

    def fetch(self, tag: str, name: str | None = None) -> None:
        """Fill the cache with every voice that `cast` could choose, whoever speaks."""
        self.check(tag, name)
        for gender in () if name else get_args(Gender):
            graded = partial(grade, gender=gender)
            for _, equals in groupby(sorted(self._candidates(tag), key=graded), graded):
                fetched = [voice for voice in equals if self._fetched(_named(voice.name, tag))]
                if any(voice.gender for voice in fetched):
                    break
        self.cast(tag, Speaker(voice=name))

    def _candidates(self, tag: str) -> list[VoiceChoice]:
        def candidate(model: Model) -> VoiceChoice:
            gender, pitch_hz = map(model.details.get, ("gender", "pitch_hz"))
            accented = code in model.details.get("accented", ())
            reserve = self._quality not in model.quality
            return VoiceChoice(model.name, gender, pitch_hz, accented, model in _ESPEAK, reserve)

        code = base(tag)
        models = [
            model
            for model in catalogue("voice")
            if model != _network()
            and code in (*model.languages, *model.details.get("accented", ()))
        ]
        blendable = [candidate(m) for m in models if not _is_piper(m) and code in m.languages]
        robots = _ESPEAK if knows(espeak_voice(tag)) else []
        return [*map(candidate, models), *blends(blendable), *map(candidate, robots)]

    def _fetched(self, model: Model) -> bool:
        with suppress(ModelUnavailableError):  # `cast` tells of it, if it comes to matter.
            for part in [] if model in _ESPEAK else _parts(model):
                self._prepare(part)
            return True
        return False

    def _attempt(
        self, choice: VoiceChoice, tag: str, person: Person, taken: Collection[str]
    ) -> Voice | None:
        """None if the voice cannot be had, or has no speaker who suits the person."""
        if choice.name in self._unavailable:
            return None
        try:
            name = choice.name
            if choice.gender is None:
                suited = (v for v in self._audition(choice, tag) if not grade(v, person.gender)[0])
                name = next((voice.name for voice in ranked(list(suited), person, taken)), "")
            return self._load(_named(name, tag), tag) if name else None
        except ModelUnavailableError as error:
            if not self._store.may_replace(error):
                raise
            self._unavailable[choice.name] = str(error)
            return None

    def _audition(self, many: VoiceChoice, tag: str) -> list[VoiceChoice]:
        """The first speakers of a voice that has many, if their pitch tells their gender."""
        if many.name not in self._speakers:
            model, found = _named(many.name, tag), []
            piper = Piper(self._prepare(model), self._kernels())
            for number in range(min(model.details["speakers"], _AUDITIONED)):
                hz = piper.with_speaker(number).pitch_hz
                if not _MEN_BELOW_HZ < hz < _WOMEN_ABOVE_HZ:
                    gender: Gender = "f" if hz > _MEN_BELOW_HZ else "m"
                    found.append(VoiceChoice(f"{many.name}#{number}", gender, hz))
            self._speakers[many.name] = found
        return self._speakers[many.name]

    def _explain(self, choice: VoiceChoice, first: VoiceChoice, tag: str, person: Person) -> None:
        """A notice, once, if the voice has a fault or is not the one that was wanted."""
        facts, whose = language(tag), {"m": "a man's ", "f": "a woman's ", None: ""}
        crosses, robotic, accented, _ = grade(choice, person.gender)
        faults = {
            f", {whose[choice.gender]}voice": crosses,
            ", a robotic voice": robotic,
            " with another language's sounds": robotic and facts.borrowed,
            ", which has a foreign accent": accented,
        }
        fault = "".join(text for text, found in faults.items() if found)
        notice = ""
        if first.name in self._unavailable and (fault or first.gender):
            notice = f"Using {choice.name}{fault}, because {self._unavailable[first.name]}."
        elif robotic and all(voice.robotic for voice in self._candidates(tag)):
            notice = f"Only espeak-ng speaks {facts.name}{fault}."
        elif fault:
            wanted = f"{whose[person.gender]}voice".removeprefix("a ")
            notice = f"Using {choice.name}{fault}, because {facts.name} has no better {wanted}."
        if notice and notice not in self._told:
            self._told.add(notice)
            log.warning("%s", notice)

    def _load(self, model: Model, tag: str) -> Voice:
        speaker = model.details.get("speaker")
        name = model.name if speaker is None else f"{model.name}#{speaker}"
        if (name, tag) not in self._loaded:
            with self._lock:
                if (name, tag) not in self._loaded:
                    self._loaded[name, tag] = SteeredVoice(name, self._engine(model, tag))
        return self._loaded[name, tag]

    def _engine(self, model: Model, tag: str) -> Engine:
        if model in _ESPEAK:
            return Espeak(model.name, tag)
        if _is_piper(model):
            piper = Piper(self._prepare(model), self._kernels())
            speaker = model.details.get("speaker")
            return piper if speaker is None else piper.with_speaker(speaker)
        styles = np.mean([self._styles(part) for part in _parts(model)], axis=0)
        if self._network is None:
            self._network = kokoro.KokoroNetwork(self._store.path(_network()), self._kernels())
        return kokoro.Kokoro(self._network, styles, tag, model.details.get("pitch_hz"))

    def _styles(self, model: Model) -> Floats:
        folder = self._prepare(model)
        styles = [kokoro.read_styles(folder / file) for file in model.files]
        return np.tensordot(np.array(model.details.get("weights", [1]), np.float32), styles, 1)

    def _prepare(self, model: Model) -> Path:
        """The voice's folder, once all that it needs is in the cache."""

        def convert_piper(source: Path, folder: Path) -> None:
            from vivavoce.backends.piper.convert import convert

            convert(source / model.files[0], folder, self._kernels())

        def convert_kokoro(source: Path, folder: Path) -> None:
            from vivavoce.backends.kokoro.convert import convert

            convert(source, folder, self._kernels())

        if _is_piper(model):
            return self._store.first([model], convert_piper)[1]
        folder = self._store.first([model])[1]
        kokoro.read_styles(folder / model.files[0])  # A bad file shows before the big download.
        self._store.first([_network()], convert_kokoro)
        return folder


def _parts(model: Model) -> list[Model]:
    """The voices of a blend, or else the voice itself."""
    return list(model.details.get("parts", [model]))


def _is_piper(model: Model) -> bool:
    return model.files[0].endswith(".onnx")


@cache
def _network() -> Model:
    return next(model for model in catalogue("voice") if model.name == "kokoro")


def _named(name: str, tag: str) -> Model:
    """A voice of the catalogue, any other on Piper's or Kokoro's hub page, or a file."""
    voices = [*(model for model in catalogue("voice") if model != _network()), *_ESPEAK]
    known = (m for m in voices if name == m.name or name in m.name.split("-")[1:2])
    model = next(known, None) or _from_file(name) or _derived(name, tag) or _from_hub(name)
    if model in _ESPEAK or not _is_piper(model):
        if not knows(espeak_voice(tag)):
            raise UnsupportedError(f"the voice {name} cannot read {language(tag).name}")
    elif model.languages and base(tag) not in model.languages:
        speaks = language(model.languages[0]).name
        raise OptionError(f"the voice {name} speaks {speaks}, not {language(tag).name}")
    return model


def _derived(name: str, tag: str) -> Model | None:
    """One speaker of a Piper voice, as `voice#3`; or a blend of Kokoro's, as `one+other`."""
    if found := re.fullmatch(r"(.+)#(\d{1,5})", name):
        if (model := _named(found[1], tag)) in _ESPEAK or not _is_piper(model):
            raise OptionError(f"the voice {found[1]} has only one speaker")
        return replace(model, details={"speaker": int(found[2])})
    if re.fullmatch(r"[a-z][fm]_[a-z]+(\+[a-z][fm]_[a-z]+)+", name):
        parts = [_named(part, tag) for part in name.split("+")]
        return replace(parts[0], name=name, details={"parts": parts})
    return None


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
