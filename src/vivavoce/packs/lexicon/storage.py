"""`lexicon.tsv`: the dictionary of a pack, which a person may correct.

The part keeps the table as training wrote it. Whatever differs from that is a correction.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from vivavoce.errors import InputError, OptionError, excerpt, loading_part
from vivavoce.files import read_json, write_text
from vivavoce.formats.corpus import Problem, refuse
from vivavoce.formats.table import SURPLUS, Record, read_table, write_table
from vivavoce.packs.lexicon.phone_set import spellings
from vivavoce.protocols import Phones
from vivavoce.text.languages import normalize

LEXICON = "lexicon.tsv"
DISCOVERED = "discovered.jsonl"
LEARNED = "learned.tsv"
_REMOVED = "removed.json"
_SETTINGS = "settings.json"
_COLUMNS = ("spelling", "pronunciation", "count", "meanings", "examples", "checked")
_RULE = ("phones", "letters")
_COUNT = re.compile(r"\d{1,9}([.,]00?)?|\d([.,]\d+)?[eE]\+?0?\d")  # 1,234 could be either number
_UNCHECKED = ("no", "n", "0", "false", "non", "faux", "nein", "falsch", "falso")
_LONGEST = 2000  # phones
_ANY = ""  # the language of meanings that name none


@dataclass(frozen=True, slots=True)
class Entry:
    spelling: str
    pronunciation: Phones
    count: int = 0
    meanings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # likeliest first
    examples: str = ""  # where to hear it: rows of the corpus, with times
    checked: bool = False  # a person wrote or approved it, so training leaves it as it is
    notes: Mapping[str, str] = field(default_factory=dict)  # columns that a person added

    def meanings_in(self, language: str) -> tuple[str, ...]:
        return self.meanings.get(language) or self.meanings.get(_ANY, ())


class Lexicon(NamedTuple):
    entries: Sequence[Entry] = ()
    removed: frozenset[Phones] = frozenset()  # a person deleted them, so they are not words


@dataclass(frozen=True, slots=True)
class LexiconConfig:
    """What a part knows besides its words."""

    language: str
    ngram: int
    rules: Mapping[str, str]  # for spelling a word that is not in the dictionary
    sentences: Mapping[str, Sequence[str]]  # the distinct prompts, by language
    sounds: Mapping[str, Sequence[float]]  # each phone's usual vector, for matching written words
    by_ear: bool  # sentences are matched on the sound itself, where there is any

    def save(self, part: Path) -> None:
        write_text(part / _SETTINGS, json.dumps(asdict(self), ensure_ascii=False))

    @classmethod
    def load(cls, part: Path) -> Self:
        with loading_part(part / _SETTINGS):
            return cls(**read_json(part / _SETTINGS))


def load_lexicon(part: Path) -> Lexicon:
    """The pack's dictionary as it stands, with every corrected row marked as checked."""
    table = part.parent / LEXICON
    for stray in filter(Path.exists, map(table.with_suffix, (".csv", ".txt"))):
        raise InputError(
            f"{stray} looks like a corrected dictionary, but only {LEXICON} is read; rename it "
            "to that, whatever separates its columns, or move it out of the pack"
        )
    learned = {entry.pronunciation: entry for entry in read_entries(part / LEARNED)}
    entries = [
        entry if _same(entry, learned.get(entry.pronunciation)) else replace(entry, checked=True)
        for entry in read_entries(table)
    ]
    if "?" in _symbols(entries) - _symbols(learned.values()):
        raise InputError(
            f"{table} has ? for phones that were lost in saving; "
            "save it as UTF-8, and write a glottal stop as ʔ"
        )
    with loading_part(part / _REMOVED):
        removed = {*map(tuple, read_json(part / _REMOVED)), *learned}
    return Lexicon(entries, frozenset(removed - {entry.pronunciation for entry in entries}))


def repronounced(part: Path) -> dict[Phones, Phones]:
    """The new pronunciation of each row whose old one was corrected; its examples identify it."""
    now = {entry.examples: entry.pronunciation for entry in read_entries(part.parent / LEXICON)}
    kept = set(now.values())
    learned = (entry for entry in read_entries(part / LEARNED) if entry.examples)
    return {
        old.pronunciation: now[old.examples]
        for old in learned
        if old.examples in now and old.pronunciation not in kept
    }


