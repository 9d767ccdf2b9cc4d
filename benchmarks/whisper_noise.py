"""Whisper small in babble at 0 and 5 dB and when clean, by `--denoise`, beside faster-whisper.

    python benchmarks/whisper_noise.py DATA [clean] [babble] [peer]

It scores the odd-numbered utterances of librispeech, in the second minute of the babble. The
methods were chosen on the even-numbered ones, in the first minute.
"""

import sys
import time
from pathlib import Path

import numpy as np
import peer

from vivavoce import Pipeline
from vivavoce.audio.decode import load
from vivavoce.audio.noise import mix
from vivavoce.evaluate.metrics.text import errors
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE
from vivavoce.text.marks import plain_text


def ours(denoise):
    pipeline = Pipeline(recognizer="small", language="en", denoise=denoise)
    return lambda samples: " ".join(
        plain_text(sentence.source) for sentence in pipeline.run((samples, RATE)).sentences
    )


def theirs(language="en"):
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    peer.prepare("whisper-small")
    model = WhisperModel(
        str(peer.MODELS / "whisper-small"), "cpu", compute_type="int8", cpu_threads=1
    )
    pipeline = BatchedInferencePipeline(model)
    return lambda samples: " ".join(
        s.text for s in pipeline.transcribe(samples, language, beam_size=1)[0]
    )


def score(name, transcribe, texts, clips):
    began = time.process_time()
    counts = np.array(
        [errors(text, transcribe(clip), "en") for text, clip in zip(texts, clips, strict=True)]
    )
    wrong, words = counts.sum(axis=0)
    print(
        f"{name}: WER {wrong / words:.1%} of {words} words, {time.process_time() - began:.0f} CPU s"
    )
    return counts[:, 0]


def compare(name, before, after):
    draws = np.random.default_rng(0).integers(len(before), size=(2000, len(before)))
    low, high = np.quantile(
        1 - after[draws].sum(axis=1) / before[draws].sum(axis=1), [0.025, 0.975]
    )
    print(
        f"  {1 - after.sum() / before.sum():.0%} fewer errors than {name} ({low:.0%} to {high:.0%})"
    )


def main(data, *parts):
    parts = parts or ("clean", "babble", "peer")
    rows = [(row.text, load(row.audio)) for row in read_corpus(Path(data, "librispeech"))[1::2]]
    texts, clean = zip(*(row for row in rows if len(row[1]) < 9 * RATE), strict=True)
    babble = load(Path(data, "noise", "audio", "babble_mixed.opus"), 60)
    for snr_db in (0, 5) if "babble" in parts else ():
        rng = np.random.default_rng(0)
        noisy = [mix(clip, babble, snr_db, rng) for clip in clean]
        off, auto = (score(f"{snr_db} dB, {m}", ours(m), texts, noisy) for m in ("off", "auto"))
        compare("off", off, auto)
        if "peer" in parts and snr_db == 0:
            compare("the peer", score("0 dB, the peer", theirs(), texts, noisy), auto)
    if "clean" in parts:
        for mode in ("off", "auto", "on"):
            score(f"clean, {mode}", ours(mode), texts, clean)


if __name__ == "__main__":
    main(*sys.argv[1:])
