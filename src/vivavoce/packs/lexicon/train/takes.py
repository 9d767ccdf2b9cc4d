"""The rows that a lexicon is learned from, each as sound or as a linguist's phones."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from vivavoce.backends.whisper.encoder import Encoder
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.spec import FRAME_S
from vivavoce.errors import InputError
from vivavoce.formats.corpus import MANIFESTS, Row
from vivavoce.formats.elan import SOURCE, read_elan
from vivavoce.models.runtime import usable_cores
from vivavoce.models.store import Store
from vivavoce.packs.corpus import Corpus, load_recording
from vivavoce.packs.lexicon import WHISPER, phones
from vivavoce.packs.lexicon.discovery.segmentation import MOST_SYMBOLS
from vivavoce.packs.lexicon.search import DecodedWord, Search
from vivavoce.packs.lexicon.translator import terms
from vivavoce.parallel import once, ordered_map
from vivavoce.progress import Progress, Reporter
from vivavoce.protocols import RATE, Floats, Phones
from vivavoce.text.concepts import unmarked

log = logging.getLogger(__name__)

FEWEST_ROWS, FEWEST_S = 20, 60
MOST_ROWS, MOST_HOURS = 20_000, 6
LONGEST_PHONES, LONGEST_PROMPT = 1000, 200

_NAMED = 100  # rows for each cause, in a message
_PHONE_S = 0.1  # what a typed phone counts for


@dataclass(eq=False)
class LexiconTake:
    """A row, with the present guess at its words."""

    row: Row
    hidden: Floats | None = None  # the phone head's layer, if there is sound
    words: list[Phones] = field(default_factory=list)
    timed: list[DecodedWord] = field(default_factory=list)  # the same words in the sound

    @property
    def typed(self) -> bool:
        return bool(self.row.phones)

    @property
    def duration_s(self) -> float:
        return (
            len(self.row.phones) * _PHONE_S if self.hidden is None else len(self.hidden) * FRAME_S
        )

    def hear(self, words: list[DecodedWord]) -> None:
        self.words, self.timed = [word.phones for word in words], words


def read_corpus_or_elan(path: Path, tiers: Sequence[str], media: Path | None) -> Corpus:
    """A corpus, an ELAN file or a folder of ELAN files."""
    files = sorted(path.glob("*")) if path.is_dir() else [path]
    elan = [file for file in files if file.suffix.lower() == ".eaf"]
    if elan and (tiers or not any(file.name in MANIFESTS for file in files)):
        return Corpus(path, [row for file in elan for row in read_elan(file, tiers, media)])
    if tiers or media:
        raise InputError(f"tiers and media are for ELAN files, and {path} has none")
    return Corpus.read(path)


def load_takes(corpus: Corpus, store: Store, report: Reporter) -> list[LexiconTake]:
    """The usable rows with their first phones, and a warning that lists the others."""
    corpus.check()
    skipped: dict[str, list[str]] = defaultdict(list)
    usable = []
    for row in map(_with_plain_prompts, corpus.rows):
        if cause := _fault(row):
            skipped[cause].append(row.id)
        else:
            usable.append(row)
    _check_size(corpus.path, usable, skipped)
    encoder = once(lambda: Whisper.load(WHISPER, store).encoder)
    results = ordered_map(partial(_listen, encoder, Search({}, novelty=1)), usable, usable_cores())
    takes, total_s = [], 0.0
    for done, (row, take) in enumerate(zip(usable, results, strict=True), 1):
        report(Progress("Listening", done, len(usable)))
        if isinstance(take, str):
            skipped[take].append(row.id)
            continue
        takes.append(take)
        total_s += take.duration_s
        if total_s > MOST_HOURS * 3600:
            raise InputError(f"{corpus.path} passes the limit of {MOST_HOURS} hours of speech")
    _check_enough(corpus.path, len(takes), total_s, skipped)
    if skipped:
        log.warning("These rows of %s are left out:%s", corpus.path, _listed(skipped))
    return takes


def _listen(encoder: Callable[[], Encoder], search: Search, row: Row) -> LexiconTake | str:
    """The row's take, or why it has none."""
    if row.audio is None:
        return LexiconTake(row, words=[row.phones])
    try:
        samples = load_recording(row.audio, row.start, row.end)
    except InputError as error:
        return str(error)
    if len(samples) < RATE / 10:
        return "no speech"
    _, hidden = phones.encode(encoder(), samples)
    take = LexiconTake(row, hidden, words=[row.phones])
    if not take.typed:
        take.hear(search(phones.phone_scores(hidden)))
    return take if take.words else "no speech"


def _with_plain_prompts(row: Row) -> Row:
    try:
        texts = {tag: unmarked(text) for tag, text in row.translations.items()}
    except InputError:  # Its brackets or asterisks are no marks.
        texts = dict(row.translations)
    prompts = {tag: " ".join(text.split()) for tag, text in texts.items() if terms(text, tag)}
    missing = row.phones and row.audio and not os.path.isfile(row.audio)  # noqa: PTH113
    return replace(row, translations=prompts, audio=None if missing else row.audio)


def _fault(row: Row) -> str | None:
    if not row.phones and row.audio is None and SOURCE in row.extra:
        return f"the recording of {row.extra[SOURCE]} was not found; give its folder with --media"
    if not row.phones and row.audio is None:
        return "no audio, and no phones"
    if not row.translations:
        return "no translation"
    if row.audio and not os.path.isfile(row.audio):  # noqa: PTH113 (it never raises)
        return f"{row.audio} is missing"
    if row.end is not None and row.end <= (row.start or 0):
        return "not aligned in time"
    if len(row.phones) > LONGEST_PHONES:
        return f"more than {LONGEST_PHONES} phones; cut it into sentences"
    if any(len(terms(text, tag)) > LONGEST_PROMPT for tag, text in row.translations.items()):
        return f"a translation of more than {LONGEST_PROMPT} words; cut it into sentences"
    return None


def _check_size(corpus: Path, rows: Sequence[Row], skipped: dict[str, list[str]]) -> None:
    """All that can be refused before listening."""
    _check_enough(corpus, len(rows), None, skipped)
    if len(rows) > MOST_ROWS:
        raise InputError(f"{corpus} has more than the limit of {MOST_ROWS} rows")
    symbols = Counter(phone for row in rows for phone in row.phones)
    if len(symbols) > MOST_SYMBOLS:
        raise InputError(
            f"{corpus} has {len(symbols)} different phones, and the limit is {MOST_SYMBOLS}; "
            "put a space between every two phones, not only between words"
        )


def _check_enough(
    corpus: Path, rows: int, seconds: float | None, skipped: dict[str, list[str]]
) -> None:
    if rows < FEWEST_ROWS or (seconds is not None and seconds < FEWEST_S):
        length = "" if seconds is None else f" with {seconds:.0f} s of speech"
        others = f". These cannot be used:{_listed(skipped)}" if skipped else ""
        raise InputError(
            f"{corpus} has {rows} usable rows{length}. A lexicon needs at least {FEWEST_ROWS} "
            f"sentences and {FEWEST_S} s of speech (or {FEWEST_S / _PHONE_S:.0f} phones), "
            f"and 30 minutes make a useful one{others}"
        )


def _listed(skipped: dict[str, list[str]]) -> str:
    listing = ""
    for cause, ids in skipped.items():
        more = f" and {len(ids) - _NAMED} more" * (len(ids) > _NAMED)
        listing += f"\n  {', '.join(ids[:_NAMED])}{more}: {cause}"
    return listing
