"""What a pack found in its recordings, with the dictionary's corrections, for other tools."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.errors import InputError, OptionError, OutputError
from vivavoce.files import write_text
from vivavoce.formats import elan
from vivavoce.formats.corpus import Interval, Row, read_corpus, read_spans
from vivavoce.formats.pack import Pack
from vivavoce.formats.textgrid import to_textgrid
from vivavoce.models.store import Store
from vivavoce.packs.corpus import in_recording
from vivavoce.packs.lexicon.dictionary_page import PAGE, pronunciations, write_dictionary
from vivavoce.packs.lexicon.sources import located
from vivavoce.packs.lexicon.storage import DISCOVERED, Entry, load_lexicon, repronounced
from vivavoce.packs.lexicon.train import suggestions
from vivavoce.progress import Reporter, silent
from vivavoce.protocols import Phones

FORMATS = ("eaf", "textgrid", "html", "next")


def export_lexicon(
    pack: Path,
    folder: Path,
    formats: Collection[str] = ("eaf",),
    *,
    media: Path | None = None,
    force: bool = False,
    report: Reporter = silent,
) -> list[Path]:
    """Write ELAN files, TextGrids, the dictionary page or the next round's lists; returns them.

    `media` is where the recordings are, if not where this machine trained on them.
    """
    if not formats or set(formats) - set(FORMATS):
        raise OptionError(f"formats must be among {', '.join(FORMATS)}")
    opened = Pack.open(pack)
    if not (part := opened.part("lexicon")):
        raise InputError(f"{pack} has no lexicon; `vivavoce train lexicon` makes one")
    entries, changed = load_lexicon(part).entries, repronounced(part)
    rows = [_corrected(row, changed) for row in read_corpus(pack / DISCOVERED)]
    rows = located(rows, part, Store(), media)
    sessions = _sessions(rows)
    suffixes = [f".{name}" for name in ("eaf", "TextGrid") if name.lower() in formats]
    if suffixes and not sessions:
        raise InputError(f"{pack} was trained without recordings, so its words have no times")
    if "eaf" in formats:
        _check_found(rows)
    paths = [folder / f"{name}{suffix}" for name in sessions for suffix in suffixes]
    paths += [folder / PAGE] * ("html" in formats)
    paths += [folder / suggestions.ENTRIES, folder / suggestions.PROMPTS] * ("next" in formats)
    _check_free(paths, rows, force)
    known = {entry.pronunciation: entry for entry in reversed(entries)}
    for name, session in sessions.items():
        tiers, audio = _tiers(session, known), session[0].audio
        if audio and "eaf" in formats:
            elan.write_elan(folder / f"{name}.eaf", tiers, audio, _source(session[0]))
        if "textgrid" in formats:
            write_text(folder / f"{name}.TextGrid", to_textgrid(tiers))
    if "next" in formats:
        suggestions.write_suggestions(folder, entries, rows)
    if "html" in formats:
        inside = folder.resolve().is_relative_to(pack.resolve())
        recordings = not inside or opened.facts("lexicon").get("recordings", True)
        write_dictionary(folder / PAGE, pack.resolve().name, entries, rows, recordings, report)
    return paths


def _check_found(rows: Sequence[Row]) -> None:
    for path in (path for row in rows for path in (row.audio, _source(row)) if path):
        if not path.is_file():
            raise InputError(
                f"{path.name} was not found; give the folder of the recordings and ELAN files "
                "with --media (unpack a ZIP file first)"
            )


def _check_free(paths: Sequence[Path], rows: Sequence[Row], force: bool) -> None:
    sources = set(map(_source, rows))
    for path in filter(Path.exists, paths):
        if path.resolve() in sources:
            raise OutputError(f"{path} is the original; export into another folder")
        if not force:
            raise OutputError(f"{path} exists; choose another folder, or pass --force")


def _corrected(row: Row, changed: Mapping[Phones, Phones]) -> Row:
    words = [" ".join(changed.get(word, word)) for word in pronunciations(row)]
    return replace(row, extra={**row.extra, "pronunciations": words})


def _source(row: Row) -> Path | None:
    return row.extra.get(elan.SOURCE)


def _sessions(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The rows of each ELAN file or recording, under a name that no other has in any case."""
    groups = defaultdict(list)
    for row in rows:
        if row.audio and row.word_times:
            groups[_source(row) or row.audio].append(row)
    sessions, taken = {}, set()
    for path, group in groups.items():
        name, number = path.stem, 1
        while name.casefold() in taken:
            name = f"{path.stem}-{(number := number + 1)}"
        taken.add(name.casefold())
        sessions[name] = group
    return sessions


def _tiers(rows: Sequence[Row], known: Mapping[Phones, Entry]) -> dict[str, list[Interval]]:
    """Speakers may overlap, so each of several has their own tiers."""
    tiers = defaultdict(list)
    several = len({row.speaker for row in rows}) > 1
    for row in rows:
        whose = f"@{row.speaker}" if several and row.speaker else ""
        words = in_recording(row, row.word_times)
        for span, phones in zip(words, pronunciations(row), strict=False):
            entry = known.get(phones, Entry(span.label, phones))
            tiers[f"words{whose}"].append(span._replace(label=entry.spelling))
            for tag in row.translations:
                for meaning in entry.meanings_in(tag)[:1]:
                    tiers[f"gloss-{tag}{whose}"].append(span._replace(label=meaning))
        tiers[f"phones{whose}"] += in_recording(row, read_spans(row.extra.get("phone_times", [])))
        if elan.SOURCE not in row.extra:
            for tag, text in row.translations.items():
                whole = Interval(words[0].start, words[-1].end, text)
                tiers[f"translation-{tag}{whose}"].append(whole)
    return tiers
