"""Vivavoce against its peer, as whole processes, with the quality of each.

    python benchmarks/speed.py DATA [--quality fast] [--language fr] [--work clips long music one]

`clips` is 40 clips of 2 to 8 s in one call, `long` is six minutes of clips joined by pauses of
0.25 to 0.9 s, `music` is the same over music, and `one` is a single clip of about 5 s.
Run it on an otherwise idle machine.
The peer takes the Whisper that the quality does: small for `fast`, and medium for `balanced`.
"""

import argparse
import json
import random
import shutil
import tempfile
from pathlib import Path

import numpy as np
import sacrebleu
from process import VIVAVOCE, measure
from scenes import MUSIC

from vivavoce.audio.decode import load, probe, resample, stream_channels
from vivavoce.audio.encode import write_audio
from vivavoce.evaluate.metrics.text import errors, normalized
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE
from vivavoce.text.languages import language as facts

SIZES = {"fast": "small", "balanced": "medium"}


def over_music(speech, corpora):
    """In stereo at 48 kHz, with one piece after another 12 dB below it."""
    speech = resample(speech, RATE, 48_000)[:, None]
    pieces = (
        np.concatenate(list(stream_channels(corpora / "music" / f"{name}.opus", rate=48_000)))
        for name in MUSIC["test"]
    )
    music = np.concatenate([piece / piece.std() for piece in pieces])
    return (speech + np.resize(music, (len(speech), 2)) * speech.std() / 4) / 2


def workload(work, rows, folder, rng, corpora):
    """The input files, each with the rows that it holds."""
    timed = [(row, probe(row.audio).duration) for row in rng.sample(rows, len(rows))]
    if work in ("long", "music"):
        chosen, parts = [], []
        for row, duration in timed:
            if duration >= 2 and sum(map(len, parts)) < 360 * RATE:
                chosen.append(row)
                parts += [load(row.audio), np.zeros(int(rng.uniform(0.25, 0.9) * RATE), "f4")]
        path, speech = folder / f"{work}.flac", np.concatenate(parts)
        if work == "music":
            write_audio(path, over_music(speech, corpora), 48_000, ("FL", "FR"))
        else:
            write_audio(path, speech, RATE)
        return {path: chosen}
    if work == "one":
        row, _ = min(timed, key=lambda pair: abs(pair[1] - 5))
        return {row.audio: [row]}
    return dict([(row.audio, [row]) for row, duration in timed if 2 <= duration <= 8][:40])


def quality(files, folder, language):
    edits, wanted, written = [], [], []
    unit = "word" if facts(language).spaced else "character"
    for path, rows in files.items():
        sentences = json.loads((folder / f"{path.stem}.en.json").read_bytes())["sentences"]
        source, target = (
            " ".join(s[side]["text"] for s in sentences if s[side]) for side in ("source", "target")
        )
        edits.append(errors(" ".join(row.text for row in rows), source, language, unit))
        wanted.append(normalized(" ".join(row.translations["en"] for row in rows), "en"))
        written.append(normalized(target, "en"))
    wrong, total = np.sum(edits, axis=0)
    return 100 * wrong / total, sacrebleu.corpus_chrf(written, [wanted]).score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="prompts")
    parser.add_argument("--quality", default="balanced", choices=SIZES)
    parser.add_argument("--language", default="fr")
    parser.add_argument("--work", nargs="+", default=["clips", "long", "one"])
    parser.add_argument("--systems", nargs="+", default=["vivavoce", "peer"])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave inputs and outputs")
    args = parser.parse_args()
    rows = read_corpus(args.data / args.corpus)
    rows = [row for row in rows if row.language == args.language and "en" in row.translations]
    print("| Work | System | Wall s | CPU s | Peak MB | WER or CER | chrF |\n|" + "---|" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        for work in args.work:
            files = workload(work, rows, folder, random.Random(0), args.data)
            for system in args.systems:
                out = folder / f"{work}-{system}"
                shutil.rmtree(out, ignore_errors=True)
                ours = [*VIVAVOCE, "translate", "--from", args.language, "--to", "en"]
                ours += ["--quality", args.quality, "-o"]
                peer = [Path(__file__).with_name("peer.py"), SIZES[args.quality], args.language]
                wall, cpu, peak = measure(*(peer if system == "peer" else ours), out, *files)
                error, chrf = quality(files, out, args.language)
                figures = f"{wall:.1f} | {cpu:.1f} | {peak:.0f} | {error:.1f} | {chrf:.1f}"
                print(f"| {work} | {system} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
