"""Which stretches of speech share a voice: where it changes, and which ones group together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vivavoce.learn.ngram import Ids, Reals

_NOISE_S = 0.7  # A print of this much speech is half noise.
_SHORTEST_TURN_S = 1.0
_TELLING_S = 1.3  # Lone words are alike whoever says them, so shorter stretches found no speaker.
_FOUNDING_S = 2.5  # of telling stretches make a new speaker
_LONGEST_STRETCH_S = 6.0
_CHANGE_COST = 0.15
_CHANGE = 0.6  # the likeness below which a stretch is divided, for the clustering to judge

# The likeness from which two voices are one. It rises with the speech of the lesser, and falls if
# they were heard in different amounts of noise.
_HEARD_S = (_FOUNDING_S, 12.0)
_SAME = (0.4, 0.5)
_LENIENCE_PER_DB = 0.015
_CLEAN_DB = 25.0


@dataclass(frozen=True, slots=True, eq=False)
class SpeakerCluster:
    """The mean of its stretches' prints, so that the dot product of two is their mean likeness."""

    print: Reals
    speech_s: float
    snr_db: float

    def __add__(self, other: "SpeakerCluster") -> "SpeakerCluster":
        total = self.speech_s + other.speech_s
        share = other.speech_s / total
        return SpeakerCluster(
            self.print + share * (other.print - self.print),
            total,
            self.snr_db + share * (other.snr_db - self.snr_db),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Passage:
    """Consecutive words, by one speaker or by several."""

    prints: Reals  # one row a word
    durations_s: Reals
    ease: Reals  # of a change of speaker after each word: 1 at a pause, and less elsewhere
    snr_db: float

    def __getitem__(self, words: slice) -> "Passage":
        return Passage(self.prints[words], self.durations_s[words], self.ease[words], self.snr_db)

    def voice(self) -> SpeakerCluster:
        speech_s = self.durations_s.sum()
        print_ = _scaled(self.durations_s @ self.prints, speech_s)
        return SpeakerCluster(print_, float(speech_s), min(self.snr_db, _CLEAN_DB))

    def stretches(self) -> list[SpeakerCluster]:
        """Its parts, divided again and again where the two sides are least alike."""
        sums = np.cumsum(self.prints * self.durations_s[:, None], axis=0)
        left_s, speech_s = np.cumsum(self.durations_s)[:-1], self.durations_s.sum()
        right_s = speech_s - left_s
        allowed = np.minimum(left_s, right_s) >= _SHORTEST_TURN_S
        if not allowed.any():
            return [self.voice()]
        likeness = (_scaled(sums[:-1], left_s) * _scaled(sums[-1] - sums[:-1], right_s)).sum(axis=1)
        evidence = (1 - likeness) * self.ease[:-1] * (left_s * right_s) ** 0.25
        gap = int(np.where(allowed, evidence, -np.inf).argmax())
        if likeness[gap] > _CHANGE and speech_s < _LONGEST_STRETCH_S:
            return [self.voice()]
        return self[: gap + 1].stretches() + self[gap + 1 :].stretches()

    def follow(self, voices: Sequence[SpeakerCluster], previous: int) -> Ids:
        """Each word's voice, by Viterbi, going on from the voice that spoke before.

        A word scores its likeness times its duration.
        """
        directions = np.array([voice.print / np.linalg.norm(voice.print) for voice in voices])
        weights = self.durations_s / np.linalg.norm(self.prints, axis=1).mean()
        best, *rows = self.prints @ directions.T * weights[:, None]
        best[previous] += _CHANGE_COST / 2  # A window begins at a pause, where turns are taken.
        pointers = []
        for row, ease in zip(rows, self.ease, strict=False):
            changed = best.max() - _CHANGE_COST / ease**2
            pointers.append(np.where(best >= changed, np.arange(len(best)), best.argmax()))
            best = np.maximum(best, changed) + row
        path = [int(best.argmax())]
        for pointer in reversed(pointers):
            path.append(int(pointer[path[-1]]))
        return np.array(path[::-1])


def group(
    known: Sequence[SpeakerCluster],
    stretches: Sequence[SpeakerCluster],
    strictness: float,
    most: int,
) -> list[SpeakerCluster]:
    """The known speakers with the stretches that join them, and then any new speakers."""
    telling = [stretch for stretch in stretches if stretch.speech_s >= _TELLING_S]
    voices = _agglomerate([*known, *(telling or stretches[:1])], len(known), strictness, 1)
    new = [voice for voice in voices[len(known) :] if voice.speech_s >= _FOUNDING_S]
    speakers = [*voices[: len(known)], *new] or voices[:1]
    return _agglomerate(speakers, len(known), -np.inf, most)


def _agglomerate(
    voices: list[SpeakerCluster], fixed: int, strictness: float, fewest: int
) -> list[SpeakerCluster]:
    """Merge the likest pair while it is like enough. The first `fixed` never merge together."""
    while len(voices) > max(fewest, fixed):
        prints = np.array([voice.print for voice in voices])
        speech_s, snr_db = np.array([(voice.speech_s, voice.snr_db) for voice in voices]).T
        same = np.interp(np.minimum.outer(speech_s, speech_s), _HEARD_S, _SAME) + strictness
        same -= _LENIENCE_PER_DB * np.abs(np.subtract.outer(snr_db, snr_db))
        likeness = prints @ prints.T
        allowed = np.triu(likeness >= same, 1)
        allowed[:, :fixed] = False
        if not allowed.any():
            break
        first, second = np.argwhere(allowed)[likeness[allowed].argmax()]
        voices[first] += voices.pop(second)
    return voices


def _scaled(sums: Reals, speech_s: Reals) -> Reals:
    """Unit vectors, lengthened by as much as the noise in a short print shrinks its cosines."""
    length = np.linalg.norm(sums, axis=-1) + 1e-9
    return np.asarray(sums * (np.sqrt(1 + _NOISE_S / speech_s) / length)[..., None])
