"""Who translates: a phrasebook's pairs, else the pack's own translator, else the general ones."""

import logging
from collections.abc import Sequence
from itertools import groupby

from vivavoce.assembly.kit import Kit
from vivavoce.assembly.listening import Listening
from vivavoce.backends.chat.translator import is_endpoint
from vivavoce.backends.whisper import engine
from vivavoce.backends.whisper.translator import WhisperTranslator, advice
from vivavoce.document import Sentence
from vivavoce.errors import UnsupportedError
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.models.runtime import chosen_device
from vivavoce.protocols import Linker, Translation, Translator, Utterance
from vivavoce.text.languages import base
from vivavoce.translation.glossary.terms import TermKeeper
from vivavoce.translation.links import WordLinker
from vivavoce.translation.phrasebook.translator import PhrasebookTranslator, Phrases
from vivavoce.translation.routing import Router

log = logging.getLogger(__name__)


class Translating:
    """A translator for all pairs. A `source` of None is a language that is not yet known."""

    name = "by language"

    def __init__(self, kit: Kit, listening: Listening) -> None:
        self._kit, self._listening, self._by_whisper = kit, listening, listening.by_whisper
        book = kit.options.phrasebook
        self._phrases = book and kit.kept((Phrases, book), lambda: Phrases(read_phrasebook(book)))

    @property
    def text_batch(self) -> int:
        """Sentences at a time. A text model needs many, to find some of equal length."""
        return 16 if is_endpoint(self._kit.options.translator) else 192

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
            return " + ".join([own.name, *names])
        self.linker()
        return " + ".join(filter(None, names))

    def targets(self, source: str | None) -> list[str]:
        if self._is_unwritten(source):
            return list(self._kit.fact("lexicon", "to"))
        own = [self._kit.fact(part, "to") for part in ("translator", "prosody")]
        general = self._router().targets(source, speech=True)
        return list(dict.fromkeys([*filter(None, own), *general]))

    def wants_english(self, source: str) -> bool:
        """Whether Whisper should translate speech in this language as it listens."""
        to = self._kit.options.to
        return bool(to and self._is_general(source, to) and self._router().uses_whisper(source, to))

    def advice(self, source: str) -> str | None:
        """A warning, if the chosen model translates speech in this language poorly."""
        return advice(self._kit.whisper().name, source) if self.wants_english(source) else None

    def advise(self, source: str) -> None:
        """Log the advice, once."""
        if message := self.advice(source):
            self._kit.made(log.warning, message)

    def linker(self) -> Linker:
        return self._kit.made(WordLinker.load, self._kit.store)

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        results: list[Translation] = []
        for source, group in groupby(utterances, lambda u: u.sentence.source.language):
            results += self._translator(source, to).translate(list(group), to, context)
        return results

    def _translator(self, source: str, to: str) -> Translator:
        if self._is_unwritten(source):
            return self._lexicon()
        translator = self._own(source, to) or self._router()
        if self._kit.terms:
            translator = TermKeeper(translator, self._kit.terms, self.linker)
        return PhrasebookTranslator(self._phrases, translator) if self._phrases else translator

    def _is_unwritten(self, source: str | None) -> bool:
        """Whether it is the language of the pack's lexicon, which nothing else can translate."""
        spoken = map(base, self._listening.spoken())
        return self._listening.by_lexicon and (source is None or base(source) in spoken)

    def _lexicon(self) -> Translator:
        from vivavoce.packs.lexicon.translator import LexiconTranslator

        part, book = self._kit.part("lexicon"), self._kit.options.phrasebook
        assert part

        def make() -> LexiconTranslator:
            phrasebook = read_phrasebook(book) if book else None
            return LexiconTranslator(
                part, lambda clip: self._listening.lexicon().sounds(clip), phrasebook
            )

        return self._kit.kept((LexiconTranslator, part, book), make)

    def _is_general(self, source: str | None, to: str) -> bool:
        if self._is_unwritten(source):
            return False
        paired = self._phrases and self._phrases.suffices(source, to)
        return not paired and not self._own_part(source, to)

    def _own_part(self, source: str | None, to: str) -> str | None:
        """The part of the pack that translates this pair, unless the user named a translator."""
        kit = self._kit
        # Word-for-word rules serve only the pack's own recogniser, whose words they cover.
        parts = ["translator"] if self._by_whisper else ["translator", "prosody"]
        for part in (part for part in parts if kit.part(part) and not kit.options.translator):
            spoken, target = base(kit.fact(part, "language")), base(kit.fact(part, "to"))
            if target == base(to) and spoken == base(source or spoken):
                return part
        return None

    def _own(self, source: str | None, to: str) -> Translator | None:
        kit, part = self._kit, self._own_part(source, to)
        if part == "translator":
            from vivavoce.packs.concepts.translator import DomainTranslator

            return kit.made(DomainTranslator.load, kit.part(part))
        if part == "prosody":
            from vivavoce.packs.words.translator import WordTranslator

            return kit.made(WordTranslator, kit.part(part))
        return None

    def _router(self) -> Router:
        kit, options = self._kit, self._kit.options
        brief = options.timing == "synced"
        model = engine.choices(options.recognizer, options.quality)[0] if self._by_whisper else None

        def whisper() -> Translator:
            if not kit.whisper().spec.translates:
                raise UnsupportedError(
                    f"{kit.whisper().name} cannot translate; choose another --recognizer"
                )
            return WhisperTranslator(kit.whisper(), beam=kit.beam, brief=brief)

        def make() -> Router:
            return Router(
                kit.store,
                quality=options.quality,
                named=options.translator,
                whisper=whisper if model and model.details.get("translates", True) else None,
                terms=kit.terms.wanted if kit.terms else None,
                device=chosen_device(options.device),
            )

        choices = model, options.quality, options.translator, options.device, kit.terms, brief
        return kit.kept((Router, *choices), make)
