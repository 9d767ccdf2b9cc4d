"""The one pipeline, which the command line, the Python API, the server and workers all call.

    recording --listen--> transcript --translate--> translation --dub--> speech

Each step is a stream function in a file of its own. `Pipeline.start` joins them.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self, TypeGuard, TypeVar, cast

from vivavoce.document import Delivery, Document, Media, Sentence, Speaker
from vivavoce.errors import (
    InputError,
    ModelUnavailableError,
    OptionError,
    UnsupportedError,
    VivavoceError,
)
from vivavoce.models.runtime import most_workers
from vivavoce.models.store import Store
from vivavoce.options import Options
from vivavoce.parallel import ordered_map
from vivavoce.pipeline.context import RunContext, SessionState
from vivavoce.pipeline.dub import Result, dub
from vivavoce.pipeline.fanout import Branch, Fanout
from vivavoce.pipeline.given import place_translation
from vivavoce.pipeline.listen import Sound, Turn, all_windows, listen, recognize
from vivavoce.pipeline.revise import revise
from vivavoce.pipeline.run import Run
from vivavoce.pipeline.selection import Backends
from vivavoce.pipeline.translate import translate
from vivavoce.privacy import public_name
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.prosody.transfer import restyle, style
from vivavoce.protocols import Cache, Clip, Speech, Utterance, Voice
from vivavoce.text.languages import normalize
from vivavoce.text.marks import is_edited, parse_line

__all__ = ["Branch", "Pipeline", "Result", "Run", "SessionState", "Sound", "Source", "Turn"]

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

Source = Sound | Turn | Branch | Sequence[Sentence]

_EXTRA_ITEMS = 16  # beyond those that the cores work on; they fill a decoder's batches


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
        store = store or Store(offline=options.offline, report=report)
        self._report, self._backends = report, Backends(options, store, {})

    @property
    def options(self) -> Options:
        return self._backends.options

    def start(
        self,
        source: Source,
        *,
        speak: bool = True,
        speakers: Mapping[str, Speaker] | None = None,
        media: Media | None = None,
        session: SessionState | None = None,
        cache: Cache | None = None,
        cancel: threading.Event | None = None,
    ) -> Run:
        """Begin on a recording or on given sentences. The run yields each as it finishes.

        `speakers` are those of a document, and `media` its recording, if that is at hand.
        Turns of a conversation share one `session`. What can be refused is, before any download.
        """
        backends, speak = self._backends, speak and bool(self.options.to)
        if "," in (self.options.to or ""):
            raise OptionError(
                f"a run has one target language; for {self.options.to}, use `by_target`"
            )
        context = RunContext(backends, session or SessionState(speakers), media, cache, cancel)
        written = (
            list(dict.fromkeys(s.source.language for s in source)) if _is_text(source) else None
        )
        backends.check(written, speak=speak)
        if written is None:
            context.backends = backends = self._backends_for(source, context)
        utterances: Iterable[Utterance]
        if _is_text(source):
            utterances = map(Utterance, source)
        elif isinstance(source, Branch):
            utterances = source.follow(context)
        else:
            utterances = listen(cast(Sound | Turn, source), context)
        context.models = backends.load(written)
        batch = backends.translators.batch(speech=written is None)
        translated = (
            place_translation(utterances, context)
            if self.options.translation
            else translate(utterances, context, batch=batch, alternatives=speak)
        )
        results = dub(translated, context) if speak else (Result(best) for best, *_ in translated)
        return Run(results, context, self._report)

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

        return ordered_map(attempt, items, _EXTRA_ITEMS + 2 * most_workers())

    def share(
        self,
        source: Sound,
        count: int,
        *,
        cache: Cache | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Branch]:
        """Listen once for several runs, which must work at the same time. Close each after use."""
        self._backends.recognizers.check()
        context = RunContext(self._backends, SessionState(), None, cache, cancel)
        context.backends = self._backends_for(source, context)
        return Fanout(listen(source, context), context, count).branches

    def _backends_for(self, source: Source, context: RunContext) -> Backends:
        """With a smaller Whisper, if the recording proves to be all English."""
        recognizers = self._backends.recognizers
        if isinstance(source, Branch):
            return self.replace(recognizer=source.recognizer)._backends
        if isinstance(source, Turn) or not recognizers.needs_english_check:
            return self._backends
        windows = self._reported(all_windows(cast(Sound, source), context), context)
        with suppress(ModelUnavailableError):  # The larger one serves English too.
            if recognizers.english_detector()(windows):
                return self.replace(recognizer=recognizers.for_english())._backends
        return self._backends

    def _reported(self, windows: Iterable[Clip], context: RunContext) -> Iterator[Clip]:
        task, total = "Checking the language", (context.media or Media()).duration
        try:
            for window in windows:
                self._report(Progress(task, window.start, total, "seconds"))
                yield window
        finally:
            self._report(Progress(task, 1, 1))

    def recognize(self, clip: Clip) -> Turn:
        """Only the words of a live turn so far. `start` goes on from them once it is over."""
        return Turn(tuple(recognize([clip], RunContext(self._backends, SessionState()))))

    def load_for_edits(self, document: Document, *, speak: bool) -> None:
        """Load the linker and then the voices, since the linker gets ready on another core."""
        dubbed = [(sentence, sentence.target) for sentence in document.sentences if sentence.target]
        cast = {(target.language, document.speakers.get(s.speaker)) for s, target in dubbed}
        with suppress(VivavoceError):  # The step that needs the model tells where it is named.
            if any(is_edited(target) or is_edited(s.source) for s, target in dubbed):
                self._backends.translators.linker()
                for language, speaker in cast if speak else ():
                    if speaker and speaker.voice:
                        self.voice(language, speaker)

    def revise(
        self,
        document: Document,
        names: Mapping[str, str],
        named: Collection[str] = (),
        recording: Path | None = None,
    ) -> Document:
        """The translate step for a document that a person edited; see `revise.revise`."""
        return revise(document, self._backends, names, named, recording)

    def dub(
        self,
        document: Document,
        *,
        media: Media | None = None,
        cache: Cache | None = None,
        cancel: threading.Event | None = None,
    ) -> Run:
        """Only the last step. A target that has times keeps them, and the others are planned anew.

        `media` is the document's recording, if that is at hand.
        """
        context = RunContext(self._backends, SessionState(document.speakers), media, cache, cancel)
        context.layout = document.layout
        prosody, mapper = self.options.prosody, self._backends.mapper()
        planned = (
            [s if s.target and s.target.start is not None else restyle(s, prosody, mapper)]
            for s in document.sentences
        )
        context.models = document.models
        absent = document.speakers.keys() - {sentence.speaker for sentence in document.sentences}
        return Run(dub(planned, context, absent), context, self._report)

    def speak(self, text: str, language: str, *, pace: float = 1.0) -> Speech:
        """Say a text in which *asterisks* mark stress."""
        line = parse_line(text, normalize(language))
        if not any(character.isalnum() for character in line.text):
            raise InputError("there is nothing to say: the text has no letters or digits")
        line = replace(style(line, self.options.prosody), delivery=Delivery(pace))
        terms = self._backends.terms
        return self.voice(line.language, Speaker()).speak(terms.pronounced(line) if terms else line)

    def replace(self, *, report: Reporter | None = None, **changes: Any) -> Self:
        """A pipeline with other options, which shares this one's models."""
        other, backends = copy(self), self._backends
        other._report = report or self._report
        other._backends = Backends(_changed(self.options, changes), backends.store, backends.loaded)
        return other

    def by_target(self) -> list[Self]:
        """A pipeline for each of its target languages."""
        first, *others = (self.options.to or "").split(",")
        return [self.replace(to=to) for to in (first, *others)] if others else [self]

    def for_language(self, language: str | None) -> Self:
        """This pipeline or, if its recogniser does not know the language, one with another."""
        other = self._backends.recognizers.substitute(language) if language else None
        return self.replace(recognizer=other) if other else self

    def check(self, *, speak: bool = True) -> None:
        """Raise `UnsupportedError` if no model serves the languages. Nothing is downloaded."""
        for one in self.by_target():
            one._backends.check(None, speak=speak)

    def load(self, *, speak: bool = True) -> dict[str, str]:
        """Fetch and load now all that a recording may need, and name the models by stage."""
        self.check(speak=speak)
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for one in self.by_target():
            loaded = one._backends.load(None)
            if (recognizers := one._backends.recognizers).needs_english_check:
                with suppress(ModelUnavailableError):
                    recognizers.english_detector()
                    recognizers.for_english()
            if speak and (to := one.options.to):
                one._backends.voices.fetch(to)
                loaded["voice"] = one.voice(to, Speaker()).name
            for stage, name in loaded.items():
                names[stage][public_name(name)] = None
        return {stage: " + ".join(found) for stage, found in names.items()}

    def load_for_text(self) -> dict[str, str]:
        """Fetch what typed or edited text needs besides. If it cannot be had, that is a warning."""
        names: dict[str, None] = {}
        for one in self.by_target() if self.options.language and self.options.to else ():
            try:
                loaded = one._backends.load(str(self.options.language).split(","))
                names[public_name(loaded.get("translator", ""))] = None
            except (ModelUnavailableError, UnsupportedError) as error:
                log.warning("Speech can be translated, but typed text cannot: %s", error)
        return {"text translator": " + ".join(names)} if any(names) else {}

    @property
    def store(self) -> Store:
        """The cache of models."""
        return self._backends.store

    def missed(self, document: Document, *, speech: bool) -> list[dict[str, Any]]:
        """The models that this result should have had, and could not. `speech` is its input."""
        return self.store.missed(self._backends.models(document, speech=speech))

    def sources(self) -> list[str]:
        """The languages that it can listen to. If there are several, it tells them apart."""
        return self._backends.recognizers.languages()

    def targets(self) -> list[str]:
        """The languages that it can translate speech into."""
        expected = self._backends.recognizers.expected_languages()
        return self._backends.translators.targets(next(iter(expected), None))

    def advice(self, language: str) -> str | None:
        """A warning, if it translates speech in this language poorly."""
        return self._backends.translators.advice(language)

    def voices(self, language: str) -> list[str]:
        return self._backends.voices.names(language)

    def voice(self, language: str, speaker: Speaker) -> Voice:
        """The speaker's own voice, or a fitting one."""
        return self._backends.voices.cast(language, speaker)


def _is_text(source: Source) -> TypeGuard[Sequence[Sentence]]:
    return isinstance(source, list | tuple) and all(isinstance(s, Sentence) for s in source)


def _changed(options: Options, changes: Mapping[str, Any]) -> Options:
    known = [option.name for option in fields(Options)]
    for name in changes.keys() - known:
        raise OptionError(f"{name!r} is not an option; the options are {', '.join(known)}")
    options = replace(options, **changes)
    language, to = (
        None if tags is None else ",".join(dict.fromkeys(map(normalize, tags.split(","))))
        for tags in (options.language, options.to)
    )
    return replace(options, language=language, to=to)
