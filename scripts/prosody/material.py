"""The training set: variants that supply what the corpus lacks, and every take's encoder states."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import augment
import numpy as np
from takes import Take

from vivavoce.audio.decode import load
from vivavoce.audio.pitch import track
from vivavoce.backends.whisper.encoder import Encoder
from vivavoce.backends.whisper.timing import stress_states
from vivavoce.protocols import RATE, Clip, Floats

States = dict[tuple[str, ...], Floats]
"""A row a word, by the key of the take."""

_NOISES = ("restaurant", "city", "rain", "music_jazz")
_FEWEST_VOICED = 30  # frames


def variants(takes: Iterable[Take], data: Path) -> Iterator[Take]:
    """Other voices, rooms and tunes for the instructed takes, and stress for the plain ones."""
    *noises, music = (load(data / "noise" / "audio" / f"{name}.opus") for name in _NOISES)
    for take in takes:
        if take.marked.all() or np.count_nonzero(track(take.samples, RATE)) < _FEWEST_VOICED:
            continue
        if take.scored:
            yield from _of_instructed(take, noises, music)
        elif not take.sentence and take.clip.duration < 5.5:
            yield from _of_plain(take)


def _of_instructed(take: Take, noises: Sequence[Floats], music: Floats) -> Iterator[Take]:
    def random(purpose: str) -> augment.Random:
        """A stressed take and its neutral twin get the same voice, room and tune."""
        return _seeded(purpose + take.id.removesuffix("E"))

    revoiced = augment.revoiced(take, random("voice"))
    yield revoiced
    chance, other_voice, other_asker = random("choice").random(3)
    if chance < 0.5:
        yield augment.degraded(
            revoiced if other_voice < 0.3 else take, noises, music, random("room")
        )
    if take.sentence < "C":
        yield augment.asked(revoiced if other_asker < 0.5 else take, random("tune"))
    if not take.instructed:
        yield augment.faltering(take, random("falter"))


def _of_plain(take: Take) -> Iterator[Take]:
    random = _seeded(take.id)
    chance = random.random()
    if chance < 0.5:
        yield augment.planted(take, random)
    elif chance < 0.8:
        yield augment.asked(take, random, plant=True)
    elif chance < 0.95:
        yield augment.asked(take, random)


def encoded(takes: Sequence[Take], encoder: Encoder, layers: Sequence[int]) -> States:
    """Each take's states, heard alone or, if it is a variant, at times with others in a window."""
    states = {}
    for company in _companies(takes):
        sounds = [take.samples * np.float32(0.05 / take.samples.std()) for take in company]
        clip, start = Clip(np.concatenate(sounds)), 0.0
        encoding = encoder.encode(encoder.features(clip.samples), layers)
        for take in company:
            words = take.heard.shifted(start).words
            states[take.key] = stress_states(encoding.layers.values(), words, clip)
            start += take.clip.duration
    return states


def _companies(takes: Sequence[Take]) -> Iterator[list[Take]]:
    def kind(take: Take) -> tuple[object, ...]:
        return take.language, take.corpus, take.changes

    for (*_, changes), alike in groupby(sorted(takes, key=lambda t: (kind(t), _hash(t.id))), kind):
        some, size = list(alike), 1 if changes in ((), ("revoiced",), ("asked",)) else 2
        yield from (some[first : first + size] for first in range(0, len(some), size))


def _hash(name: str) -> int:
    return zlib.crc32(name.encode())


def _seeded(name: str) -> augment.Random:
    return np.random.default_rng(_hash(name))
