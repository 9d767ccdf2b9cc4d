"""A sentence's part of the encoder's states, taken from the window in which it was heard."""

import numpy as np

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.spec import FRAME_S
from vivavoce.protocols import EncodedSpan


def sentence_encoding(span: EncodedSpan) -> Encoding:
    """Only the frames within the span, and then the window's padding."""
    window: Encoding = span.encoding()
    first, last = (round((time - span.origin) / FRAME_S) for time in (span.start, span.end))
    speech = np.arange(window.frames)[first:last]
    kept = np.r_[speech, window.frames : len(window.states)]
    return Encoding(len(speech), {}, window.states[:0], window.states[kept], window.weights[kept])
