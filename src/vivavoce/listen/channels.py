"""What to listen to in a track of several channels: their mix, the centre, or each one alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vivavoce.audio import decode
from vivavoce.audio.blocks import downmixed, regrouped
from vivavoce.listen.vad import HOP, HOP_S, ONSET, SpeechDetector
from vivavoce.protocols import RATE, Floats

Channel = Callable[[], Iterable[Floats]]
"""Streams mono samples from the beginning, as often as it is called."""

_BLOCK = 256 * HOP  # 8 s
_EXAMINED_S = 300.0  # of a recording, to see whether people have a channel each
_LEAST_SPEECH_S = 0.8
_DOMINANT = 8.0  # times the power of any other channel
_CORRELATED = 0.7
_MOST_SHARED = 0.2  # speech that is on several channels, against that which is on one


def speech_channels(
    sound: decode.Sound, start: float, end: float | None, *, apart: bool = True
) -> list[Channel]:
    """One channel or, with `apart`, several if people have one each. No speech is on two."""
    names = decode.probe(sound).channels

    def blocks(end: float | None = end) -> Iterator[Floats]:
        return regrouped(decode.stream_channels(sound, start, end, RATE), _BLOCK)

    if len(names) > 2 and "FC" in names:
        return [lambda: _centre(blocks(), names)]
    if len(names) > 1 and apart:
        owned, leak = _owned(blocks(min(start + _EXAMINED_S, end or np.inf)))
        if owned:
            return [
                partial(lambda own: (_alone(block, own, leak) for block in blocks()), number)
                for number in owned
            ]
    return [lambda: decode.stream(sound, start, end)]


def _centre(blocks: Iterable[Floats], names: Sequence[str]) -> Iterator[Floats]:
    """The centre of a surround mix; but the whole mix while only the others have speech."""
    detectors, weights = (SpeechDetector(), SpeechDetector()), decode.mix_weights(names)
    for block in blocks:
        candidates = block[:, names.index("FC")], next(downmixed([block], weights))
        centre_s, mix_s = (
            np.count_nonzero(detector.feed(samples) >= ONSET) * HOP_S
            for detector, samples in zip(detectors, candidates, strict=True)
        )
        yield candidates[bool(mix_s > _LEAST_SPEECH_S + 4 * centre_s)]


def _owned(blocks: Iterable[Floats]) -> tuple[list[int], float]:
    """The channels that have a voice of their own, and the share of its power that others get.

    There are none unless there are two, and nearly all speech is on one of them.
    """
    products, mix = [], []
    for block in blocks:
        products.append(_products(block)[: len(block) // HOP])
        mix.append(block.sum(axis=1))
    if not mix:
        return [], 0.0
    hops = np.concatenate(products)
    powers = np.diagonal(hops, axis1=1, axis2=2)
    second, first = np.sort(powers, axis=1)[:, -2:].T
    dominated, loudest = first > _DOMINANT * second + 1e-9, powers.argmax(axis=1)

    def owners(counted: NDArray[np.bool_]) -> list[int]:
        seconds = np.bincount(loudest[counted]) * HOP_S
        return [int(number) for number in np.flatnonzero(seconds >= _LEAST_SPEECH_S)]

    if len(owners(dominated)) < 2:  # Most recordings end here, before the detector is run.
        return [], 0.0
    detector = SpeechDetector()
    speech = np.concatenate([detector.feed(samples) for samples in mix]) >= ONSET
    speech &= first > 0.01 * np.quantile(first, 0.9)
    shared = ~dominated & ((_correlations(hops) > _CORRELATED).sum(axis=(1, 2)) > powers.shape[1])
    found = owners(speech & dominated)
    if len(found) < 2 or (speech & shared).sum() > _MOST_SHARED * (speech & dominated).sum():
        return [], 0.0
    leaks = (
        np.median((second / (first + 1e-12))[speech & dominated & (loudest == n)]) for n in found
    )
    return found, float(max(leaks))


def _alone(block: Floats, own: int, leak: float) -> Floats:
    """One channel, silenced where it holds only what a louder channel holds."""
    hops = _products(block)
    powers = np.diagonal(hops, axis1=1, axis2=2)
    mine = powers[:, [own]]
    leaked = mine < min(10 * leak, 0.5) * powers
    # A voice in the middle goes to the first of its channels.
    louder = powers * np.where(np.arange(block.shape[1]) < own, 2.0, 0.5) > mine
    copied = louder & (_correlations(hops)[:, own] > 0.9)
    gains = np.asarray(~(leaked | copied).any(axis=1))
    smooth = np.interp(np.arange(len(block)), (np.arange(len(gains)) + 0.5) * HOP, gains)
    return np.asarray(block[:, own] * smooth, np.float32)


def _products(block: Floats) -> Floats:
    """The mean product of each pair of channels around each hop: [hops, channels, channels]."""
    hops = np.pad(block, ((0, -len(block) % HOP), (0, 0))).reshape(-1, HOP, block.shape[1])
    products = np.pad(hops.transpose(0, 2, 1) @ hops / HOP, ((1, 1), (0, 0), (0, 0)), "edge")
    return np.asarray((products[:-2] + products[1:-1] + products[2:]) / 3, np.float32)


def _correlations(products: Floats) -> Floats:
    amplitudes = np.sqrt(np.diagonal(products, axis1=1, axis2=2)) + 1e-9
    return np.asarray(np.abs(products) / amplitudes[:, :, None] / amplitudes[:, None], np.float32)
