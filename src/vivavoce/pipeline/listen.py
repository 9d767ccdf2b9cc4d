"""Step 1: a recording becomes sentences, each with its words, times, speaker and stress.

A quick first pass over the whole recording finds the speech and the speakers. The second pass
streams: windows of speech are recognised, cut at changes of speaker, and regrouped into sentences.
"""

import heapq
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from vivavoce.audio import decode
from vivavoce.document import Media
from vivavoce.errors import OptionError
from vivavoce.listen.channels import Channel, speech_channels
from vivavoce.listen.diarization import Diarization, Diarizer, flag_overlap, speaker_turns
from vivavoce.listen.segmentation import chunks
from vivavoce.listen.unclear import spoken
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
        return _measured(_turn(source, context), context)
    return _measured(_recording(_opened(source, context), context), context)


def all_windows(source: Sound, context: RunContext) -> Iterator[Clip]:
    """The speech of a recording, found roughly. A source that cannot be read is refused at once."""
    channels, start = _channels(_opened(source, context), context)
    return (window for read in channels for window in speech_windows(read(), start))


def recognize(windows: Iterable[Clip], context: RunContext) -> Iterator[Utterance]:
    """The words in each window of speech."""
    backends = context.backends
    hints = RecognitionHints(backends.translators.wants_english, context.cache)
    yield from backends.recognizers.load().recognize(windows, context.options.language, hints)


def _recording(source: Sound, context: RunContext) -> Iterator[Utterance]:
    channels, start = _channels(source, context)
    diarizer = _diarizer(context)
    diarizations = diarizer.diarize([chunks(read(), start) for read in channels], whole=True)
    streams = []
    for read, diarization in zip(channels, diarizations, strict=True):
        windows = speech_windows(read(), start, diarization.activity, diarization.changes)
        sentences = partial(_sentences, diarization)
        heard = scripted(recognize(windows, context), context, sentences)
        streams.append(map(partial(flag_overlap, diarization), heard))
    yield from heapq.merge(*streams, key=lambda utterance: utterance.sentence.source.start or 0.0)
    if (found := len(diarizer.names)) and found < (asked := context.options.speakers or 0):
        log.warning(
            "Only %d of the %d speakers could be told apart: the others say too little, or sound "
            "the same.",
            found,
            asked,
        )


def _turn(turn: Turn, context: RunContext) -> Iterator[Utterance]:
    clips = [window.clip for window in turn.windows if window.clip]
    sound = (chunk for clip in clips for chunk in chunks([clip.samples], clip.start))
    (diarization,) = _diarizer(context).diarize([sound], whole=False)
    yield from _sentences(diarization, turn.windows, context)


def _sentences(
    diarization: Diarization, windows: Iterable[Utterance], context: RunContext
) -> Iterator[Utterance]:
    turns = speaker_turns(_announced(spoken(windows), context), diarization)
    return context.backends.recognizers.sentence_finder().regroup(turns)


def _announced(windows: Iterable[Utterance], context: RunContext) -> Iterator[Utterance]:
    """With notices of speech that was not understood, and of a language that translates poorly."""
    for window in windows:
        context.check_cancelled()
        line = window.sentence.source
        if line.words:
            context.backends.translators.advise(line.language)
        else:
            where = f" of {context.media.path}" if context.media and context.media.path else ""
            log.warning("The speech at %.1f s%s was not understood.", line.start, where)
        yield window


def _measured(sentences: Iterable[Utterance], context: RunContext) -> Iterator[Utterance]:
    """With their speakers' names and their stress. The session learns who the speakers are."""
    session, diarizer = context.session, _diarizer(context)
    for utterance, speaker in session.meter.hear(map(diarizer.named, sentences)):
        if utterance.sentence.source.words:
            session.speakers.setdefault(utterance.sentence.speaker, speaker)
        yield utterance


def _diarizer(context: RunContext) -> Diarizer:
    session = context.session
    session.diarizer = session.diarizer or context.backends.recognizers.diarizer()
    return session.diarizer


def _opened(source: Sound, context: RunContext) -> Sound:
    """The source's chosen track, once it is known to be readable and long enough."""
    if isinstance(source, Clip):
        context.media = replace(context.media or Media(), duration=source.end)
        return source
    options = context.options
    source = decode.select_track(source, options.track, options.language)
    duration = decode.probe(source).duration
    path = None if isinstance(source, tuple) else os.fspath(source)
    context.media = Media(path, duration)
    if options.start and duration is not None and options.start >= duration:
        raise OptionError(
            f"{path or 'the recording'} is only {duration:.1f} s long, "
            f"so nothing starts at {options.start:g} s"
        )
    return source


def _channels(source: Sound, context: RunContext) -> tuple[Sequence[Channel], float]:
    """What there is to listen to, and the time of its first sample."""
    if isinstance(source, Clip):
        return [lambda: [source.samples]], source.start
    start, end = context.options.start or 0.0, context.options.end

    def blocks(read: Channel) -> Iterator[Floats]:
        count = 0
        for block in read():
            context.check_cancelled()
            count += len(block)
            yield block
        if end is None:  # A file's header may only estimate its length.
            context.media = replace(context.media or Media(), duration=start + count / RATE)

    # A script is one sequence of words, so it is timed against one channel.
    channels = speech_channels(source, start, end, apart=not context.options.script)
    return [partial(blocks, read) for read in channels], start
