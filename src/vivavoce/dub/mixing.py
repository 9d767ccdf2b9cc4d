"""The dub's stems, the background and each speaker, mixed a tile at a time and in any order.

A tile's `fingerprint` covers all that shapes its sound, so after an edit only the tiles whose
fingerprints changed need to be mixed.
"""

import hashlib
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from vivavoce.audio.decode import Sound, probe
from vivavoce.document import Line, Sentence
from vivavoce.dub.loudness import LIMITER_REACH_S, limiter_gains
from vivavoce.dub.original import Format, Original, Reader
from vivavoce.dub.separation import FRAMES_PER_S
from vivavoce.dub.takes import CachedSpeech, Take, matched, store
from vivavoce.options import Options
from vivavoce.protocols import Cache, Floats, Speech

CEILING_DB = -1.5
"""Of true peaks. Half a decibel is left for what a lossy codec adds."""

_DUCKED = 10 ** (-16 / 20)
# Word times miss breaths, soft onsets and the room's echo, so the original dips for longer.
_BEFORE_S, _AFTER_S, _FADE_S = 0.2, 0.3, 0.08
_SHORTEST_S = 0.3  # less of the original than this between two dips would only be a blip
_KEPT_MARGIN_S = 0.04  # half the timeline's least gap, so that kept sentences never overlap
_LOWEST_RATE, _HIGHEST_RATE = 24_000, 48_000  # of a mix that does not follow its source
_MARGIN_FRAMES = 2 + math.ceil(LIMITER_REACH_S * FRAMES_PER_S)
_MISSED_S = 1.0  # of a background that ends early; less is a fade or a codec's padding

log = logging.getLogger(__name__)


class _GainSpan(NamedTuple):
    """Samples of the mix, and the gain of the original in them."""

    first: int
    last: int
    gain: float = 0.0


Placed = TypeVar("Placed", _GainSpan, Take)


class Tile(NamedTuple):
    """What a tile is mixed from. The sound reaches a little beyond it on both sides."""

    number: int
    original: Floats | None
    track: Floats | None  # the user's own music and effects


class Stems(NamedTuple):
    mix: Floats
    background: Floats
    speakers: dict[str, Floats]  # those who speak in the tile


