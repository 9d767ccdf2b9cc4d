"""Whisper as a recogniser: one encoding gives a window's language, words, times and English."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations

import numpy as np

from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import Span, Whisper
from vivavoce.backends.whisper.language_id import DIFFERENT, LanguageTracker, difference, trust
from vivavoce.backends.whisper.search import Bias
from vivavoce.backends.whisper.timing import phrases
from vivavoce.backends.whisper.transcribe import (
    SHORTEST_PART_S,
    WindowTranscriber,
    WindowTranscript,
    best_cut,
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

_STRETCH_S = 3.0  # A longer stretch of a window may hide a sentence in another language.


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
        network = self.engine.network
        opened = ordered_map(
            lambda clip: self._open(clip, tags, hints.cache), windows, network.encoders + 1
        )
        labelled = _with_languages(chain.from_iterable(opened))
        heard = ordered_map(
            lambda pair: self._utterances(pair[0], tags.get(pair[1], pair[1]), hints),
            labelled,
            network.slots + 2 * network.encoders,
        )
        for utterances in heard:
            yield from utterances

    def _open(self, clip: Clip, among: Collection[str], cache: Cache | None) -> list[_Window]:
        """The clip as one window, or as several if its language changes."""
        encoding = self._encoder_of(clip)
        if len(among) == 1:
            return [_Window(clip, encoding, dict.fromkeys(among, 0.0), 0.0)]

        def identify() -> Record:
            pauses = inner_pauses(clip, 0.05)
            spans = _stretches(pauses, 0, clip.duration)
            whole, *parts = self.engine.identify(encoding(), spans if len(spans) > 1 else ())
            scores = [_among(part.languages, among) for part in parts]
            change = self._language_change(encoding(), pauses, spans, scores)
            return [_among(whole.languages, among), whole.no_speech, change], None

        key = (self.name, clip.samples, clip.speech, *among)
        (languages, no_speech, change), _ = cached(cache, "language", key, identify)
        if change:  # Whisper would translate or drop one of two languages in a window.
            return [w for part in halves(clip, change) for w in self._open(part, among, cache)]
        return [_Window(clip, encoding, languages, no_speech)]

    def _language_change(
        self,
        encoding: Encoding,
        pauses: list[Span],
        spans: list[Span],
        scores: list[dict[str, float]],
    ) -> float | None:
        """The pause that best divides the nearest two stretches in different languages."""
        lengths = [end - begin for begin, end in spans]
        differing = [
            (i, j)
            for i, j in combinations(range(len(scores)), 2)
            if difference(scores[i], scores[j], min(lengths[i], lengths[j])) > DIFFERENT
        ]
        if not differing:
            return None
        i, j = min(differing, key=lambda pair: pair[1] - pair[0])
        first, last = spans[i][0], spans[j][1]
        one, other = (max(scores[n], key=scores[n].__getitem__) for n in (i, j))

        def merit(pause: Span) -> float:
            at = sum(pause) / 2
            _, left, right = self.engine.identify(encoding, [(first, at), (at, last)])
            before, after = left.languages, right.languages
            margin = before[one] - before[other] + after[other] - after[one]
            return margin + 5 * min(pause[1] - pause[0], 0.4)

        return sum(max(_between(pauses, first, last), key=merit)) / 2

    def _encoder_of(self, clip: Clip) -> Callable[[], Encoding]:
        return once(lambda: self.engine.encode_to_decode(clip.samples))

    def _utterances(
        self, window: _Window, language: str, hints: RecognitionHints
    ) -> list[Utterance]:
        """One for the window, or one for each part of it that had to be heard by itself."""
        clip, english = window.clip, hints.wants_english(language)
        fresh: list[WindowTranscript] = []

        def work() -> Record:
            transcriber = WindowTranscriber(
                self.engine,
                language,
                self.beam,
                self.bias(language),
                self.denoise,
                self.feature_model,
                self.prompt,
            )
            fresh.extend(transcriber.hear(clip, window.encoding(), english))
            states = [part.states for part in fresh if part.words]
            return list(map(_to_record, fresh)), np.concatenate(states) if states else None

        settings = (self.name, language, english, self.beam, self.denoise, self.prompt)
        key = (clip.samples, clip.start, clip.speech, *settings)
        records, rows = cached(hints.cache, "transcripts", key, work)
        utterances, encoder = [], self.feature_model or self.engine
        for number, (start, end, spelled, confidence, flags, timed, logprobs) in enumerate(records):
            part = clip.between(start, end)
            words = [Word(text, begin, to, joined=joined) for text, begin, to, joined in spelled]
            line = make_line(words, language)
            sentence = Sentence(line, confidence=confidence).flagged(*map(Flag, flags))
            if rows is None or not words:
                utterances.append(Utterance(sentence, part))
                continue
            states, rows = np.split(rows, [len(words)])
            encoding = _for_decoding(fresh[number].encoding) if fresh else self._encoder_of(part)
            spans = (EncodedSpan(encoding, part.start, part.start, part.end),)
            scores = partial(_language_scores, self.engine, encoding)
            tokens = tuple((text, time) for text, time in timed)
            translation = "".join(text for text, _ in tokens).strip() or None
            byproducts = Byproducts(
                encoder.name, states, translation, tuple(logprobs), tokens, spans, scores
            )
            utterances.append(Utterance(sentence, part, byproducts))
        return utterances


def _to_record(part: WindowTranscript) -> list[object]:
    words = [[word.text, word.start, word.end, word.joined] for word in part.words]
    english = part.english_tokens, part.english_logprobs
    return [part.clip.start, part.clip.end, words, part.confidence, part.flags, *english]


def _language_scores(engine: Whisper, encoding: Callable[[], Encoding]) -> dict[str, float]:
    return engine.identify(encoding())[0].languages


def _for_decoding(encoding: Encoding) -> Callable[[], Encoding]:
    """Keeps only the last layer while the sentence waits for its translation."""
    last = replace(encoding, layers={}, early=encoding.states[:0])
    return lambda: last


def _with_languages(windows: Iterable[_Window]) -> Iterator[tuple[_Window, str]]:
    tracker = LanguageTracker()
    held: _Window | None = None  # A doubtful window waits for the evidence of the next.

    def decided(window: _Window, upcoming: dict[str, float]) -> tuple[_Window, str]:
        speech_s = _speech_s(window.clip) * (1 - window.no_speech)
        return window, tracker.decide(window.languages, speech_s, upcoming)

    for window in windows:
        if held:
            yield decided(held, window.languages)
        sure = trust(_speech_s(window.clip)) == 1 and max(window.languages.values()) > -0.1
        held = None if sure or len(window.languages) == 1 else window
        if not held:
            yield decided(window, {})
    if held:
        yield decided(held, {})


def _stretches(pauses: list[Span], first: float, last: float) -> list[Span]:
    """The time between the two, divided again and again at its best pause."""
    inner = _between(pauses, first, last)
    clear = any(end - begin >= 0.24 for begin, end in inner)
    if not inner or (last - first < _STRETCH_S and not clear):
        return [(first, last)]
    cut = best_cut(inner, first, last)
    return _stretches(pauses, first, cut) + _stretches(pauses, cut, last)


def _between(pauses: list[Span], first: float, last: float) -> list[Span]:
    return [p for p in pauses if first + SHORTEST_PART_S < sum(p) / 2 < last - SHORTEST_PART_S]


def _speech_s(clip: Clip) -> float:
    return sum(end - begin for begin, end in phrases(clip)) or max(0.2, clip.duration - 0.6)


def _among(languages: dict[str, float], codes: Collection[str]) -> dict[str, float]:
    chosen = {code: languages[code] for code in codes or languages}
    total = float(np.logaddexp.reduce(list(chosen.values())))
    return {code: score - total for code, score in chosen.items()}
