"""A dub made from an earlier one: a sentence that did not change is cut from the old track."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np

from vivavoce.assembly import Assembly
from vivavoce.audio.blocks import Tape
from vivavoce.audio.decode import probe, stream
from vivavoce.document import Document, Line, Sentence
from vivavoce.dub.mixing import BENEATH
from vivavoce.dub.timeline import Timeline, timed
from vivavoce.errors import CancelledError, InputError, OptionError
from vivavoce.jobs.receipt import Receipt, named, takes
from vivavoce.models.runtime import usable_cores
from vivavoce.options import Options
from vivavoce.parallel import ordered_map
from vivavoce.progress import Progress, Reporter
from vivavoce.prosody.transfer import restyle
from vivavoce.protocols import Memo, Speech, Voice
from vivavoce.run import Result
from vivavoce.steps import echoed, is_kept, silenced, spoken


class OldDub:
    """The sentences of a dub, if a lossless file of it is still as it was written."""

    def __init__(self, stem: Path, made: Receipt, options: Options, recording: Path | None):
        self.takes = set(made.takes.split())
        path = next(filter(made.current, (named(stem, "wav"), named(stem, "flac"))), None)
        self._gain = np.float32(BENEATH[options.background])
        self._track, self._bed = None, Tape(())
        if path and (recording or not self._gain):
            self._rate = probe(path).rate
            self._track = Tape(stream(path, rate=self._rate))
        if self._track and recording and self._gain:
            self._bed = Tape(stream(recording, options.start, options.end, self._rate))

    def close(self) -> None:
        """Let go of the old file, since Windows will not replace one that is open."""
        self._track, self._bed = None, Tape(())

    def cut(self, line: Line) -> Speech | None:
        """What the voice said there, less the original sound that was ducked beneath it."""
        if self._track is None or line.start is None or line.end is None:
            return None
        first, last = round(line.start * self._rate), round(line.end * self._rate)
        if first < self._track.earliest:  # the sentences were put in another order
            return None
        samples = self._track.read(first, last) - self._gain * self._bed.read(first, last)
        return Speech(samples, self._rate, line.shifted(-line.start))


class Redub:
    """Iterate over `results`; then `document` holds the new times, and `respoken` the new ids."""

    def __init__(
        self, stages: Assembly, document: Document, old: OldDub, has_sound: bool, memo: Memo
    ):
        self._stages, self._old, self._has_sound, self._memo = stages, old, has_sound, memo
        self._given = document
        self._speakers = dict(document.speakers)
        self._sentences: list[Sentence] = []
        self.respoken: list[int] = []

    @property
    def document(self) -> Document:
        speaking = {sentence.speaker for sentence in self._sentences}
        voices = (one.voice for name, one in self._speakers.items() if name in speaking)
        models = dict(self._given.models)
        if names := " + ".join(dict.fromkeys(filter(None, voices))):
            models["voice"] = names
        return Document(self._given.media, models, self._speakers, tuple(self._sentences))

    def results(self, cancel: threading.Event | None, report: Reporter) -> Iterator[Result]:
        total = len(self._given.sentences)
        for result in ordered_map(lambda say: say(), self._placed(), min(usable_cores(), 8) + 1):
            if cancel and cancel.is_set():
                raise CancelledError("the work was cancelled")
            self._sentences.append(result.sentence)
            report(Progress("Sentences", len(self._sentences), total))
            yield result

    def _placed(self) -> Iterator[Callable[[], Result]]:
        """Settles each sentence's time in order, and leaves the costly speaking to be done."""
        options = self._stages.options
        ends = (options.end, self._given.media.duration if self._has_sound else None)
        timeline = Timeline(options.timing, options.start, min(filter(None, ends), default=None))
        sentences, old_starts = self._given.sentences, self._old_starts()
        for sentence, following, old_start, next_start in zip_longest(
            sentences, sentences[1:], old_starts, old_starts[1:]
        ):
            line, until = sentence.target, following.source.start if following else None
            if line is None or not line.words:
                yield partial(Result, silenced(sentence))
            elif is_kept(sentence) and self._has_sound and sentence.source.start is not None:
                yield partial(Result, timeline.keep(echoed(sentence), until))
            elif old_start is not None:
                held, speech = timeline.hold(sentence, until), self._old.cut(line)
                yield partial(Result, held, speech) if speech else self._say(held)
            else:
                if until and next_start is not None:
                    until = min(
                        until, next_start + (options.start or 0)
                    )  # it may have started early
                fresh = restyle(sentence, options.prosody, self._stages.mapper())
                yield self._say(timeline.place([fresh], self._voice(fresh), until))

    def _old_starts(self) -> list[float | None]:
        """Where each sentence lies in the old dub, if nothing has changed that shapes its sound."""
        pairs = zip(self._given.sentences, takes(self._given, self._stages.options), strict=True)
        return [
            s.target.start if s.target and take in self._old.takes else None for s, take in pairs
        ]

    def _voice(self, sentence: Sentence) -> Voice:
        assert sentence.target
        name, speaker = sentence.speaker, self._speakers[sentence.speaker]
        taken = [other.voice for other in self._speakers.values() if other.voice]
        try:
            voice = self._stages.voice(sentence.target.language, speaker, taken)
        except OptionError as error:
            raise InputError(f"speakers.{name}.voice: {error}") from error
        self._speakers[name] = replace(speaker, voice=voice.name)
        return voice

    def _say(self, sentence: Sentence) -> Callable[[], Result]:
        voice, pitch_hz = self._voice(sentence), self._speakers[sentence.speaker].pitch_hz
        self.respoken.append(sentence.id)

        def say() -> Result:
            assert sentence.target
            speech = spoken(voice, sentence.target, pitch_hz, self._memo)
            return Result(timed(sentence, speech), speech)

        return say
