"""One window's words, guarded against Whisper's habits: inventing, looping and skipping."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.audio.noise import estimate_snr
from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import DecodingTask, Span, Whisper
from vivavoce.backends.whisper.search import Bias, Hypothesis, repeated_tail
from vivavoce.backends.whisper.timing import (
    phrases,
    silences,
    skips_speech,
    stress_states,
    timed_tokens,
    timed_words,
)
from vivavoce.backends.whisper.voting import vote
from vivavoce.document import Flag, Word
from vivavoce.options import Denoise
from vivavoce.protocols import RATE, Clip, Floats
from vivavoce.text.languages import base
from vivavoce.text.words import bare, join_words, split_words

SHORTEST_PART_S = 1.0

_SUNG = 0.03  # Speech over a song stays ten times below it.
_CAPTIONED = 0.1  # Speech under a louder sound stays below half of it.
_SPOKEN = 0.1  # a probability of no speech that songs seldom fall below
_LAST_RESORT_BEAM = 3
_NOISY_DB = 8  # Clean speech is estimated above this, even when it has no pauses.
_SURE = 0.85  # a confidence at which the branches would agree
_HOPELESS = 0.45  # Below it they are all guesses, and a vote only adds words.
_SLOW_RATE = 17_000  # Resampled to this, speech is heard 6% slower.
_UNCLEAR = 0.5  # the confidence below which a person should listen

# A beam's width, and the margin in log probability within which it keeps hypotheses.
_VOTING_BEAM = 5, 4.0
_HOMOPHONE_BEAM = 3, 1.5  # In Mandarin, the next character tells which of two was meant.

# Left alone, Whisper often writes Chinese with no punctuation, and Cantonese as Mandarin.
# If it copies a prompt, the next is tried.
_PROMPTS = {
    "zh": ("好的。我们开始吧。今天天气不错。",),
    "yue": (
        "係呀，我哋而家講嘅係廣東話。你明唔明佢講緊乜嘢？",
        "我唔係好知喎，但係佢哋都話冇咩問題嘅，噉就得啦。",
    ),
}


@dataclass(frozen=True, eq=False)
class WindowTranscript:
    """The words of a window, or of a part that was heard by itself."""

    clip: Clip
    encoding: Encoding
    words: list[Word]
    states: Floats  # a row a word, for stress
    confidence: float
    flags: tuple[Flag, ...]
    english_tokens: tuple[tuple[str, float], ...] = ()  # with the times that they translate
    english_logprobs: tuple[float, ...] = ()


@dataclass(frozen=True)
class WindowTranscriber:
    engine: Whisper
    language: str
    beam: int = 1
    bias: Bias | None = None
    denoise: Denoise = "off"
    feature_model: Whisper | None = None
    prompt: str | None = None

    def hear(self, clip: Clip, encoding: Encoding, english: bool) -> list[WindowTranscript]:
        """The window, or its parts. Noise and song have no words.

        A doubtful result is redone, never cut short: people do say "no, no, no".
        """
        found = self._decode(clip, encoding, self.beam, english)
        text = found[0]
        noise, sung = _is_noise(clip, text), self.engine.song_chance(text) > _SUNG
        if noise and not _has_a_voice(clip, text):
            return [_wordless(clip, encoding, unclear=False)]
        if clip.doubtful and not sung and self._is_sound_effect(text):
            return [_wordless(clip, encoding, unclear=True)]
        if not (noise or sung or text.repeats or skips_speech(text, clip)):
            return [self._timed(clip, encoding, found)]
        # A song tells only how the window begins, and someone may speak after it.
        if pauses := inner_pauses(clip):
            return [
                heard
                for part in halves(clip, best_cut(pauses, 0, clip.duration))
                for heard in self.hear(part, self.engine.encode_to_decode(part.samples), english)
            ]
        if sung or noise:
            return [_wordless(clip, encoding, unclear=not sung or text.no_speech < _SPOKEN)]
        return [self._last_resort(clip, encoding, english)]

    def _is_sound_effect(self, text: Hypothesis) -> bool:
        """Whisper would describe a bark or a cry in brackets, or spells one sound many times."""
        words = [*map(bare, self.engine.vocabulary.text(text.tokens).split())]
        endless = text.stuck and repeated_tail(text.tokens, 4) >= 0.9 * len(text.tokens)
        repeated = len(words) > 2 and len(set(words)) == 1
        return endless or repeated or self.engine.caption_chance(text) > _CAPTIONED

    def _last_resort(self, clip: Clip, encoding: Encoding, english: bool) -> WindowTranscript:
        """With full padding and a beam. Speech that is still not understood is flagged."""
        encoder = self.engine.encoder
        exact = encoder.encode(encoder.features(clip.samples), list(encoding.layers), exact=True)
        found = self._decode(clip, exact, _LAST_RESORT_BEAM, english)
        text = found[0]
        if _is_noise(clip, text) or (text.repeats and text.no_speech > 0.2 and _is_crowded(clip)):
            return _wordless(clip, encoding, unclear=_has_a_voice(clip, text))
        heard = self._timed(clip, exact, found)
        skipped = (Flag.UNCLEAR,) * (bool(phrases(clip)) and skips_speech(text, clip))
        return replace(heard, flags=(*heard.flags, *skipped))

    def _decode(self, clip: Clip, encoding: Encoding, beam: int, english: bool) -> list[Hypothesis]:
        """The transcript, and then the English if it is wanted and can share the prompt."""
        mandarin = base(self.language) == "zh"
        width, margin = _HOMOPHONE_BEAM if mandarin and beam == 1 else (beam, np.inf)
        tasks = [DecodingTask("transcribe", width, self.bias, margin)]
        tasks += [DecodingTask("translate", beam)] * english
        return [best for best, *_ in self._prompted(clip, encoding, tasks)]

    def _prompted(
        self, clip: Clip, encoding: Encoding, tasks: Sequence[DecodingTask]
    ) -> list[list[Hypothesis]]:
        """Each task's hypotheses; only the first task's, if it takes its language's own prompt."""
        for style in () if self.prompt else _PROMPTS.get(base(self.language), ()):
            found = self.engine.decode(encoding, self.language, tasks[:1], style)
            copied = _copies(self.engine.vocabulary.text(found[0][0].tokens), style)
            # Cantonese keeps its prompt even so, and the window is cut instead.
            skipped = base(self.language) == "zh" and skips_speech(found[0][0], clip)
            if not (copied or skipped):
                return found
        return self.engine.decode(encoding, self.language, tasks, self.prompt)

    def _timed(self, clip: Clip, encoding: Encoding, found: list[Hypothesis]) -> WindowTranscript:
        text, vocabulary = found[0], self.engine.vocabulary
        if self._is_drowned(clip, text):
            text = self._voted(clip, encoding, text)
        words = timed_words(text, vocabulary, clip, self.language, encoding)
        described = encoding
        if other := self.feature_model:
            features = other.encoder.features(clip.samples)
            described = other.encoder.encode(features, other.spec.tapped_layers)
        states = stress_states(described.layers.values(), words, clip)
        unclear = text.confidence < _UNCLEAR if words else bool(phrases(clip))
        flags = (Flag.UNCLEAR,) * unclear + (Flag.REPETITION,) * text.stuck
        sound = (h for h in found[1:] if not h.stuck and h.repeats <= text.repeats)
        english = next(((timed_tokens(h, vocabulary, clip), h.logprobs) for h in sound), ((), ()))
        return WindowTranscript(clip, encoding, words, states, text.confidence, flags, *english)

    def _is_drowned(self, clip: Clip, text: Hypothesis) -> bool:
        if self.denoise != "auto":
            return self.denoise == "on"
        return _HOPELESS < text.confidence < _SURE and _is_crowded(clip)

    def _voted(self, clip: Clip, encoding: Encoding, text: Hypothesis) -> Hypothesis:
        """What the best hypotheses at two speeds agree on.

        Whisper's guesses in noise change with the speed, and what it really heard does not.
        """
        encoder, vocabulary = self.engine.encoder, self.engine.vocabulary
        slow = Clip(resample(clip.samples, RATE, _SLOW_RATE))
        width, margin = _VOTING_BEAM
        tasks = [DecodingTask("transcribe", width, self.bias, margin)]
        (own,) = self._prompted(clip, encoding, tasks)
        (others,) = self._prompted(slow, encoder.encode(encoder.features(slow.samples)), tasks)
        # A beam favours loops, since copying itself makes Whisper sure.
        sound = (h for h in (*own, *others) if not h.stuck and h.repeats <= text.repeats)
        texts = [vocabulary.text(hypothesis.tokens) for hypothesis in sound]
        agreed = join_words(vote([split_words(said, self.language) for said in texts]))
        if not agreed:
            return text
        for hypothesis in (text, *own):
            if agreed == vocabulary.text(hypothesis.tokens).strip():
                return hypothesis
        tokens = [*vocabulary.tokens(" " * texts[0].startswith(" ") + agreed), -1]

        def dictate(so_far: Sequence[int], scores: Floats) -> None:
            scores[:] = -np.inf
            scores[tokens[len(so_far)]] = 0

        # Read against the real sound, the agreed words get their times and confidence.
        (found,) = self.engine.decode(
            encoding, self.language, [DecodingTask("transcribe", 1, dictate)]
        )
        return found[0]


