"""Time and peak memory of a whole `translate` process, on one recording looped to two lengths.

python benchmarks/length.py CORPORA [--minutes 6 60] [options of translate]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from joined import join_rows
from process import VIVAVOCE, measure

from vivavoce.audio.blocks import cut
from vivavoce.audio.encode import write_audio
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE


def looped(samples):
    """A trace of noise makes each round new, so that none is resumed from the cache."""
    rng = np.random.default_rng(0)
    while True:
        yield samples + rng.normal(0, 1e-4, len(samples)).astype(np.float32)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--minutes", type=int, nargs="+", default=[6, 60])
    settings, options = parser.parse_known_args()
    rows = [row for row in read_corpus(settings.corpora / "fleurs") if row.language == "fr"]
    samples = join_rows(rows).samples
    for minutes in settings.minutes:
        with tempfile.TemporaryDirectory() as folder:
            path, seconds = Path(folder, "talk.flac"), 60 * minutes
            write_audio(path, cut(looped(samples), 0, seconds * RATE), RATE)
            command = (*VIVAVOCE, "translate", path, "--to", "en", "-o", folder, *options)
            wall_s, cpu_s, megabytes = measure(*command)
        print(
            f"{minutes} min: {wall_s / seconds:.4f} s and {cpu_s / seconds:.4f} CPU s a second; "
            f"peak {megabytes:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