def save_lexicon(part: Path, lexicon: Lexicon) -> None:
    added = list(dict.fromkeys(name for entry in lexicon.entries for name in entry.notes))
    rows = [
        (
            entry.spelling,
            " ".join(entry.pronunciation),
            entry.count,
            format_meanings(entry.meanings),
            entry.examples,
            "yes" * entry.checked,
            *(entry.notes.get(name, "") for name in added),
        )
        for entry in lexicon.entries
    ]
    for name in (LEXICON, LEARNED):
        write_table(part / name, [(*_COLUMNS, *added), *rows])
    write_text(part / _REMOVED, json.dumps(sorted(lexicon.removed), ensure_ascii=False))


def read_entries(path: Path) -> list[Entry]:
    entries, problems = [], []
    for row in read_table(path, _COLUMNS):
        try:
            entries.append(_entry(row))
        except ValueError as error:
            problems.append(Problem(row.line, str(error)))
    refuse(path, problems)
    return entries


def format_meanings(meanings: Mapping[str, Iterable[str]]) -> str:
    groups = (f"{tag}: " * bool(tag) + ", ".join(words) for tag, words in meanings.items())
    return " | ".join(groups)


def read_rules(spelling: str) -> Mapping[str, str]:
    """Spelling rules by their name, or from a table of phones and letters."""
    if spelling in spellings():
        return spellings()[spelling]
    path = Path(spelling)
    if not path.is_file():
        raise OptionError(
            f"spelling must be {', '.join(spellings())} or a table of rules, not {spelling!r}"
        )
    rules: dict[str, str] = {}
    for rule in read_table(path, _RULE, bare=True):
        phones, letters = (" ".join(rule.cells.get(name, "").split()) for name in _RULE)
        if not (phones and letters):
            raise InputError(
                f"{path}, line {rule.line}: a rule needs two cells, phones and letters; "
                "a title needs a header with those two names below it"
            )
        if rules.setdefault(" ".join(_phones(phones)), letters) != letters:
            raise InputError(f"{path}, line {rule.line}: {excerpt(phones)!r} has a rule already")
    if not rules:
        raise InputError(f"{path} has no rules; give one a row: phones, and letters")
    return rules


def _symbols(entries: Iterable[Entry]) -> set[str]:
    return {symbol for entry in entries for phone in entry.pronunciation for symbol in phone}


def _phones(cell: str) -> Phones:
    return tuple(re.sub(r"^[/\[](.+)[/\]]$", r"\1", cell).split())


def _entry(row: Record) -> Entry:
    cells = row.cells
    phones, count = _phones(cells.get("pronunciation", "")), cells.get("count", "0")
    if row.surplus:
        raise ValueError(SURPLUS)
    if not phones or "spelling" not in cells:
        raise ValueError("needs a spelling and a pronunciation; to remove a word, delete its row")
    if len(phones) > _LONGEST:
        raise ValueError(f"a pronunciation may have {_LONGEST} phones at most")
    if not _COUNT.fullmatch(count):
        raise ValueError(f"the count must be a number in plain digits, not {excerpt(count)!r}")
    return Entry(
        " ".join(cells["spelling"].split()),
        phones,
        round(float(count.replace(",", "."))),
        _meanings(cells.get("meanings", "")),
        cells.get("examples", ""),
        cells.get("checked", "no").casefold() not in _UNCHECKED,
        {name: text for name, text in cells.items() if name not in _COLUMNS},
    )


def _meanings(cell: str) -> dict[str, tuple[str, ...]]:
    """From "fr: singe, guenon | en: monkey", or just "monkey"."""
    meanings: dict[str, list[str]] = {}
    tag = _ANY
    for item in re.split(r"[|;,]", cell):
        if named := re.match(r"\s*([a-z]{2,3}(?:-\w+)*)\s*:(.*)", item, re.DOTALL):
            with suppress(OptionError):  # Then it is no language, but part of the meaning.
                tag, item = normalize(named[1]), named[2]
        if item.strip():
            meanings.setdefault(tag, []).append(" ".join(item.split()))
    return {tag: tuple(words) for tag, words in meanings.items()}


def _same(entry: Entry, learned: Entry | None) -> bool:
    """Counts and examples are left out: they are measured, and spreadsheets reformat them."""
    return learned is not None and learned == replace(
        entry, count=learned.count, examples=learned.examples, checked=learned.checked
    )
