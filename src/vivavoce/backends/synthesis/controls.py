"""The one rule that turns prosody into controls, whichever engine speaks.

A word's profile is what one should measure over the whole word. A single slice is spent mostly on
the stressed syllable, so each change is shaped by a weight a phone and then scaled to that total.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio.pitch import semitones
from vivavoce.document import PACES, Delivery, Profile, Word
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.phonemes import MARKS, VOWELS, Phone, symbols_of

Counts = NDArray[np.int64]
Reals = NDArray[np.floating]

STEP_S = 0.005
"""The spacing of the curves of pitch and gain."""

AUDIBLE_ST = 0.5
"""A smaller change of pitch is not worth resynthesising speech for."""

_LENGTH_AND_TONE = frozenset("ːˑ\u0303→↗↓↘")
# The shares of a change that go to the stressed vowel, the consonants beside it, and what comes
# before and after. A vowel that takes nearly all the stretch is misheard. An accent ends in a fall.
_STRETCH, _GAIN, _PITCH = (1, 0.8, 0.6, 0.6), (1, 1, 0.6, 0.6), (1, 1, 0.7, 0.4)
_STRETCH_BY_PACE = (1.1, 1.25), (1, 0)  # In a hurry, an accent without a mark takes no time.
_GLIDE_S = 0.03  # Pitch and loudness take this long on either side of a change.
_RISE_S = 0.3
_NARROWEST, _NARROWEST_TONAL, _WIDEST = 0.55, 0.85, 1.6  # times the voice's own range
_SCALED_BY_ACCENT = (1, 3), (1, 0.3)  # an accent's semitones, and the power of that scale
_MOST_RESHAPED_ST = 6
_MOST_EASED = 0.4  # of an accent
_ACCENT_S = 0.11  # A vowel needs this long to carry one, and a pronoun's is often shorter.
_STEEPEST_ST = 2  # over two frames
_DEACCENTED_DB = -2.0
# Voices learned their readers' hesitations. Pauses are the speaker's to set, so these are capped.
_LONGEST_SPACE_S, _GAP_S = 0.08, 0.15


@dataclass(frozen=True)
class Melody:
    """A change of pitch, for each step of a phrase."""

    times: Reals
    change_st: Reals
    tonal: bool
    key_st: float  # of the whole voice
    rise_st: float  # of a question's end, over the dip before it
    end_s: float  # of the last vowel
    range_st: float = 0.0  # to which the voice's own range is scaled; 0 leaves it
    deaccent: Reals | None = None  # the share of the voice's own accents to take away
    lead_in_s: float = 0.0  # of sound before the phrase, from whose end the times count

    def is_flat(self) -> bool:
        """Whether it leaves any voice's pitch audibly as it is."""
        reshaped = self.range_st > 0 or self.rise_st > 0 or self.deaccent is not None
        return not reshaped and np.abs(self.change_st + self.key_st).max(initial=0) < AUDIBLE_ST

    def shift_st(self, times: Reals, hz: Reals) -> Reals:
        """Semitones to add to the pitches of a whole phrase, which are 0 where it is unvoiced.

        In a tone language stress widens the range upward from its floor: high tones rise most and
        low ones hardly, so each keeps its shape and its rank. A question there lifts the last tone
        whole. Elsewhere it replaces the voice's final fall, and adds nothing to a rise of its own.
        """
        times = times - self.lead_in_s
        change, hz = np.interp(times, self.times, self.change_st), hz * (times >= 0)
        reshaped = self.range_st > 0 or self.deaccent is not None
        if not (self.tonal or self.rise_st > 0 or reshaped) or not hz.any():
            return change + self.key_st
        floor, middle = np.percentile(semitones(hz[hz > 0]), [5, 50])
        own = np.nan_to_num(semitones(hz), nan=middle)
        # The last vowel often trails off in creak or breath, which cannot carry a rise.
        end = times[(hz > 0) & (times <= self.end_s)].max(initial=self.end_s - _RISE_S)
        full = end - (_RISE_S - 0.05 if self.tonal else 0.04)
        rising = np.interp(times, [end - _RISE_S, full], [0, 1]) * (self.rise_st > 0)
        if self.tonal:
            change *= np.clip((own - floor) / max(middle - floor, 2), 0, 1.8)
        if reshaped:
            reshaping = self._reshaping_st(times, own, semitones(hz))
            change = _eased(change, reshaping, hz > 0) + reshaping
        if self.tonal:
            change += rising * min(self.rise_st, 3)
        else:
            dip = min(middle, float(np.interp(end - _RISE_S, times, own)))
            change += rising * np.clip(dip + self.rise_st - own - change, 0, 12)
        return np.asarray(change + self.key_st)

    def _reshaping_st(self, times: Reals, own: Reals, contour: Floats) -> Reals:
        """Flatten the accents that are to go, and scale the rest about the median to the range.

        After a focus a statement stays low, and a question does not. Tones keep half their shape.
        """
        # A predicted contour sweeps up from zero where voicing begins, and that is not heard.
        steady = contour[1:-1][np.abs(contour[2:] - contour[:-2]) < _STEEPEST_ST]
        steady = steady[np.isfinite(steady)]  # One unvoiced frame may lie between voiced ones.
        if not len(steady):
            return np.zeros(len(times))
        low, level, middle, high = np.percentile(steady, [10, 20, 50, 90])
        # A value far outside is creak, or the tracker's error of an octave.
        own = wanted = own.clip(low - 1, high + 2)
        if self.deaccent is not None:
            share = np.interp(times, self.times, self.deaccent) * (0.5 if self.tonal else 1)
            wanted = own - share * (own - (middle if self.rise_st > 0 else level)).clip(0)
        if self.range_st > 0:
            least = _NARROWEST_TONAL if self.tonal else _NARROWEST
            scale = np.clip(self.range_st / max(high - low, 1), least, _WIDEST)
            # A stress is itself much of the speaker's range, and other words must not outdo it.
            scale **= np.interp(np.ptp(self.change_st), *_SCALED_BY_ACCENT)
            wanted = middle + scale * (wanted - middle)
        return np.asarray(wanted - own).clip(-_MOST_RESHAPED_ST, _MOST_RESHAPED_ST)


