"""The paper's listening test as one page: which digit is stressed, how strongly, how natural?"""

import json
from itertools import cycle
from pathlib import Path

import numpy as np
from corpus import VOICES

from vivavoce import Pipeline
from vivavoce.audio.decode import load, resample
from vivavoce.audio.encode import audio_bytes
from vivavoce.formats.corpus import Row
from vivavoce.formats.page import base64
from vivavoce.protocols import RATE
from vivavoce.text.marks import parse_line

TEMPLATE = Path(__file__).with_suffix(".html")


def write(path: Path, rows: list[Row], pack: Path, to: str) -> None:
    """Each string is heard once, from one system, so that no trial gives away another."""
    interpreter = Pipeline(to=to, pack=pack, timing="natural")
    systems = {
        "Baseline": interpreter.replace(prosody="off"),
        "Duration": interpreter.replace(prosody="duration"),
        "Duration and power": interpreter,
        **({"Neural voice": interpreter.replace(voice=VOICES[to])} if to in VOICES else {}),
        "The corpus": None,
    }
    trials = []
    for row, (system, pipeline) in zip(rows, cycle(systems.items())):
        if pipeline:
            said = [result.speech for result in pipeline.start(row.audio) if result.speech]
            parts = [resample(speech.samples, speech.rate, RATE) for speech in said]
        else:
            parts = [load(row.target_audio)]
        if parts:
            words = parse_line(row.text, "en").words
            trials.append(trial(system, words, np.concatenate(parts)))
    write_page(path, trials)


def trial(system, words, samples):
    samples = np.pad(0.7 * samples / np.abs(samples).max(), RATE // 5)
    return {
        "system": system,
        "digits": [word.text for word in words],
        "stressed": next((n for n, word in enumerate(words) if word.stressed), -1),
        "sound": base64(audio_bytes(samples, RATE, "flac")),
    }


def write_page(path: Path, trials) -> None:
    data = json.dumps(trials).replace("<", "\\u003c")
    path.write_text(TEMPLATE.read_text("utf-8").replace("[/* trials */]", data), "utf-8")
