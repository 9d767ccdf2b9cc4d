"""What a dub keeps of stereo music 10 dB under its speech, and how much of the old voice.

    python benchmarks/mix.py CORPORA [--scenes 10] [--judge small] [--room]

Each scene is rendered from a document with the corpus's own words. With --judge, that Whisper looks
for the old words in the background stem. --room gives the speech a stereo reverberation.
"""

import argparse
import tempfile
import time
from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from scenes import MUSIC, over_music, scenes
from scipy.signal import fftconvolve

from vivavoce.audio.decode import load, stream_channels
from vivavoce.audio.encode import write_audio
from vivavoce.cache import MemoryCache
from vivavoce.document import Media
from vivavoce.dub import separation
from vivavoce.dub.loudness import block_powers, integrated_lufs, true_peak_db
from vivavoce.dub.original import Format, Original, Reader
from vivavoce.evaluate.metrics.mix import (
    BACKGROUND_KEPT,
    loudness_tally,
    separation_tally,
    words_tally,
)
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.evaluate.trial import listen
from vivavoce.formats.document import write_document
from vivavoce.jobs.render import render
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import Clip
from vivavoce.text.marks import plain_text

FORMAT = Format(48_000, ("FL", "FR"))


def in_a_room(speech, rng):
    """With an echo of 0.4 s, 10 dB down and different in each channel."""
    tail = rng.normal(size=(19_200, 2)) * np.exp(-np.arange(19_200) / 2800)[:, None]
    echo = fftconvolve(speech.sum(axis=1, keepdims=True), tail, axes=0)[: len(speech)]
    return (speech + echo * 10**-0.5 * speech.std() / echo.std()).astype(np.float32)


def read(path):
    return np.concatenate(list(stream_channels(path)))


def analysis_cost(samples, spans):
    """CPU seconds to find the voice in a sound, less those to measure its loudness alone."""
    costs = []
    for speech in ([(FORMAT.at(a - 0.3), FORMAT.at(b + 0.4)) for a, b in spans], []):
        began = time.process_time()
        reader = Reader((samples, FORMAT.rate), FORMAT, None, None, lambda: None)
        Original(reader, FORMAT, speech, MemoryCache(), None)
        costs.append(time.process_time() - began)
    return costs[0] - costs[1]


def energy_left(speech, music, spans):
    """The energy of each sentence's speech after the mask that its mixture gets, and before."""
    left = whole = 0.0
    for start, end in spans:
        part = slice(max(0, round(start * 50) - 25) * FORMAT.hop, round(end * 50) * FORMAT.hop)
        voice, mixed = (separation.stft(one[part], FORMAT.hop) for one in (speech, speech + music))
        found = separation.separate(mixed, *FORMAT, np.ones(mixed.shape[1], bool))
        left += np.sum(separation.istft(separation.masked(voice, found)[0]) ** 2)
        whole += np.sum(speech[part] ** 2)
    return left, whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--set", default="dialogue", choices=["dialogue", "dubbing"])
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--scenes", type=int, default=10)
    parser.add_argument("--judge")
    parser.add_argument("--room", action="store_true")
    settings = parser.parse_args()
    pipeline, rng = Pipeline(to="en", quality="fast"), np.random.default_rng(0)
    tallies, sums, level_errors, peaks, kept = [], Counter(), [], [], []
    chosen = scenes(settings.corpora, settings.set, settings.split, settings.scenes)
    pans = cycle([(0.0,), (-0.4, 0.4)])
    for scene, name, pan in zip(chosen, cycle(MUSIC[settings.split]), pans):
        speech, music = over_music(scene, settings.corpora / "music" / f"{name}.opus", pans=pan)
        speech = in_a_room(speech, rng) if settings.room else speech
        scale = min(1, 0.95 / np.abs(speech + music).max())
        speech, music = speech * np.float32(scale), music * np.float32(scale)
        sources = [sentence.source for sentence in scene.document.sentences]
        spans = [(line.start, line.end) for line in sources]
        with tempfile.TemporaryDirectory() as place:
            folder = Path(place)
            write_audio(folder / "a.wav", speech + music, *FORMAT)
            media = Media("a.wav", scene.document.media.duration)
            write_document(folder / "a.en.json", replace(scene.document, media=media))
            done = render(folder / "a.en.json", pipeline, "wav,m4a,stems").document
            dub, stem = read(folder / "a.en.wav"), folder / "a.en.stems" / "background.wav"
            tally = separation_tally(read(stem), speech, music, FORMAT.rate, spans)
            under = np.concatenate([np.arange(FORMAT.at(a), FORMAT.at(b)) for a, b in spans])
            parts = (sound[under] for sound in (read(stem), speech, music))
            kept += separation_tally(*parts, FORMAT.rate, [(0, len(under))])[BACKGROUND_KEPT]
            if settings.judge:
                heard, _ = listen(pipeline, Clip(load(stem)), sources[0].language, settings.judge)
                said = " ".join(map(plain_text, sources))
                tally |= words_tally(said, plain_text(heard), heard.language)
            peaks.append(true_peak_db(read(folder / "a.en.m4a")))
            voices = dub - read(stem)
        for sentence in done.sentences:
            pairs = (voices, sentence.target), (speech, sentence.source)
            parts = (sound[FORMAT.at(line.start) : FORMAT.at(line.end)] for sound, line in pairs)
            after, before = (integrated_lufs(block_powers(part, *FORMAT)) for part in parts)
            level_errors.append(after - before)
        tallies.append(tally | loudness_tally(speech + music, dub, *FORMAT))
        left, whole = energy_left(speech, music, spans)
        sums.update(left=left, whole=whole, seconds=len(speech) / FORMAT.rate)
        sums.update(mixed=analysis_cost(speech + music, spans), clean=analysis_cost(speech, spans))
        print(name, *(f"{m.name} {m.of(counts):.1f}" for m, counts in tallies[-1].items()))
    print(f"{len(level_errors)} sentences, {sums['seconds']:.0f} s")
    for score in summarize(tallies).values():
        print(f"{score.metric.title}: {score.value:.2f}")
    print(f"Old voice left, by energy (dB): {10 * np.log10(sums['left'] / sums['whole']):.1f}")
    print("Background kept under all the sentences of each scene (dB):", *np.round(kept, 1))
    print(f"True peak after AAC (dB): {max(peaks):.2f}")
    print(
        "A sentence's loudness, off by (LU; median, most):",
        *np.quantile(np.abs(level_errors), [0.5, 1]).round(1),
    )
    for kind in ("mixed", "clean"):
        print(f"Separation, {kind} speech (CPU s a second): {sums[kind] / sums['seconds']:.4f}")


if __name__ == "__main__":
    main()
