"""The server's endpoints against the same work through the Python API.

    python benchmarks/endpoints.py DATA [--work translate transcribe speak job] [--minutes 6]

Each line gives wall-clock seconds, and CPU seconds in brackets. The recordings are French
telephone prompts, joined. Models must be cached. CPU time is read from /proc, on Linux.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import numpy as np

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes, write_audio
from vivavoce.formats.corpus import read_corpus
from vivavoce.jobs.job import run_job
from vivavoce.jobs.plan import plan_jobs
from vivavoce.jobs.render import render
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE

EDIT = "This sentence was *changed* by hand."


@contextmanager
def serving(options=()):
    """The address and process id of a new `vivavoce serve`."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-um", "vivavoce", "serve", "--port", "0", "--data", folder]
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
            try:
                yield re.search(r"http\S+", server.stdout.readline())[0], server.pid
            finally:
                server.terminate()


def usage(pid):
    """A process's resident megabytes, and its CPU seconds so far."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * 4096 / 1e6, (int(fields[11]) + int(fields[12])) / 100


def timed(pid, work):
    began, (_, cpu_s) = time.perf_counter(), usage(pid)
    work()
    return f"{time.perf_counter() - began:.2f} ({usage(pid)[1] - cpu_s:.2f})"


def recording(rows, seconds, path):
    parts, rows = [], iter(rows)
    while sum(map(len, parts)) < seconds * RATE:
        parts += [load(next(rows).audio), np.zeros(RATE // 2, np.float32)]
    write_audio(path, np.concatenate(parts)[: round(seconds * RATE)], RATE)
    return path


class Bench:
    def __init__(self, client, pid, rows, folder):
        self.client, self.pid, self.rows, self.folder = client, pid, rows, folder
        self.pipeline = Pipeline(to="en", language="fr")

    def compare(self, name, served, direct=None):
        server = timed(self.pid, served)
        print(f"{name}: server {server}" + (f", Python {timed('self', direct)}" if direct else ""))

    def ask(self, method, path, **parts):
        return self.client.request(method, path, **parts).raise_for_status()

    def listen(self, name, seconds, to="en"):
        path = recording(self.rows, seconds, self.folder / "clip.mp3")
        parts = {"files": {"file": (path.name, path.read_bytes())}, "data": {"language": "fr"}}
        endpoint = "translations" if to else "transcriptions"
        self.compare(
            f"{endpoint.title()}, {name}",
            lambda: self.ask("POST", f"v1/audio/{endpoint}", **parts),
            lambda: self.pipeline.replace(to=to, timing="natural").run(path, speak=False),
        )

    def speak(self, characters):
        text = " ".join(row.translations.get("en", "").replace("*", "") for row in self.rows)
        text = text[:characters]

        def direct():
            speech = self.pipeline.speak(text, "en")
            audio_bytes(speech.samples, speech.rate, "mp3")

        self.compare(
            f"Speech, {characters} characters",
            lambda: self.ask("POST", "v1/audio/speech", json={"input": text}),
            direct,
        )

    def job(self, minutes):
        path = recording(self.rows, 60 * minutes, self.folder / "talk.mp3")
        document, job = self.folder / "talk.en.json", ""

        def settle():
            while (state := self.ask("GET", job).json()["state"]) in ("queued", "running"):
                time.sleep(0.15)  # as the page does
            assert state == "done"

        def upload():
            nonlocal job
            files, data = {"file": (path.name, path.read_bytes())}, {"to": "en", "language": "fr"}
            job = f"v1/jobs/{self.ask('POST', 'v1/jobs', files=files, data=data).json()['id']}"
            settle()

        def translate():
            [planned] = plan_jobs([path], self.folder, self.pipeline.options, ["json", "wav"])
            run_job(self.pipeline, planned)

        def patch():
            self.ask("PATCH", f"{job}/sentences/2", json={"target": EDIT})
            settle()

        def hear():
            self.ask("PATCH", f"{job}/sentences/2", json={"stress": {0: True}})
            self.ask("GET", f"{job}/sentences/2/speech")

        def edit():
            data = json.loads(document.read_text(encoding="utf-8"))
            data["sentences"][1]["target"]["text"] = EDIT
            document.write_text(json.dumps(data), encoding="utf-8")
            render(document, self.pipeline)

        self.compare(f"A job of {minutes:g} minutes", upload, translate)
        self.compare("Opening it", lambda: self.ask("GET", f"{job}/view"))
        trace = f"{job}/trace/target?start=10&end=15"
        self.compare("A sentence's waveform", lambda: self.ask("GET", trace))
        self.compare("An edit, until the dub has it", patch, edit)
        self.compare("An edit, until it is heard", hear)
        settle()
        for kind in ("wav", "srt", "mp3", "html"):
            self.compare(f"Its {kind}", lambda kind=kind: self.ask("GET", f"{job}/files/{kind}"))


def main():
    sys.stdout.reconfigure(line_buffering=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=6)
    parser.add_argument("--work", nargs="+", default=["translate", "transcribe", "speak", "job"])
    arguments = parser.parse_args()
    rows = read_corpus(arguments.data / "prompts")
    rows = [row for row in rows if row.language == "fr" and len(row.text.split()) > 5]
    began = time.perf_counter()
    with (
        serving() as (url, pid),
        httpx2.Client(base_url=url, timeout=None, trust_env=False) as client,
        tempfile.TemporaryDirectory() as folder,
    ):
        client.get("health")
        print(f"Start to ready: {time.perf_counter() - began:.2f} ({usage(pid)[1]:.2f})")
        bench = Bench(client, pid, rows, Path(folder))
        bench.pipeline.load()
        bench.listen("5 s, as the first request", 5)
        for work, to in (("translate", "en"), ("transcribe", None)):
            if work in arguments.work:
                bench.listen("5 s", 5, to)
                bench.listen("a minute", 60, to)
        if "speak" in arguments.work:
            for characters in (60, 60, 4096):
                bench.speak(characters)
        if "job" in arguments.work:
            bench.job(arguments.minutes)


if __name__ == "__main__":
    main()
