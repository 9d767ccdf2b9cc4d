"""How quickly the editor opens, scrolls and answers keys with an hour's recording.

    python benchmarks/editor.py DATA [--minutes 60]

The document is made up: news sentences in English and French, four seconds each, over silence.
Times are wall-clock seconds, with the CPU seconds of the page's main thread and of the server.
It needs Chromium, and Linux.
"""

import argparse
import gzip
import json
import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from endpoints import serving, usage
from playwright.sync_api import sync_playwright

from vivavoce.audio.encode import write_audio
from vivavoce.document import Document, Flag, Media, Profile, Sentence
from vivavoce.formats.document import write_document
from vivavoce.protocols import RATE
from vivavoce.server.files.records import FILES, JobOptions, JobRecord
from vivavoce.text.marks import make_line, plain_line

SLOT_S = 4
JOB = "0" * 24
SCROLL = """async () => {
  const [list, times] = [document.querySelector(".rows"), []];
  for (let frame = 0; frame < 240; frame++) {
    list.scrollTop += 120;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def line(text, language, start):
    words = plain_line(text, language).words[:14]
    times = np.linspace(start, start + SLOT_S - 0.5, len(words) + 1).tolist()
    profile = Profile((0.1,), (0.2,), (0.3,))
    timed = (replace(w, start=times[i], end=times[i + 1]) for i, w in enumerate(words))
    return make_line((replace(word, profile=profile) for word in timed), language)


def store_job(folder, data, seconds):
    with gzip.open(data / "text" / "ntrex.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = list(islice(cycle(map(json.loads, file)), seconds // SLOT_S))
    sentences = tuple(
        Sentence(
            line(row["text"], "en", index * SLOT_S),
            line(row["translations"]["fr"], "fr", index * SLOT_S),
            id=index + 1,
            flags=(Flag.NUMBER,) * (index % 20 == 7),
        )
        for index, row in enumerate(rows)
    )
    document = Document(Media("talk.wav", seconds), sentences=sentences)
    write_document(folder / FILES / "talk.fr.json", document)
    write_audio(folder / "source.wav", [np.zeros(RATE, np.float32)] * seconds, RATE)
    for name in ("talk.wav", "talk.fr.wav"):
        (folder / FILES / name).hardlink_to(folder / "source.wav")
    names = {"name": "talk.wav", "input": "talk.wav", "recording": "talk.wav"}
    facts = {"document": "talk.fr.json", "picture": False, "state": "done", "revision": 1}
    job = JobRecord(id=JOB, options=JobOptions(to="fr"), **names, **facts)
    (folder / "job.json").write_text(job.model_dump_json())


def measure(page, url, pid):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def costs():
        metrics = session.send("Performance.getMetrics")["metrics"]
        main_s = next(one["value"] for one in metrics if one["name"] == "TaskDuration")
        return np.array([time.perf_counter(), main_s, usage(pid)[1]])

    def timed(name, work, count=1):
        before, result = costs(), work()
        print(name, "{:.3f} s (page {:.3f}, server {:.3f})".format(*(costs() - before) / count))
        return result

    def open_job():
        page.evaluate(f"location.hash = 'files/{JOB}'")
        page.wait_for_selector(".rows > li")
        page.evaluate("new Promise(requestAnimationFrame)")

    page.goto(f"{url}#files")
    page.wait_for_selector(".jobs > li")
    timed("Open, first time since the server started:", open_job)
    page.wait_for_selector(".target .wave")
    page.go_back()
    timed("Open again:", open_job)
    page.wait_for_selector(".target .wave")
    gaps = np.diff(timed("A frame of scrolling:", lambda: page.evaluate(SCROLL), 240))
    print(f"Between frames: median {statistics.median(gaps):.0f} ms, longest {max(gaps):.0f} ms")
    timed("Next sentence:", lambda: [page.keyboard.press("ArrowDown") for _ in range(50)], 50)
    page.keyboard.press("Enter")
    timed("A typed letter:", lambda: page.keyboard.type("a" * 50), 50)
    page.keyboard.press("Escape")
    page.keyboard.press("Control+f")
    timed("A letter of a search:", lambda: page.keyboard.type("the gov"), 7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store_job(Path(folder, "jobs", JOB), given.data, 60 * given.minutes)
        with serving(["--data", folder]) as (url, pid), sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            measure(browser.new_page(viewport={"width": 1366, "height": 800}), url, pid)


if __name__ == "__main__":
    main()
