"""Who listens: the pack's recogniser if it has one, and Whisper otherwise."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from vivavoce.assembly.kit import Kit
from vivavoce.backends.whisper import engine
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.search import Bias
from vivavoce.backends.whisper.term_bias import TermBias
from vivavoce.errors import UnsupportedError
from vivavoce.listen.diarization import Diarizer
from vivavoce.listen.sentences.finder import SentenceFinder
from vivavoce.listen.sentences.pauses import PauseFinder
from vivavoce.listen.voiceprints import voiceprints
from vivavoce.models.catalogue import catalogue
from vivavoce.packs.concepts.fusion import DomainBias
from vivavoce.packs.lexicon import WHISPER
from vivavoce.prosody.meter import Meter
from vivavoce.protocols import Floats, Memo, Recognizer
from vivavoce.text.languages import base, language, languages

if TYPE_CHECKING:
    from vivavoce.packs.lexicon.recognizer import LexiconRecognizer

_BASELINE = "baseline"  # names a pack's word models that were trained without noise


class Listening:
    def __init__(self, kit: Kit) -> None:
        self._kit = kit
        parts = ("recognizer", "lexicon") if kit.options.recognizer in (None, _BASELINE) else ()
        self._part = next((part for part in parts if kit.part(part)), None)

    @property
    def by_whisper(self) -> bool:
        return self._part is None

    @property
    def by_lexicon(self) -> bool:
        return self._part == "lexicon"

    def languages(self) -> list[str]:
        return [self._kit.fact(self._part, "language")] if self._part else list(languages())

    def spoken(self) -> list[str]:
        """The languages to expect; empty if any may come."""
        if given := self._kit.options.language:
            return given.split(",")
        return self.languages() if self._part else []

    def check(self) -> None:
        known = self.languages()
        if known == ["mis"]:  # The pack's language has no code, so the user may give it any.
            return
        if self.by_whisper:
            engine.choices(self._kit.options.recognizer)
        for name in (language(t).name for t in self.spoken() if base(t) not in map(base, known)):
            if self._part:
                raise UnsupportedError(f"the pack hears {language(known[0]).name}, not {name}")
            raise UnsupportedError(
                f"Whisper does not know {name}; `vivavoce train recognizer` or `train lexicon` "
                f"makes a pack that does. Whisper knows {', '.join(known)}"
            )

    def recognizer(
        self, wants_english: Callable[[str], bool] = lambda _: False, memo: Memo | None = None
    ) -> Recognizer:
        kit, options = self._kit, self._kit.options
        if self._part == "recognizer":
            from vivavoce.packs.words.recognizer import WordRecognizer

            denoise, baseline = options.denoise != "off", options.recognizer == _BASELINE
            return kit.made(
                WordRecognizer, kit.part(self._part), denoise=denoise, baseline=baseline
            )
        if self.by_lexicon:
            return self.lexicon()
        whisper = kit.whisper()
        if not whisper.spec.multilingual and any(base(tag) != "en" for tag in self.spoken()):
            raise UnsupportedError(f"{whisper.name} hears only English; choose another recognizer")
        return WhisperRecognizer(
            whisper, wants_english, self._bias, kit.beam, memo, options.denoise, self._describer()
        )

    def lexicon(self) -> "LexiconRecognizer":
        from vivavoce.packs.lexicon.recognizer import LexiconRecognizer

        return self._kit.made(LexiconRecognizer, self._kit.part("lexicon"), self._kit.store)

    def diarizer(self) -> Diarizer:
        kit = self._kit
        prints = kit.made(voiceprints, self._states(), kit.store) if self.by_whisper else None
        return Diarizer(prints, kit.options.speakers)

    def sentence_finder(self) -> SentenceFinder | PauseFinder:
        # A general grammar knows nothing of a pack's words, and would cut a number in two.
        if self.by_lexicon or not (self.by_whisper or self._kit.part("sentences")):
            return PauseFinder()
        return self._kit.made(SentenceFinder, self._kit.part("sentences"))

    def meter(self) -> Meter:
        return Meter(self._states())

    def _describer(self) -> engine.Whisper | None:
        name = self._kit.whisper().name
        size = next(
            (m.details.get("described_by") for m in catalogue("recognizer") if m.name == name), None
        )
        return self._kit.whisper(size) if size else None

    def _states(self) -> str:
        """The name of the model whose states describe the words."""
        if self.by_whisper:
            return (self._describer() or self._kit.whisper()).name
        return WHISPER if self.by_lexicon else self.recognizer().name

    def _bias(self, spoken: str) -> Bias | None:
        """The pack's domain model, and the glossary's terms."""
        kit, vocabulary = self._kit, self._kit.whisper().vocabulary
        biases: list[Bias] = []
        if base(kit.fact("translator", "language") or "") == base(spoken):
            biases.append(kit.made(DomainBias.load, kit.part("translator"), vocabulary.text))
        if kit.glossary:
            forms = tuple(form.text for form in kit.glossary.heard(spoken))
            biases.append(kit.made(TermBias, forms, vocabulary.tokens))

        def both(tokens: Sequence[int], scores: Floats) -> None:
            for bias in biases:
                bias(tokens, scores)

        return both if biases else None