class Mixer:
    """The dub of one recording; `source` is None when the input was text.

    A target that has times but no speech keeps the sound of its source. The voice is also taken out
    in the `removed` spans, whose sentences a person deleted. Speech waits in the `cache`, and
    `version` tells the recording from any other that the cache has known.
    """

    def __init__(
        self,
        source: Sound | None,
        options: Options,
        spoken: Iterable[tuple[Sentence, Speech | None]],
        cache: Cache,
        version: object = None,
        removed: Iterable[tuple[float, float]] = (),
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        self._options, self._origin = options, options.start or 0.0
        track = options.background if isinstance(options.background, Path) else None
        self._replaces_voice = options.background == "keep" or track is not None
        self.format = form = _format(source, track, options)
        self._reader, self._track_reader = (
            None
            if sound is None
            else Reader(sound, form, options.start, options.end, check_cancelled)
            for sound in (source, track)
        )
        self._cache = cache
        said = [(s, self._take(s, speech) if speech else None) for s, speech in spoken]
        said = [(sentence, take) for sentence, take in said if not sentence.silent]
        gone = [self._span(start, end) for start, end in removed]
        self._original = self._analysed([sentence for sentence, _ in said], gone, version)
        takes = [take for _, take in said if take]
        if self._original and options.loudness != "off":
            takes = matched(takes, self._original)
        dips, intact, moved = self._edits(said, gone)
        takes += moved
        self.speakers = list(dict.fromkeys(take.speaker for take in takes))
        self.length = max([self._least_length(source, track), *(take.last for take in takes)])
        self._takes, self._dips = self._by_tile(takes), self._by_tile(dips)
        self._intact = self._by_tile(intact)
        self._sound = lru_cache(8)(partial(Take.sound, form=form))
        if track:
            _check_covers(track, self._origin + self.length / form.rate)

    @property
    def tiles(self) -> int:
        return -(-self.length // self.format.tile)

    @property
    def source_lufs(self) -> float:
        return self._original.lufs if self._original else -math.inf

    def fingerprint(self, number: int) -> str:
        """The same for two tiles that sound the same, given the same options and gain."""
        first, last = self._window(number)
        parts = (
            (self.format, first, min(last, self.length)),
            self._original and self._original.keys(first, last),
            (self._takes[number], self._dips[number], self._intact[number]),
        )
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def read(self, number: int) -> Tile:
        """The part of the work that one thread must do, best in order."""
        readers = self._options.background != "none" and self._reader, self._track_reader
        return Tile(number, *(r.read(*self._window(number)) if r else None for r in readers))

    def mix(self, tile: Tile, gain_db: float = 0.0) -> Stems:
        """The stems add up to the mix, since the limiter acts on all alike."""
        first, last = self._window(tile.number)
        background = self._background(tile) * np.float32(10 ** (gain_db / 20))
        speakers: dict[str, Floats] = defaultdict(lambda: np.zeros_like(background))
        for take in self._takes[tile.number]:
            sound = self._sound(take, gain_db)
            part = sound[max(0, first - take.first) : max(0, last - take.first)]
            speakers[take.speaker][max(0, take.first - first) :][: len(part)] += part
        stems = [sum(speakers.values(), background), background, *speakers.values()]
        if self._options.loudness != "off":
            gains = limiter_gains(stems[0], self.format.rate, CEILING_DB, first)
            stems = stems if gains is None else [stem * gains for stem in stems]
        margin = _MARGIN_FRAMES * self.format.hop
        own = slice(margin, min(last - margin, self.length) - first)
        mix, background, *voices = (stem[own] for stem in stems)
        return Stems(mix, background, dict(zip(speakers, voices, strict=True)))

    def _background(self, tile: Tile) -> Floats:
        """The original, which in each dip gives way to what lies beneath the voice."""
        first, last = self._window(tile.number)
        silence = np.zeros((last - first, len(self.format.channels)), np.float32)
        dips, beneath = self._dips[tile.number], silence if tile.track is None else tile.track
        if tile.original is None or self._original is None:
            return beneath
        if not dips and tile.track is None:
            return tile.original
        if self._options.background == "keep":
            beneath = self._original.without_voice(tile.original, first)
        gains = np.full(last - first, tile.track is None, np.float32)
        for dip in dips:
            np.minimum(gains, self._envelope(dip, _FADE_S, first, last), out=gains)
        for span in self._intact[tile.number]:
            np.maximum(gains, self._envelope(span, _KEPT_MARGIN_S, first, last), out=gains)
        return tile.original * gains[:, None] + beneath * (1 - gains[:, None])

    def _envelope(self, span: _GainSpan, fade_s: float, first: int, last: int) -> Floats:
        fade, outside = self.format.at(fade_s), float(span.gain < 1)
        corners = [span.first - fade, span.first, span.last, span.last + fade]
        gains = [outside, span.gain, span.gain, outside]
        return np.interp(np.arange(first, last), corners, gains).astype(np.float32)

    def _take(self, sentence: Sentence, speech: Speech) -> Take:
        assert sentence.target and sentence.target.start is not None
        first, source = self.format.at(sentence.target.start), self._source_span(sentence.source)
        last = first + round(len(speech.samples) * self.format.rate / speech.rate)
        cached = isinstance(speech, CachedSpeech) and speech.stored
        sound = cached or store(speech.samples, self._cache)
        return Take(sentence.speaker, first, last, source and source[:2], speech.rate, *sound)

    def _analysed(
        self, sentences: Iterable[Sentence], gone: list[_GainSpan], version: object
    ) -> Original | None:
        if self._reader is None:
            return None
        options, fade = self._options, self.format.at(_FADE_S) + 2 * self.format.hop
        spans = [*filter(None, (self._source_span(s.source) for s in sentences)), *gone]
        speech = [(dip.first - fade, dip.last + fade) for dip in self._widened(spans)]
        needed = self._replaces_voice or options.loudness != "off"
        version = version, options.start, options.end
        return Original(self._reader, self.format, speech if needed else [], self._cache, version)

    def _edits(
        self, said: Iterable[tuple[Sentence, Take | None]], gone: list[_GainSpan]
    ) -> tuple[list[_GainSpan], list[_GainSpan], list[Take]]:
        """Where the original dips, where it must not, and the pieces of it that are moved."""
        dips, intact, moved = [*gone], [], []
        ducked = _DUCKED * (self._options.background == "duck")
        for sentence, take in said:
            source, target = self._source_span(sentence.source), sentence.target
            if target is None or target.start is None or target.end is None:
                if source and not any(a <= sum(source[:2]) / 2 <= b for a, b, _ in gone):
                    intact.append(source)  # It has no translation.
                continue
            dubbed = _GainSpan(self.format.at(target.start), self.format.at(target.end))
            source = source or dubbed
            in_place = abs(source.first - dubbed.first) <= self.format.at(0.001)
            if not take and in_place and self._replaces_voice:
                intact.append(source)
                continue
            if not take and self._reader:
                moved.append(self._moved(sentence.speaker, source, dubbed, self._reader))
            both = min(source.first, dubbed.first), max(source.last, dubbed.last)
            dips.append(
                source if self._replaces_voice else _GainSpan(*both, ducked if take else 0.0)
            )
        margin = self.format.at(_KEPT_MARGIN_S)
        intact = [_GainSpan(a - margin, b + margin, 1.0) for a, b, _ in intact]
        return self._widened(dips), intact if self._replaces_voice else [], moved

    def _moved(self, speaker: str, source: _GainSpan, dubbed: _GainSpan, reader: Reader) -> Take:
        """A sentence that needs no translation, in its own sound, where it was placed."""
        hop, fade = self.format.hop, self.format.at(_KEPT_MARGIN_S)
        margin = min(fade, dubbed.first)
        first, length = source.first - margin, margin + dubbed.last - dubbed.first + fade
        start = first // hop * hop - hop
        samples = reader.read(start, start + (length // hop + 4) * hop)
        if self._replaces_voice and self._original:  # What is behind it stays where it was.
            samples = samples - self._original.without_voice(samples, start)
        fades = np.minimum(np.arange(length), np.arange(length)[::-1]) / fade
        samples = samples[first - start :][:length] * fades.clip(0, 1).astype(np.float32)[:, None]
        at, sound = dubbed.first - margin, store(samples, self._cache)
        return Take(speaker, at, at + length, None, self.format.rate, *sound)

    def _widened(self, spans: Iterable[_GainSpan]) -> list[_GainSpan]:
        at, dips = self.format.at, list[_GainSpan]()
        for span in sorted(spans):
            first = span.first - at(_BEFORE_S)
            if dips and first - dips[-1].last < at(_SHORTEST_S + 2 * _FADE_S):
                first = min(first, dips[-1].last)
            dips.append(_GainSpan(first, span.last + at(_AFTER_S), span.gain))
        return dips

    def _least_length(self, source: Sound | None, track: Path | None) -> int:
        """The recording's. The sound of a video may stop before its picture."""
        length, sound = self._original.length if self._original else 0, source or track
        facts = probe(sound) if sound else None
        if facts and facts.duration and (facts.has_picture or source is None):
            end = min(facts.duration, self._options.end or math.inf)
            return max(length, self.format.at(end - self._origin))
        return length

    def _by_tile(self, items: Iterable[Placed]) -> dict[int, list[Placed]]:
        reach = _MARGIN_FRAMES * self.format.hop + self.format.at(_FADE_S)
        tiles, size = defaultdict(list), self.format.tile
        for item in items:
            last = min(item.last + reach, self.length)
            for number in range(max(0, item.first - reach) // size, last // size + 1):
                tiles[number].append(item)
        return tiles

    def _window(self, number: int) -> tuple[int, int]:
        margin, size = _MARGIN_FRAMES * self.format.hop, self.format.tile
        return number * size - margin, (number + 1) * size + margin

    def _source_span(self, line: Line) -> _GainSpan | None:
        return None if line.start is None or line.end is None else self._span(line.start, line.end)

    def _span(self, start: float, end: float) -> _GainSpan:
        return _GainSpan(self.format.at(start - self._origin), self.format.at(end - self._origin))


def _check_covers(track: Path, end: float) -> None:
    duration = probe(track).duration
    if duration is not None and duration < end - _MISSED_S:
        message = "The background %s ends at %.1f s, so the dub has none from there to %.1f s."
        log.warning(message, track.name, duration, end)


def _format(source: Sound | None, track: Path | None, options: Options) -> Format:
    """The source's, unless the user's own background is richer."""
    facts = [probe(sound) for sound in (source, track) if sound is not None]
    rate = max((one.rate for one in facts), default=0)
    if options.loudness == "off" or not facts:
        return Format(min(max(rate, _LOWEST_RATE), _HIGHEST_RATE))
    channels = max((one.channels for one in facts), key=len)
    return Format(rate, channels) if len(channels) > 1 else Format(rate)
