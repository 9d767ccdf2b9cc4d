"""Whether a recording is English throughout, which a small Whisper hears as well as a large one."""

from collections.abc import Iterable
from contextlib import closing
from itertools import pairwise

import numpy as np

from vivavoce.backends.whisper.engine import Whisper
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Clip

_STRETCH_S = 4.0  # about one sentence, which may be in another language
_DOUBT = np.log(0.1)  # English in noise stays above this, and a foreign sentence far below


def is_english(windows: Iterable[Clip], whisper: Whisper) -> bool:
    """It stops at the first doubt, and any doubt is a no. So is no speech: music may hide it."""

    def sounds_english(window: Clip) -> bool:
        edges = np.linspace(0, window.duration, 1 + max(1, round(window.duration / _STRETCH_S)))
        encoding = whisper.encoder.encode(whisper.encoder.features(window.samples))
        found = whisper.identify(encoding, list(pairwise(edges.tolist())))
        return all(each.languages["en"] > _DOUBT for each in found)

    with closing(ordered_map(sounds_english, windows, whisper.network.encoders + 1)) as verdicts:
        return next(verdicts, False) and all(verdicts)
