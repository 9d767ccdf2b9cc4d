"""How long one edit takes to reach the sound file of a long dub, in a process that is warm.

    python benchmarks/edit.py CORPORA [--minutes 30] [--mono] [--keep FOLDER]

The recording repeats a scene of dialogue over stereo music at 48 kHz, or alone at 16 kHz.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from scenes import MUSIC, over_music, scenes

from vivavoce.audio.encode import MONO, write_audio
from vivavoce.document import Media
from vivavoce.formats.document import read_document, write_document
from vivavoce.jobs.render import render, save_edits
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE


def prepare(path, pipeline, settings):
    (scene,) = scenes(settings.corpora, "dialogue", "test", 1)
    document, seconds = pipeline.revise(scene.document, {}), len(scene.speech) / RATE
    music = settings.corpora / "music" / f"{MUSIC['test'][0]}.opus"
    form = (RATE, MONO) if settings.mono else (48_000, ("FL", "FR"))
    sound = scene.speech if settings.mono else sum(over_music(scene, music))
    repeats, sentences = round(60 * settings.minutes / seconds), []
    write_audio(path.with_name("talk.wav"), [sound] * repeats, *form)
    for number in range(repeats):
        for sentence in document.sentences:  # A slightly other gain makes each its own speech.
            delivery = replace(sentence.source.delivery, gain_db=number / 100)
            source = replace(sentence.source.shifted(number * seconds), delivery=delivery)
            sentences.append(replace(sentence, source=source, id=len(sentences) + 1))
    media = Media("talk.wav", repeats * seconds)
    write_document(path, replace(document, media=media, sentences=tuple(sentences)))
    timed("The first dub", lambda: render(path, pipeline, "wav,srt"))


def timed(name, work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s, {peak_mb:.0f} MB so far", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--mono", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder in which the first dub is kept")
    settings, pipeline = parser.parse_args(), Pipeline(to="en", quality="fast")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(settings.keep or folder, "talk.en.json")
        if not path.exists():
            prepare(path, pipeline, settings)
        for count in range(2, 5):
            document = read_document(path)
            sentences, middle = list(document.sentences), len(document.sentences) // 2
            target = replace(sentences[middle].target, text=f"I saw {count} of them.")
            sentences[middle] = replace(sentences[middle], target=target)
            save_edits(path, replace(document, sentences=tuple(sentences)))
            timed(f"An edit among {len(sentences)} sentences", lambda: render(path, pipeline))


if __name__ == "__main__":
    main()
