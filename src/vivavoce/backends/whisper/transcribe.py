"""One window's words, guarded against Whisper's habits: inventing, looping and skipping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.audio.noise import estimate_snr
from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import DecodingTask, Span, Whisper
from vivavoce.backends.whisper.search import Bias, Hypothesis
from vivavoce.backends.whisper.timing import (
    silences,
    stress_states,
    timed_words,
    unheard_s,
    word_states,
)
from vivavoce.backends.whisper.voting import vote
from vivavoce.document import Word
from vivavoce.options import Denoise
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.words import join_words, split_words

SHORTEST_PART_S = 1.0

_SKIPPED_S = 1.8  # of sound without a token
_SUNG = 0.03  # Speech over a song stays ten times below it.
_LAST_RESORT_BEAM = 3
_NOISY_DB = 8  # Clean speech is estimated above this, even when it has no pauses.
_SURE = 0.85  # a confidence at which the branches would agree
_BRANCH_RATES = (17_000, 15_000)  # Resampled to these, speech is heard 6% slower and faster.


@dataclass(frozen=True, eq=False)
class WindowTranscript:
    words: list[Word]
    states: Floats  # a row a word: the encoding's layers, and then its early one
    confidence: float
    stuck: bool
    english: str | None = None
    english_logprobs: tuple[float, ...] = ()

    def followed_by(self, other: "WindowTranscript") -> "WindowTranscript":
        counts = [len(self.words) + 1e-9, len(other.words) + 1e-9]
        confidence = float(np.average([self.confidence, other.confidence], weights=counts))
        states = np.concatenate([self.states, other.states])
        return WindowTranscript(
            self.words + other.words, states, confidence, self.stuck or other.stuck
        )


@dataclass(frozen=True)
class WindowTranscriber:
    engine: Whisper
    language: str
    beam: int = 1
    bias: Bias | None = None
    denoise: Denoise = "off"
    feature_model: Whisper | None = None
    prompt: str | None = None

    def hear(self, clip: Clip, encoding: Encoding, english: bool) -> WindowTranscript | None:
        """None if the window holds only noise or song.

        A doubtful result is redone, never cut short: people do say "no, no, no".
        """
        found = self._decode(encoding, self.beam, english)
        text = found[0]
        if _is_noise(clip, text):
            return None
        # A song tells only how the window begins, and someone may speak after it.
        sung = self.engine.sung(text) > _SUNG
        if sung or text.repeats or unheard_s(text, clip) > _SKIPPED_S:
            parts = [self.hear(*part, english=False) for part in self._parts(clip)]
            if parts or sung:
                heard = [part for part in parts if part]
                return reduce(WindowTranscript.followed_by, heard) if heard else None
            encoder, layers = self.engine.encoder, list(encoding.layers)
            encoding = encoder.encode(encoder.features(clip.samples), layers, exact=True)
            found = self._decode(encoding, _LAST_RESORT_BEAM, english)
            if found[0].repeats and found[0].no_speech > 0.2 and _is_crowded(clip):
                return None
        return self._timed(clip, encoding, found)

    def _parts(self, clip: Clip) -> Iterator[tuple[Clip, Encoding]]:
        """The clip in two, each encoded anew; nothing if it has no pause to be cut at."""
        if pauses := inner_pauses(clip):
            begin, end = max(pauses, key=lambda pause: _merit(pause, clip))
            for part in halves(clip, (begin + end) / 2):
                yield part, self.engine.encode_to_decode(part.samples)

    def _decode(self, encoding: Encoding, beam: int, english: bool) -> list[Hypothesis]:
        readings = [
            DecodingTask("transcribe", beam, self.bias),
            *[DecodingTask("translate", beam)] * english,
        ]
        found = self.engine.decode(encoding, self.language, readings, self.prompt)
        return [best for best, *_ in found]

    def _timed(self, clip: Clip, encoding: Encoding, found: list[Hypothesis]) -> WindowTranscript:
        text, vocabulary = found[0], self.engine.vocabulary
        if self._is_drowned(clip, text):
            text = self._voted(clip, encoding, text)
        words = timed_words(text, vocabulary, clip, self.language, encoding)
        if other := self.feature_model:
            features = other.encoder.features(clip.samples)
            encoding = other.encoder.encode(features, other.spec.tapped_layers)
        timbre = word_states([encoding.early], words, clip.start)
        states = np.hstack([stress_states(encoding.layers.values(), words, clip), timbre])
        sound = (h for h in found[1:] if not h.stuck and h.repeats <= text.repeats)
        english = next(((vocabulary.text(h.tokens).strip(), h.logprobs) for h in sound), (None, ()))
        return WindowTranscript(words, states, text.confidence, text.stuck, *english)

    def _is_drowned(self, clip: Clip, text: Hypothesis) -> bool:
        if self.denoise != "auto":
            return self.denoise == "on"
        return text.confidence < _SURE and _is_crowded(clip)

    def _voted(self, clip: Clip, encoding: Encoding, text: Hypothesis) -> Hypothesis:
        """Whisper's guesses in noise change with the speed, and what it really heard does not."""
        encoder, vocabulary, branches = self.engine.encoder, self.engine.vocabulary, [text]
        for rate in _BRANCH_RATES:
            features = encoder.features(resample(clip.samples, RATE, rate))
            branches += self._decode(encoder.encode(features), self.beam, english=False)
        texts = [vocabulary.text(branch.tokens) for branch in branches if not branch.stuck]
        agreed = join_words(vote([split_words(said, self.language) for said in texts]))
        if not agreed or agreed == vocabulary.text(text.tokens).strip():
            return text
        tokens = [*vocabulary.tokens(" " * texts[0].startswith(" ") + agreed), -1]

        def dictate(so_far: Sequence[int], scores: Floats) -> None:
            scores[:] = -np.inf
            scores[tokens[len(so_far)]] = 0

        # Read against the real sound, the agreed words get their times and confidence.
        (found,) = self.engine.decode(
            encoding, self.language, [DecodingTask("transcribe", 1, dictate)]
        )
        return found[0]


def inner_pauses(clip: Clip) -> list[Span]:
    """The silences at which a clip can be cut, leaving enough on both sides."""
    latest = clip.duration - SHORTEST_PART_S
    pauses = ((begin, end) for begin, end in silences(clip) if end - begin >= 0.12)
    return [(begin, end) for begin, end in pauses if begin > SHORTEST_PART_S and end < latest]


def halves(clip: Clip, at_s: float) -> tuple[Clip, Clip]:
    cut = clip.start + at_s
    return clip.between(clip.start, cut), clip.between(cut, clip.end)


def _merit(pause: Span, clip: Clip) -> float:
    """A long pause near the middle is the best place to cut."""
    begin, end = pause
    return float((end - begin) * min(begin, clip.duration - end) ** 0.5)


def _is_noise(clip: Clip, text: Hypothesis) -> bool:
    """Whisper finds words in anything. A crowd gives itself away by having no voice stand out."""
    if text.no_speech > 0.6 and (text.confidence < 0.6 or text.stuck):
        return True
    # One voice as loud as the crowd is doubtful too, but less so than Whisper doubts the speech.
    looping = text.stuck or text.repeats  # Copying itself makes Whisper sure.
    confidence = min(text.confidence / 2, 0.3) if looping else text.confidence
    return confidence < text.no_speech - 0.2 and _is_crowded(clip)


def _is_crowded(clip: Clip) -> bool:
    return estimate_snr(clip.samples) < _NOISY_DB
