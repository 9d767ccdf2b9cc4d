"""Step 1: a recording becomes sentences, each with its words, times, speaker and stress."""

import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from vivavoce.audio import decode
from vivavoce.document import Flag, Media
from vivavoce.errors import OptionError
from vivavoce.listen.windows import speech_windows
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.script import scripted
from vivavoce.protocols import RATE, Clip, Floats, RecognitionHints, Utterance

log = logging.getLogger(__name__)

Sound = decode.Sound | Clip
"""A media file, an array with its sample rate, or a clip."""


@dataclass(frozen=True, slots=True)
class Turn:
    """A live turn. It was recognised while the speaker paused, so only the rest is left to do."""

    windows: tuple[Utterance, ...]


def listen(source: Sound | Turn, context: RunContext) -> Iterator[Utterance]:
    """A source that cannot be read is refused at once; the work waits for a reader."""
    if isinstance(source, Turn):
        context.media = context.media or Media()
        return _sentences(source.windows, context)
    windows = recognize(speech_windows(*_open(source, context)), context)
    return scripted(windows, context, _sentences)


def recognize(windows: Iterable[Clip], context: RunContext) -> Iterator[Utterance]:
    """The words in each window of speech."""
    backends = context.backends
    hints = RecognitionHints(backends.translators.wants_english, context.cache)
    yield from backends.recognizers.load().recognize(windows, context.options.language, hints)


def _sentences(windows: Iterable[Utterance], context: RunContext) -> Iterator[Utterance]:
    recognizers, session = context.backends.recognizers, context.session
    session.diarizer = session.diarizer or recognizers.diarizer()
    turns = session.diarizer.label(_understood(windows, context))
    sentences = recognizers.sentence_finder().regroup(turns)
    for utterance, speaker in session.meter.hear(sentences):
        session.speakers.setdefault(utterance.sentence.speaker, speaker)
        yield utterance


def _understood(windows: Iterable[Utterance], context: RunContext) -> Iterator[Utterance]:
    for window in windows:
        context.check_cancelled()
        if window.sentence.source.words:
            context.backends.translators.advise(window.sentence.source.language)
            yield window
        elif Flag.UNCLEAR in window.sentence.flags and window.clip:
            context.rejected += 1
            where = f" of {context.media.path}" if context.media and context.media.path else ""
            log.warning("The speech at %.1f s%s was not understood.", window.clip.start, where)


def _open(source: Sound, context: RunContext) -> tuple[Iterable[Floats], float]:
    """The source's samples in blocks, and the time of the first."""
    if isinstance(source, Clip):
        context.media = replace(context.media or Media(), duration=source.end)
        return [source.samples], source.start
    source = decode.select_track(source, context.options.track, context.options.language)
    start, end = context.options.start or 0.0, context.options.end
    duration = decode.probe(source).duration
    path = None if isinstance(source, tuple) else os.fspath(source)
    context.media = Media(path, duration)
    if start and duration is not None and start >= duration:
        name = path or "the recording"
        raise OptionError(f"{name} is only {duration:.1f} s long, so nothing starts at {start:g} s")

    def blocks() -> Iterator[Floats]:
        count = 0
        for block in decode.stream(source, start, end):
            context.check_cancelled()
            count += len(block)
            yield block
        if end is None:  # A file's header may only estimate its length.
            context.media = Media(path, start + count / RATE)

    return blocks(), start
