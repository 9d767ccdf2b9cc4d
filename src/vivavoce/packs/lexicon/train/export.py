"""What a pack found in its recordings, with the dictionary's corrections, for other tools."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.errors import InputError, OptionError, OutputError
from vivavoce.files import write_text
from vivavoce.formats import elan
from vivavoce.formats.corpus import Row, Span, read_corpus, read_spans
from vivavoce.formats.pack import Pack
from vivavoce.formats.textgrid import to_textgrid
from vivavoce.packs.corpus import in_recording
from vivavoce.packs.lexicon.dictionary_page import PAGE, pronunciations, write_dictionary
from vivavoce.packs.lexicon.storage import DISCOVERED, Entry, load_lexicon, repronounced
from vivavoce.progress import Reporter, silent
from vivavoce.protocols import Phones

FORMATS = ("eaf", "textgrid", "html")


def export_lexicon(
    pack: Path,
    folder: Path,
    formats: Collection[str] = ("eaf",),
    *,
    force: bool = False,
    report: Reporter = silent,
) -> list[Path]:
    """An ELAN file or TextGrid for each recording, or the dictionary page. Returns the files."""
    if not formats or set(formats) - set(FORMATS):
        raise OptionError(f"formats must be among {', '.join(FORMATS)}")
    if not (part := Pack.open(pack).part("lexicon")):
        raise InputError(f"{pack} has no lexicon; `vivavoce train lexicon` makes one")
    entries, changed = load_lexicon(part).entries, repronounced(part)
    rows = [_corrected(row, changed) for row in read_corpus(pack / DISCOVERED)]
    sessions = _sessions(rows, pack)
    suffixes = [f".{name}" for name in ("eaf", "TextGrid") if name.lower() in formats]
    if suffixes and not sessions:
        raise InputError(f"{pack} was trained without recordings, so its words have no times")
    paths = [folder / f"{name}{suffix}" for name in sessions for suffix in suffixes]
    paths += [folder / PAGE] * ("html" in formats)
    sources = {_source(row, pack) for row in rows}
    for path in filter(Path.exists, paths):
        if path.resolve() in sources:
            raise OutputError(f"{path} is the original; export into another folder")
        if not force:
            raise OutputError(f"{path} exists; choose another folder, or pass --force")
    known = {entry.pronunciation: entry for entry in reversed(entries)}
    for name, session in sessions.items():
        tiers, audio = _tiers(session, known), session[0].audio
        if audio and "eaf" in formats:
            elan.write_elan(folder / f"{name}.eaf", tiers, audio, _source(session[0], pack))
        if "textgrid" in formats:
            write_text(folder / f"{name}.TextGrid", to_textgrid(tiers))
    if "html" in formats:
        write_dictionary(folder / PAGE, pack.resolve().name, entries, rows, report)
    return paths


def _corrected(row: Row, changed: Mapping[Phones, Phones]) -> Row:
    words = [" ".join(changed.get(word, word)) for word in pronunciations(row)]
    return replace(row, extra={**row.extra, "pronunciations": words})


def _source(row: Row, pack: Path) -> Path | None:
    return (pack / row.extra[elan.SOURCE]).resolve() if elan.SOURCE in row.extra else None


def _sessions(rows: Sequence[Row], pack: Path) -> dict[str, list[Row]]:
    """The rows of each ELAN file or recording, under a name that no other has in any case."""
    groups = defaultdict(list)
    for row in rows:
        if row.audio and row.word_times:
            groups[_source(row, pack) or row.audio].append(row)
    sessions, taken = {}, set()
    for path, group in groups.items():
        name, number = path.stem, 1
        while name.casefold() in taken:
            name = f"{path.stem}-{(number := number + 1)}"
        taken.add(name.casefold())
        sessions[name] = group
    return sessions


def _tiers(rows: Sequence[Row], known: Mapping[Phones, Entry]) -> dict[str, list[Span]]:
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
                whole = Span(words[0].start, words[-1].end, text)
                tiers[f"translation-{tag}{whose}"].append(whole)
    return tiers
