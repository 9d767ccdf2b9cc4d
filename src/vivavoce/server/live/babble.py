"""Tells a speaker at the microphone from the other people in a room, by level.

The VAD hears speech in a restaurant all the time, so it would never let a turn end.
"""

from collections import deque

import numpy as np

from vivavoce.listen.vad import HOP, ONSET
from vivavoce.protocols import RATE, Floats

_HISTORY = 8 * RATE // HOP
_LEAST_HISTORY = round(1.5 * RATE / HOP)  # In less, the quietest sound may be the speaker's own.
_SMOOTHED = 3  # hops
_LOWEST_QUANTILE, _FLOOR_QUANTILE = 0.05, 0.2
_SPREAD_DB = 5.5  # between those two: one speaker's level dips far deeper than a crowd's
_VOICED = 0.25  # the share of the quietest hops that the VAD takes for speech, if they are babble


class BabbleMeter:
    """Follows the noise floor of one microphone."""

    def __init__(self) -> None:
        self._powers: deque[float] = deque(maxlen=_SMOOTHED)
        self._history: deque[tuple[float, float]] = deque(maxlen=_HISTORY)

    def margin_db(self, hop: Floats, speech_probability: float) -> float:
        """How far the next hop stands above the babble; infinite if the noise is no babble.

        In other noise the VAD is right, even about speech that is no louder than the noise.
        """
        self._powers.append(float(np.mean(hop**2)))
        level_db = 10 * np.log10(sum(self._powers) / len(self._powers) + 1e-12)
        self._history.append((level_db, speech_probability))
        if len(self._history) < _LEAST_HISTORY:
            return np.inf
        levels, probabilities = np.array(self._history).T
        lowest_db, floor_db = np.quantile(levels, [_LOWEST_QUANTILE, _FLOOR_QUANTILE])
        voiced = np.mean(probabilities[levels <= floor_db] >= ONSET)
        is_babble = voiced > _VOICED and floor_db - lowest_db < _SPREAD_DB
        return float(level_db - floor_db) if is_babble else np.inf
