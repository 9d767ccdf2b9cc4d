"""How long one edit takes to reach the files of a long dub.

    python benchmarks/edit.py CORPORA [--minutes 30] [--mono] [--video] [--keep FOLDER]
        [--through api cli server]

The recording repeats a scene of dialogue over stereo music at 48 kHz, or alone at 16 kHz. As a
video, it has a picture of 25 frames and 2 Mbit a second, and an edit makes the video again too.
`api` is `render` in a warm process, and `cli` is the whole command. `server` is from a request
with the edit until the job is done. Each makes three edits, of which the first loads the models.
"""

import argparse
import compileall
import heapq
import resource
import tempfile
import time
from dataclasses import replace
from fractions import Fraction
from itertools import cycle
from pathlib import Path

import av
import numpy as np
from fastapi.testclient import TestClient
from process import VIVAVOCE, measure
from scenes import MUSIC, over_music, scenes

import vivavoce
from vivavoce.audio.encode import MONO, add_track, packets, write_audio
from vivavoce.document import Media
from vivavoce.formats.document import read_document, write_document
from vivavoce.jobs.render import render, save_edits
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.server.app import create_app
from vivavoce.server.files.records import FILES, JobOptions, JobRecord

JOB = "0" * 24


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
    media = Media("talk.mp4" if settings.video else "talk.wav", repeats * seconds)
    if settings.video:
        write_film(path.with_name(media.path), [sound] * repeats, form, media.duration)
    write_document(path, replace(document, media=media, sentences=tuple(sentences)))
    timed("The first dub", lambda: render(path, pipeline, "wav,srt,video"))


def write_film(path, blocks, form, seconds):
    """The picture repeats one second of noise."""
    with av.open(path, "w") as film:
        picture = film.add_stream(
            "libx264", 25, {"bf": "0"}, width=320, height=180, bit_rate=2_000_000
        )
        sound = packets(add_track(film, "aac", *form), blocks, *form)
        noise = np.random.default_rng(0).integers(0, 256, (25, 180, 320, 3), np.uint8)
        frames = [av.VideoFrame.from_ndarray(frame, "rgb24") for frame in noise]
        second = [packet for frame in (*frames, None) for packet in picture.encode(frame)]

        def shown():
            for number, model in zip(range(round(25 * seconds)), cycle(second)):
                packet = av.Packet(bytes(model))
                packet.stream, packet.time_base = picture, Fraction(1, 25)
                packet.pts, packet.dts, packet.duration = number, number, 1
                packet.is_keyframe = model.is_keyframe
                yield packet

        for packet in heapq.merge(shown(), sound, key=lambda one: one.dts * one.time_base):
            film.mux(packet)


def timed(name, work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s, {peak_mb:.0f} MB so far", flush=True)


def new_text():
    return f"I saw {time.time_ns() // 1000 % 89 + 11} of them."


def edit(path):
    document = read_document(path)
    sentences, middle = list(document.sentences), len(document.sentences) // 2
    target = replace(sentences[middle].target, text=new_text())
    sentences[middle] = replace(sentences[middle], target=target)
    save_edits(path, replace(document, sentences=tuple(sentences)))
    return f"An edit among {len(sentences)} sentences"


def api(path, pipeline):
    for _ in range(3):
        timed(f"{edit(path)}, in Python", lambda: render(path, pipeline))


def cli(path, _):
    compileall.compile_dir(Path(vivavoce.__file__).parent, quiet=1)  # as pip does
    for _ in range(3):
        name, cost = edit(path), measure(*VIVAVOCE, "render", path)
        print("{}, as a command: {:.2f} s, {:.2f} CPU s, {:.0f} MB".format(name, *cost), flush=True)


def server(path, pipeline):
    folder, url = path.parents[1], f"/v1/jobs/{JOB}"
    names = dict.fromkeys(("name", "input", "recording"), read_document(path).media.path)
    facts = {"document": path.name, "picture": False, "state": "done", "revision": 1}
    job = JobRecord(id=JOB, options=JobOptions(to="en"), **names, **facts)
    (folder / "job.json").write_text(job.model_dump_json())
    if not (folder / "source.wav").exists():
        (folder / "source.wav").hardlink_to(path.with_name("talk.wav"))
    middle = len(read_document(path).sentences) // 2

    def correct():
        client.patch(f"{url}/sentences/{middle}", json={"target": new_text()}).raise_for_status()
        while (state := client.get(url).json()["state"]) in ("queued", "running"):
            time.sleep(0.05)
        assert state == "done"

    app = create_app(pipeline, folder.parents[1], token="benchmark")
    with TestClient(
        app, "http://localhost", headers={"Authorization": "Bearer benchmark"}
    ) as client:
        for _ in range(3):
            timed("An edit through the server", correct)


def main():
    ways = {way.__name__: way for way in (api, cli, server)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--mono", action="store_true")
    parser.add_argument("--video", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder in which the first dub is kept")
    parser.add_argument("--through", nargs="+", choices=ways, default=ways)
    settings, pipeline = parser.parse_args(), Pipeline(to="en", quality="fast")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(settings.keep or folder, "jobs", JOB, FILES, "talk.en.json")
        if not path.exists():
            prepare(path, pipeline, settings)
        for name in settings.through:
            ways[name](path, pipeline)


if __name__ == "__main__":
    main()
