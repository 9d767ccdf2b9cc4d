"""One recording or text on its way through the stages, which all work at once."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple, Self, TypeGuard, cast

from vivavoce.assembly import Assembly
from vivavoce.audio import decode
from vivavoce.document import Document, Flag, Media, Sentence, Speaker
from vivavoce.dub.timeline import Timeline, timed
from vivavoce.errors import CancelledError, OptionError
from vivavoce.listen.diarization import Diarizer
from vivavoce.listen.windows import speech_windows
from vivavoce.models.runtime import one_blas_thread, usable_cores
from vivavoce.parallel import exiting, ordered_map
from vivavoce.progress import Progress, Reporter
from vivavoce.prosody.meter import Meter
from vivavoce.protocols import RATE, Clip, Floats, Memo, Speech, Utterance, Voice
from vivavoce.steps import corrected, echoed, is_kept, spoken, translated

log = logging.getLogger(__name__)

Sound = decode.Sound | Clip
Source = Sound | Sequence[Sentence] | Sequence[Utterance]
"""A media file, an array with its sample rate, a clip, sentences of text, or recognised windows."""

_CONTEXT = 3  # sentences that a translator is shown before its own
_AHEAD = 16  # translations under way, so that one which is decoded anew does not hold up the rest
_REPORTED_S = 20.0  # Shorter recordings are over before a progress bar could be read.


class Result(NamedTuple):
    """A finished sentence. Its speech, if any, begins at the target's start."""

    sentence: Sentence
    speech: Speech | None = None


class Company:
    """What is known of the people in a recording, or in all the turns of a conversation."""

    def __init__(self, speakers: Mapping[str, Speaker] | None = None) -> None:
        self.speakers = dict(speakers or {})
        self.voices: dict[tuple[str, str], Voice] = {}  # by speaker and language
        self.ears: tuple[Diarizer, Meter] | None = None
        self.context: deque[Sentence] = deque(maxlen=_CONTEXT)


class Run:
    """Iterate over it for the sentences as they finish; then `document` holds them all.

    The threads refer to the flow and never to the run, so a run that is dropped stops them.
    """

    def __init__(self, flow: "Flow", source: Source) -> None:
        self._flow, self._results = flow, flow.begin(source)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        return next(self._results)

    def close(self) -> None:
        """Stop the work that is under way."""
        self._results.close()

    @property
    def document(self) -> Document:
        return self._flow.document

    @property
    def rejected(self) -> int:
        """How many stretches of speech were heard so far, and not understood."""
        return self._flow.rejected


