"""The choice of backends. Only this package knows which kinds there are."""

from collections.abc import Sequence

from vivavoce.document import Document
from vivavoce.models.catalogue import Model
from vivavoce.models.store import Store
from vivavoce.options import Options
from vivavoce.pipeline.selection.recognizers import RecognizerSelection
from vivavoce.pipeline.selection.resources import Loaded, Resources
from vivavoce.pipeline.selection.translators import TranslatorSelection
from vivavoce.pipeline.selection.voices import VoiceSelection
from vivavoce.prosody.mapper import Mapper


class Backends(Resources):
    """`written` are the languages of a text input; without them, the input is speech."""

    def __init__(self, options: Options, store: Store, loaded: Loaded) -> None:
        super().__init__(options, store, loaded)
        self.recognizers = RecognizerSelection(self)
        self.translators = TranslatorSelection(self, self.recognizers)
        self.voices = VoiceSelection(self)

    def check(self, written: Sequence[str] | None, *, speak: bool) -> None:
        """Refuse what no model serves, before any download."""
        if written is None:
            self.recognizers.check()
        if to := self.options.to:
            for source in self._sources(written):
                self.translators.check(source, to, speech=written is None)
            if speak:
                self.voices.check(to)

    def load(self, written: Sequence[str] | None) -> dict[str, str]:
        """Fetch what listening and translating need, so that a run cannot lack it later."""
        speech, to = written is None, self.options.to
        names = {"recognizer": self.recognizers.load().name} if speech else {}
        if speech:
            self.recognizers.diarizer()
        if to:
            routes = (self.translators.load(s, to, speech=speech) for s in self._sources(written))
            names["translator"] = " + ".join(dict.fromkeys(filter(None, routes)))
        for source in self.recognizers.expected_languages() if speech else []:
            self.translators.advise(source)
        return {stage: name for stage, name in names.items() if name}

    def models(self, document: Document, *, speech: bool) -> list[Model]:
        """The models with a stand-in that may have been tried in the making of a document."""
        models = self.recognizers.models() if speech else []
        if to := self.options.to:
            for source in dict.fromkeys(s.source.language for s in document.sentences):
                models += self.translators.models(source, to, speech=speech)
            models += self.voices.models(to) if "voice" in document.models else []
        return models

    def mapper(self) -> Mapper:
        part = self.part("prosody")
        return self.shared(Mapper.load, part) if part else self.shared(Mapper)

    def _sources(self, written: Sequence[str] | None) -> Sequence[str | None]:
        return (self.recognizers.expected_languages() or [None]) if written is None else written
