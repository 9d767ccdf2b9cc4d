"""The voice: the one that the user named, else the pack's, else the catalogue's best fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vivavoce import plugins
from vivavoce.document import Line, Speaker
from vivavoce.dub.voices import Voices
from vivavoce.models.catalogue import Model
from vivavoce.parallel import once
from vivavoce.pipeline.selection.resources import Resources
from vivavoce.protocols import Floats, Speech, Voice
from vivavoce.text.languages import base

if TYPE_CHECKING:
    from vivavoce.packs.words.voice import WordVoice


class VoiceSelection:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def check(self, language: str) -> None:
        if self._from_catalogue(language):
            self._voices.check(language, self._resources.options.voice)

    def fetch(self, language: str) -> None:
        if self._from_catalogue(language):
            self._voices.fetch(language, self._resources.options.voice)

    def names(self, language: str) -> list[str]:
        own = self._own(language, None)
        return [*([own.name] if own else []), *self._voices.names(language)]

    def models(self, language: str) -> list[Model]:
        """The catalogue's voices that casting may try."""
        return [] if self._resources.options.voice else self._voices.models(language)

    def cast(
        self,
        language: str,
        speaker: Speaker,
        taken: Sequence[str] = (),
        voiceprint: Floats | None = None,
    ) -> Voice:
        name = speaker.voice or self._resources.options.voice
        if factory := plugins.find("voices", name):
            voice: Voice = self._resources.shared(factory, language)
            return voice
        if own := self._own(language, name):
            other = once(lambda: self._voices.cast(language, Speaker(speaker.pitch_hz)))
            return _VoiceWithFallback(own, other)
        return self._voices.cast(language, Speaker(speaker.pitch_hz, name), taken, voiceprint)

    def _from_catalogue(self, language: str) -> bool:
        name = self._resources.options.voice
        return not (plugins.find("voices", name) or self._own(language, name))

    @property
    def _voices(self) -> Voices:
        return self._resources.shared(
            Voices, self._resources.store, self._resources.options.quality
        )

    def _own(self, language: str, name: str | None) -> "WordVoice | None":
        """The pack's voice, if it speaks the language and no other is asked for."""
        spoken = self._resources.fact("voice", "language")
        if not spoken or base(spoken) != base(language):
            return None
        from vivavoce.packs.words.voice import PREFIX, WordVoice

        if name and not name.startswith(PREFIX):  # A document may name it as it was once trained.
            return None
        return self._resources.shared(WordVoice, self._resources.part("voice"))


@dataclass(frozen=True)
class _VoiceWithFallback:
    """A pack's voice, and a general one for the lines that have words which it never learned."""

    own: "WordVoice"
    fallback: Callable[[], Voice]

    @property
    def name(self) -> str:
        return self.own.name

    def duration(self, line: Line) -> float:
        return self._for(line).duration(line)

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        return self._for(line).speak(line, pitch_hz)

    def _for(self, line: Line) -> Voice:
        return self.fallback() if self.own.unknown(line) else self.own