class Flow:
    """The stages, joined for one run."""

    def __init__(
        self,
        stages: Assembly,
        company: Company,
        *,
        speak: bool,
        media: Media | None,
        memo: Memo | None,
        cancel: threading.Event | None,
        report: Reporter,
    ) -> None:
        self._stages, self._options = stages, stages.options
        self._company, self._memo, self._cancel = company, memo, cancel
        self._speak = speak and bool(stages.options.to)
        self._reporter = report
        self._sentences: list[Sentence] = []
        self._media, self._has_sound = media or Media(), media is not None
        self._stopped = False
        self.rejected = 0

    @property
    def document(self) -> Document:
        voices = dict.fromkeys(voice.name for voice in self._company.voices.values())
        models = self._models | ({"voice": " + ".join(voices)} if voices else {})
        speakers = dict(self._company.speakers)
        for (name, language), voice in self._company.voices.items():
            if language == self._options.to:
                speakers[name] = replace(speakers[name], voice=voice.name)
        return Document(self._media, models, speakers, tuple(self._sentences))

    def begin(self, source: Source) -> Generator[Result, None, None]:
        """All that can be refused is refused here, before the first download."""
        stages = self._stages
        given = [item for item in source if isinstance(item, Sentence)] if _is_list(source) else []
        is_text = _is_list(source) and len(given) == len(source)
        written = list(dict.fromkeys(s.source.language for s in given)) if is_text else None
        stages.check(written, speak=self._speak)
        self._has_sound |= not is_text
        utterances: Iterable[Utterance]
        if is_text:
            utterances = map(Utterance, given)
        elif _is_list(source):
            utterances = self._sentences_in(u for u in source if isinstance(u, Utterance))
        else:
            utterances = self._sentences_in(self._recognized(*self._open(cast(Sound, source))))
        self._models = stages.load(written)
        return self._finish(utterances, stages.translating.text_batch if is_text else 1)

    def _open(self, source: Sound) -> tuple[Iterable[Floats], float]:
        if isinstance(source, Clip):
            self._media = replace(self._media, duration=source.end)
            return [source.samples], source.start
        start, duration = self._options.start or 0.0, decode.probe(source).duration
        path = None if isinstance(source, tuple) else os.fspath(source)
        self._media = Media(path, duration)
        if start and duration is not None and start >= duration:
            name = path or "the recording"
            raise OptionError(
                f"{name} is only {duration:.1f} s long, so nothing starts at {start:g} s"
            )
        return self._measured(decode.stream(source, start, self._options.end), start), start

    def _measured(self, blocks: Iterable[Floats], start: float) -> Iterator[Floats]:
        count = 0
        for block in blocks:
            self._heed()
            count += len(block)
            yield block
        if self._options.end is None:  # A file's header may only estimate its length.
            self._media = replace(self._media, duration=start + count / RATE)

    def _recognized(self, blocks: Iterable[Floats], start: float) -> Iterator[Utterance]:
        translating = self._stages.translating
        recognizer = self._stages.listening.recognizer(translating.wants_english, self._memo)
        for window in recognizer.recognize(speech_windows(blocks, start), self._options.language):
            self._heed()
            if window.sentence.source.words:
                translating.advise(window.sentence.source.language)
                yield window
            elif Flag.UNCLEAR in window.sentence.flags and window.clip:
                self.rejected += 1
                where = f" of {self._media.path}" if self._media.path else ""
                log.warning("The speech at %.1f s%s was not understood.", window.clip.start, where)

    def _sentences_in(self, windows: Iterable[Utterance]) -> Iterator[Utterance]:
        listening, company = self._stages.listening, self._company
        company.ears = company.ears or (listening.diarizer(), listening.meter())
        diarizer, meter = company.ears
        sentences = listening.sentence_finder().regroup(diarizer.label(windows))
        for utterance, speaker in meter.hear(sentences):
            company.speakers.setdefault(utterance.sentence.speaker, speaker)
            yield utterance

    def _finish(self, utterances: Iterable[Utterance], batch: int) -> Generator[Result, None, None]:
        cores = min(usable_cores(), 8)
        translations = ordered_map(self._translate, self._batches(utterances, batch), _AHEAD)
        candidates = chain.from_iterable(translations)
        results = (
            ordered_map(lambda say: say(), self._placed(candidates), cores + 1)
            if self._speak
            else (Result(choices[0]) for choices in candidates)
        )
        try:
            with one_blas_thread, closing(results):
                for result in results:
                    self._heed()
                    self._sentences.append(result.sentence)
                    self._report(result.sentence.source.end)
                    yield result
        finally:
            self._stopped = True  # or the search for the next speech would go on to the file's end
        self._report(self._options.end or self._media.duration)

    def _batches(
        self, utterances: Iterable[Utterance], size: int
    ) -> Iterator[tuple[list[Utterance], tuple[Sentence, ...]]]:
        """Numbered utterances, with the sentences before them."""
        numbered = (
            replace(u, sentence=replace(u.sentence, id=u.sentence.id or number))
            for number, u in enumerate(map(partial(corrected, self._stages), utterances), 1)
        )
        while batch := list(islice(numbered, size)):
            yield batch, tuple(self._company.context)
            self._company.context.extend(utterance.sentence for utterance in batch)

    def _translate(self, job: tuple[list[Utterance], tuple[Sentence, ...]]) -> list[list[Sentence]]:
        self._heed()
        return translated(self._stages, *job, self._memo, choices=self._speak)

    def _placed(self, candidates: Iterable[list[Sentence]]) -> Iterator[Callable[[], Result]]:
        """Settles each sentence's time in order, and leaves the costly speaking to be done."""
        options = self._options
        end = min(filter(None, [options.end, self._media.duration]), default=None)
        timeline = Timeline(options.timing, options.start, end)
        # Only a dub that keeps time must wait to see when the next sentence starts.
        pairs = (
            pairwise(chain(candidates, [[]]))
            if options.timing == "synced"
            else ((choices, []) for choices in candidates)
        )
        for choices, following in pairs:
            sentence = choices[0]
            until = following[0].source.start if following else None
            assert sentence.target
            if is_kept(sentence) and self._has_sound and sentence.source.start is not None:
                yield partial(Result, timeline.keep(echoed(sentence), until))
            else:
                voice = self._voice(sentence.speaker, sentence.target.language)
                yield partial(self._say, timeline.place(choices, voice, until), voice)

    def _voice(self, name: str, language: str) -> Voice:
        company = self._company
        if (name, language) not in company.voices:
            speaker = company.speakers.setdefault(name, Speaker())
            taken = [voice.name for voice in company.voices.values()]
            company.voices[name, language] = self._stages.voice(language, speaker, taken)
        return company.voices[name, language]

    def _say(self, sentence: Sentence, voice: Voice) -> Result:
        self._heed()
        if not (sentence.target and sentence.target.words):
            return Result(sentence)
        pitch_hz = self._company.speakers[sentence.speaker].pitch_hz
        speech = spoken(voice, sentence.target, pitch_hz, self._memo)
        return Result(timed(sentence, speech), speech)

    def _report(self, reached: float | None) -> None:
        start, end = self._options.start or 0.0, self._options.end or self._media.duration
        if reached is not None and end is not None and end - start >= _REPORTED_S:
            task = Path(self._media.path or "Recording").name
            self._reporter(Progress(task, reached - start, end - start, "seconds"))

    def _heed(self) -> None:
        if self._stopped or exiting() or (self._cancel and self._cancel.is_set()):
            raise CancelledError("the work was cancelled")


def _is_list(source: Source) -> TypeGuard[Sequence[Sentence | Utterance]]:
    kinds = Sentence | Utterance
    return isinstance(source, list | tuple) and all(isinstance(item, kinds) for item in source)
