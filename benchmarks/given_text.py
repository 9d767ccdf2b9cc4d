"""A person's own text against joined recordings: `--translation` and `--script`.

    python benchmarks/given_text.py DATA CACHE translation|stress|script|length [--tuning]

What is heard in each recording is kept in CACHE. The weights of the alignment were chosen on the
`--tuning` part, which the figures leave out.
"""

import argparse
import json
import logging
import random
import resource
import tempfile
import time
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
from joined import trimmed
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.decode import load
from vivavoce.document import Flag, Sentence
from vivavoce.formats.document import read_document, write_document
from vivavoce.formats.subtitles.subrip import clock
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE, Clip
from vivavoce.text.marks import parse_line, plain_text, strip_marks
from vivavoce.text.words import bare


class Folder:
    """The pipeline's cache, so that a recording is recognised once."""

    def __init__(self, path):
        self.path = path

    def get(self, key):
        return (self.path / key).read_bytes() if (self.path / key).exists() else None

    def put(self, key, value):
        (self.path / key).write_bytes(value)


@cache
def pipeline():
    return Pipeline(quality="fast")


def rows_of(corpus):
    manifest = (arguments.data / corpus / "manifest.jsonl").read_text("utf-8")
    return [json.loads(line) | {"corpus": corpus} for line in manifest.splitlines()]


def joined(rows, trim=True):
    """The clips with pauses of 0.25 to 0.9 s, and when each starts and ends."""
    chance, parts, spans, at = random.Random(0), [], [], 0
    for row in rows:
        samples = load(arguments.data / row["corpus"] / row["audio"])
        gap = np.zeros(round(chance.uniform(0.25, 0.9) * RATE), np.float32)
        parts += [gap, samples := trimmed(samples) if trim else samples]
        spans.append(((at := at + len(gap)) / RATE, (at := at + len(samples)) / RATE))
    return Clip(np.concatenate([*parts, gap])), spans


def heard(name, rows):
    clip, spans = joined(rows)
    if not (path := arguments.cache / f"{name}.json").exists():
        write_document(path, pipeline().replace(language=rows[0]["language"]).run(clip))
    return read_document(path).sentences, spans


def recordings():
    part = "tuning" if arguments.tuning else "test"
    dubbing, dialogue = rows_of("dubbing"), rows_of("dialogue")
    dubbing = dubbing[:15] if arguments.tuning else dubbing[15:]
    dialogue = dialogue[:100] if arguments.tuning else dialogue[400:600]
    yield "dubbing", dubbing, ["en"], *heard(f"dubbing-{part}", dubbing)
    yield "dialogue", dialogue, ["en", "de", "fr"], *heard(f"dialogue-{part}", dialogue)


