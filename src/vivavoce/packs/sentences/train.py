"""Fit the sentence finder to a user's text: a hidden-event 4-gram, and a pause model if timed."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from vivavoce.document import Word
from vivavoce.errors import InputError, OptionError
from vivavoce.files import read_json, read_lines
from vivavoce.formats.corpus import Row
from vivavoce.formats.pack import Pack, check_writable, write_part
from vivavoce.listen.sentences.boundaries import (
    CUES_FILE,
    WEIGHTS_FILE,
    BoundaryModel,
    load_model,
    ngram_file,
)
from vivavoce.listen.sentences.hidden_events import HiddenEvents
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.corpus import Corpus, in_recording
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.text import languages
from vivavoce.text.concepts import unmarked
from vivavoce.text.punctuation import Event, marked, written_events, written_sentences
from vivavoce.text.words import split_words

LIMIT_MB = 10
FEWEST_SENTENCES = 20
FEWEST_PAUSES = 30  # timed sentence ends, below which the shipped pause model is the better guess

Text = Sequence[Word]


@dataclass(frozen=True, slots=True)
class Fitted:
    """One language's result. The F1s are of boundaries in held-out text, from the words alone."""

    language: str
    sentences: int
    weight: float
    f1_before: float | None  # None where no model ships
    f1_after: float


@dataclass(frozen=True, slots=True)
class SentencesSummary:
    languages: tuple[Fitted, ...]
    pauses: bool  # whether a pause model was fitted


@accepts_zip
def train_sentences(
    corpus: Path, pack: Path, *, language: str | None = None, report: Reporter = silent
) -> SentencesSummary:
    """Train sentence boundaries on a corpus or a .txt file; `language` serves if it names none."""
    check_writable(pack)
    rows = _read(corpus)
    by_language = defaultdict(list)
    for row in rows:
        if not (tag := row.language or language):
            raise OptionError(f"{corpus} does not name its language; give it with --from")
        by_language[languages.base(languages.normalize(tag))].append(row)
    facts: dict[str, object] = {}
    with write_part(pack, "sentences", facts) as part:
        fitted, weights = [], _carry_over(pack, part)
        for done, (code, own) in enumerate(by_language.items()):
            report(Progress("Fitting sentence models", done, len(by_language)))
            sentences = list(_sentences([_words(row.text, code) for row in own]))
            if len(sentences) < FEWEST_SENTENCES:
                raise InputError(
                    f"{corpus} has {len(sentences)} sentences in {code}; "
                    f"at least {FEWEST_SENTENCES} are needed"
                )
            fitted.append(_validate(sentences, code))
            _fit(sentences).ngram.save(part / ngram_file(code))
        weights |= {result.language: result.weight for result in fitted}
        (part / WEIGHTS_FILE).write_text(json.dumps(weights), encoding="utf-8")
        pauses_s, events = _timed_gaps(rows)
        if timed := events.count(Event.SENTENCE) >= FEWEST_PAUSES:
            load_model("und").cues.with_pauses(pauses_s, events).save(part / CUES_FILE)
        summary = SentencesSummary(tuple(fitted), timed)
        facts |= asdict(summary)
    return summary


def _carry_over(pack: Path, part: Path) -> dict[str, float]:
    """Begin from the pack's present part, so that training one language keeps the others."""
    try:
        old = Pack.open(pack).part("sentences")
    except InputError:  # There is no pack yet, or a damaged one that this run is to mend.
        return {}
    if old is None:
        return {}
    shutil.copytree(old, part, dirs_exist_ok=True)
    return dict(read_json(old / WEIGHTS_FILE))


def _read(corpus: Path) -> list[Row]:
    if corpus.is_file() and corpus.stat().st_size > LIMIT_MB * 1_000_000:
        raise InputError(f"{corpus} is larger than the limit of {LIMIT_MB} MB")
    if corpus.suffix.lower() != ".txt":
        checked = Corpus.read(corpus)
        checked.need("text")
        checked.check()
        return checked.rows
    lines = [line.replace("*", "") for line in read_lines(corpus) if line.strip()]
    if not lines:
        raise InputError(f"{corpus} has no text")
    return [Row(id=str(number), text=line) for number, line in enumerate(lines)]


def _words(text: str, language: str) -> Text:
    return split_words(unmarked(text), language)


def _sentences(lines: Sequence[Text]) -> Iterator[Text]:
    """Punctuated lines are running text, however wrapped; others are a sentence each."""
    words = [word for line in lines for word in line]
    stops = sum(marked(word) == Event.SENTENCE for word in words)
    if stops < len(lines) / 5:
        yield from filter(None, lines)
        return
    yield from written_sentences(words)


def _fit(sentences: Sequence[Text]) -> HiddenEvents:
    return HiddenEvents.fit([sentences], max_tokens=30_000, max_grams=1_000_000)


def _labelled(sentences: Sequence[Text]) -> list[tuple[Word, Event]]:
    return [pair for words in sentences for pair in zip(words, written_events(words), strict=True)]


def _validate(sentences: Sequence[Text], language: str) -> Fitted:
    """Choose the new grammar's weight beside the shipped one, on the text's last tenth."""
    split = len(sentences) - min(max(len(sentences) // 10, 5), 300)
    shipped, grammar = load_model(language), _fit(sentences[:split])
    words, events = zip(*_labelled(sentences[split:]), strict=True)
    truth = np.array(events[:-1])

    def judge(model: BoundaryModel) -> tuple[float, float]:
        scores = model.scores(words, np.zeros((len(truth), len(Event))), 1.0, np.logaddexp)
        posteriors = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        found, wanted = scores.argmax(axis=1) == Event.SENTENCE, truth == Event.SENTENCE
        f1 = 2 * (found & wanted).sum() / (found.sum() + wanted.sum())
        return float(posteriors[np.arange(len(truth)), truth].sum()), round(float(f1), 3)

    trials = {w: judge(shipped.with_grammar(grammar, w)) for w in (1.0, 0.8, 0.6, 0.4, 0.2)}
    weight = max(trials, key=trials.__getitem__)
    before = judge(shipped)[1] if shipped.grammars else None
    return Fitted(language, len(sentences), weight, before, trials[weight][1])


def _timed_gaps(rows: Sequence[Row]) -> tuple[list[float], list[Event]]:
    """Pauses and events from `word_times`, where they pair off with the text's words."""
    pauses_s: list[float] = []
    events: list[Event] = []
    for _, group in groupby(rows, lambda row: row.audio or row.id):
        timed = [(row, _words(row.text, row.language or "und")) for row in group if row.word_times]
        timed = [(row, words) for row, words in timed if len(words) == len(row.word_times)]
        spans = [span for row, _ in timed for span in in_recording(row, row.word_times)]
        labels = _labelled(list(_sentences([words for _, words in timed]))) if timed else []
        for (before, after), (_, event) in zip(pairwise(spans), labels, strict=False):
            if after.start >= before.start:
                pauses_s.append(max(0.0, after.start - before.end))
                events.append(event)
    return pauses_s, events
