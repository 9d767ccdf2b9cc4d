"""Who speaks: the voice that the user named, else the pack's, else the catalogue's best fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from vivavoce.assembly.kit import Kit
from vivavoce.document import Line, Speaker
from vivavoce.dub.casting import Voices
from vivavoce.parallel import once
from vivavoce.protocols import Speech, Voice
from vivavoce.text.languages import base

if TYPE_CHECKING:
    from vivavoce.packs.words.voice import WordVoice


class Speaking:
    def __init__(self, kit: Kit) -> None:
        self._kit = kit

    def check(self, language: str) -> None:
        if not self._own(language, self._kit.options.voice):
            self._voices.check(language, self._kit.options.voice)

    def fetch(self, language: str) -> None:
        if not self._own(language, self._kit.options.voice):
            self._voices.fetch(language, self._kit.options.voice)

    def names(self, language: str) -> list[str]:
        own = self._own(language, None)
        return [*([own.name] if own else []), *self._voices.names(language)]

    def voice(self, language: str, speaker: Speaker, taken: Sequence[str] = ()) -> Voice:
        name = speaker.voice or self._kit.options.voice
        if own := self._own(language, name):
            other = once(lambda: self._voices.cast(language, Speaker(speaker.pitch_hz)))
            return _Understudied(own, other)
        return self._voices.cast(language, Speaker(speaker.pitch_hz, name), taken)

    @property
    def _voices(self) -> Voices:
        return self._kit.made(Voices, self._kit.store, self._kit.options.quality)

    def _own(self, language: str, name: str | None) -> "WordVoice | None":
        """The pack's voice, if it speaks the language and no other is asked for."""
        spoken = self._kit.fact("voice", "language")
        if not spoken or base(spoken) != base(language):
            return None
        from vivavoce.packs.words.voice import PREFIX, WordVoice

        if name and not name.startswith(PREFIX):  # A document may name it as it was once trained.
            return None
        return self._kit.made(WordVoice, self._kit.part("voice"))


@dataclass(frozen=True)
class _Understudied:
    """A pack's voice, and a general one for the lines that have words which it never learned."""

    own: "WordVoice"
    understudy: Callable[[], Voice]

    @property
    def name(self) -> str:
        return self.own.name

    def duration(self, line: Line) -> float:
        return self._for(line).duration(line)

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        return self._for(line).speak(line, pitch_hz)

    def _for(self, line: Line) -> Voice:
        return self.understudy() if self.own.unknown(line) else self.own
