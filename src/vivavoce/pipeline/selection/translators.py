"""The translator: a phrasebook's pairs, else the pack's own translator, else the general ones."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, groupby

from vivavoce import plugins
from vivavoce.backends.chat.client import ChatClient, is_endpoint
from vivavoce.backends.chat.translator import PASSAGE, REQUESTS, ChatTranslator
from vivavoce.backends.whisper.sizes import advice
from vivavoce.backends.whisper.translator import WhisperTranslator
from vivavoce.document import Sentence
from vivavoce.dub.voices import Voices
from vivavoce.errors import UnsupportedError
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.models.catalogue import Model
from vivavoce.models.runtime import chosen_device
from vivavoce.packs import concepts
from vivavoce.parallel import once
from vivavoce.pipeline.selection.recognizers import RecognizerSelection
from vivavoce.pipeline.selection.resources import Resources
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.languages import base
from vivavoce.translation.estimation import QualityEstimator
from vivavoce.translation.glossary.terms import TermKeeper
from vivavoce.translation.glosses import GlossFinder
from vivavoce.translation.links import WordLinker
from vivavoce.translation.phrasebook.translator import PhrasebookTranslator, Phrases
from vivavoce.translation.routing import Router

log = logging.getLogger(__name__)


class TranslatorSelection:
    """A translator for all pairs. A `source` of None is a language that is not yet known."""

    name = "by language"

    def __init__(self, resources: Resources, recognizers: RecognizerSelection) -> None:
        self._resources, self._recognizers = resources, recognizers
        self._by_whisper = recognizers.kind == "whisper"
        self._by_chat = is_endpoint(resources.options.translator)
        self._terms = resources.terms.wanted if resources.terms else None
        self.judge = QualityEstimator(self.linker, self._terms)
        book = resources.options.phrasebook
        self._phrases = book and resources.shared_as(
            (Phrases, book), lambda: Phrases(read_phrasebook(book))
        )

    def batch(self, *, speech: bool) -> int:
        """Sentences at a time. A text model needs many, to find some of equal length."""
        if self._by_chat and self._resources.options.to:
            return PASSAGE
        return 1 if speech else 192

    @property
    def lag(self) -> int:
        """How many batches back the translations lie that a batch is shown; 0 if it needs none."""
        return REQUESTS if self._by_chat else 0

    def check(self, source: str | None, to: str, *, speech: bool) -> None:
        if self._is_unwritten(source) and base(to) not in map(base, known := self.targets(source)):
            raise UnsupportedError(f"the pack translates into {', '.join(known)} only, not {to}")
        if self._is_general(source, to):
            self._router().check(source, to, speech=speech)

    def load(self, source: str | None, to: str, *, speech: bool) -> str:
        """Fetch the models for a pair, and name them."""
        if self._is_unwritten(source):
            return self._lexicon().name
        names = [self._phrases.name] if self._phrases else []
        if self._is_general(source, to):
            names.insert(0, self._router().load(source, to, speech=speech))
        elif own := self._own(source, to):
            part = self._own_part(source, to) or ""
            if self._resources.fact(part, "general"):
                spoken = self._resources.fact(part, "language")
                names.insert(0, self._router().load(spoken, to, speech=False))
            return " + ".join([own.name, *names])
        self.linker()
        return " + ".join(filter(None, names))

    def targets(self, source: str | None) -> list[str]:
        if self._is_unwritten(source):
            return list(self._resources.fact("lexicon", "to"))
        own = [self._resources.fact(part, "to") for part in (*concepts.PARTS, "prosody")]
        general = self._router().targets(source, speech=True)
        return list(dict.fromkeys([*filter(None, own), *general]))

    def models(self, source: str, to: str, *, speech: bool) -> list[Model]:
        """The catalogue's text models that are tried for a pair."""
        if part := self._own_part(source, to):
            general, speech = self._resources.fact(part, "general"), False
        else:
            general = self._is_general(source, to)
        return self._router().models(source, to, speech=speech) if general else []

    def wants_english(self, source: str) -> bool:
        """Whether Whisper should translate speech in this language as it listens."""
        to = self._resources.options.to
        return bool(to and self._is_general(source, to) and self._router().uses_whisper(source, to))

    def advice(self, source: str) -> str | None:
        """A warning, if the chosen model translates speech in this language poorly."""
        if not self.wants_english(source):
            return None
        named = bool(self._resources.options.recognizer)
        return advice(self._resources.whisper().name, source, named=named)

    def advise(self, source: str) -> None:
        """Log the advice, once."""
        if message := self.advice(source):
            self._resources.shared(log.warning, message)

    def linker(self) -> WordLinker:
        return self._resources.shared(WordLinker.load, self._resources.store)

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        """Speech that was not understood has no words, and gets none."""
        worded = (utterance for utterance in utterances if utterance.sentence.source.words)
        answers = chain.from_iterable(
            self._translator(source, to).translate(list(group), to, context)
            for source, group in groupby(worded, lambda u: u.sentence.source.language)
        )
        return [next(answers) if u.sentence.source.words else Translation("") for u in utterances]

    def _translator(self, source: str, to: str) -> Translator:
        if self._is_unwritten(source):
            return self._lexicon()
        translator = self._own(source, to) or self._router()
        if self._resources.terms:
            translator = TermKeeper(translator, self._resources.terms, self.linker)
        return PhrasebookTranslator(self._phrases, translator) if self._phrases else translator

    def _is_unwritten(self, source: str | None) -> bool:
        """Whether it is the language of the pack's lexicon, which nothing else can translate."""
        spoken = map(base, self._recognizers.expected_languages())
        return self._recognizers.kind == "lexicon" and (source is None or base(source) in spoken)

    def _lexicon(self) -> Translator:
        from vivavoce.packs.lexicon.translator import LexiconTranslator

        part, book = self._resources.part("lexicon"), self._resources.options.phrasebook
        assert part

        def make() -> LexiconTranslator:
            phrasebook = read_phrasebook(book) if book else None
            return LexiconTranslator(
                part, lambda clip: self._recognizers.lexicon().sounds(clip), phrasebook
            )

        return self._resources.shared_as((LexiconTranslator, part, book), make)

    def _is_general(self, source: str | None, to: str) -> bool:
        if self._is_unwritten(source) or self._resources.options.translation:
            return False
        paired = self._phrases and self._phrases.suffices(source, to)
        return not paired and not self._own_part(source, to)

    def _own_part(self, source: str | None, to: str) -> str | None:
        """The part of the pack that translates this pair, unless the user named a translator."""
        resources = self._resources
        # Word-for-word rules serve only the pack's own recogniser, whose words they cover.
        by_pack = self._recognizers.kind in ("recognizer", "lexicon")
        parts = [*concepts.PARTS, *["prosody"] * by_pack]
        for part in (
            part for part in parts if resources.part(part) and not resources.options.translator
        ):
            spoken, target = (
                base(resources.fact(part, "language")),
                base(resources.fact(part, "to")),
            )
            if target == base(to) and spoken == base(source or spoken):
                return part
        return None

    def _own(self, source: str | None, to: str) -> Translator | None:
        resources, part = self._resources, self._own_part(source, to)
        if part and part in concepts.PARTS:
            from vivavoce.packs.concepts.translator import DomainTranslator

            general = self._router() if resources.fact(part, "general") else None
            return resources.shared(DomainTranslator.load, resources.part(part), general)
        if part == "prosody":
            from vivavoce.packs.words.translator import WordTranslator

            return resources.shared(WordTranslator, resources.part(part))
        return None

    def _named(self) -> str | Callable[[], Translator] | None:
        """The user's translator: a text model's name, or what gives a plug-in or a chat model."""
        resources, name = self._resources, self._resources.options.translator
        if name and self._by_chat:
            chat = ChatTranslator(ChatClient(name), self._terms, self.judge)

            def connected() -> Translator:
                chat.client.connect()
                return chat

            return once(connected)
        plugin = plugins.find("translators", name)
        return partial(resources.shared, plugin) if plugin else name

    def _router(self) -> Router:
        resources, options = self._resources, self._resources.options
        brief = options.timing == "synced"
        model = resources.whisper_choices()[0] if self._by_whisper else None

        def whisper() -> Translator:
            if not resources.whisper().spec.translates:
                raise UnsupportedError(
                    f"{resources.whisper().name} cannot translate; choose another --recognizer"
                )
            voices = resources.shared(Voices, resources.store, options.quality)
            return WhisperTranslator(
                resources.whisper(),
                partial(voices.cast, heard=False),
                self.judge,
                self._terms,
                options.quality,
                brief,
                GlossFinder(lambda: self.linker().embedder).lacking,
            )

        def make() -> Router:
            return Router(
                resources.store,
                quality=options.quality,
                named=self._named(),
                whisper=whisper if model and model.details.get("translates", True) else None,
                judge=self.judge,
                device=chosen_device(options.device),
            )

        choices = model, options.quality, options.translator, options.device, resources.terms, brief
        return resources.shared_as((Router, *choices), make)
