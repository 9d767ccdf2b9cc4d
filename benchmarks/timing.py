"""How well an English dub of dense Mandarin keeps time.

    python benchmarks/timing.py CORPORA [--set fleurs|mandarin]

Read clips are trimmed to their speech and joined with gaps of 0.25 to 0.9 s.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from joined import join_rows

from vivavoce.document import Flag
from vivavoce.dub.timeline import FASTEST
from vivavoce.formats.corpus import read_corpus
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE


def report(sentences):
    spoken = [sentence for sentence in sentences if sentence.target.start is not None]
    delays = np.array([abs(s.target.start - s.source.start) for s in spoken])
    paces = np.array([sentence.target.delivery.pace for sentence in spoken])
    print(f"sentences: {len(sentences)}, of which spoken: {len(spoken)}")
    print(
        f"start within 1 s: {(delays <= 1).sum() / len(sentences):.1%}; worst {delays.max():.2f} s"
    )
    print(f"overlaps: {sum(a.target.end > b.target.start for a, b in pairwise(spoken))}")
    print(f"overruns: {sum(Flag.OVERRUN in sentence.flags for sentence in spoken)}")
    print(f"pace: median {np.median(paces):.2f}; at the limit: {(paces >= FASTEST).sum()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--set", default="fleurs", choices=["fleurs", "mandarin"])
    parser.add_argument("--clips", type=int, default=50)
    settings = parser.parse_args()
    rows = [row for row in read_corpus(settings.corpora / settings.set) if row.language == "zh"]
    samples = join_rows(rows[: settings.clips]).samples
    print(f"{len(samples) / RATE:.0f} s")
    report(Pipeline(to="en", language="zh").run((samples, RATE)).sentences)


if __name__ == "__main__":
    main()
