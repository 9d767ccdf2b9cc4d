"""`samples/` holds what commit f5d2efc wrote for the synthetic example. Never make them again."""

import json
import shutil
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import load, probe
from vivavoce.formats.document import read_document, to_data
from vivavoce.jobs.render import render

SAMPLES = Path(__file__).with_name("samples")
STORED = json.loads((SAMPLES / "concert.en.json").read_text("utf-8"))


def envelope(path):
    samples = load(path)
    return np.sqrt(np.square(samples[: len(samples) // 800 * 800]).reshape(-1, 800).mean(axis=1))


def test_it_opens_whole():
    read = to_data(read_document(SAMPLES / "concert.en.json"))
    assert all(read[key] == STORED[key] for key in STORED.keys() - {"format", "receipt"})


def test_it_renders_as_it_did(tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "copy")
    shutil.copy(Path(__file__).parents[2] / "examples" / "concert.opus", folder)
    for _ in range(2):  # The first upgrades the receipt.
        (sentence,) = render(folder / "concert.en.json").document.sentences
        assert to_data(sentence.target.start) == STORED["sentences"][0]["target"]["start"]
        old, new = SAMPLES / "concert.en.flac", folder / "concert.en.flac"
        assert probe(new) == probe(old)
        assert np.allclose(envelope(new), envelope(old), atol=0.03)
        assert (folder / "concert.en.srt").read_text("utf-8").count("<i>Sunday</i>") == 1
