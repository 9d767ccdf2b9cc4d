"""The one pipeline, which the command line, the Python API, the server and workers all call."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from typing import Any, Self, TypeVar

from vivavoce.assembly import Assembly
from vivavoce.backends.whisper.spec import SLOTS
from vivavoce.document import Delivery, Document, Media, Sentence, Speaker
from vivavoce.errors import InputError, OptionError, VivavoceError
from vivavoce.models.runtime import usable_cores
from vivavoce.models.store import Store
from vivavoce.options import Options
from vivavoce.parallel import ordered_map
from vivavoce.progress import Reporter, silent
from vivavoce.prosody.transfer import style
from vivavoce.protocols import Clip, Memo, Speech, Utterance, Voice
from vivavoce.run import Company, Flow, Result, Run, Source
from vivavoce.steps import restyled
from vivavoce.text.languages import normalize
from vivavoce.text.marks import parse_line

__all__ = ["Company", "Pipeline", "Result", "Run", "Source"]

T = TypeVar("T")
R = TypeVar("R")


class Pipeline:
    """Keeps its models loaded between calls, and may be shared by threads.

    Keywords are the fields of `Options`. Models are fetched and loaded when first needed.
    """

    def __init__(
        self,
        options: Options | None = None,
        *,
        report: Reporter = silent,
        store: Store | None = None,
        **changes: Any,
    ) -> None:
        options = _changed(options or Options(), changes)
        self._report = report
        self.stages = Assembly(options, store or Store(offline=options.offline, report=report), {})

    @property
    def options(self) -> Options:
        return self.stages.options

    def replace(self, *, report: Reporter | None = None, **changes: Any) -> Self:
        """A pipeline with other options, which shares this one's models."""
        other, stages = copy(self), self.stages
        other._report = report or self._report
        other.stages = Assembly(_changed(self.options, changes), stages.store, stages.loaded)
        return other

    def check(self, *, speak: bool = True) -> None:
        """Raise `UnsupportedError` if no model serves the languages. Nothing is downloaded."""
        self.stages.check(None, speak=speak)

    def load(self, *, speak: bool = True) -> dict[str, str]:
        """Fetch and load now all that a recording may need, and name the models by stage."""
        self.check(speak=speak)
        names = self.stages.load(None)
        self.stages.listening.diarizer()
        if speak and self.options.to:
            self.stages.speaking.fetch(self.options.to)
            names["voice"] = self.voice(self.options.to, Speaker()).name
        return names

    def sources(self) -> list[str]:
        """The languages that it can listen to."""
        return self.stages.listening.languages()

    def targets(self) -> list[str]:
        """The languages that it can translate speech into."""
        return self.stages.translating.targets(next(iter(self.stages.listening.spoken()), None))

    def voices(self, language: str) -> list[str]:
        return self.stages.speaking.names(language)

    def start(
        self,
        source: Source,
        *,
        speak: bool = True,
        speakers: Mapping[str, Speaker] | None = None,
        media: Media | None = None,
        company: Company | None = None,
        memo: Memo | None = None,
        cancel: threading.Event | None = None,
    ) -> Run:
        """Begin on a recording or on given sentences. The run yields each as it finishes.

        `speakers` are those of a document, and `media` its recording, if that is at hand.
        Turns of a conversation share one `company`.
        """
        flow = Flow(
            self.stages,
            company or Company(speakers),
            speak=speak,
            media=media,
            memo=memo,
            cancel=cancel,
            report=self._report,
        )
        return Run(flow, source)

    def run(self, source: Source, **settings: Any) -> Document:
        """The whole document at once. It takes the keywords of `start`."""
        run = self.start(source, **settings)
        for _ in run:
            pass
        return run.document

    def each(self, items: Iterable[T], work: Callable[[T], R]) -> Iterator[R | VivavoceError]:
        """`work` on each item, in order. Several run at once, so short inputs fill the batches."""

        def attempt(item: T) -> R | VivavoceError:
            try:
                return work(item)
            except VivavoceError as error:
                return error

        return ordered_map(attempt, items, SLOTS + min(usable_cores(), 8))

    def recognize(self, clip: Clip) -> list[Utterance]:
        """Only the words of one window of speech. `start` can go on from them."""
        recognizer = self.stages.listening.recognizer(self.stages.translating.wants_english)
        return list(recognizer.recognize([clip], self.options.language))

    def translate(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Translate the sources' text anew, without speaking."""
        return [result.sentence for result in self.start(list(sentences), speak=False)]

    def restyle(self, sentence: Sentence) -> Sentence:
        """Link a target that a person edited, and plan how to say it; their marks stand."""
        return restyled(self.stages, sentence)

    def voice(self, language: str, speaker: Speaker, taken: Sequence[str] = ()) -> Voice:
        """The speaker's own voice, or a fitting one that is not among those `taken`."""
        return self.stages.voice(language, speaker, taken)

    def speak(self, text: str, language: str, *, pace: float = 1.0) -> Speech:
        """Say a text in which *asterisks* mark stress."""
        line = parse_line(text, normalize(language))
        if not any(character.isalnum() for character in line.text):
            raise InputError("there is nothing to say: the text has no letters or digits")
        line = replace(style(line, self.options.prosody), delivery=Delivery(pace))
        terms = self.stages.terms
        return self.voice(line.language, Speaker()).speak(terms.pronounced(line) if terms else line)


def _changed(options: Options, changes: Mapping[str, Any]) -> Options:
    known = [option.name for option in fields(Options)]
    for name in changes.keys() - known:
        raise OptionError(f"{name!r} is not an option; the options are {', '.join(known)}")
    options = replace(options, **changes)
    language, to = (
        None if tags is None else ",".join(dict.fromkeys(map(normalize, tags.split(","))))
        for tags in (options.language, options.to)
    )
    if to and "," in to:
        raise OptionError(f"give one target language, not {to}")
    return replace(options, language=language, to=to)
