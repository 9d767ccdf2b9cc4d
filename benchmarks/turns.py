"""How the live interpreter finds turns in a noisy room, and the side of a single word.

    python benchmarks/turns.py DATA [--work noise sides]

It needs no server, and its results do not depend on the machine's speed. The thresholds were set
on telephone prompts in the first half of each noise, and on 70 of the prompts' single words; these
are left out here.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np

from vivavoce import Pipeline
from vivavoce.audio.decode import load, probe
from vivavoce.audio.noise import active_power
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE
from vivavoce.server.live.sides import Sides
from vivavoce.server.live.turns import TurnDetector

BLOCK = RATE // 10
GAP = np.zeros(4 * RATE, np.float32)
TUNED_WORDS = {"fr": 45, "en": 25}


def trimmed(samples):
    """From the first to the last 20 ms that are within 25 dB of the loudest."""
    frame = RATE // 50
    power = np.add.reduceat(samples**2, np.arange(0, len(samples), frame))
    loud = np.flatnonzero(power > power.max() / 316)
    return samples[frame * loud[0] : frame * (loud[-1] + 1)]


def detect(samples):
    """Each turn's clip, and the time at which it was found to be over."""
    turns = TurnDetector()
    blocks = range(0, len(samples), BLOCK)
    found = [(c, (at + BLOCK) / RATE) for at in blocks for c in turns.feed(samples[at:][:BLOCK])]
    return found + [(clip, len(samples) / RATE) for clip in turns.end()]


def noise(data):
    rows = [row for row in read_corpus(data / "librispeech") if probe(row.audio).duration < 6]
    parts, spans = [GAP], []
    for row in random.Random(0).sample(rows, 20):
        speech, start = trimmed(load(row.audio)), sum(map(len, parts)) / RATE
        parts += [speech * 0.05 / np.sqrt(active_power(speech)), GAP]
        spans.append((start, start + len(speech) / RATE))
    talk = np.concatenate(parts)
    for name in ("restaurant", "babble_mixed", "city"):
        room = load(data / f"noise/audio/{name}.opus")
        room = np.resize(room[len(room) // 2 :], len(talk))
        for snr_db in (14, 8):
            mixed = talk + room * 0.05 / room.std() * 10 ** (-snr_db / 20)
            turns = detect(mixed.astype(np.float32))
            own = [[(c, at) for c, at in turns if c.start < b and c.end > a] for a, b in spans]
            pairs = list(zip(own, spans, strict=True))
            waits = [found[-1][1] - b for found, (_, b) in pairs if found]
            kept = sum(min(b, c.end) - max(a, c.start) for found, (a, b) in pairs for c, _ in found)
            false = len(turns) - len({clip for found in own for clip, _ in found})
            print(
                f"{name}, {snr_db} dB: a turn ends after {np.median(waits):.1f} s (median), "
                f"{max(waits):.1f} s at most; {kept / sum(b - a for a, b in spans):.0%} of the "
                f"speech is in a turn; {false} turns hold only noise"
            )


def sides(data):
    rows = read_corpus(data / "prompts")
    random.Random(1).shuffle(rows)
    interpreter = Sides(Pipeline(quality="fast"), {"between": "fr,en"})
    for language, tuned in TUNED_WORDS.items():
        words = [r for r in rows if r.language == language and len(r.text.split()) == 1]
        counts = Counter()
        for row in [row for row in words if len(row.text) > 2][tuned:][:30]:
            clip = detect(np.pad(load(row.audio), RATE))[0][0]
            sentence = interpreter.recognize(clip, None, final=True)[0].sentence
            side = "right" if sentence.source.language == language else "wrong"
            counts[f"{side}, flagged" if sentence.flags else side] += 1
        print(f"Single words in {language}, hands-free: {dict(sorted(counts.items()))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", nargs="+", default=["noise", "sides"])
    arguments = parser.parse_args()
    for work in arguments.work:
        {"noise": noise, "sides": sides}[work](arguments.data)