class PhraseControls:
    """A phrase's phones and their neutral frames, and the controls that its prosody asks for."""

    def __init__(
        self, words: Sequence[Word], phones: Sequence[Phone], neutral: Counts, frame_s: float
    ) -> None:
        self.words = words
        self._symbols = f" {symbols_of(phones)} "
        self._neutral = neutral.astype(float)
        self.sounds: list[Counts] = []  # by word, the indexes of its phones
        self.gaps: list[Counts] = []  # and of the punctuation after them
        owners = np.array([-1, *(phone.word for phone in phones), -1])
        longest_space, longest_gap = round(_LONGEST_SPACE_S / frame_s), round(_GAP_S / frame_s)
        for index in range(len(words)):
            own = np.flatnonzero(owners == index)
            marked = len(own) > 1 and self._symbols[own[-1]] in MARKS
            sounds, gap = np.split(own, [len(own) - marked])
            self.sounds.append(sounds)
            self.gaps.append(gap)
            spaces = [i for i in sounds if self._symbols[i] == " "]
            self._neutral[spaces] = np.minimum(neutral[spaces], longest_space)
            # The silence after a mark often lies in the next space, which has just lost it.
            silence = neutral[gap] + np.maximum(neutral[gap + 1] - longest_space, 0)
            self._neutral[gap] = np.minimum(silence, longest_gap)
        for word, sounds in zip(words, self.sounds, strict=True):
            if word.stressed and word.profile and (vowel := self._stressed_vowel(sounds)):
                own = sounds[slice(*vowel)]
                self._neutral[own] *= max(1, _ACCENT_S / frame_s / self._neutral[own].sum())

    def frames(self, pace: float) -> Counts:
        """Each word is rounded by itself, so that changing one leaves the others as they were."""
        neutral, pace = self._neutral, float(np.clip(pace, *PACES))
        frames: Counts = np.rint(neutral / pace).clip(1).astype(np.int64)
        frames[0] = neutral[0]  # Kokoro would fill a longer silence by starting early.
        for word, phones in zip(self.words, self.sounds, strict=True):
            if not len(phones):
                continue
            usual = neutral[phones] / pace
            kept = 1 if word.stressed else np.interp(pace, *_STRETCH_BY_PACE)
            ratios = np.exp(kept * np.clip((word.profile or Profile()).stretch, -1.5, 1.5))
            if len(ratios) > 1:
                edges = np.r_[0, np.cumsum(usual)] / usual.sum()
                grown = np.r_[0, np.cumsum(ratios)] / len(ratios) * usual.sum()
                wanted = np.diff(np.interp(edges, np.linspace(0, 1, len(grown)), grown))
            else:
                share = usual * (self._weights(phones, _STRETCH) if ratios[0] > 1 else 1)
                wanted = usual + (ratios[0] - 1) * usual.sum() * share / share.sum()
            frames[phones] = _whole(wanted)
        return frames

    def speaking_frames(self) -> int:
        """How long the words take at the voice's own pace, without its pauses."""
        return int(self.frames(1)[np.concatenate(self.sounds)].sum())

    def resized(self, frames: Counts, ratio: float) -> Counts:
        """Everything about `ratio` times as long, again rounded word by word."""
        resized: Counts = np.rint(frames * ratio).clip(1).astype(np.int64)
        for phones in filter(len, self.sounds):
            resized[phones] = _whole(frames[phones] * ratio)
        return resized

    def melody(self, edges: Reals, delivery: Delivery, tonal: bool, key_st: float) -> Melody:
        """`edges` are the times at which the phones begin, and the last one ends."""
        times = np.arange(0, edges[-1], STEP_S)
        change = np.zeros(len(times))
        for profile, phones in self._profiled():
            weights = self._weights(phones, _PITCH)
            vowels = np.diff(edges)[phones] * self._vowels(phones)
            weights /= np.average(weights, weights=vowels + 1e-6)
            _paint(change, times, edges, phones, np.clip(profile.pitch_st, -12, 12), weights)
        last = [phones for phones in self.sounds if len(phones)][-1]
        end = edges[last[np.flatnonzero(self._vowels(last)).max(initial=0)] + 1]
        rise_st = 0 if self.words[-1].pause_s else delivery.rise_st  # Only the last has no pause.
        deaccent = self._deaccent(times, edges)
        return Melody(
            times,
            _smooth(change) + np.clip(delivery.pitch_st, -6, 6),
            tonal,
            key_st,
            rise_st,
            float(end),
            delivery.range_st,
            _smooth(deaccent) if deaccent.any() else None,
        )

    def gains_db(self, edges: Reals, power: Reals) -> Reals:
        """The gain for each step of speech, given their `power`."""
        times = np.arange(len(power)) * STEP_S
        gains = np.zeros(len(times))
        for profile, phones in self._profiled():
            wanted = np.clip(profile.gain_db, -20, 15)
            inside = _paint(gains, times, edges, phones, wanted, self._weights(phones, _GAIN))
            if len(wanted) == 1 and wanted[0] and power[inside].any():
                for _ in range(2):  # Scale the shape until the word's level has changed as asked.
                    louder = np.average(10 ** (_smooth(gains)[inside] / 10), weights=power[inside])
                    gains[inside] *= np.clip(wanted[0] / (10 * np.log10(louder) or 1), 0.7, 1.3)
        return _smooth(gains + _DEACCENTED_DB * self._deaccent(times, edges))

    def _deaccent(self, times: Reals, edges: Reals) -> Reals:
        shares = np.zeros(len(times))
        for word, phones in zip(self.words, self.sounds, strict=True):
            if word.deaccent and len(phones):
                inside = (times >= edges[phones[0]]) & (times < edges[phones[-1] + 1])
                shares[inside] = np.clip(word.deaccent, 0, 1)
        return shares

    def _profiled(self) -> Iterator[tuple[Profile, Counts]]:
        for word, phones in zip(self.words, self.sounds, strict=True):
            if len(phones) and word.profile:
                yield word.profile, phones

    def _vowels(self, phones: Counts) -> NDArray[np.bool_]:
        return np.array([self._symbols[i] in VOWELS | _LENGTH_AND_TONE for i in phones])

    def _weights(self, phones: Counts, shares: tuple[float, ...]) -> Reals:
        """By phone. In a word with no stress mark, as in Mandarin, every syllable counts."""
        vowel, consonant, before, after = shares
        if not (stressed := self._stressed_vowel(phones)):
            return np.where(self._vowels(phones), vowel, consonant).astype(float)
        first, end = stressed
        weights = np.where(np.arange(len(phones)) < first, before, after).astype(float)
        weights[max(0, first - 1) : end + 1] = consonant
        weights[first:end] = vowel
        return weights

    def _stressed_vowel(self, phones: Counts) -> list[int]:
        """Where among these phones it begins, with its mark, and ends. Empty without a mark."""
        symbols, vowels = "".join(self._symbols[index] for index in phones), self._vowels(phones)
        mark = symbols.rfind("ˈ") if "ˈ" in symbols else symbols.find("ˌ")
        end = mark + 1
        while end < len(symbols) and vowels[end]:
            end += 1
        return [mark, end] if mark >= 0 else []


