"""Whisper as a translator, from speech in any of its languages into English."""

from collections.abc import Sequence
from dataclasses import dataclass

from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.document import Flag, Sentence
from vivavoce.protocols import Clip, Translation, Utterance

_BEAM = 4
_CHARACTERS_PER_S = 22  # English beyond this does not fit the sentence's time, even hurried.
_NEARLY_AS_GOOD = 0.9  # of the best one's confidence


@dataclass(frozen=True)
class WhisperTranslator:
    """With `brief`, a translation that is too long to dub comes with shorter ones."""

    engine: Whisper
    beam: int = 1
    brief: bool = False

    @property
    def name(self) -> str:
        return self.engine.name

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        return [self._translate(utterance) for utterance in utterances]

    def _translate(self, utterance: Utterance) -> Translation:
        clip, language = utterance.clip, utterance.sentence.source.language
        assert clip
        if english := utterance.byproducts.english:
            first = Translation(english)
        else:
            first = self._decode(clip, language, self.beam)
        if self.brief and len(first.text) > _CHARACTERS_PER_S * clip.duration:
            return self._decode(clip, language, _BEAM)
        return first

    def _decode(self, clip: Clip, language: str, width: int, exact: bool = False) -> Translation:
        encoder = self.engine.encoder
        encoding = encoder.encode(encoder.features(clip.samples), exact=exact)
        reading = DecodingTask("translate", width)
        best, *others = self.engine.decode(encoding, language, [reading])[0]
        if best.repeats and not exact:
            return self._decode(clip, language, _BEAM, exact=True)
        good = [
            h for h in others if not h.stuck and h.confidence > _NEARLY_AS_GOOD * best.confidence
        ]
        text, *texts = (self.engine.vocabulary.text(h.tokens).strip() for h in [best, *good])
        flags = [Flag.REPETITION] * best.stuck + [Flag.UNTRANSLATED] * (not text)
        return Translation(text, flags=tuple(flags), alternatives=tuple(texts))