def inner_pauses(clip: Clip, shortest_s: float = 0.12) -> list[Span]:
    """The silences and changes of speaker that leave enough of the clip on each side."""
    pauses = [(begin, end) for begin, end in silences(clip) if end - begin >= shortest_s]
    pauses += [(end - 0.06, begin + 0.06) for (_, end), (begin, _) in pairwise(phrases(clip))]
    latest = clip.duration - SHORTEST_PART_S
    return [(begin, end) for begin, end in pauses if SHORTEST_PART_S < (begin + end) / 2 < latest]


def best_cut(pauses: Sequence[Span], first: float, last: float) -> float:
    """The middle of a pause that is long, and near the middle of the two times."""

    def merit(pause: Span) -> float:
        return float(
            (pause[1] - pause[0]) * min(sum(pause) / 2 - first, last - sum(pause) / 2) ** 0.5
        )

    return sum(max(pauses, key=merit)) / 2


def halves(clip: Clip, at_s: float) -> tuple[Clip, Clip]:
    cut = clip.start + at_s
    return clip.between(clip.start, cut), clip.between(cut, clip.end)


def _copies(text: str, prompt: str) -> bool:
    return any(prompt[first : first + 4] in text for first in range(len(prompt) - 3))


def _wordless(clip: Clip, encoding: Encoding, *, unclear: bool) -> WindowTranscript:
    flags = (Flag.UNCLEAR,) * (unclear and bool(phrases(clip)))
    return WindowTranscript(clip, encoding, [], np.zeros((0, 0), np.float32), 0.0, flags)


def _has_a_voice(clip: Clip, text: Hypothesis) -> bool:
    """Whether the detectors are to be believed, though Whisper doubts. A crowd never pauses."""
    longest_s = max((end - begin for begin, end in phrases(clip)), default=0)
    return longest_s >= 0.3 and text.no_speech < (0.8 if longest_s < 6 else 0.5)


def _is_noise(clip: Clip, text: Hypothesis) -> bool:
    """Whether the text is probably a hallucination on noise or a crowd."""
    if text.no_speech > 0.6 and (text.confidence < 0.6 or text.stuck):
        return True
    if clip.speech is not None and text.confidence < 0.2:
        return True
    undetected = clip.speech is not None and not phrases(clip)
    if undetected and (text.no_speech > 0.3 and (text.confidence < 0.6 or text.repeats)):
        return True
    # One voice as loud as the crowd is doubtful too, but less so than Whisper doubts the speech.
    looping = text.stuck or text.repeats  # Copying itself makes Whisper sure.
    confidence = min(text.confidence / 2, 0.3) if looping else text.confidence
    return confidence < text.no_speech - 0.2 and _is_crowded(clip)


def _is_crowded(clip: Clip) -> bool:
    return estimate_snr(clip.samples) < _NOISY_DB
