"""What would help a lexicon most in its next round: entries to correct, and prompts to record."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from pathlib import Path

from vivavoce.files import write_text
from vivavoce.formats.corpus import Row
from vivavoce.formats.table import write_table
from vivavoce.packs.lexicon.storage import Entry, format_meanings
from vivavoce.packs.lexicon.translator import stems

ENTRIES, PROMPTS = "to-correct.tsv", "to-record.txt"

_MOST = 100
_ENOUGH = 4  # recordings of a prompt's word; with fewer, its translation is seldom found


def entries_to_correct(entries: Iterable[Entry]) -> list[Entry]:
    """The entries that cover the most speech. One phone alone is a fragment, and is left out."""
    open_entries = (e for e in entries if not e.checked and len(e.pronunciation) > 1)
    return nlargest(_MOST, open_entries, key=lambda e: e.count * len(e.pronunciation))


def prompts_to_record(rows: Sequence[Row]) -> list[str]:
    """Choose prompts greedily, by how many rarely heard words they have for their length."""
    tag = Counter(tag for row in rows for tag in row.translations).most_common(1)[0][0]
    texts = [row.translations[tag] for row in rows if tag in row.translations]
    left = {text: set(stems(text, tag)) for text in texts}
    counts, chosen = Counter(word for text in texts for word in left[text]), list[str]()

    def gain(text: str) -> float:
        rare = (counts[word] for word in left[text] if counts[word] < _ENOUGH)
        return sum(rare) / (len(left[text]) + 2)  # The nearer a word is to enough, the better.

    while left and len(chosen) < _MOST and gain(best := max(left, key=gain)):
        counts.update(left.pop(best))
        chosen.append(best)
    return chosen


def write_suggestions(folder: Path, entries: Iterable[Entry], rows: Sequence[Row]) -> None:
    cells = (
        (e.spelling, " ".join(e.pronunciation), e.count, format_meanings(e.meanings), e.examples)
        for e in entries_to_correct(entries)
    )
    header = "spelling", "pronunciation", "count", "meanings", "examples"
    write_table(folder / ENTRIES, [header, *cells])
    write_text(folder / PROMPTS, "".join(f"{text}\n" for text in prompts_to_record(rows)))
