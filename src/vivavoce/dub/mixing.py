"""The dub track: spoken sentences laid over what is kept of the original sound, as a stream."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from vivavoce.audio.blocks import Tape
from vivavoce.audio.decode import Sound, probe, resample, stream
from vivavoce.document import Sentence
from vivavoce.options import Background, Options
from vivavoce.protocols import Floats, Speech

BENEATH: dict[Background, float] = {"between": 0.0, "duck": 10 ** (-16 / 20), "none": 0.0}
"""The gain of the original while a sentence is spoken."""

# Word times miss breaths, soft onsets and the room's echo, so the original dips for longer.
_BEFORE_S, _AFTER_S, _FADE_S = 0.2, 0.3, 0.08
_SHORTEST_S = 0.3  # less of the original than this between two dips would only be a blip
_KEPT_MARGIN_S = 0.04  # half the timeline's least gap, so that kept sentences never overlap
_LOWEST_RATE, _HIGHEST_RATE = 24_000, 48_000


@dataclass(frozen=True, slots=True)
class _Dip:
    first: int
    last: int
    gain: float


class Mixer:
    """Mixes the dub of one recording; `source` is None when the input was text.

    The original is muted in the `removed` spans, whose sentences a person took out.
    """

    def __init__(
        self, source: Sound | None, options: Options, removed: Iterable[tuple[float, float]] = ()
    ):
        facts = probe(source) if source is not None else None
        self.rate = min(max(facts.rate if facts else 0, _LOWEST_RATE), _HIGHEST_RATE)
        self._origin = options.start or 0.0
        self._background = options.background
        self._bed, self._kept = (
            Tape(() if source is None else stream(source, options.start, options.end, self.rate))
            for _ in range(2)
        )
        self._position = 0
        self._length = 0  # at least; the sound of a video may stop before its picture
        if facts and facts.has_picture and facts.duration:
            self._length = self._at(min(facts.duration, options.end or np.inf) - self._origin)
        self._dips: list[_Dip] = []
        self._mutes = [
            _Dip(
                self._at(start - self._origin - _BEFORE_S),
                self._at(end - self._origin + _AFTER_S),
                0.0,
            )
            for start, end in removed
        ]
        self._sounds: list[tuple[int, Floats]] = []

    def mix(self, spoken: Iterable[tuple[Sentence, Speech | None]]) -> Iterator[Floats]:
        """The track: as long as the source, or longer if the last sentence needs it.

        A target that has times but no speech keeps the sound of its source.
        """
        for sentence, speech in spoken:
            target = sentence.target
            if target is None or target.start is None or target.end is None:
                continue
            if speech is not None:
                samples = resample(speech.samples, speech.rate, self.rate)
                self._sounds.append((self._at(target.start), samples))
                self._dip(sentence, target.start, target.end, BENEATH[self._background])
            else:
                self._keep(sentence, target.start, target.end)
            # No later sentence can change what lies before this one's dip.
            yield from self._play(self._at(target.start - _BEFORE_S - _FADE_S))
        ends = (first + len(samples) for first, samples in self._sounds)
        yield from self._play(max([self._length, *ends]))
        while (last := self._bed.reach(self._position + self.rate)) > self._position:
            yield from self._play(last)

    def _keep(self, sentence: Sentence, start: float, end: float) -> None:
        """Move a sentence that needs no translation, in its own sound, to where it was placed."""
        margin = min(self._at(_KEPT_MARGIN_S), self._at(start))
        first = self._at((sentence.source.start or 0.0) - self._origin) - margin
        length = margin + self._at(end - start + _KEPT_MARGIN_S)
        fades = np.minimum(np.arange(length), np.arange(length)[::-1]) / self._at(_KEPT_MARGIN_S)
        samples = self._kept.read(first, first + length) * fades.clip(0, 1).astype(np.float32)
        self._sounds.append((self._at(start) - margin, samples))
        self._dip(sentence, start, end, 0.0)

    def _dip(self, sentence: Sentence, start: float, end: float, gain: float) -> None:
        source = sentence.source
        if source.start is not None and source.end is not None:
            start = min(start, source.start - self._origin)
            end = max(end, source.end - self._origin)
        first, last = self._at(start - _BEFORE_S), self._at(end + _AFTER_S)
        if self._dips and first - self._dips[-1].last < self._at(_SHORTEST_S + 2 * _FADE_S):
            first = min(first, self._dips[-1].last)
        self._dips.append(_Dip(first, last, gain))

    def _play(self, until: int) -> Iterator[Floats]:
        while self._position < until:
            first, last = self._position, min(until, self._position + self.rate)
            block = self._bed.read(first, last) * self._gains(first, last)
            for start, samples in self._sounds:
                part = samples[max(0, first - start) : max(0, last - start)]
                block[max(0, start - first) :][: len(part)] += part
            self._position = last
            self._sounds = [(at, sound) for at, sound in self._sounds if at + len(sound) > last]
            self._dips = [dip for dip in self._dips if dip.last + self.rate > last]
            yield block

    def _gains(self, first: int, last: int) -> Floats:
        gains = np.full(last - first, self._background != "none", np.float32)
        fade = self._at(_FADE_S)
        near = (dip for dip in self._mutes if dip.first - fade < last and dip.last + fade > first)
        for dip in (*self._dips, *near):
            corners = [dip.first - fade, dip.first, dip.last, dip.last + fade]
            shape = np.interp(np.arange(first, last), corners, [1, dip.gain, dip.gain, 1])
            np.minimum(gains, shape, out=gains)
        return gains

    def _at(self, seconds: float) -> int:
        return round(seconds * self.rate)
