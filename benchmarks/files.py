"""CPU time and peak memory of each reader and writer, on a large file and on a quarter of it.

python benchmarks/files.py
"""

import random
import resource
import tempfile
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path

from vivavoce.document import Document, Line, Profile, Sentence, Word
from vivavoce.formats.corpus import Interval, Row, read_corpus, write_corpus
from vivavoce.formats.document import read_document, write_document
from vivavoce.formats.elan import read_elan, write_elan
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.formats.report import write_report
from vivavoce.formats.subtitles import make_cues, read_subtitles, to_srt
from vivavoce.formats.table import write_table
from vivavoce.formats.text import read_sentences, to_text
from vivavoce.formats.textgrid import document_textgrid
from vivavoce.text.marks import make_line

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("abcdeéilmnorstu", k=CHANCE.randint(2, 8))) for _ in range(5000)]


def phrase(count: int = 12) -> str:
    return " ".join(CHANCE.choices(WORDS, k=count)) + "."


def line(language: str, start: float) -> Line:
    profile = Profile(*(tuple(CHANCE.random() for _ in range(3)) for _ in range(3)))
    words = (
        Word(text, start + 0.35 * n, start + 0.35 * n + 0.3, float(n == 5), profile=profile)
        for n, text in enumerate(phrase().split())
    )
    return make_line(words, language)


def documents(folder: Path, share: float) -> dict[str, Callable[[], object]]:
    """Ten hours of speech, with a sentence of 12 words every 5 s."""
    links = tuple((n, n) for n in range(12))
    sentences = tuple(
        Sentence(line("fr", 5 * n), line("en", 5 * n), links, n + 1)
        for n in range(int(7200 * share))
    )
    whole = Document(sentences=sentences)
    spans = [Interval(w.start, w.end, w.text) for s in sentences for w in s.source.words]
    at = folder.joinpath
    return {
        "write a.json": lambda: write_document(at("a.json"), whole),
        "read a.json": lambda: read_document(at("a.json")),
        "write a.srt": lambda: at("a.srt").write_text(to_srt(make_cues(sentences)), "utf-8"),
        "read a.srt": lambda: read_subtitles(at("a.srt"), "en").sentences,
        "write a.txt": lambda: at("a.txt").write_text(to_text(sentences), "utf-8"),
        "read a.txt": lambda: read_sentences(at("a.txt"), "en"),
        "write a.TextGrid": lambda: at("a.TextGrid").write_text(document_textgrid(whole), "utf-8"),
        "write a.html": lambda: write_report(at("a.html"), whole, None, None),
        "write a.eaf": lambda: write_elan(at("a.eaf"), {"en": spans}, at("a.wav")),
        "read a.eaf": lambda: read_elan(at("a.eaf"), ["en=en"]),
    }


def tables(folder: Path, share: float) -> dict[str, Callable[[], object]]:
    """A corpus of 100,000 rows, and a glossary and a phrasebook of 20,000."""
    at = folder.joinpath
    rows = [
        Row(id=f"r{n}", audio=at(f"{n}.wav"), text=phrase(), translations={"en": phrase()})
        for n in range(int(100_000 * share))
    ]
    cells = [(row.id, row.audio.name, row.text, row.translations["en"]) for row in rows]
    header = ("id", "audio", "text", "translations.en")
    write_table(at("pairs.csv"), [("fr", "en"), *(c[2:] for c in cells[: len(rows) // 5 - 1])])
    return {
        "write corpus.jsonl": lambda: write_corpus(at("corpus.jsonl"), rows),
        "read corpus.jsonl": lambda: read_corpus(at("corpus.jsonl")),
        "write corpus.csv": lambda: write_table(at("corpus.csv"), [header, *cells]),
        "read corpus.csv": lambda: read_corpus(at("corpus.csv")),
        "read as a glossary pairs.csv": lambda: read_glossary(at("pairs.csv")),
        "read as a phrasebook pairs.csv": lambda: read_phrasebook(at("pairs.csv")),
    }


def measure(name: str, work: Callable[[], object], folder: Path) -> None:
    def peak_mb() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    before, start = peak_mb(), time.process_time()
    work()
    seconds, memory = time.process_time() - start, peak_mb() - before
    size = (folder / name.split()[-1]).stat().st_size / 1e6
    print(f"{name:32} {size:5.1f} MB {seconds:6.2f} s {memory:5.0f} MB more memory", flush=True)


if __name__ == "__main__":
    for group in (documents, tables):
        for share in (0.25, 1):
            print(f"{share} of: {group.__doc__}", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                for name, work in group(Path(scratch), share).items():
                    process = get_context("fork").Process(
                        target=measure, args=(name, work, Path(scratch))
                    )
                    process.start()
                    process.join()
