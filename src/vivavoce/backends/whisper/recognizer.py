"""Whisper as a recogniser: one encoding gives a window's language, words, times and English."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import Span, Whisper
from vivavoce.backends.whisper.language_id import LanguageTracker, language_change, trust
from vivavoce.backends.whisper.search import Bias
from vivavoce.backends.whisper.spec import SLOTS
from vivavoce.backends.whisper.transcribe import (
    SHORTEST_PART_S,
    WindowTranscriber,
    halves,
    inner_pauses,
)
from vivavoce.cache import Record, cached
from vivavoce.document import Flag, Sentence, Word
from vivavoce.options import Denoise
from vivavoce.parallel import once, ordered_map
from vivavoce.protocols import (
    NO_HINTS,
    Byproducts,
    Cache,
    Clip,
    EncodedSpan,
    RecognitionHints,
    Utterance,
)
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line

_UNCLEAR = 0.5  # the confidence below which a person should listen


@dataclass(frozen=True, eq=False)
class _Window:
    clip: Clip
    encoding: Callable[[], Encoding]  # Not made at all if its results are cached.
    languages: dict[str, float]  # log probabilities
    no_speech: float


@dataclass(frozen=True)
class WhisperRecognizer:
    engine: Whisper
    bias: Callable[[str], Bias | None] = lambda language: None
    beam: int = 1
    denoise: Denoise = "auto"
    feature_model: Whisper | None = None  # another, whose states are to describe the words
    prompt: str | None = None

    open_vocabulary = True

    @property
    def name(self) -> str:
        return self.engine.name

    @property
    def languages(self) -> list[str]:
        spec = self.engine.spec
        return list(map(base, spec.languages)) if spec.multilingual else ["en"]

    def recognize(
        self, windows: Iterable[Clip], language: str | None, hints: RecognitionHints = NO_HINTS
    ) -> Iterator[Utterance]:
        """`language` may list several, as "it,en", to detect among just those."""
        tags = {base(tag): tag for tag in language.split(",")} if language else {}
        opened = ordered_map(lambda clip: self._open(clip, tags, hints.cache), windows, ahead=3)
        labelled = _with_languages(chain.from_iterable(opened))
        yield from ordered_map(
            lambda pair: self._utterance(pair[0], tags.get(pair[1], pair[1]), hints),
            labelled,
            3 * SLOTS,
        )

    def _open(self, clip: Clip, among: Collection[str], cache: Cache | None) -> list[_Window]:
        """The clip as one window, or as several if its language changes at a pause."""
        encoding = once(lambda: self.engine.encode_to_decode(clip.samples))
        if len(among) == 1:
            return [_Window(clip, encoding, dict.fromkeys(among, 0.0), 0.0)]

        def identify() -> Record:
            spans = _stretches(clip)
            whole, *parts = self.engine.identify(encoding(), spans)
            change = language_change([_among(part.languages, among) for part in parts], spans)
            return [_among(whole.languages, among), whole.no_speech, change], None

        key = (self.name, clip.samples, *among)
        (languages, no_speech, change), _ = cached(cache, "language", key, identify)
        if change:  # Whisper would translate or drop one of two languages in a window.
            return [w for part in halves(clip, change) for w in self._open(part, among, cache)]
        return [_Window(clip, encoding, languages, no_speech)]

    def _utterance(self, window: _Window, language: str, hints: RecognitionHints) -> Utterance:
        clip, english = window.clip, hints.wants_english(language)

        def work() -> Record:
            hearing = WindowTranscriber(
                self.engine,
                language,
                self.beam,
                self.bias(language),
                self.denoise,
                self.feature_model,
                self.prompt,
            )
            heard = hearing.hear(clip, window.encoding(), english)
            if heard is None:
                return None, None
            words = [[word.text, word.start, word.end, word.joined] for word in heard.words]
            return [
                words,
                heard.confidence,
                heard.stuck,
                heard.english,
                heard.english_logprobs,
            ], heard.states

        key = (self.name, clip.samples, clip.start, language, english, self.beam, self.denoise)
        facts, states = cached(hints.cache, "transcript", (*key, self.prompt), work)
        if states is None:
            return Utterance(Sentence(make_line([], language)), clip)
        spelled, confidence, stuck, translation, logprobs = facts
        words = [Word(text, start, end, joined=joined) for text, start, end, joined in spelled]
        flags = [Flag.UNCLEAR] * (confidence < _UNCLEAR) + [Flag.REPETITION] * stuck
        sentence = Sentence(make_line(words, language), confidence=confidence, flags=tuple(flags))
        encoder = self.feature_model or self.engine
        states, timbre = np.hsplit(states, [-encoder.spec.width])
        spans = (EncodedSpan(window.encoding, clip.start, clip.start, clip.end),)
        byproducts = Byproducts(encoder.name, states, timbre, translation, tuple(logprobs), spans)
        return Utterance(sentence, clip, byproducts)


def _with_languages(windows: Iterable[_Window]) -> Iterator[tuple[_Window, str]]:
    tracker = LanguageTracker()
    held: _Window | None = None  # A doubtful window waits for the evidence of the next.

    def decided(window: _Window, upcoming: dict[str, float]) -> tuple[_Window, str]:
        speech_s = max(0.2, window.clip.duration - 0.6) * (1 - window.no_speech)
        return window, tracker.decide(window.languages, speech_s, upcoming)

    for window in windows:
        if held:
            yield decided(held, window.languages)
        sure = trust(window.clip.duration - 0.6) == 1 and max(window.languages.values()) > -0.1
        held = None if sure or len(window.languages) == 1 else window
        if not held:
            yield decided(window, {})
    if held:
        yield decided(held, {})


def _stretches(clip: Clip) -> list[Span]:
    """The clip in stretches between clear pauses, or nothing if it has none."""
    cuts = [0.0]
    for begin, end in inner_pauses(clip):
        if end - begin >= 0.24 and begin - cuts[-1] >= SHORTEST_PART_S:
            cuts.append((begin + end) / 2)
    return list(pairwise([*cuts, clip.duration])) if len(cuts) > 1 else []


def _among(languages: dict[str, float], codes: Collection[str]) -> dict[str, float]:
    chosen = {code: languages[code] for code in codes or languages}
    total = float(np.logaddexp.reduce(list(chosen.values())))
    return {code: score - total for code, score in chosen.items()}