def typed(rows, spans, to, spare, seed):
    """Cues as a person might give them. Each word has the index of its clip, or None if extra.

    Of the lines, 5% are missing, 3% extra, 10% merged, and long ones split; times err by 0.3 s.
    """
    chance, cues = random.Random(seed), []
    for index, (row, (start, end)) in enumerate(zip(rows, spans, strict=True)):
        words = [(word, index) for word in row["translations"].get(to, "").split()]
        if not words or chance.random() < 0.05:
            continue
        count = max(1 + len(words) // 14, 1 + (len(words) > 3 and chance.random() < 0.1))
        times = np.linspace(
            start + chance.uniform(-0.3, 0.3), end + chance.uniform(-0.3, 0.3), count + 1
        )
        for part in range(count):
            own = words[part * len(words) // count : (part + 1) * len(words) // count]
            if cues and not part and chance.random() < 0.1 and times[0] - cues[-1][1] < 1:
                cues[-1] = (cues[-1][0], times[1], cues[-1][2] + own)
            else:
                cues.append((max(0, times[part]), times[part + 1], own))
        if chance.random() < 0.03:
            extra = [(word, None) for word in chance.choice(spare).split()[:8]]
            cues.append((times[-1], times[-1] + 0.25, extra))
    return cues


def saved(cues, folder, timed):
    texts = [" ".join(word for word, _ in words) for _, _, words in cues]
    if timed:
        texts = [
            f"{clock(a, ',')} --> {clock(b, ',')}\n{t}\n"
            for (a, b, _), t in zip(cues, texts, strict=True)
        ]
    (path := Path(folder, "given.srt" if timed else "given.txt")).write_text(
        "\n".join(texts), "utf-8"
    )
    return path


def letters(text):
    return [character for character in text if character.isalnum()]


def placement(cues, spans, sentences):
    """A line is right if most of its letters are in sentences that were said in its clip."""
    given = [(c, clip) for _, _, words in cues for word, clip in words for c in letters(word)]
    placed = [(c, s) for s in sentences for c in letters(plain_text(s.target))]
    counts = Counter(kept=[c for c, _ in given] == [c for c, _ in placed], files=1)
    votes = {}
    for (_, clip), (_, sentence) in zip(given, placed, strict=False):
        if clip is not None:
            (a, b), source = spans[clip], sentence.source
            shared = min(b, source.end) - max(a, source.start) if source.words else -1
            votes.setdefault(clip, []).append(
                shared >= 0.5 * min(b - a, (source.end or 0) - (source.start or 0))
            )
    counts.update(lines=len(votes), right=sum(np.mean(own) > 0.5 for own in votes.values()))
    alone = {
        clip: s.source
        for (_, clip), (_, s) in zip(given, placed, strict=False)
        if not s.source.words and not s.silent
    }
    counts["in time"] = sum(
        np.mean(votes[clip]) <= 0.5
        and spans[clip][0] < (line.start + line.end) / 2 < spans[clip][1]
        for clip, line in alone.items()
        if clip is not None
    )
    extras = [
        list(run)
        for clip, run in groupby(zip(given, placed, strict=False), lambda p: p[0][1])
        if clip is None
    ]
    counts.update(extras=len(extras), apart=sum(not run[0][1][1].source.words for run in extras))
    bare_speech = [s.source for s in sentences if not s.target.words]
    for a, b in (span for clip, span in enumerate(spans) if clip not in votes):
        counts.update(missing=1, left=any(a < (s.start + s.end) / 2 < b for s in bare_speech))
    counts.update(made=sum(bool(s.source.words) for s in sentences))
    return counts


def translation():
    for name, rows, targets, sentences, spans in recordings():
        for timed in (True, False):
            counts = Counter()
            for to in targets:
                spare = [
                    r["translations"][to]
                    for r in rows_of("dialogue")[1000:]
                    if to in r["translations"]
                ]
                for seed in range(3 // len(targets)):
                    cues = typed(rows, spans, to, spare, f"{to}{seed}")
                    with tempfile.TemporaryDirectory() as folder:
                        given = pipeline().replace(to=to, translation=saved(cues, folder, timed))
                        counts += placement(
                            cues, spans, given.run(sentences, speak=False).sentences
                        )
                    counts["heard"] += len(sentences)
            print(
                f"{name}, {'subtitles' if timed else 'untimed'}: "
                f"{counts['right']} of {counts['lines']} "
                f"lines right ({counts['right'] / counts['lines']:.1%}), and "
                f"{counts['in time']} more dubbed at their cue's time; every word kept in "
                f"{counts['kept']} of {counts['files']} files; "
                f"{counts['heard']} sentences became {counts['made']}; "
                f"flagged {counts['apart']} of {counts['extras']} extra lines, "
                f"{counts['left']} of {counts['missing']} missing"
            )


def f1(found, wanted):
    """Words are paired in order by their spelling."""
    steps = Levenshtein.opcodes(*([bare(w.text) for w in words] for words in (found, wanted)))
    pairs = (
        pair
        for step in steps
        for pair in zip(
            found[step.src_start : step.src_end],
            wanted[step.dest_start : step.dest_end],
            strict=False,
        )
    )
    hits = sum(a.stressed and b.stressed for a, b in pairs)
    return 2 * hits / sum(word.stressed for word in (*found, *wanted))


def takes():
    return [row for row in rows_of("emphasis") if row["speaker"] == "en_male"]


def stress():
    """The stressed takes of one word, with their translations given without marks."""
    rows = [row for row in takes() if row["condition"] == "emphatic" and row["sentence"][0] != "E"]
    sentences, _ = heard("emphasis", rows)
    wanted = [word for row in rows for word in parse_line(row["text"], "en").words]
    found = [word for sentence in sentences for word in sentence.source.words]
    print(f"source, {len(rows)} takes: F1 {f1(found, wanted):.2f}")
    for to in ("fr", "de"):
        marked = [row["translations"][to] for row in rows]
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "given.txt")).write_text(
                "\n".join(map(strip_marks, marked)), "utf-8"
            )
            done = pipeline().replace(to=to, translation=path).run(sentences, speak=False)
        wanted = [word for text in marked for word in parse_line(text, to).words]
        print(f"{to}: F1 {f1([w for s in done.sentences for w in s.target.words], wanted):.2f}")


def script():
    """5% of the words are replaced and 5% left out, and two sentences are added."""
    rows = [row for row in takes() if "word_times" in row]
    clip, spans = joined(rows, trim=False)
    words = [
        (text, start + times[0])
        for row, (start, _) in zip(rows, spans, strict=True)
        if len(texts := strip_marks(row["text"]).split()) == len(row["word_times"])
        for text, times in zip(texts, row["word_times"], strict=True)
    ]
    errors, flagged, total = [], 0, 0
    for seed in range(3):
        chance, given = random.Random(seed), []
        for text, start in words:
            if (luck := chance.random()) > 0.05:
                given.append(
                    (chance.choice(words)[0].strip(".?!,"), None) if luck < 0.1 else (text, start)
                )
        stops = [index + 1 for index, (text, _) in enumerate(given) if text.endswith(".")]
        for at in sorted(chance.sample(stops, 2), reverse=True):
            given[at:at] = [
                (text, None) for text in ["Nobody", "ever", "read", "this", "sentence", "aloud."]
            ]
        with tempfile.TemporaryDirectory() as folder:
            text = "".join(word + chance.choice("      \n") for word, _ in given)
            (path := Path(folder, "script.txt")).write_text(text, "utf-8")
            done = (
                pipeline()
                .replace(language="en", script=path)
                .run(clip, cache=Folder(arguments.cache))
            )
        found = [word for sentence in done.sentences for word in sentence.source.words]
        for text, start in given:
            if start is not None:  # A true word that is missing counts as an error of 10 s.
                errors.append(
                    min((abs(w.start - start) for w in found if w.text == text), default=10)
                )
        flagged += sum(Flag.SCRIPT in sentence.flags for sentence in done.sentences)
        total += len(done.sentences)
    print(
        f"{len(errors)} word starts: median error {np.median(errors) * 1000:.0f} ms, "
        f"{np.mean(np.array(errors) <= 0.1):.1%} within 100 ms; "
        f"{flagged} of {total} sentences flagged"
    )


def length():
    """Transcripts with made-up times stand for speech, so only the work after listening counts."""
    rows = [row for row in rows_of("dialogue") if "en" in row["translations"]]
    for count in (10, 300, 600, 1200):
        sentences, at = [], 0.0
        for row in rows[:count]:
            end = at + len(row["text"]) / 15
            sentences.append(Sentence(replace(parse_line(row["text"], "cs"), start=at, end=end)))
            at = end + 0.5
        with tempfile.TemporaryDirectory() as folder:
            text = "\n".join(row["translations"]["en"] for row in rows[:count])
            (path := Path(folder, "given.txt")).write_text(text, "utf-8")
            began = time.process_time()
            pipeline().replace(to="en", translation=path).run(sentences, speak=False)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{at / 60:.0f} min: {time.process_time() - began:.1f} CPU s, peak {peak_mb:.0f} MB")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("cache", type=Path)
parser.add_argument("measure", choices=["translation", "stress", "script", "length"])
parser.add_argument("--tuning", action="store_true")

if __name__ == "__main__":
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)
    globals()[arguments.measure]()
