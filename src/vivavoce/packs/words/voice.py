"""A pack's voice: word HMMs over vocoder parameters, held to each word's durations and powers."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from vivavoce.audio.pitch import semitones
from vivavoce.backends.synthesis import levels
from vivavoce.document import Line, Profile, Word
from vivavoce.errors import UnsupportedError
from vivavoce.packs.words.acoustic.context import PAUSE_S, ContextEffects, WordContext, contexts
from vivavoce.packs.words.acoustic.hmm import Indices
from vivavoce.packs.words.acoustic.mixture import Mixtures
from vivavoce.packs.words.acoustic.mlpg import likeliest_trajectory
from vivavoce.packs.words.acoustic.state_prosody import Norms, by_state, reading
from vivavoce.packs.words.acoustic.word_models import HOP_S, SILENCE
from vivavoce.packs.words.storage import read_models
from vivavoce.packs.words.vocoder import PITCH, POWER, SHAPE, SILENCE_DB, VOICED, synthesise
from vivavoce.protocols import RATE, Floats, Speech
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, parse_line
from vivavoce.text.pronunciation.spelling import spell_out
from vivavoce.text.words import bare

PREFIX = "pack-"  # of its name

_EDGE_S = 0.025
_LONGEST_PAUSE_S = 30
_RISE_S = 0.35
_KEY_ST = 3  # the most that the voice is shifted toward a speaker
_USUAL_GLOBAL_VARIANCE = np.array([[0] * 39, [1, 1] + [1.2] * 37], np.float32)
"""For a pack of format 1: each cepstrum's centre, and how far it is spread from there."""


@dataclass(frozen=True, slots=True, eq=False)
class _StateSequence:
    """A word or a silence, state by state."""

    states: Indices
    frames: Indices
    changes: Floats  # rows of gain, its delta and delta-delta, and pitch
    offsets: Floats  # what its context adds to each state's vocoder parameters


