"""Endpointing: where a turn begins and ends in a live microphone's sound."""

import numpy as np

from vivavoce.listen.vad import HOP, LEAST_SPEECH, OFFSET, ONSET, SpeechDetector, weakest
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.server.live.babble import BabbleMeter

_HOP_S = HOP / RATE
_BEFORE = 10  # hops kept before the speech, since the detector misses weak onsets
_AFTER = 3  # and after it: once they have come, the turn's sound is final unless speech resumes
_LONGEST = round(24 / _HOP_S)
_ONSET_DB, _OFFSET_DB = 8.0, 5.0  # above babble: what opens a turn, and what keeps it open
_IGNORED = round(4 / _HOP_S)  # hops for which speech that was too quiet is remembered

# A word or two is often a hesitation, and a long turn should take the next chance to end.
_LENGTHS_S = (0.7, 2.0, 10.0, 20.0)
_CLOSING_PAUSES_S = (0.8, 0.6, 0.6, 0.25)
_SENTENCE_PAUSE_S = 0.44  # enough after a finished sentence
_HELD_PAUSE_S = 1.0  # what holding the button adds to them


class TurnDetector:
    """One microphone. Times count from its first sample, and only the open turn is kept."""

    def __init__(self) -> None:
        self.held = False  # a push-to-talk button is down
        self._vad, self._babble = SpeechDetector(), BabbleMeter()
        self._samples = np.zeros(0, np.float32)
        self._probabilities: list[float] = []
        self._dropped = 0  # hops before those that are kept
        self._spoken = 0  # hops of speech in the open turn
        self._clear = 0  # those of them that stand well above any babble
        self._quiet = 0  # hops since the last of them
        self._since_ignored = _IGNORED  # hops since speech was too close to the babble to count

    @property
    def open(self) -> bool:
        return self._clear >= LEAST_SPEECH

    @property
    def pausing(self) -> bool:
        """Whether `clip` is what the turn will be, if the speaker does not go on."""
        return self.open and self._quiet >= _AFTER

    @property
    def ignoring(self) -> bool:
        """Whether speech was lately taken for other people's talk."""
        return self._since_ignored < _IGNORED

    @property
    def start(self) -> float:
        """No sound before this time will be part of a later turn."""
        return self._dropped * _HOP_S

    def clip(self) -> Clip:
        """The open turn so far."""
        return self._clip(self._length())

    def feed(self, samples: Floats) -> list[Clip]:
        """The turns that these samples end."""
        self._samples = np.concatenate([self._samples, samples])
        ended = []
        for probability in self._vad.feed(samples).tolist():
            self._count(probability)
            length_s = (len(self._probabilities) - self._quiet - _BEFORE) * _HOP_S
            closing_s = np.interp(length_s, _LENGTHS_S, _CLOSING_PAUSES_S)
            if self._quiet * _HOP_S >= closing_s + self.held * _HELD_PAUSE_S:
                ended += self._close()
            elif len(self._probabilities) > _LONGEST:
                cut = _LONGEST // 2 + weakest(self._probabilities[_LONGEST // 2 :])
                speech_follows = self.open and cut < len(self._probabilities) - self._quiet
                ended += [self._take(cut)] if speech_follows else self._close()
        return ended

    def end(self) -> list[Clip]:
        """End the open turn, if there is one. What comes next does not continue this sound."""
        ended = self._close()
        self._drop(len(self._probabilities))
        return ended

    def end_sentence(self) -> list[Clip]:
        """The open turn's words are a finished sentence, so end it after a shorter pause."""
        return [] if self.held or self._quiet * _HOP_S < _SENTENCE_PAUSE_S else self._close()

    def split(self, seconds: float) -> list[Clip]:
        """Make a turn of what came before this time, and keep the rest open."""
        hops = round(seconds / _HOP_S) - self._dropped
        return [self._take(hops)] if self.open and 0 < hops < self._length() - _AFTER else []

    def _count(self, probability: float) -> None:
        """Take in the next hop, as speech or as a pause."""
        hop = self._samples[len(self._probabilities) * HOP :][:HOP]
        self._probabilities.append(probability)
        margin_db = self._babble.margin_db(hop, probability)
        if self.held:  # The button says who is meant, however loud the room is.
            margin_db = np.inf
        ignored = probability >= ONSET and margin_db < _ONSET_DB and not self.open
        self._since_ignored = 0 if ignored else self._since_ignored + 1
        threshold = OFFSET if self._spoken and not self._quiet else ONSET
        if probability >= threshold and margin_db >= _OFFSET_DB:
            self._spoken, self._quiet = self._spoken + 1, 0
            self._clear += margin_db >= _ONSET_DB
        elif self._spoken:
            self._quiet += 1
        else:
            self._drop(max(0, len(self._probabilities) - _BEFORE))

    def _close(self) -> list[Clip]:
        clip = self._take(self._length())
        ended = [clip] * self.open
        self._spoken = self._clear = self._quiet = 0
        return ended

    def _length(self) -> int:
        return len(self._probabilities) - max(0, self._quiet - _AFTER)

    def _clip(self, hops: int) -> Clip:
        return Clip(self._samples[: hops * HOP], self.start)

    def _take(self, hops: int) -> Clip:
        clip = self._clip(hops)
        self._drop(hops)
        return clip

    def _drop(self, hops: int) -> None:
        self._samples = self._samples[hops * HOP :]
        self._probabilities = self._probabilities[hops:]
        self._dropped += hops
