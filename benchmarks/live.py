"""The live interpreter, as a client hears it: lag, accuracy, endurance and priority.

    python benchmarks/live.py DATA [--corpus prompts] [--language fr] [--turns 30] [--minutes 30]
                                   [--work lag accuracy crowd endurance] [--hurry] [OPTIONS]

It starts `vivavoce serve OPTIONS`, and speaks clips of 2 to 8 s to it in real time. Lag runs from
the last sample of speech to the first of translated sound. Memory is read from /proc, on Linux.
`--hurry` sends each turn at once: quick for accuracy and endurance, but lag then means little.
"""

import argparse
import asyncio
import itertools
import json
import random
import sys
import time
from collections import Counter
from pathlib import Path

import httpx2
import numpy as np
from endpoints import serving, usage
from websockets.asyncio.client import connect

from vivavoce.audio.decode import load, probe
from vivavoce.audio.encode import audio_bytes
from vivavoce.evaluate.metrics.text import errors
from vivavoce.formats.corpus import read_corpus
from vivavoce.protocols import RATE
from vivavoce.server.pcm import to_pcm
from vivavoce.text.concepts import unmarked
from vivavoce.text.languages import language as facts

FRAME = RATE // 50


def trimmed(row):
    """The clip up to its last 20 ms that are within 30 dB of the loudest."""
    samples = load(row.audio)
    power = np.add.reduceat(samples**2, np.arange(0, len(samples), FRAME))
    return samples[: FRAME * (np.flatnonzero(power > power.max() / 1000)[-1] + 1)]


async def turn(socket, speech, hurry=False):
    """Speak, and keep silent until all is answered. Returns the lag and the words heard."""
    firsts, texts, open_turns = [], [], 0  # when each sentence's sound began to come

    async def receive():
        nonlocal open_turns
        async for message in socket:
            if isinstance(message, bytes):
                firsts.extend([time.perf_counter()] * (len(firsts) < len(texts)))
            elif (event := json.loads(message))["type"] == "sentence":
                texts.append(unmarked(event["sentence"]["source"]["text"]))
            elif event["type"] == "turn":
                open_turns += {"started": 1, "done": -1}.get(event["state"], 0)

    receiver, began = asyncio.create_task(receive()), time.perf_counter()
    if hurry:
        await socket.send(to_pcm(speech) + bytes(2 * RATE))
        while open_turns or not (texts or time.perf_counter() > began + 30):
            await asyncio.sleep(0.05)
    else:
        for at in itertools.count(0, FRAME):
            await asyncio.sleep(began + (at + FRAME) / RATE - time.perf_counter())
            await socket.send(to_pcm(speech[at : at + FRAME]) or bytes(2 * FRAME))
            if at > len(speech) + RATE // 2 and not open_turns:
                break
    receiver.cancel()
    ended = began if hurry else began + len(speech) / RATE
    return next((at for at in firsts if at > ended), np.nan) - ended, " ".join(texts)


def lags(turns):
    known = [lag for lag, _ in turns if not np.isnan(lag)]
    median, worst = np.quantile(known or [np.nan], [0.5, 0.95])
    return f"median {median:.2f} s, 95th percentile {worst:.2f} s ({len(known)} of {len(turns)})"


def error_rate(rows, texts):
    unit = "word" if facts(rows[0].language).spaced else "character"
    pairs = zip(rows, texts, strict=True)
    edits, length = np.sum([errors(unmarked(r.text), t, r.language, unit) for r, t in pairs], 0)
    return f"{100 * edits / length:.1f}%"


async def crowd(client, socket, rows):
    """Twenty uploads of 30 s at once, and live turns that each begin while they are worked on."""
    talk = audio_bytes(np.concatenate([load(row.audio) for row in rows[:15]])[: 30 * RATE], RATE)
    fields = {"files": {"file": ("talk.wav", talk)}, "data": {"language": rows[0].language}}
    uploads = asyncio.gather(*(client.post("v1/audio/translations", **fields) for _ in range(20)))
    turns = []
    for row in rows[:5]:
        await asyncio.sleep(1.5)
        turns.append(await turn(socket, trimmed(row)))
    print(f"Lag in a crowd: {lags(turns)}; uploads outlasted the turns: {not uploads.done()}")
    print(f"Their statuses: {dict(Counter(answer.status_code for answer in await uploads))}")


async def endurance(socket, rows, arguments, pid):
    clips = itertools.cycle(map(trimmed, rows))
    for part in range(1, 7):
        turns, (_, cpu_s), spoken_s = [], usage(pid), 0
        while spoken_s < arguments.minutes * 10:
            turns.append(await turn(socket, speech := next(clips), arguments.hurry))
            spoken_s += len(speech) / RATE + 1
        megabytes, now_s = usage(pid)
        print(
            f"To minute {part * arguments.minutes / 6:g}: {lags(turns)}; {megabytes:.0f} MB; "
            f"{(now_s - cpu_s) / len(turns):.2f} CPU s a turn"
        )


async def measure(url, pid, rows, arguments):
    address = f"ws{url[4:]}v1/live?from={arguments.language}&to=en"
    client = httpx2.AsyncClient(base_url=url, timeout=None, trust_env=False)
    async with client, connect(address, proxy=None, ping_interval=None) as socket:
        print(json.loads(await socket.recv())["models"])
        chosen = rows[: arguments.turns]
        if {"lag", "accuracy"} & set(arguments.work):
            turns = [await turn(socket, trimmed(row), arguments.hurry) for row in chosen]
            print(f"Lag: {lags(turns)}; each: {[round(lag, 2) for lag, _ in turns]}")
        if "accuracy" in arguments.work:
            files = [{"file": (row.audio.name, row.audio.read_bytes())} for row in chosen]
            data = {"language": arguments.language}
            answers = [
                await client.post("v1/audio/transcriptions", files=f, data=data) for f in files
            ]
            live, filed = [text for _, text in turns], [answer.json()["text"] for answer in answers]
            print(f"Errors: live {error_rate(chosen, live)}, file {error_rate(chosen, filed)}")
        if "crowd" in arguments.work:
            await crowd(client, socket, rows)
        if "endurance" in arguments.work:
            await endurance(socket, rows, arguments, pid)


def main():
    sys.stdout.reconfigure(line_buffering=True)  # A long run shows its parts as they end.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="prompts")
    parser.add_argument("--language", default="fr")
    parser.add_argument("--turns", type=int, default=30)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--hurry", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", nargs="+", default=["lag", "accuracy", "crowd", "endurance"])
    arguments, options = parser.parse_known_args()
    rows = read_corpus(arguments.data / arguments.corpus)
    rows = [
        r for r in rows if r.language == arguments.language and 2 <= probe(r.audio).duration <= 8
    ]
    random.Random(arguments.seed).shuffle(rows)
    with serving(options) as (url, pid):
        asyncio.run(measure(url, pid, rows, arguments))


if __name__ == "__main__":
    main()
