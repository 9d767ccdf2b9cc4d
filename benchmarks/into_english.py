"""chrF of speech translated into English, and how well `confidence` ranks the clips.

    python benchmarks/into_english.py CORPORA FOLDER SYSTEM... [--half dev] [--clips 12] [--from cs]

A system is a `--quality`, or `peer`: faster-whisper medium, int8 and greedy. Each is told the
language. FOLDER keeps every translation, so that nothing is run twice. Case and punctuation are
not scored, since most references of `fleurs` have none. Everything was tuned on the dev half.
The ranges hold 95% of bootstrap samples. A system is compared with the peer on the clips that
FOLDER has for both.

The system `corrected` runs `balanced`, types in the true text and translates that edit. It counts
the clips that were heard as one sentence with a wrong letter, and compares with their old English.
"""

import argparse
import json
import re
import time
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from peer import MODELS
from sacrebleu.metrics import CHRF
from scipy.stats import bootstrap, spearmanr

from vivavoce import Pipeline
from vivavoce.text.marks import plain_text


def clips(corpora, half, most):
    """Every other clip of `dubbing` and `fleurs`, and the first lines of half of the scenes."""

    def rows(name):
        with (corpora / name / "manifest.jsonl").open(encoding="utf-8") as file:
            found = [row for row in map(json.loads, file) if "en" in row.get("translations", {})]
        return [row | {"audio": corpora / name / row["audio"]} for row in found]

    odd, scenes = half == "test", defaultdict(list)
    for row in rows("dialogue"):
        if zlib.crc32(row["scene"].encode()) % 2 == odd:
            scenes[row["scene"]].append(row)
    sets = {"de": rows("dubbing")[odd::2], "cs": [r for s in scenes.values() for r in s[:4]]}
    for code in ("zh", "fr", "es"):
        sets[code] = [row for row in rows("fleurs") if row["language"] == code][odd::2]
    return {code: found[:most] for code, found in sets.items()}


@cache
def peer():
    from faster_whisper import WhisperModel

    if not (MODELS / "whisper-medium").exists():
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter("openai/whisper-medium", copy_files=["tokenizer.json"])
        converter.convert(str(MODELS / "whisper-medium"), quantization="int8")
    return WhisperModel(str(MODELS / "whisper-medium"), "cpu", compute_type="int8")


def by_peer(rows):
    for row in rows:
        segments, _ = peer().transcribe(
            str(row["audio"]), row["language"], "translate", beam_size=1
        )
        yield [{"text": segment.text} for segment in segments]


def by_vivavoce(rows, pipeline):
    def work(row):
        return pipeline.replace(language=row["language"]).run(row["audio"], speak=False)

    for document in pipeline.each(rows, work):
        yield list(map(record, document.sentences))


def record(sentence):
    return {
        "source": sentence.source.text,
        "text": plain_text(sentence.target),
        "confidence": sentence.confidence,
        "flags": sentence.flags,
    }


def by_correction(rows, pipeline):
    def work(row):
        own = pipeline.replace(language=row["language"])
        document = own.run(row["audio"], speak=False)
        if len(document.sentences) != 1 or not (old := document.sentences[0]).target:
            return []
        if plain(plain_text(old.source)).replace(" ", "") == plain(row["text"]).replace(" ", ""):
            return []
        typed = replace(old, source=replace(old.source, text=row["text"]))
        edited = replace(document, sentences=(typed,))
        [new] = own.revise(edited, {}, recording=row["audio"]).sentences
        return [record(new) | {"heard": old.source.text, "before": plain_text(old.target)}]

    return pipeline.each(rows, work)


def plain(text):
    return " ".join(re.sub(r"[^\w']", " ", text.lower().replace("’", "'")).split())


def chrf(texts, references):
    return CHRF().corpus_score(list(map(plain, texts)), [list(map(plain, references))]).score


def ranged(measure, *columns, digits):
    """The measure over paired columns, and its range."""

    def on(drawn):
        return measure(*([column[int(i)] for i in drawn] for column in columns))

    indices = np.arange(len(columns[0]))
    found = bootstrap([indices], on, n_resamples=200, method="percentile", random_state=0)
    low, high = found.confidence_interval
    return f"{on(indices):+.{digits}f} ({low:+.{digits}f} to {high:+.{digits}f})"


def english(path):
    return " ".join(sentence["text"] for sentence in json.loads(path.read_text()))


def report(code, rows, folder):
    paths = [folder / f"{row['id']}.json" for row in rows]
    texts, references = list(map(english, paths)), [row["translations"]["en"] for row in rows]
    print(f"  {code} ({len(rows)} clips): chrF {chrf(texts, references):.1f}", flush=True)
    if folder.name == "peer":
        return
    results = [json.loads(path.read_text()) for path in paths]
    sure = [np.mean([s["confidence"] for s in sentences] or [0]) for sentences in results]
    scores = [chrf([a], [b]) for a, b in zip(texts, references, strict=True)]
    flagged = np.mean([bool(s["flags"]) for sentences in results for s in sentences])
    correlation = ranged(lambda a, b: spearmanr(a, b)[0], sure, scores, digits=2)
    print(f"    rank correlation {correlation}, flagged {flagged:.0%}")
    theirs = [folder.with_name("peer") / path.name for path in paths]
    both = [
        (text, english(path), reference)
        for text, path, reference in zip(texts, theirs, references, strict=True)
        if path.exists()
    ]
    if len(both) > 1:
        print(f"    against the peer on {len(both)} clips: {gain(*zip(*both, strict=True))}")


def gain(texts, others, references):
    def lead(a, b, to):
        return chrf(a, to) - chrf(b, to)

    return ranged(lead, texts, others, references, digits=1)


def report_corrections(code, rows, folder):
    found = [
        (sentence["text"], sentence["before"], row["translations"]["en"])
        for row in rows
        for sentence in json.loads((folder / f"{row['id']}.json").read_text())
    ]
    if len(found) > 1:
        print(f"  {code} ({len(found)} corrected): chrF {gain(*zip(*found, strict=True))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "systems", nargs="+", choices=["peer", "fast", "balanced", "best", "corrected"]
    )
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    parser.add_argument("--clips", type=int, default=12, help="The most in each language.")
    parser.add_argument("--from", nargs="+", dest="languages", help="Only these languages.")
    arguments = parser.parse_args()
    sets = clips(arguments.corpora, arguments.half, arguments.clips)
    sets = {code: sets[code] for code in arguments.languages or sets}
    everything = [row for rows in sets.values() for row in rows]
    for system in arguments.systems:
        (folder := arguments.folder / system).mkdir(parents=True, exist_ok=True)
        paths = {row["id"]: folder / f"{row['id']}.json" for row in everything}
        new, began = (
            [row for row in everything if not paths[row["id"]].exists()],
            time.process_time(),
        )
        if system == "peer":
            results = by_peer(new)
        elif system == "corrected":
            results = by_correction(new, Pipeline(to="en"))
        else:
            results = by_vivavoce(new, Pipeline(to="en", quality=system))
        for row, result in zip(new, results, strict=True):
            paths[row["id"]].write_text(json.dumps(result))
        print(f"{system}: {len(new)} clips run, in {time.process_time() - began:.0f} CPU seconds")
        for code, rows in (*sets.items(), ("all", everything)):
            (report_corrections if system == "corrected" else report)(code, rows, folder)


if __name__ == "__main__":
    main()
