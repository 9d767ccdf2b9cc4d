"""The recogniser: the one that the user named, else the pack's, else Whisper."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

from vivavoce import plugins
from vivavoce.backends.whisper import engine
from vivavoce.backends.whisper.english import is_english
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.search import Bias
from vivavoce.backends.whisper.term_bias import TermBias
from vivavoce.errors import UnsupportedError
from vivavoce.listen.diarization import Diarizer
from vivavoce.listen.segmentation import Segmenter
from vivavoce.listen.sentences.finder import SentenceFinder
from vivavoce.listen.sentences.pauses import PauseFinder
from vivavoce.models.catalogue import Model, catalogue
from vivavoce.packs import concepts
from vivavoce.packs.concepts.fusion import DomainBias
from vivavoce.pipeline.selection.resources import Resources
from vivavoce.protocols import Clip, Floats, Recognizer
from vivavoce.text.languages import base, language, languages

if TYPE_CHECKING:
    from vivavoce.packs.lexicon.recognizer import LexiconRecognizer

_DETECTOR = "whisper-tiny"
_BASELINE = "baseline"  # names a pack's word models that were trained without noise


class RecognizerSelection:
    kind: Literal["whisper", "plugin", "recognizer", "lexicon"]  # The last two are a pack's parts.

    def __init__(self, resources: Resources) -> None:
        self._resources, name = resources, resources.options.recognizer
        self._plugin = plugins.find("recognizers", name)
        if name in (None, _BASELINE) and resources.part("recognizer"):
            self.kind = "recognizer"
        elif name in (None, _BASELINE) and resources.part("lexicon"):
            self.kind = "lexicon"
        else:
            self.kind = "plugin" if self._plugin else "whisper"

    def languages(self) -> list[str]:
        """What the recogniser declares, known without a download."""
        if self.kind == "whisper":
            return list(languages())
        if self.kind == "plugin":
            return list(self.load().languages)
        return [self._resources.fact(self.kind, "language")]

    def expected_languages(self) -> list[str]:
        """Empty if any may come."""
        if given := self._resources.options.language:
            return given.split(",")
        return [] if self.kind == "whisper" else self.languages()

    def substitute(self, tag: str) -> str | None:
        """The usual Whisper's name, if it knows a language that the chosen recogniser does not."""
        if base(tag) in map(base, self.languages()) or base(tag) not in languages():
            return None
        return self._resources.replace(recognizer=None).whisper().name

    @property
    def needs_english_check(self) -> bool:
        """Whether `balanced` has yet to learn if the speech is English, which small can serve.

        What is to be translated into English is seldom English, and is not worth a look.
        """
        options = self._resources.options
        undecided = self.kind == "whisper" and not (options.recognizer or options.language)
        return undecided and options.quality == "balanced" and base(options.to or "") != "en"

    def for_english(self) -> str:
        """The name of the Whisper for English speech."""
        return self._resources.replace(language="en").whisper().name

    def models(self) -> list[Model]:
        """The Whispers that may be tried for listening."""
        english = self._resources.replace(language="en") if self.needs_english_check else None
        models = self._resources.whisper_choices() if self.kind == "whisper" else []
        return [*models, *(english.whisper_choices() if english else ())]

    def english_detector(self) -> Callable[[Iterable[Clip]], bool]:
        return partial(is_english, whisper=self._resources.whisper(_DETECTOR))

    def check(self) -> None:
        known, named = self.languages(), self._resources.options.recognizer
        if known == ["mis"]:  # The pack's language has no code, so the user may give it any.
            return
        if self.kind == "whisper":
            engine.choices(named)
        unknown = (tag for tag in self.expected_languages() if base(tag) not in map(base, known))
        for name in (language(tag).name for tag in unknown):
            if self.kind != "whisper":
                who = named if self.kind == "plugin" else "the pack"
                heard = ", ".join(language(tag).name for tag in known)
                raise UnsupportedError(f"{who} hears {heard}, not {name}")
            raise UnsupportedError(
                f"Whisper does not know {name}; `vivavoce train recognizer` or `train lexicon` "
                f"makes a pack that does. Whisper knows {', '.join(known)}"
            )

    def load(self) -> Recognizer:
        resources, options = self._resources, self._resources.options
        if self.kind == "recognizer":
            from vivavoce.packs.words.recognizer import WordRecognizer

            denoise, baseline = options.denoise != "off", options.recognizer == _BASELINE
            part = resources.part("recognizer")
            return resources.shared(WordRecognizer, part, denoise=denoise, baseline=baseline)
        if self.kind == "lexicon":
            return self.lexicon()
        if self._plugin:
            plugin: Recognizer = resources.shared(self._plugin)
            return plugin
        whisper = resources.whisper()
        if not whisper.spec.multilingual and set(map(base, self.expected_languages())) - {"en"}:
            raise UnsupportedError(f"{whisper.name} hears only English; choose another recognizer")
        return WhisperRecognizer(
            whisper,
            self._bias,
            resources.beam,
            options.denoise,
            self._feature_model(),
            options.prompt,
        )

    def lexicon(self) -> "LexiconRecognizer":
        from vivavoce.packs.lexicon.recognizer import LexiconRecognizer

        resources = self._resources
        return resources.shared(LexiconRecognizer, resources.part("lexicon"), resources.store)

    def diarizer(self) -> Diarizer:
        """A pack's recogniser must work with no download, unless several speakers are announced."""
        resources, count = self._resources, self._resources.options.speakers
        wanted = self.load().open_vocabulary or (count or 1) > 1
        return Diarizer(resources.shared(Segmenter, resources.store) if wanted else None, count)

    def sentence_finder(self) -> SentenceFinder | PauseFinder:
        # A general grammar knows nothing of a pack's words, and would cut a number in two.
        part = None if self.kind == "lexicon" else self._resources.part("sentences")
        if (general := self.load().open_vocabulary) or part:
            punctuate = general and not self._resources.options.script
            return self._resources.shared(SentenceFinder, part, punctuate=punctuate)
        return PauseFinder()

    def _feature_model(self) -> engine.Whisper | None:
        """Another Whisper, if stress must be read from its states."""
        name = self._resources.whisper().name
        sizes = (m.details.get("described_by") for m in catalogue("recognizer") if m.name == name)
        size = next(sizes, None)
        return self._resources.whisper(size) if size else None

    def _bias(self, spoken: str) -> Bias | None:
        """Shallow fusion with the pack's domain model, and with the glossary's terms."""
        resources, vocabulary = self._resources, self._resources.whisper().vocabulary
        biases: list[Bias] = []
        for name in concepts.PARTS:
            if base(resources.fact(name, "language") or "") == base(spoken):
                part = resources.part(name)
                biases.append(resources.shared(DomainBias.load, part, vocabulary.text))
        if resources.glossary:
            forms = tuple(form.text for form in resources.glossary.heard(spoken))
            biases.append(resources.shared(TermBias, forms, vocabulary.tokens))

        def both(tokens: Sequence[int], scores: Floats) -> None:
            for bias in biases:
                bias(tokens, scores)

        return both if biases else None
