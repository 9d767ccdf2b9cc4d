"""A vector for each word that says who spoke it, and little of what was said.

The second layer of Whisper's encoder still describes the voice. A linear map shrinks the
directions in which one speaker varies (words, noise, level), and keeps those in which speakers
differ. Each Whisper needs its own map.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.timing import word_states
from vivavoce.models.store import Store
from vivavoce.parallel import once
from vivavoce.protocols import Floats, Utterance

STAND_IN = "whisper-base"

Voiceprints = Callable[[Utterance], Floats]


def weights_file(recognizer: str) -> Path:
    return Path(__file__).parent / "weights" / f"voiceprints.{recognizer}.safetensors"


def voiceprints(store: Store) -> Voiceprints:
    """From the recogniser's own states if a map ships for them, or else from a small encoder's."""
    stand_in = once(lambda: Whisper.load(STAND_IN, store).encoder)

    def describe(utterance: Utterance) -> Floats:
        name, timbre = utterance.byproducts.encoder, utterance.byproducts.timbre
        if timbre is None or not weights_file(name).exists():
            assert utterance.clip
            name, encoder, clip = STAND_IN, stand_in(), utterance.clip
            early = encoder.encode(encoder.features(clip.samples)).early
            timbre = word_states([early], utterance.sentence.source.words, clip.start)
        centre, projection = _map(name)
        return (timbre - centre) @ projection

    return describe


@cache
def _map(encoder: str) -> tuple[Floats, Floats]:
    weights = load_file(weights_file(encoder))
    return weights["centre"], weights["projection"].astype(np.float32)