class WordVoice:
    def __init__(self, folder: Path) -> None:
        with read_models(folder) as (vocabulary, arrays):
            self.language = vocabulary.language
            self._numbers = vocabulary.numbers
            self._norms = Norms.of(arrays, "clean")
            sounds = Mixtures.of(arrays, "vocoder")
            self._means, self._variances = sounds.means[0].copy(), sounds.variances[0]
            self._context = ContextEffects.of(arrays, "vocoder.context")
            self._centre, self._spread = arrays.get("global_variance", _USUAL_GLOBAL_VARIANCE)
            self._gap_s = arrays["gap_s"].item()
        silence = self._norms.models.states(SILENCE)
        self._means[silence, POWER], self._means[silence, VOICED] = SILENCE_DB, 0
        self._usual_st = np.average(self._means[:, PITCH], weights=self._means[:, VOICED] + 1e-6)
        self._word = re.compile("|".join(map(re.escape, sorted(self._numbers, key=len)[::-1])))
        self.name = f"{PREFIX}{hashlib.sha256(self._means.tobytes()).hexdigest()[:8]}"

    def unknown(self, line: Line) -> list[str]:
        """The words that it cannot say."""
        return [word.text for word in _words(line) if self._models(word) is None]

    def duration(self, line: Line) -> float:
        return float(sum(part.frames.sum() for part in self._parts(line)) * HOP_S)

    def speak(self, line: Line, pitch_hz: float | None = None) -> Speech:
        parts = self._parts(line)
        edges_s = (np.cumsum([part.frames.sum() for part in parts]) * HOP_S).round(3)
        parameters = self._trajectory(parts)
        to_end_s = edges_s[-1] - _EDGE_S - np.arange(len(parameters)) * HOP_S
        parameters[:, PITCH] += line.delivery.rise_st * np.clip(1 - to_end_s / _RISE_S, 0, 1)
        if pitch_hz:
            parameters[:, PITCH] += np.clip(semitones(pitch_hz) - self._usual_st, -_KEY_ST, _KEY_ST)
        gains_db = np.full(len(parameters), np.clip(line.delivery.gain_db, -30, 12))
        samples = levels.amplify(synthesise(parameters), RATE, gains_db)
        times = edges_s[:-1].reshape(-1, 2).tolist()
        timed = (replace(w, start=a, end=b) for w, (a, b) in zip(_words(line), times, strict=True))
        said = replace(make_line(timed, line.language), text=line.text, delivery=line.delivery)
        return Speech(samples, RATE, said)

    def _trajectory(self, parts: Sequence[_StateSequence]) -> Floats:
        states = np.concatenate([part.states for part in parts])
        frames = np.concatenate([part.frames for part in parts])
        changes = np.concatenate([part.changes for part in parts], axis=1)
        means = self._means[states].reshape(len(states), 3, -1)
        means[:, 0] += np.concatenate([part.offsets for part in parts])
        means[:, :, POWER] += changes[:3].T
        means[:, 0, PITCH] += changes[3]
        # The means' slopes were learned at the neutral pace; a state held longer moves slower.
        usual = self._norms.states[states, 0]
        means[:, 1:] *= np.minimum(usual / frames.clip(1), 1)[:, None, None]
        means = np.repeat(means.reshape(len(states), -1), frames, axis=0)
        parameters = likeliest_trajectory(means, np.repeat(self._variances[states], frames, axis=0))
        # Averaging flattens the formants, so the cepstra get back their global variance.
        parameters[:, SHAPE] = self._centre + (parameters[:, SHAPE] - self._centre) * self._spread
        return parameters

    def _models(self, word: Word) -> list[int] | None:
        """The models that say a word, such as three for 581; None if there are none."""
        written = bare(word.spoken or word.text)
        if written in self._numbers:
            return [self._numbers[written]]
        pieces = written.split()
        if written.isdecimal():  # A small vocabulary says numbers digit by digit.
            pieces = [d if d in self._numbers else spell_out(d, self.language) for d in written]
        elif not language(self.language).spaced and not self._word.sub("", written):
            pieces = self._word.findall(written)
        found = [self._numbers.get(bare(piece), 0) for piece in pieces]
        return found if all(found) else None

    def _parts(self, line: Line) -> list[_StateSequence]:
        """Silences and words by turns."""
        if unknown := self.unknown(line):
            raise UnsupportedError(
                f"the pack's voice was not trained on {', '.join(map(repr, unknown[:5]))}; "
                "record those words too, or name another --voice"
            )
        pace = float(np.clip(line.delivery.pace, 0.25, 4))
        parts, pause_s = [], _EDGE_S
        words = _words(line)
        spoken = [self._models(word) or [] for word in words]
        pauses = [
            n == len(models) and word.pause_s >= PAUSE_S
            for word, models in zip(words, spoken, strict=True)
            for n in range(1, len(models) + 1)
        ]
        each = iter(contexts(list(chain(*spoken)), pauses))
        for word, models in zip(words, spoken, strict=True):
            parts += [self._silence(pause_s), self._said(word, [*islice(each, len(models))], pace)]
            pause_s = min(word.pause_s, _LONGEST_PAUSE_S) or self._gap_s / pace
        return [*parts, self._silence(_EDGE_S if parts else 2 * _EDGE_S)]

    def _silence(self, seconds: float) -> _StateSequence:
        state = self._norms.models.states(SILENCE)[2:3]
        frames, changes = np.array([round(seconds / HOP_S)]), np.zeros((4, 1), np.float32)
        return _StateSequence(state, frames, changes, self._no_offsets(state))

    def _no_offsets(self, states: Indices) -> Floats:
        return np.zeros((len(states), self._means.shape[1] // 3), np.float32)

    def _said(self, word: Word, places: Sequence[WordContext], pace: float) -> _StateSequence:
        if not places:
            return self._silence(0)
        runs = [self._norms.models.states(place.model) for place in places]
        states = np.concatenate(runs)
        offsets = np.concatenate(
            [self._no_offsets(run) + self._context(p) for run, p in zip(runs, places, strict=True)]
        )
        profile = word.profile or Profile()
        neutral = np.concatenate([self._norms.neutral(place) for place in places])
        if len(profile.stretch) == 1 and profile.stretch[0] > 0:  # The loud syllable takes most.
            loudness = 10 ** (neutral[:, 1] / 20)
            profile = replace(
                profile, stretch=tuple(profile.stretch[0] * loudness / loudness.mean())
            )
        wanted = reading(neutral, profile)
        frames = np.diff(np.rint(np.cumsum((wanted[:, 0] / pace).clip(1))), prepend=0)
        pitch_st = by_state(profile.pitch_st, len(states)).clip(-12, 12)
        changes = np.vstack([(wanted - neutral).T[1:], pitch_st])
        return _StateSequence(states, frames.astype(np.intp), changes, offsets)


def _words(line: Line) -> tuple[Word, ...]:
    return line.words or parse_line(line.text, line.language).words
