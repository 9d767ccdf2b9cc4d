"""Step 3: each translation gets a voice and a place in time, and is spoken."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from vivavoce.cache import SPEECH, Record, cached
from vivavoce.document import Sentence
from vivavoce.dub.takes import CachedSpeech, StoredSound
from vivavoce.dub.timeline import Timeline, timed
from vivavoce.formats.document import to_data
from vivavoce.models.runtime import most_workers
from vivavoce.parallel import ordered_map
from vivavoce.pipeline.casting import Casting
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.silent import around_silent
from vivavoce.pipeline.translate import Candidates
from vivavoce.prosody.moving import boundary_costs
from vivavoce.protocols import Floats, Speech, Voice
from vivavoce.text.same_language import copied, is_copy

_FULL_SCALE = np.float32(32_767)


class Result(NamedTuple):
    """A finished sentence. Its speech, if any, begins at the target's start."""

    sentence: Sentence
    speech: Speech | None = None


def dub(
    sentences: Iterable[Candidates], context: RunContext, absent: Collection[str] = ()
) -> Iterator[Result]:
    """Times are settled in order, which is cheap; the costly speaking runs on every core.

    `absent` are the speakers who are known to have no sentence.
    """

    def work(job: tuple[Sentence, Voice | None]) -> Result:
        context.check_cancelled()
        sentence, voice = job
        return _spoken(sentence, voice, context) if voice else Result(sentence)

    casting = Casting(context, absent)
    placed = around_silent(
        sentences, lambda spoken: _placed(casting.looking_ahead(spoken), casting, context)
    )
    return ordered_map(work, placed, most_workers() + 1)


def _placed(
    sentences: Iterable[Candidates], casting: Casting, context: RunContext
) -> Iterator[tuple[Sentence, Voice | None]]:
    """Each sentence with its times in the dub, and its voice if it is to be spoken.

    A target that has times already is from an earlier dub, and keeps them if it can.
    """
    options, media = context.options, context.media
    end = min(filter(None, [options.end, media.duration if media else None]), default=None)
    pauses = None if options.prosody == "off" else boundary_costs
    timeline = Timeline(options.timing, options.start, end, pauses)
    pairs: Iterable[tuple[Candidates, Candidates]] = pairwise(chain(sentences, [()]))
    if options.timing != "synced":  # It need not wait to see when the next sentence starts.
        pairs = ((candidates, ()) for candidates in sentences)
    for candidates, following in pairs:
        sentence, target = candidates[0], candidates[0].target
        until = following[0].source.start if following else None
        if not (target and target.words):
            yield timeline.skip(sentence), None
        elif is_copy(sentence) and media and sentence.source.start is not None:
            yield timeline.keep(copied(sentence), until), None
        elif target.start is not None:
            yield timeline.hold(sentence, until), casting.voice(sentence.speaker, target.language)
        else:
            if until and (held := following[0].target) and held.start is not None:
                until = min(until, held.start + (options.start or 0))  # it may have started early
            voice = casting.voice(sentence.speaker, target.language)
            yield timeline.place(candidates, voice, until), voice


def _spoken(sentence: Sentence, voice: Voice, context: RunContext) -> Result:
    line = sentence.unplaced().target
    assert line
    pitch_hz = context.session.speakers[sentence.speaker].pitch_hz

    def synthesize() -> Record:
        context.synthesized.add(sentence.id)
        speech = voice.speak(line, pitch_hz)
        said = speech.line
        times = [[word.start, word.end] for word in said.words]
        pcm = np.rint(speech.samples.clip(-1, 1) * _FULL_SCALE).astype(np.int16)
        return [speech.rate, said.start, said.end, times], pcm

    # Rounded as in a document, so that a sentence which is read back finds its speech.
    key = voice.name, to_data(pitch_hz), to_data(line)
    (rate, start, end, times), pcm = cached(context.cache, SPEECH, key, synthesize)
    assert pcm is not None
    words = (replace(w, start=a, end=b) for w, (a, b) in zip(line.words, times, strict=True))
    said = replace(line, start=start, end=end, words=tuple(words))
    speech = Speech(_floats(pcm), rate, said)
    if context.cache is not None:
        stored = StoredSound(
            zlib.crc32(pcm.data), lambda: _floats(cached(context.cache, SPEECH, key, synthesize)[1])
        )
        speech = CachedSpeech(speech.samples, rate, said, stored)
    return Result(timed(sentence, speech), speech)


def _floats(pcm: Any) -> Floats:
    return np.asarray(np.divide(pcm, _FULL_SCALE, dtype=np.float32))
