"""A sentence's part of the encoder's states, taken from the windows in which it was heard."""

from collections.abc import Sequence

import numpy as np

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.spec import FRAME_S
from vivavoce.protocols import EncodedSpan


def sentence_encoding(spans: Sequence[EncodedSpan]) -> Encoding:
    """Only the frames within the spans, and then the padding of the window that ends latest."""
    windows: list[Encoding] = [span.encoding() for span in spans]
    speech = []
    for span, window in zip(spans, windows, strict=True):
        first, last = (round((time - span.origin) / FRAME_S) for time in (span.start, span.end))
        speech.append(window.states[: window.frames][first:last])
    longest = max(windows, key=lambda window: window.frames)
    frames = sum(map(len, speech))
    states = np.concatenate([*speech, longest.states[longest.frames :]])
    weights = np.concatenate([np.zeros(frames, np.float32), longest.weights[longest.frames :]])
    return Encoding(frames, {}, states[:0], states, weights)
