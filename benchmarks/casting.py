"""How many people keep their voice over five episodes, and get one of their own gender.

    python benchmarks/casting.py CORPORA [--series 6] [--music]

Each series has four people, of whom three speak in an episode, in a random order, for about 12 s
each. Their turns are given, so this measures casting and not diarization. The voiceprints were
trained on none of these people.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from joined import join
from scenes import MUSIC

from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.audio.noise import mix
from vivavoce.document import Document, Line, Media, Sentence
from vivavoce.formats.corpus import read_corpus
from vivavoce.models.catalogue import catalogue
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.text.marks import parse_line

EPISODES = 5
WOMEN = {"cs_small", "1998", "3080", "3331", "367", "533"}  # model-labelled


def episode(people, takes, number, rng):
    clips, labels = [], []
    for label, person in zip("ABC", rng.permutation(people), strict=False):
        own = np.concatenate([load(path) for path in takes[person][number::EPISODES][:5]])
        clips.append(own[: 12 * RATE])
        labels.append((label, str(person)))
    return join(clips), labels


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--series", type=int, default=6)
    parser.add_argument("--music", action="store_true", help="10 dB under the speech")
    settings = parser.parse_args()
    takes, rng = defaultdict(list), np.random.default_rng(0)
    for name in ("librispeech", "dialogue"):
        for row in read_corpus(settings.corpora / name):
            takes[row.speaker].append(row.audio)
    pieces = [load(settings.corpora / "music" / f"{name}.opus") for name in MUSIC["test"]]
    genders = {model.name: model.details.get("gender") for model in catalogue("voice")}
    pipeline, word, counts = Pipeline(to="en", quality="fast"), parse_line("Yes.", "en"), Counter()
    for _ in range(settings.series):
        people, voices = rng.choice(sorted(takes), 4, replace=False), defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            for number in range(EPISODES):
                sound, labels = episode(people, takes, number, rng)
                samples = (
                    mix(sound.samples, pieces[number], 10, rng) if settings.music else sound.samples
                )
                write_audio(path := Path(folder, f"{number}.wav"), samples, RATE)
                turns = zip(labels, sound.spans, strict=True)
                sentences = [
                    Sentence(Line("de", "", *span), word, speaker=label)
                    for (label, _), span in turns
                ]
                run = pipeline.replace(cast=Path(folder, "cast.json")).dub(
                    Document(sentences=tuple(sentences)), media=Media(str(path))
                )
                list(run)
                for label, person in labels:
                    voices[person].append(run.document.speakers[label].voice)
        for person, own in voices.items():
            wrong = sum((genders[voice] == "f") != (person in WOMEN) for voice in own)
            counts.update(people=1, kept=len(set(own)) == 1, appearances=len(own), wrong=wrong)
            if wrong or len(set(own)) > 1:
                print(f"  {person}: {', '.join(own)}")
    print("{kept} of {people} people keep one voice".format_map(counts))
    print(
        "{wrong} of {appearances} appearances have a voice of the other gender".format_map(counts)
    )


if __name__ == "__main__":
    main()
