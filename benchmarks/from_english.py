"""English speech into French and German, through t5-small and Kokoro.

    python benchmarks/from_english.py CORPORA [--only stress job] [--from-text] [--seconds 120]

stress: in `emphasis`, whether the word of the dub that rises most above a neutral rendering is
        one that the corpus marks. Translations without any marked word are counted apart.
        --from-text starts from the marked transcripts, which leaves out hearing the stress.
job:    one whole process on consecutive LJ Speech clips. Run it on an otherwise idle machine.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from process import measure

from vivavoce import Pipeline
from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.document import Sentence
from vivavoce.evaluate.metrics.prosody import MeasuredSpeech, stress_tally
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE
from vivavoce.text.marks import parse_line


def reading(pipeline, source):
    speeches = [result.speech for result in pipeline.start(source) if result.speech]
    return MeasuredSpeech.joined(
        [MeasuredSpeech.of(s.samples, s.rate, s.line) for s in speeches], pipeline.options.to
    )


def stress(corpora, from_text):
    rows = [
        row for row in read_corpus(corpora / "emphasis") if row.language == "en" and "*" in row.text
    ]
    english = Pipeline(language="en", translator="t5-small", timing="natural")
    for to in ("de", "fr"):
        full, off = (english.replace(to=to, prosody=mode) for mode in ("full", "off"))
        right = []
        for row in rows:
            marked = parse_line(row.translations[to], to)
            source = [Sentence(parse_line(row.text, "en"))] if from_text else row.audio
            said = reading(full, source)
            tally = stress_tally(marked, said, reading(off, source))
            right += [hit for hit, _ in tally.values()]
            if not all(hit for hit, _ in tally.values()):
                print(f"    {marked.text} -> {said.line.text}")
        print(
            f"English to {to}: right word stressed in {sum(right)} of {len(right)} "
            f"({100 * np.mean(right):.0f}%); {len(rows) - len(right)} more had no marked word"
        )


def job(corpora, seconds):
    clips = []
    for row in read_corpus(corpora / "ljspeech"):
        if sum(map(len, clips)) < seconds * RATE:
            clips.append(load(row.audio))
    with tempfile.TemporaryDirectory() as folder:
        talk, length_s = Path(folder, "talk.flac"), min(seconds, sum(map(len, clips)) / RATE)
        write_audio(talk, np.concatenate(clips)[: round(seconds * RATE)], RATE)
        options = ["--to", "fr", "--translator", "t5-small", "-o", folder]
        wall_s, cpu_s, peak_mb = measure("-m", "vivavoce", "translate", talk, *options)
    print(
        f"{length_s:.0f} s of speech in {wall_s:.1f} s ({length_s / wall_s:.1f} times real time), "
        f"{cpu_s:.0f} CPU s, peak {peak_mb:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=["stress", "job"], default=["stress", "job"])
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--from-text", action="store_true")
    arguments = parser.parse_args()
    if "stress" in arguments.only:
        stress(arguments.corpora, arguments.from_text)
    if "job" in arguments.only:
        job(arguments.corpora, arguments.seconds)


if __name__ == "__main__":
    main()
