"""A voice: an engine that is steered by each word's profile and pause, and the line's delivery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.backends.synthesis import levels
from vivavoce.backends.synthesis.controls import STEP_S, PhraseControls, Reals
from vivavoce.backends.synthesis.engine import Engine
from vivavoce.backends.synthesis.lead_in import read_phrase
from vivavoce.backends.synthesis.phrases import phrases, pieces
from vivavoce.document import Delivery, Line, Word
from vivavoce.models.runtime import most_workers
from vivavoce.parallel import ordered_map
from vivavoce.protocols import Floats, Speech
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, parse_line
from vivavoce.text.pronunciation.spelling import spell
from vivavoce.text.syllables import pace, syllables

_BEFORE_S, _MARGINS_S = 0.05, 0.13  # kept for a phrase's first onset, and with its last decay
_KEY_ST = {True: 4, False: 2}  # the most that a voice is shifted, by whether its engine transposes
_OWN_PACES = (0.7, 1.4)  # Beyond these, the spelling probably misleads about the syllables.
_CLEAR_PACES = (0.7, 1.35)  # Cancelling a voice's own rate never takes it outside these.


@dataclass(frozen=True, eq=False)
class _RenderedPhrase:
    """A phrase as the engine said it, with the times at which its phones begin."""

    score: PhraseControls
    samples: Floats
    power: Reals
    edges: Reals


class SteeredVoice:
    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        self._engine = engine
        # A line is timed, and waits with some others until it is spoken.
        self._read = lru_cache(32 + 8 * most_workers())(partial(read_phrase, engine))

    def duration(self, line: Line) -> float:
        spoken = [piece for word in _spelled(_words(line), line.language) for piece in word]
        delivery = self._relative(line, spoken)
        scores = (self._score(phrase, line.language) for phrase in phrases(spoken))
        return sum(self._length(score, delivery) for score in scores) / self._engine.rate

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        rate, words = self._engine.rate, _words(line)
        spoken = _spelled(words, line.language)
        delivery = self._relative(line, list(chain(*spoken)))
        say = partial(self._take, line=replace(line, delivery=delivery), key_st=self._key(pitch_hz))
        takes = list(ordered_map(say, phrases(list(chain(*spoken))), most_workers()))
        gain_db = levels.to_standard_db(np.concatenate([[0], *(take.power for take in takes)]))
        gain_db += np.clip(line.delivery.gain_db, -30, 12)
        sounds, spans, clock = [np.zeros(0, np.float32)], [], 0
        for take in takes:
            sound, times = _finish(take, gain_db, self._length(take.score, delivery), rate)
            sounds.append(sound)
            spans += (np.floor((times + clock / rate) * 1000) / 1000).tolist()
            clock += len(sound)
        bounds = pairwise(accumulate(map(len, spoken), initial=0))
        timed = [
            replace(word, start=spans[first][0], end=spans[last - 1][1])
            for word, (first, last) in zip(words, bounds, strict=True)
        ]
        said = replace(make_line(timed, line.language), text=line.text, delivery=line.delivery)
        return Speech(np.concatenate(sounds), rate, said)

    def _relative(self, line: Line, words: Sequence[Word]) -> Delivery:
        """With the pace as a multiple of the voice's own on these words, which varies by line."""
        if not (delivery := line.delivery).absolute_pace:
            return delivery
        frames = sum(self._score(part, line.language).speaking_frames() for part in phrases(words))
        own = pace(sum(syllables(word.text) for word in words), frames * self._engine.frame_s)
        wanted = delivery.pace / np.clip(own, *_OWN_PACES)
        limits = min(delivery.pace, _CLEAR_PACES[0]), max(delivery.pace, _CLEAR_PACES[1])
        return replace(delivery, pace=float(np.clip(wanted, *limits)), absolute_pace=False)

    def _key(self, pitch_hz: float | None) -> float:
        wanted = 12 * np.log2(pitch_hz / self._engine.pitch_hz) if pitch_hz and pitch_hz > 0 else 0
        most = _KEY_ST[self._engine.transposes]
        return float(np.clip(wanted, -most, most)) if abs(wanted) >= 0.5 else 0.0

    def _score(self, words: Sequence[Word], tag: str) -> PhraseControls:
        reading = self._read(_wording(words), tag)
        return PhraseControls(words, reading.phones, reading.frames, self._engine.frame_s)

    def _length(self, score: PhraseControls, delivery: Delivery) -> int:
        """The samples that a phrase and its pause take. The sound is cut and padded to this."""
        seconds = score.frames(_pace(score, delivery))[1:-2].sum() * self._engine.frame_s
        return round(float(seconds + max(score.words[-1].pause_s, _MARGINS_S)) * self._engine.rate)

    def _take(self, phrase: Sequence[Word], line: Line, key_st: float) -> _RenderedPhrase:
        engine, score = self._engine, self._score(phrase, line.language)
        if not any(map(len, score.sounds)):
            return _RenderedPhrase(score, np.zeros(1, np.float32), np.zeros(1), np.zeros(2))
        # An engine that cannot transpose speaks slower and is played faster, or the reverse.
        planned = score.frames(_pace(score, line.delivery))
        frames = score.resized(planned, 1 if engine.transposes else 2 ** (key_st / 12))
        played = round(engine.rate * frames.sum() / planned.sum() / 25) * 25
        edges = np.r_[0, np.cumsum(frames)] * engine.frame_s - engine.lead_s
        tonal = language(line.language).tonal
        melody = score.melody(edges, line.delivery, tonal, key_st * engine.transposes)
        plan = self._read(_wording(phrase), line.language)
        sound = resample(plan.render(frames, melody), played, engine.rate)
        return _RenderedPhrase(
            score, sound, levels.power(sound, engine.rate), edges * engine.rate / played
        )


