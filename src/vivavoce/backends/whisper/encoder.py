"""Encodes a window at the cost of its speech, as if it were padded to Whisper's 30 s."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vivavoce.audio.features import log_mel
from vivavoce.backends.whisper.network import EncoderInput, Network
from vivavoce.backends.whisper.padding import MARGIN, Padding
from vivavoce.backends.whisper.spec import FRAME_S, POSITIONS, Spec
from vivavoce.protocols import RATE, Floats

_PEAK = 0.5


@dataclass(frozen=True, eq=False)
class Encoding:
    frames: int  # of speech, 20 ms each
    layers: dict[int, Floats]  # [frames, width], by layer number from 1
    early: Floats  # the second layer, which still follows single sounds
    states: Floats  # the last layer, with the padding's stand-ins
    weights: Floats  # for each state, the log of the number of frames that it stands for

    def weights_within(self, start_s: float, end_s: float) -> Floats:
        """Weights that mask all speech outside these times from the decoder."""
        times, weights = np.arange(self.frames) * FRAME_S, self.weights.copy()
        weights[: self.frames][(times < start_s) | (times >= end_s)] = -1e4
        return weights


class Encoder:
    def __init__(self, network: Network, spec: Spec, padding: Padding) -> None:
        self._network, self._spec, self.padding = network, spec, padding
        self._turns = threading.Semaphore(network.encoders)
        self._working: set[int] = set()

    def busy(self) -> bool:
        return bool(self._working)

    def features(self, samples: Floats) -> Floats:
        """Natural-log mel bands of at most 30 s, one row every 10 ms."""
        # Whisper is not blind to level, and a quiet copy must give the same words.
        peak = max(float(np.abs(samples).max(initial=0)), 1e-5)
        levelled = np.pad(samples * np.float32(_PEAK / peak), (0, RATE // 50))
        return log_mel(levelled, bands=self._spec.bands)[: 2 * POSITIONS]

    def encode(self, features: Floats, layers: Sequence[int] = (), exact: bool = False) -> Encoding:
        """`exact` keeps every frame of padding, at several times the cost."""
        frames = math.ceil(len(features) / 2)
        whole = POSITIONS if exact else min(frames + MARGIN, POSITIONS)
        positions, counts = self.padding.after(whole)
        weights = np.log(counts, dtype=np.float32)
        taps = 2 * np.minimum(positions, whole - 1)[:, None] + np.arange(3)
        window = EncoderInput(_mel_taps(features, whole), taps, positions, weights)
        wanted = self._spec.encoder_layers, 2, *layers
        self._working.add(threading.get_ident())
        try:
            with self._turns:
                last, early, *others = self._network.encode(window, wanted)
        finally:
            self._working.remove(threading.get_ident())
        tapped = {layer: states[:frames] for layer, states in zip(layers, others, strict=True)}
        return Encoding(frames, tapped, early[:frames], last, weights)


def _mel_taps(features: Floats, frames: int) -> Floats:
    """Whisper's scaling and padding, with each mel frame beside its two neighbours."""
    decades = features / np.float32(math.log(10))
    floor = max(float(decades.max()) - 8, -10)
    padded = np.full((2 * frames + 2, features.shape[1]), floor, np.float32)
    padded[1 : len(decades) + 1] = np.maximum(decades, floor)
    scaled = (padded + 4) / 4
    scaled[0] = 0
    return np.asarray(sliding_window_view(scaled, 3, axis=0).reshape(2 * frames, -1), np.float32)
