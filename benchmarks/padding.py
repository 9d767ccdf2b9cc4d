"""Compares a Whisper's stand-in padding with full padding, on short clips of real speech.

python benchmarks/padding.py DATA large-v3-turbo
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

import jiwer
from rapidfuzz.utils import default_process

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import DecodingTask, Whisper

SETS = {"prompts": ("es", "fr"), "fleurs": ("de", "fr", "en"), "dialogue": ("cs",)}
EACH = 2


def clips(data: Path):
    for name, languages in SETS.items():
        lines = (data / name / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
        rows = [row for row in map(json.loads, lines) if 3 <= len(row["text"].split()) <= 25]
        for language in languages:
            own = [row for row in rows if row["language"] == language]
            for row in own[:: len(own) // EACH][:EACH]:
                yield language, default_process(row["text"]), load(data / name / row["audio"])


whisper = Whisper.load(sys.argv[2])
totals = {"stand-ins": Counter(), "full": Counter()}
for language, truth, samples in clips(Path(sys.argv[1])):
    for form, total in totals.items():
        start = time.process_time()
        encoding = whisper.encoder.encode(whisper.encoder.features(samples), exact=form == "full")
        scores = whisper.identify(encoding)[0].languages
        heard = max(scores, key=scores.get)
        best = whisper.decode(encoding, heard, [DecodingTask("transcribe")])[0][0]
        total["CPU s"] += time.process_time() - start
        text = whisper.vocabulary.text(best.tokens)
        words = jiwer.process_words(truth, default_process(text))
        total["word errors"] += words.substitutions + words.deletions + words.insertions
        total.update({"words": len(truth.split()), "clips": 1, "language right": heard == language})
        print(f"{form:9} {heard}{text}", flush=True)
for form, total in totals.items():
    print(form, {name: round(count, 1) for name, count in sorted(total.items())})