def _finish(take: _RenderedPhrase, gain_db: float, length: int, rate: int) -> tuple[Floats, Reals]:
    """A take at its loudness and planned length, and its words' times within it."""
    gains_db = take.score.gains_db(take.edges, take.power) + gain_db
    start = round((take.edges[1] - _BEFORE_S) * rate)
    sound = levels.amplify(take.samples, rate, gains_db)[max(0, start) : start + length]
    sound = np.pad(levels.faded(sound, rate), (max(0, -start), 0))
    times = np.clip(_word_times(take) - start / rate, 0, length / rate)
    return np.pad(sound, (0, length - len(sound))), times


def _pace(score: PhraseControls, delivery: Delivery) -> float:
    return delivery.pace * score.words[0].pace


def _words(line: Line) -> tuple[Word, ...]:
    return line.words or parse_line(line.text, line.language).words


def _spelled(words: Sequence[Word], language: str) -> list[list[Word]]:
    return [pieces(word) for word in spell(words, language)]


def _wording(words: Sequence[Word]) -> tuple[Word, ...]:
    """Just what decides the phonemes. A mark that is not to be heard has no profile."""
    marks = (float(word.stressed and word.profile is not None) for word in words)
    return tuple(
        Word(word.text, emphasis=mark, joined=word.joined, pause_s=float(word.pause_s > 0))
        for word, mark in zip(words, marks, strict=True)
    )


def _word_times(take: _RenderedPhrase) -> Reals:
    """From the phones' times; beside a silence, from where the sound really stops and starts."""
    score, edges, audible = take.score, take.edges, levels.audible(take.power)
    spoken = [index for index, sounds in enumerate(score.sounds) if len(sounds)]
    times = np.zeros((len(score.words), 2))
    if not spoken:
        return times
    for index in spoken:
        times[index] = edges[score.sounds[index][0]], edges[score.sounds[index][-1] + 1]
    times[spoken[0], 0], times[spoken[-1], 1] = audible[0], audible[-1] + STEP_S
    for before, after in pairwise(spoken):
        if len(score.gaps[before]):
            low, high = times[before].mean(), times[after].mean()
            near = np.r_[low, audible[(audible > low) & (audible < high)], high]
            overlap = np.minimum(near[1:], times[after, 0]) - np.maximum(
                near[:-1], times[before, 1]
            )
            hole = overlap.argmax()
            times[before, 1], times[after, 0] = near[hole] + STEP_S, near[hole + 1]
    for index in range(len(times)):  # A word with no sound takes no time.
        if index not in spoken:
            times[index] = times[index - 1, 1] if index else times[spoken[0], 0]
    return np.maximum.accumulate(times.ravel()).reshape(-1, 2)