def origins(frames: Counts, neutral: Counts) -> Reals:
    """For the middle of each frame, the frame at the same point of its phone in another timing."""
    middles = np.arange(frames.sum()) + 0.5
    return np.interp(middles, np.r_[0, np.cumsum(frames)], np.r_[0, np.cumsum(neutral)]) - 0.5


def _eased(change_st: Reals, reshaping_st: Reals, voiced: NDArray[np.bool_]) -> Reals:
    """An accent is a rise over the other words. As far as those are lowered, it need not rise."""
    accents = change_st - change_st.min()
    others = voiced & (accents < AUDIBLE_ST)
    if not others.any() or accents.max() < AUDIBLE_ST:
        return change_st
    lowered = -np.median(reshaping_st[others])
    return np.asarray(change_st - accents * np.clip(lowered / accents.max(), 0, _MOST_EASED))


def _whole(wanted: Reals) -> Counts:
    """Whole frames, at least one each, with the total as near as that allows."""
    frames = np.floor(wanted).clip(1).astype(np.int64)
    spare = round(wanted.sum()) - frames.sum()
    for _ in range(abs(spare)):
        room = np.where((frames > 1) | (spare > 0), np.sign(spare) * (wanted - frames), -np.inf)
        if np.isfinite(room.max()):
            frames[room.argmax()] += np.sign(spare)
    return frames


def _paint(
    curve: Reals, times: Reals, edges: Reals, phones: Counts, slices: Reals, weights: Reals
) -> NDArray[np.bool_]:
    """Write a word's slices into a curve; one slice takes the shape of the weights."""
    start, end = edges[phones[0]], edges[phones[-1] + 1]
    inside: NDArray[np.bool_] = (times >= start) & (times < end)
    if len(slices) == 1:
        sounding = np.searchsorted(edges[phones], times[inside], "right") - 1
        curve[inside] = slices[0] * weights[sounding]
    else:
        curve[inside] = slices[((times[inside] - start) / (end - start) * len(slices)).astype(int)]
    return inside


def _smooth(curve: Reals) -> Reals:
    reach = round(_GLIDE_S / STEP_S)
    window = np.hanning(2 * reach + 1)
    return np.convolve(curve, window / window.sum())[reach:-reach]
