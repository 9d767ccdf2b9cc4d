"""A vector for each word that says who spoke it, and little of what was said.

The second layer of Whisper's encoder still describes the voice. A linear map shrinks the
directions in which one speaker varies (words, noise, level), and keeps those in which speakers
differ. Each Whisper needs its own map.
"""

from collections.abc import Callable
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


def voiceprints(recognizer: str, store: Store) -> Voiceprints:
    """From the recogniser's own states if a map ships for it, or else from a small encoder's."""
    own = weights_file(recognizer).exists()
    weights = once(lambda: load_file(weights_file(recognizer if own else STAND_IN)))
    stand_in = once(lambda: Whisper.load(STAND_IN, store).encoder)

    def timbre(utterance: Utterance) -> Floats:
        if own:
            assert utterance.timbre is not None
            return utterance.timbre
        assert utterance.clip
        encoder, clip = stand_in(), utterance.clip
        early = encoder.encode(encoder.features(clip.samples)).early
        return word_states([early], utterance.sentence.source.words, clip.start)

    projection = once(lambda: weights()["projection"].astype(np.float32))
    return lambda utterance: (timbre(utterance) - weights()["centre"]) @ projection()
