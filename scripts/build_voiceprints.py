"""Rebuild the maps from Whisper's second layer to voiceprints.

Usage: python scripts/build_voiceprints.py DATA [SIZE...]

45 speakers of `mandarin`, `emphasis`, `digits` and `prompts` are each played at seven speeds, which
makes 315 voices. Each voice's takes differ in noise, room, tone and level, which the map learns to
ignore. No speaker of `librispeech`, `meetings`, `fleurs`, `ljspeech` or `mboshi` is used.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.signal import fftconvolve, lfilter, resample_poly

from vivavoce.audio.decode import load
from vivavoce.audio.noise import mix
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.voiceprints import weights_file
from vivavoce.protocols import RATE

DIMENSIONS = 128
TAKE_WEIGHT = 4.0  # of the variation between takes, beside that between words
SHRINKAGE = 0.2
LEVELLING = 0.6  # Left alone, the few axes of sex and bandwidth outweigh all the others.
WORD_FRAMES = 15
FRAME = RATE // 50


def speakers(data, rng):
    """Up to a minute of each speaker. The one who reads in two languages is kept for tests."""
    rows = defaultdict(list)
    for corpus in ("mandarin", "emphasis", "digits", "prompts"):
        for row in read_corpus(data / corpus):
            rows[row.speaker].append(row)
    del rows["Allison"]
    for own in rows.values():
        clips = []
        for number in rng.permutation(len(own)):
            if sum(map(len, clips)) < 60 * RATE:
                clip = load(own[number].audio)
                clips.append(clip / np.abs(clip).max())
        yield np.concatenate(clips)


def disturbed(speech, noises, rng):
    if rng.random() < 0.3:
        room = rng.normal(size=4000) * np.exp(-np.arange(4000) / rng.uniform(200, 900))
        room *= rng.uniform(0.1, 0.5) / np.linalg.norm(room)
        speech = fftconvolve(speech, [1, *room])[: len(speech)]
    speech = lfilter([1, rng.uniform(-0.3, 0.3)], [1], speech).astype(np.float32)
    if rng.random() < 0.6:
        speech = mix(speech, noises[rng.integers(len(noises))], rng.uniform(0, 22), rng)
    return (speech / np.abs(speech).max() * 10 ** rng.uniform(-1.3, 0)).astype(np.float32)


def word_means(encoder, clean, heard):
    """The layer's means over stretches of speech as long as a word."""
    power = np.square(clean[: len(clean) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    power = np.convolve(power, np.ones(3), "same")
    quiet, loud = np.quantile(power, [0.05, 0.95])
    states = encoder.encode(encoder.features(heard)).early[: len(power)]
    states = states[power > np.clip(2 * quiet, 1e-3 * loud, 0.1 * loud)]
    whole = len(states) // WORD_FRAMES * WORD_FRAMES
    return states[:whole].reshape(-1, WORD_FRAMES, states.shape[1]).mean(axis=1)


def voices(data, encoder):
    """For each voice its takes, each an array of words."""
    rng = np.random.default_rng(0)
    noises = [load(row.audio) for row in read_corpus(data / "noise")]
    for speech in speakers(data, rng):
        for speed in range(17, 24):
            voice, takes = resample_poly(speech, speed, 20).astype(np.float32), []
            for _ in range(7 if len(speech) > 10 * RATE else 3):
                length = round(rng.uniform(1, 7) * RATE)
                take = voice[rng.integers(max(1, len(voice) - length)) :][:length]
                takes.append(word_means(encoder, take, disturbed(take, noises, rng)))
            yield [take for take in takes if len(take)]


def fit(voices):
    """Whiten the variation within a voice, then keep the principal axes of the voices' means."""
    means = np.array([np.concatenate(takes).mean(axis=0) for takes in voices])
    words = np.concatenate([take - take.mean(axis=0) for takes in voices for take in takes])
    takes = [t.mean(axis=0) - mean for own, mean in zip(voices, means, strict=True) for t in own]
    within = np.cov(words.T) + TAKE_WEIGHT * np.cov(np.array(takes).T)
    within = (1 - SHRINKAGE) * within + SHRINKAGE * np.diag(np.diag(within))
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    centre = means.mean(axis=0)
    axes = np.linalg.svd((means - centre) @ whitening, full_matrices=False).Vh[:DIMENSIONS]
    projection = whitening @ axes.T
    projection /= (means @ projection).std(axis=0) ** LEVELLING
    return {"centre": centre, "projection": np.ascontiguousarray(projection, np.float16)}


def main(data, *sizes):
    for size in sizes or ("tiny", "base", "small"):
        whisper = Whisper.load(size)
        save_file(fit(list(voices(Path(data), whisper.encoder))), weights_file(whisper.name))


if __name__ == "__main__":
    main(*sys.argv[1:])
