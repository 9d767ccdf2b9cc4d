"""Subtitles: how many cues meet a style, and how many keep their layout.

    python benchmarks/subtitles.py style DOCUMENT.json...
    python benchmarks/subtitles.py layout SUBTITLES...

`style` takes documents that `transcribe` or `translate` wrote. `layout` translates English
subtitles into English, writes them in their own format and compares the cues.
"""

import argparse
import logging
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from vivavoce.errors import InputError
from vivavoce.formats.document import read_document
from vivavoce.formats.subtitles import SubtitleTrack, make_cues, read_subtitles
from vivavoce.formats.subtitles.markup import tokens
from vivavoce.formats.subtitles.reading import read_cues
from vivavoce.formats.subtitles.style import read_style, style_faults
from vivavoce.options import STYLES
from vivavoce.pipeline import Pipeline
from vivavoce.text.marks import make_line, plain_text


def hurried(sentence, speed):
    words = (replace(w, start=w.start / speed, end=w.end / speed) for w in sentence.source.words)
    return replace(sentence, source=make_line(words, sentence.source.language))


def style(paths):
    for path in paths:
        for speed in (1, 1.15):
            sentences = [hurried(s, speed) for s in read_document(path).sentences if s.source.words]
            sources = [sentence.source for sentence in sentences]
            rates = [len(plain_text(line)) / (line.end - line.start) for line in sources]
            overall = sum(len(plain_text(line)) for line in sources) / sources[-1].end
            print(
                f"{path.name} at {speed} times its speed: {overall:.1f} characters a second, "
                f"{np.mean(np.array(rates) > 20):.0%} of sentences spoken faster than 20"
            )
            for name in STYLES:
                rules = read_style(name, sources[0].language)
                cues = make_cues(sentences, "source", style=rules)
                faults = list(style_faults(cues, rules))
                met = len(cues) - len(dict(faults))
                causes = dict(Counter(cause for _, cause in faults))
                print(f"  {name}: {met} of {len(cues)} cues ({met / len(cues):.1%})", causes)


def appearance(cue):
    letters = [(c, t.faces) for t in tokens(cue.text, cue.format, cue.italic) for c in t.text]
    return cue.start, cue.end, cue.position, cue.settings, letters


def layout(paths):
    pipeline, counts = Pipeline(to="en"), Counter()
    for path in paths:
        try:
            given = read_subtitles(path, "en")
        except InputError as error:
            print(error)
            continue
        if not given.sentences:
            continue
        done = replace(pipeline.run(given.sentences, speak=False), layout=given.layout)
        kind = given.layout.cues[0].format
        with tempfile.TemporaryDirectory() as folder:
            text = SubtitleTrack.of(done, pipeline.options).text(kind)
            (copy := Path(folder, f"copy.{kind}")).write_text(text, "utf-8")
            pairs = zip(given.layout.cues, read_cues(copy).cues, strict=False)
        kept = sum(appearance(old) == appearance(new) for old, new in pairs)
        counts.update(files=1, cues=len(given.layout.cues), kept=kept)
        if kept < len(given.layout.cues):
            print(f"{path.name}: {kept} of {len(given.layout.cues)}")
    print(f"{counts['kept']} of {counts['cues']} cues kept, in {counts['files']} files")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["style", "layout"])
    parser.add_argument("paths", nargs="+", type=Path)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    globals()[arguments.measure](arguments.paths)
