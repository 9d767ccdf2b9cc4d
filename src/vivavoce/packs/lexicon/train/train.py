"""Training a pack's lexicon part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from vivavoce.errors import OptionError, OutputError
from vivavoce.formats import elan
from vivavoce.formats.corpus import Interval, Row, write_corpus
from vivavoce.formats.pack import check_writable, write_part
from vivavoce.models.store import Store
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.corpus import UNCODED
from vivavoce.packs.lexicon.dictionary_page import PAGE, write_dictionary
from vivavoce.packs.lexicon.phone_set import spell
from vivavoce.packs.lexicon.phones import seconds
from vivavoce.packs.lexicon.sources import without_folders
from vivavoce.packs.lexicon.storage import (
    DISCOVERED,
    LEXICON,
    Lexicon,
    LexiconConfig,
    load_lexicon,
    read_entries,
    read_rules,
    save_lexicon,
)
from vivavoce.packs.lexicon.train.discovery import discover
from vivavoce.packs.lexicon.train.entries import (
    apply_pronunciations,
    fit_meanings,
    make_entries,
    sounds,
)
from vivavoce.packs.lexicon.train.spelling import learn_rules
from vivavoce.packs.lexicon.train.takes import LexiconTake, load_takes, read_corpus_or_elan
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.protocols import Phones

PART = "lexicon"


@dataclass(frozen=True, slots=True)
class LexiconSummary:
    rows: int
    tokens: int
    entries: int
    checked: int  # entries that are a person's
    languages: Sequence[str]  # of the prompts


@accepts_zip
def train_lexicon(
    path: Path,
    pack: Path,
    *,
    language: str | None = None,
    spelling: str | None = None,
    oidx: float | None = None,
    ngram: int = 1,
    prompted: bool = True,
    tiers: Sequence[str] = (),
    media: Path | None = None,
    recordings: bool = False,
    force: bool = False,
    store: Store | None = None,
    report: Reporter = silent,
) -> LexiconSummary:
    """Learn from `audio` or `phones`, and `translations`. No transcript is ever read.

    Only with `recordings` does the pack's dictionary page hold people's speech.
    """
    store = store or Store(report=report)
    if ngram not in (0, 1):
        raise OptionError("ngram must be 0 or 1")
    if oidx is not None and not oidx >= 1:
        raise OptionError("oidx must be 1 or more; inf never splits a cluster")
    if path.resolve() == (pack / DISCOVERED).resolve():
        raise OutputError(f"training would overwrite {path}; copy it, or choose another pack")
    check_writable(pack, (DISCOVERED, PAGE), force=force)
    _corrections(pack)  # A mistake in them should not wait for the end.
    corpus = read_corpus_or_elan(path, tiers, media)
    language = corpus.keep_language(language) if language or corpus.languages else UNCODED
    rules = read_rules(spelling or ("ipa" if all(row.phones for row in corpus.rows) else "latin"))
    takes = load_takes(corpus, store, report)
    adaptation = discover(
        takes, _corrections(pack), oidx=oidx, ngram=ngram, prompted=prompted, report=report
    )
    report(Progress("Finding meanings", 0, 1))
    by_ear = not any(take.typed for take in takes)
    vectors, usual = sounds(takes, adaptation if by_ear else None)
    matcher, meanings = fit_meanings(takes, vectors)
    report(Progress("Finding meanings", 1, 1))
    corrections = _corrections(pack)  # They may have been edited meanwhile.
    apply_pronunciations(takes, corrections)
    if by_ear and not spelling:
        rules = learn_rules(corrections.entries, rules)
    entries = make_entries(takes, corrections, meanings, rules)
    spellings = {entry.pronunciation: entry.spelling for entry in reversed(entries)}
    found = [_discovered(take, language, spellings, rules) for take in takes]
    prompts = {
        tag: sorted({row.translations[tag] for row in found if tag in row.translations})
        for tag in matcher.languages
    }
    facts = {"language": language, "to": list(prompts), "rows": len(takes), "words": len(entries)}
    facts["recordings"] = recordings
    # The corrections are in the new table, so it may replace the one that a person edited.
    with write_part(pack, PART, facts, editable=(LEXICON, DISCOVERED, PAGE), force=True) as part:
        write_dictionary(part / PAGE, pack.resolve().name, entries, found, recordings, report)
        save_lexicon(part, Lexicon(entries, corrections.removed))
        write_corpus(part / DISCOVERED, without_folders(found, part, store))
        vectors_of = {phone: vector.tolist() for phone, vector in usual.items()}
        LexiconConfig(language, ngram, rules, prompts, vectors_of, by_ear).save(part)
        matcher.save(part)
        if adaptation:
            adaptation.save(part)
    tokens = sum(len(take.words) for take in takes)
    return LexiconSummary(len(takes), tokens, len(entries), len(corrections.entries), [*prompts])


def _corrections(pack: Path) -> Lexicon:
    """A person's rows and deletions. With nothing to compare it to, all the table is theirs."""
    if not (pack / LEXICON).exists():
        return Lexicon()
    # Not through the index: that refuses a damaged pack, which training is the way to mend.
    if part := next(filter(Path.is_dir, pack.glob(f"{PART}.*")), None):
        entries, removed = load_lexicon(part)
        return Lexicon([entry for entry in entries if entry.checked], removed)
    return Lexicon([replace(entry, checked=True) for entry in read_entries(pack / LEXICON)])


def _discovered(
    take: LexiconTake, language: str, spellings: Mapping[Phones, str], rules: Mapping[str, str]
) -> Row:
    """The row with what was found in place of any transcript and times that it had."""
    texts = [spellings.get(word) or spell(word, rules) for word in take.words]
    word_times = (
        Interval(seconds(word.edges[0]), seconds(word.edges[-1]), text)
        for word, text in zip(take.timed, texts, strict=False)
    )
    phone_times = [
        [seconds(start), seconds(end), phone]
        for word in take.timed
        for phone, (start, end) in zip(word.phones, pairwise(word.edges), strict=True)
    ]
    extra: dict[str, object] = {"pronunciations": [" ".join(word) for word in take.words]}
    extra |= {"phone_times": phone_times} if phone_times else {}
    extra |= {key: path for key, path in take.row.extra.items() if key == elan.SOURCE}
    text = " ".join(texts)
    return replace(take.row, language=language, text=text, word_times=(*word_times,), extra=extra)
