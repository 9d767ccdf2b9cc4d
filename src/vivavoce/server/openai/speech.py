"""A text as speech, with OpenAI's names for voices and formats."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from vivavoce.audio.blocks import joined, resampled
from vivavoce.audio.encode import audio_bytes
from vivavoce.document import Speaker
from vivavoce.models.runtime import most_workers, one_blas_thread
from vivavoce.parallel import ordered_map
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Speech
from vivavoce.server.capabilities import offered_voice
from vivavoce.server.pcm import to_pcm
from vivavoce.server.priority import CancelToken
from vivavoce.text.languages import languages
from vivavoce.text.marks import make_line, parse_line, strip_marks
from vivavoce.text.punctuation import written_sentences

_PCM_RATE = 24_000
# A word or two may be of many languages, and Cantonese is written much like Mandarin.
_PRIORS = {"en": 10.0, "yue": 0.1}
_BREATH_S = 0.22  # added to the silence that ends a sentence
# OpenAI's names stand for a high or a low voice; none of their voices is imitated.
_PITCHES_HZ = {
    **dict.fromkeys(("alloy", "coral", "marin", "nova", "sage", "shimmer"), 200.0),
    **dict.fromkeys(("ash", "ballad", "cedar", "echo", "fable", "onyx", "verse"), 115.0),
}


def written_language(pipeline: Pipeline, text: str, voice: str | None) -> str:
    """The language of a text, among those that the voice speaks. In doubt it is English."""
    ranked = dict(_identifier().rank(strip_marks(text)))
    for code in sorted(ranked, key=lambda code: ranked[code] * _PRIORS.get(code, 1), reverse=True):
        if code not in languages():
            continue
        voices = pipeline.voices(code)
        if voices and (not voice or voice in _PITCHES_HZ or voice in voices):
            return str(code)
    return "en"


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def voiced(pipeline: Pipeline, name: str | None, language: str) -> Pipeline:
    if not name:
        return pipeline
    if name in _PITCHES_HZ:
        return pipeline.replace(voice=pipeline.voice(language, Speaker(_PITCHES_HZ[name])).name)
    return pipeline.replace(voice=offered_voice(pipeline, name, language))


def said(
    pipeline: Pipeline, text: str, language: str, pace: float, cancel: CancelToken
) -> Iterator[Speech]:
    """Sentence by sentence, so that the work takes every core, gives way and can be dropped."""
    words = parse_line(text, language).words
    sentences = (make_line(part, language).text for part in written_sentences(words))
    texts = [one for one in sentences if any(map(str.isalnum, one))] or [text]
    with one_blas_thread:
        yield from ordered_map(
            lambda one: pipeline.speak(one, language, pace=pace),
            cancel.paced(texts),
            most_workers() + 1,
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
