"""A text as speech, with OpenAI's names for voices and formats."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from vivavoce.audio.blocks import joined, resampled
from vivavoce.audio.encode import audio_bytes
from vivavoce.document import Speaker
from vivavoce.models.runtime import one_blas_thread, usable_cores
from vivavoce.parallel import ordered_map
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Speech
from vivavoce.server.facts import offered_voice
from vivavoce.server.pcm import to_pcm
from vivavoce.server.priority import BackgroundTask
from vivavoce.text.marks import make_line, parse_line
from vivavoce.text.punctuation import written_sentences

_PCM_RATE = 24_000
_BREATH_S = 0.22  # added to the silence that ends a sentence
# OpenAI's names stand for a high or a low voice; none of their voices is imitated.
_PITCHES_HZ = {
    **dict.fromkeys(("alloy", "coral", "marin", "nova", "sage", "shimmer"), 200.0),
    **dict.fromkeys(("ash", "ballad", "cedar", "echo", "fable", "onyx", "verse"), 115.0),
}


def voiced(pipeline: Pipeline, name: str | None, language: str) -> Pipeline:
    if not name:
        return pipeline
    if name in _PITCHES_HZ:
        return pipeline.replace(voice=pipeline.voice(language, Speaker(_PITCHES_HZ[name])).name)
    return pipeline.replace(voice=offered_voice(pipeline, name, language))


def said(
    pipeline: Pipeline, text: str, language: str, pace: float, errand: BackgroundTask
) -> Iterator[Speech]:
    """Sentence by sentence, so that the work takes every core, gives way and can be dropped."""
    words = parse_line(text, language).words
    sentences = (make_line(part, language).text for part in written_sentences(words))
    texts = [one for one in sentences if any(map(str.isalnum, one))] or [text]
    with one_blas_thread:
        yield from ordered_map(
            lambda one: pipeline.speak(one, language, pace=pace),
            errand.paced(texts),
            min(usable_cores(), 8) + 1,
        )


def encoded(speeches: Iterator[Speech], kind: str) -> bytes:
    """As one file, which is encoded while the rest is still being said."""
    first = next(speeches)
    rate, breath = first.rate, np.zeros(round(_BREATH_S * first.rate), np.float32)
    rest = ([breath, *resampled([speech.samples], speech.rate, rate)] for speech in speeches)
    blocks = chain([first.samples], chain.from_iterable(rest))
    if kind == "pcm":
        return to_pcm(joined(resampled(blocks, rate, _PCM_RATE)))
    return audio_bytes(blocks, rate, kind)
