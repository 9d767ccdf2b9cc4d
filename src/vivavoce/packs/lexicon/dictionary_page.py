"""The dictionary as one page that needs no server: search it, and hear each word."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vivavoce.audio.decode import load
from vivavoce.audio.encode import audio_bytes
from vivavoce.errors import InputError
from vivavoce.formats.corpus import Row
from vivavoce.formats.page import asset, base64, write_page
from vivavoce.packs.lexicon.storage import Entry
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.protocols import RATE, Phones

log = logging.getLogger(__name__)

PAGE = "dictionary.html"

_EXAMPLES = 3


def pronunciations(row: Row) -> list[Phones]:
    """Those of the words in a row of `discovered.jsonl`."""
    return [tuple(str(word).split()) for word in row.extra.get("pronunciations", ())]


def write_dictionary(
    path: Path,
    title: str,
    entries: Sequence[Entry],
    rows: Sequence[Row],
    recordings: bool,
    report: Reporter = silent,
) -> None:
    """Each example sentence is in the page once; with `recordings`, so is its sound."""
    numbers = {entry.pronunciation: n for n, entry in reversed(list(enumerate(entries)))}
    examples: dict[Phones, list[tuple[int, int]]] = {word: [] for word in numbers}
    sentences: list[dict[str, Any]] = []
    unread = []
    for done, row in enumerate(rows, 1):
        words = pronunciations(row)
        wanted = {
            w: i for i, w in enumerate(words) if w in numbers and len(examples[w]) < _EXAMPLES
        }
        for word, index in wanted.items():
            examples[word].append((len(sentences), index))
        if wanted:
            sentences.append(
                {
                    "id": row.id,
                    "words": [numbers.get(word, "".join(word)) for word in words],
                    "translations": row.translations,
                }
            )
            try:
                sentences[-1] |= _sound(row) if recordings else {}
            except InputError as error:
                unread.append(error)
        report(Progress("Writing the dictionary", done, len(rows)))
    if unread:
        log.warning("%d sentences have no sound in the page: %s", len(unread), unread[0])
    listed = [
        {
            "spelling": entry.spelling,
            "phones": " ".join(entry.pronunciation),
            "count": entry.count,
            "meanings": entry.meanings,
            "checked": entry.checked,
            "notes": entry.notes,
            "examples": examples[entry.pronunciation],
        }
        for entry in entries
    ]
    data = {"entries": listed, "sentences": sentences}
    write_page(path, title, asset("dictionary.html"), data, ["dictionary.css", "dictionary.js"])


def _sound(row: Row) -> dict[str, Any]:
    if not (row.audio and row.word_times):
        return {}
    origin = max(row.word_times[0].start - 0.1, 0.0)
    start = row.start or 0.0
    samples = load(row.audio, start + origin, start + row.word_times[-1].end + 0.1)
    samples *= 0.8 / max(float(np.abs(samples).max(initial=0)), 1e-4)
    return {
        "sound": base64(audio_bytes(samples, RATE, "mp3")),
        "times": [[round(a - origin, 2), round(b - origin, 2)] for a, b, _ in row.word_times],
    }
