"""Finding, in a live microphone's sound, where a turn begins and ends."""

import numpy as np

from vivavoce.listen.vad import HOP, LEAST_SPEECH, OFFSET, ONSET, SpeechDetector, weakest
from vivavoce.protocols import RATE, Clip, Floats

_HOP_S = HOP / RATE
_BEFORE = 10  # hops kept before the speech, since the detector misses weak onsets
_AFTER = 5  # and after it: once they have come, the turn's sound is final unless speech resumes
_LONGEST = round(24 / _HOP_S)

# A word or two is often a hesitation, and a long turn should take the next chance to end.
_LENGTHS_S = (0.7, 2.0, 10.0, 20.0)
_CLOSING_PAUSES_S = (0.8, 0.6, 0.6, 0.25)
_HELD_PAUSE_S = 1.0  # what holding the button adds to them


class Turns:
    """One microphone. Times count from its first sample, and only the open turn is kept."""

    def __init__(self) -> None:
        self.held = False
        self._detector = SpeechDetector()
        self._samples = np.zeros(0, np.float32)
        self._chances: list[float] = []
        self._dropped = 0  # hops before those that are kept
        self._spoken = 0  # hops of speech in the open turn
        self._quiet = 0  # hops since the last of them

    @property
    def open(self) -> bool:
        return self._spoken >= LEAST_SPEECH

    @property
    def pausing(self) -> bool:
        """Whether `clip` is what the turn will be, if the speaker does not go on."""
        return self.open and self._quiet >= _AFTER

    def clip(self) -> Clip:
        """The open turn so far."""
        return self._clip(self._length())

    def feed(self, samples: Floats) -> list[Clip]:
        """The turns that these samples end."""
        self._samples = np.concatenate([self._samples, samples])
        ended = []
        for chance in self._detector.feed(samples).tolist():
            self._chances.append(chance)
            if chance >= (OFFSET if self._spoken and not self._quiet else ONSET):
                self._spoken, self._quiet = self._spoken + 1, 0
            elif self._spoken:
                self._quiet += 1
            else:
                self._drop(max(0, len(self._chances) - _BEFORE))
            length_s = (len(self._chances) - self._quiet - _BEFORE) * _HOP_S
            closing_s = np.interp(length_s, _LENGTHS_S, _CLOSING_PAUSES_S)
            if self._quiet * _HOP_S >= closing_s + self.held * _HELD_PAUSE_S:
                ended += self.end()
            elif len(self._chances) > _LONGEST:
                middle = _LONGEST // 2
                ended.append(self._take(middle + weakest(self._chances[middle:])))
        return ended

    def end(self) -> list[Clip]:
        """End the open turn, if there is one."""
        was_open, clip = self.open, self._take(self._length())
        self._spoken = self._quiet = 0
        return [clip] if was_open else []

    def split(self, seconds: float) -> list[Clip]:
        """Make a turn of what came before this time, and keep the rest open."""
        hops = round(seconds / _HOP_S) - self._dropped
        return [self._take(hops)] if self.open and 0 < hops < self._length() - _AFTER else []

    def _length(self) -> int:
        return len(self._chances) - max(0, self._quiet - _AFTER)

    def _clip(self, hops: int) -> Clip:
        return Clip(self._samples[: hops * HOP], self._dropped * _HOP_S)

    def _take(self, hops: int) -> Clip:
        clip = self._clip(hops)
        self._drop(hops)
        if self._quiet >= len(self._chances):  # No speech is left.
            self._spoken = self._quiet = 0
        return clip

    def _drop(self, hops: int) -> None:
        self._samples, self._chances = self._samples[hops * HOP :], self._chances[hops:]
        self._dropped += hops
