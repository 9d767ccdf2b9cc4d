"""Builds dub/weights/casting.json. Run it again when the voiceprints or the catalogue change.

    python scripts/build_casting.py DATA

It holds the voiceprint of each catalogue voice that can be fetched, and a logistic regression from
a person's voiceprint and pitch to their gender, learned from the adults of DATA/speakers. Each
is also heard at a pitch nearer the other gender's, so that the regression learns the vocal tract.
"""

import json
import sys
import zlib
from itertools import groupby
from pathlib import Path

import numpy as np
from parselmouth import Sound, praat

from vivavoce.audio.decode import load, resample
from vivavoce.audio.pitch import track
from vivavoce.document import Speaker
from vivavoce.dub.casting import GENDERS_MEET_HZ, WEIGHTS
from vivavoce.dub.voices import Voices
from vivavoce.errors import ModelUnavailableError
from vivavoce.listen.voiceprints import WEIGHTS as NETWORK
from vivavoce.listen.voiceprints import voiceprint
from vivavoce.models.catalogue import catalogue
from vivavoce.models.store import Store
from vivavoce.protocols import RATE
from vivavoce.text.marks import parse_line

TEXT = "27, 358, 46, 1914."  # Any language can say it.
ENGLISH = "My brother bought a small yellow house by the sea, and we all go there in June."


def voices():
    known = Voices(Store())
    for model in catalogue("voice"):
        if "gender" in model.details:
            tag = model.languages[0]
            line = parse_line(ENGLISH if tag.startswith("en") else TEXT, tag)
            try:
                speech = known.cast(tag, Speaker(voice=model.name)).speak(line)
            except ModelUnavailableError:
                continue
            samples = resample(speech.samples, speech.rate, RATE)
            print(model.name, f"{_pitch_hz(samples):.0f} Hz", flush=True)
            yield model.name, _rounded(voiceprint(samples))


def readings(folder):
    """Each adult's speech and pitch, as read and then moved; and whether they are a woman."""
    rows = map(json.loads, (folder / "manifest.jsonl").read_text("utf-8").splitlines())
    adults = (row for row in rows if int(row.get("age", 18)) >= 18)
    rng = np.random.default_rng(0)
    for _, group in groupby(adults, lambda row: row["speaker"]):
        own = list(group)[:2]
        samples = np.concatenate([load(folder / row["audio"], end=6) for row in own])
        woman, hz = own[0]["gender"] == "f", _pitch_hz(samples)
        yield samples, hz, woman
        hz *= 2 ** (rng.uniform(2, 8) / 12 * (-0.7 if woman else 1))
        moved = praat.call(
            Sound(samples.astype(float), RATE), "Change gender", 70, 450, 1, hz, 1, 1
        )
        yield moved.values[0].astype(np.float32), hz, woman


def gender(folder):
    rows = [
        [*voiceprint(samples), np.log2(hz / GENDERS_MEET_HZ), 1, woman]
        for samples, hz, woman in readings(folder)
    ]
    inputs, women = np.array(rows)[:, :-1], np.array(rows)[:, -1]
    folds = np.arange(len(women)) // 2 % 5
    right = sum(
        np.sum(
            (inputs[folds == k] @ _fit(inputs[folds != k], women[folds != k]) > 0)
            == women[folds == k]
        )
        for k in range(5)
    )
    print(f"{right} of {len(women)} right; by pitch {np.sum((inputs[:, -2] > 0) == women)}")
    return _rounded(_fit(inputs, women))


def _fit(inputs, answers, penalty=0.03):
    """By Newton's method."""
    weights, prior = np.zeros(inputs.shape[1]), penalty * np.eye(inputs.shape[1])
    for _ in range(12):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + prior
        weights += np.linalg.solve(curvature, inputs.T @ (answers - chances) - prior @ weights)
    return weights


def _pitch_hz(samples):
    hz = track(samples, RATE)
    return float(np.median(hz[hz > 0]))


def _rounded(values):
    return [round(float(value), 3) for value in values]


if __name__ == "__main__":
    weights = {"gender": gender(Path(sys.argv[1], "speakers")), "voices": dict(voices())}
    WEIGHTS.write_text(
        json.dumps({"network": zlib.crc32(NETWORK.read_bytes()), **weights}) + "\n", "utf-8"
    )
