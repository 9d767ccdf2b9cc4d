"""Measures the voices: how well they are understood, how exactly steered, and at what cost.

python benchmarks/voices.py understood DATA [--languages ja,zh] [--voice NAME,NAME] [--pace 1.35]
python benchmarks/voices.py steered DATA [--voice NAME]
python benchmarks/voices.py cost DATA --voice en_US-ljspeech-medium.onnx
"""

import argparse
import gzip
import json
import random
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import resample
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.document import Delivery, Profile, Speaker
from vivavoce.evaluate.metrics.prosody import measure_words
from vivavoce.evaluate.metrics.text import errors
from vivavoce.pipeline import Pipeline
from vivavoce.prosody.transfer import style
from vivavoce.protocols import RATE, Clip
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, plain_line, plain_text, strip_marks
from vivavoce.text.words import bare


def sentences(settings, tag, draw=0):
    """mExpresso's, or Tatoeba's for Japanese. Italian and Portuguese have model-written ones."""
    if tag in ("it", "pt"):
        rows = Path(__file__).with_suffix(".tsv").read_text(encoding="utf-8").splitlines()
        texts = [row[3:] for row in rows if row.startswith(tag)]
    elif tag == "ja":
        with gzip.open(settings.data / "text/tatoeba.en-ja.tsv.gz", "rt", encoding="utf-8") as file:
            texts = [row.split("\t")[1] for row in file]
    else:
        with (settings.data / "text/mexpresso.jsonl").open(encoding="utf-8") as file:
            rows = [json.loads(row) for row in file]
        texts = [(row["translations"] | {"en": row["text"]}).get(tag, "") for row in rows]
    shortest, longest = (30, 70) if language(tag).spaced else (12, 24)
    texts = sorted({text.replace("*", "") for text in texts if shortest <= len(text) <= longest})
    chosen = random.Random(settings.seed + draw).sample(texts, min(settings.count, len(texts)))
    return [plain_line(strip_marks(text), tag) for text in chosen]


def longest_changed(line, **changes):
    words = list(line.words)
    index = max(range(len(words)), key=lambda index: len(bare(words[index].text)))
    words[index] = replace(words[index], **changes)
    return index, make_line(words, line.language)


def understood(settings):
    """Each voice of a language reads other sentences, the same ones in each condition."""
    pipeline, recognizer = Pipeline(), WhisperRecognizer(Whisper.load("small"))
    names = settings.voice.split(",") if settings.voice else [None]
    for tag, (draw, name) in product(settings.languages.split(","), enumerate(names)):
        voice = pipeline.voice(tag, Speaker(voice=name))
        unit = "word" if language(tag).spaced else "character"

        def clip(line, voice=voice):
            delivery = Delivery(settings.pace, range_st=settings.range)
            speech = voice.speak(replace(line, delivery=delivery), settings.pitch)
            return Clip(np.pad(resample(speech.samples, speech.rate, RATE), RATE // 10))

        for condition in settings.conditions.split(","):
            lines = sentences(settings, tag, draw)
            if condition == "stressed":
                lines = [style(longest_changed(line, emphasis=1.0)[1]) for line in lines]
            counts, utterances = [], recognizer.recognize(list(map(clip, lines)), tag)
            for line, utterance in zip(lines, utterances, strict=True):
                heard = plain_text(utterance.sentence.source)
                counts.append(errors(plain_text(line), heard, tag, unit))
                if counts[-1][0]:
                    print(f"    {line.text} -> {heard}")
            wrong, total = np.sum(counts, axis=0)
            share = f"{wrong / total:.1%}, {wrong} of {total} {unit}s"
            print(f"{tag} {voice.name} {condition}: {share}", flush=True)


def steered(settings):
    voice = Pipeline().voice("en", Speaker(voice=settings.voice))
    changes = []
    for line in sentences(settings, "en"):
        index, asked = longest_changed(line, profile=Profile((np.log(1.3),), (3.0,), (2.0,)))
        before, after = (
            measure_words(speech.samples, speech.rate, speech.line.words)[index]
            for speech in map(voice.speak, (line, asked))
        )
        changes.append([after[0] / before[0], *(after - before)[1:]])
    print(f"{voice.name}, asked for x1.3, 3 dB, 2 st. Quartiles:")
    print(np.nanpercentile(changes, [25, 50, 75], axis=0).T.round(2))


def cost(settings):
    """CPU time against stock Piper, each on one thread."""
    import onnxruntime
    from piper import PiperVoice

    lines = sentences(settings, "en")
    Pipeline().voice("en", Speaker(voice=settings.voice))  # converts it
    start = time.process_time()
    ours = Pipeline().voice("en", Speaker(voice=settings.voice))
    loaded = time.process_time()
    seconds = sum(len(said.samples) / said.rate for said in map(ours.speak, lines))
    report("ours", start, loaded, seconds)

    stock, options = PiperVoice.load(settings.voice), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    start = time.process_time()
    stock.session = onnxruntime.InferenceSession(settings.voice, options)
    loaded = time.process_time()
    chunks = [chunk for line in lines for chunk in stock.synthesize(line.text)]
    report("stock", start, loaded, sum(len(c.audio_float_array) / c.sample_rate for c in chunks))


def report(name, start, loaded, seconds):
    spent = time.process_time() - loaded
    print(f"{name}: load {loaded - start:.2f} s; {spent:.2f} s for {seconds:.1f} s of speech")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (understood, steered, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("data", type=Path)
    parser.add_argument("--languages", default="ja,zh,es,fr,de,it,pt")
    parser.add_argument("--conditions", default="neutral,stressed")
    parser.add_argument("--voice")
    parser.add_argument("--pace", type=float, default=1.0)
    parser.add_argument("--range", type=float, default=0.0, help="of pitch, in semitones")
    parser.add_argument("--pitch", type=float)
    parser.add_argument("--count", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1, help="0 was used in development")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
