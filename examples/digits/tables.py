"""The paper's tables, for a digit interpreter on rows that it was not trained on."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.decode import load, resample
from vivavoce.backends.whisper import engine
from vivavoce.evaluate.metrics.prosody import MeasuredSpeech, rises
from vivavoce.formats.corpus import Row
from vivavoce.formats.pack import Pack
from vivavoce.packs.words.acoustic.state_prosody import measure, median_level_db, reading
from vivavoce.packs.words.acoustic.word_models import HOP_S
from vivavoce.packs.words.recognizer import WordRecognizer
from vivavoce.packs.words.train.aligner import Aligner, example
from vivavoce.packs.words.train.takes import WordTake
from vivavoce.pipeline import Pipeline
from vivavoce.prosody.mapper import Mapper
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import parse_line
from vivavoce.text.meaning.numbers import to_digits

# Whisper may write a digit as it sounds.
KANA = [
    "ゼロ|ぜろ",
    "イチ|いち",
    "ニ|に",
    "サン|さん",
    "ヨン|よん",
    "ゴ|ご",
    "ロク|ろく",
    "ナナ|なな",
    "ハチ|はち",
    "キュウ?|きゅう?",
]


def rmse(rows: list[Row], folder: Path, to: str) -> None:
    """Figures 3 and 4: the mapped frames and power of each state, against the reference's.

    The baseline is the voice's neutral reading of the word in its place. In every reading, power is
    relative to the string's median word.
    """
    pack = Pack.open(folder)
    recognizer, mapper = WordRecognizer(pack.part("recognizer")), Mapper.load(pack.part("prosody"))
    aligner, squares, misheard = Aligner.load(pack.part("voice")), defaultdict(list), 0
    models = aligner.norms.models
    for row in rows:
        (utterance,) = recognizer.recognize([Clip(load(row.audio))])
        heard, wanted = utterance.sentence.source.words, parse_line(row.text, "en").words
        if [word.text for word in heard] != [word.text for word in wanted]:
            misheard += 1
            continue
        take = WordTake(row, parse_line(row.translations[to], to).words, load(row.target_audio))
        said = example(take, aligner.vocabulary)
        measured = measure(
            models, models.align(said.frames, said.words), said.frames, said.power_db
        )
        neutrals = aligner.norms.neutrals(measured)
        mapped = map(reading, neutrals, map(mapper, heard, take.words))
        readings = ([word.states for word in measured], neutrals, list(mapped))
        levelled = ([s - [0, median_level_db(own), 0, 0] for s in own] for own in readings)
        for source, target, reference, *both in zip(heard, take.words, *levelled, strict=True):
            found = []
            for states in both:
                by_state = np.mean((states - reference)[:, :2] ** 2, axis=0)
                found.append([*by_state, *(_whole(states) - _whole(reference)) ** 2])
            for key in (source.text, "all", *["stressed"] * target.stressed):
                squares[key].append(found)
    print(f"\nRMSE, baseline -> mapped ({misheard} of {len(rows)} strings misheard and left out)")
    print("word | count | state frames | state dB | word ms | word dB")
    for key in filter(squares.__contains__, (*recognizer.words, "all", "stressed")):
        columns = np.sqrt(np.mean(squares[key], axis=0)).T
        print(key, len(squares[key]), *(f"{a:.2f} -> {b:.2f}" for a, b in columns), sep=" | ")


def _whole(states):
    """A word's milliseconds and its mean power."""
    power = np.average(10 ** (states[:, 1] / 10), weights=states[:, 0])
    return np.array([1000 * HOP_S * states[:, 0].sum(), 10 * np.log10(power)])


def stress(rows: list[Row], folder: Path, to: str, voice: str | None = None) -> None:
    """Figure 5, with a measure of the audio in the listeners' place, through the whole pipeline.

    The stress is found if the marked digit rises most over the neutral reading, and by one cue at
    least: 30% longer or 3 dB louder.
    """
    pipeline, hits = Pipeline(to=to, pack=folder, timing="natural", voice=voice), defaultdict(list)
    prosodies = ("off", "full") if voice else ("off", "duration", "full")
    for row in rows:
        wanted = parse_line(row.translations[to], to).words
        readings = {}
        for prosody in prosodies:
            results = [r for r in pipeline.replace(prosody=prosody).start(row.audio) if r.speech]
            parts = [
                MeasuredSpeech.of(r.speech.samples, r.speech.rate, r.speech.line) for r in results
            ]
            readings[prosody] = MeasuredSpeech.joined(parts, to)
        for prosody, spoken in readings.items():
            right = [w.text for w in spoken.line.words] == [w.text for w in wanted]
            rise = rises(spoken.measures, readings["off"].measures).sum(axis=1)
            found = [index for index, cues in enumerate(rise) if cues == rise.max() >= 1]
            marked = [index for index, word in enumerate(wanted) if word.stressed]
            hits[prosody, bool(marked)].append(right and found == marked)
    print(f"\n{voice or 'pack voice'} | stressed digit found | neutral string kept neutral")
    for prosody in prosodies:
        print(
            prosody,
            *(f"{sum(h)} of {len(h)}" for h in (hits[prosody, True], hits[prosody, False])),
            sep=" | ",
        )


def intelligibility(rows: list[Row], folder: Path, to: str) -> None:
    """Whisper small listens to the interpreter, and to the recordings that taught its voice.

    It decodes greedily, without the pipeline's guards against song and noise.
    """
    interpreter = Pipeline(to=to, pack=folder, timing="natural")
    listener, counts = engine.Whisper.load("small"), defaultdict(list)

    def digits(text: str) -> str:
        for digit, kana in enumerate(KANA if to == "ja" else ()):
            text = re.sub(f"(?:{kana})ー?", f" {digit} ", text)
        words = parse_line(text, to).words
        return " ".join(c for w in words for c in to_digits(w.text, to, lone=True) if c.isalnum())

    for row in rows:
        said = [
            resample(r.speech.samples, r.speech.rate, RATE)
            for r in interpreter.start(row.audio)
            if r.speech
        ]
        sounds = {
            "interpreter": np.concatenate([np.zeros(RATE // 10), *said]),
            "reference": load(row.target_audio),
        }
        for name, samples in sounds.items():
            encoding = listener.encoder.encode(
                listener.encoder.features(samples.astype(np.float32))
            )
            ((best, *_),) = listener.decode(encoding, to, [engine.DecodingTask("transcribe")])
            text = listener.vocabulary.text(best.tokens).replace("*", "")
            wanted, heard = digits(row.translations[to]).split(), digits(text).split()
            counts[name].append((Levenshtein.distance(wanted, heard), len(wanted)))
    print("\nWhisper small on | digits right")
    for name, (wrong, total) in ((name, np.sum(own, axis=0)) for name, own in counts.items()):
        print(f"{name} | {100 - 100 * wrong / total:.1f}% of {total}")
