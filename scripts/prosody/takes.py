"""Recordings as the recogniser hears them, each word labelled from its reference text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.timing import silences
from vivavoce.document import Line, Word
from vivavoce.evaluate.metrics.prosody import pair_words
from vivavoce.formats.corpus import Row, read_corpus
from vivavoce.listen.sentences.finder import SentenceFinder
from vivavoce.listen.windows import speech_windows
from vivavoce.protocols import Clip, Floats, Utterance
from vivavoce.text.marks import make_line, parse_line

PLAIN: list[tuple[str, int, Callable[[Row], bool]]] = [
    ("dialogue", 110, lambda row: True),
    ("prompts", 20, lambda row: row.language == "en" and len(row.text) > 25),
    ("prompts", 14, lambda row: row.language == "es" and len(row.text) > 25),
    ("prompts", 20, lambda row: row.language == "fr" and len(row.text) > 25),
    ("ljspeech", 8, lambda row: True),
    ("fleurs", 20, lambda row: row.language != "en"),
    ("dubbing", 10, lambda row: True),
    ("mandarin", 16, lambda row: True),
    ("speakers", 55, lambda row: not row.text and row.extra["gender"] == "f"),
    ("speakers", 20, lambda row: not row.text and row.extra["gender"] == "m"),
    ("speakers", 35, lambda row: int(row.extra.get("age", 99)) < 16),
    ("speakers", 20, lambda row: bool(row.text) and row.extra["gender"] == "f"),
]
"""Speech without instructed stress: a corpus, how many of its rows, and of what kind."""

_LONGEST_S = 6.5


@dataclass(frozen=True, eq=False)
class Take:
    """One sentence. It holds only plain values, so that a cache of takes outlives the code."""

    id: str
    corpus: str
    speaker: str
    language: str
    sentence: str  # such as A01; empty outside the emphasis corpus
    text: str  # the reference, with its marks
    spellings: list[tuple[str, bool]]  # of the heard words: text, and whether joined to the last
    times: np.ndarray  # their starts and ends in the samples
    samples: Floats
    marked: np.ndarray
    changes: tuple[str, ...] = ()  # what was done to the sound

    @property
    def key(self) -> tuple[str, ...]:
        return self.id, *self.changes

    @property
    def clip(self) -> Clip:
        return Clip(self.samples)

    @property
    def heard(self) -> Line:
        both = zip(self.spellings, self.times.tolist(), strict=True)
        return make_line((Word(t, *span, joined=j) for (t, j), span in both), self.language)

    @property
    def reference(self) -> Line:
        return parse_line(self.text, self.language)

    @property
    def instructed(self) -> bool:
        return "*" in self.text

    @property
    def scored(self) -> bool:
        return _is_scored(self.sentence, self.text)


def emphasis_takes(data: Path, whisper: Whisper) -> Iterator[Take]:
    """Every row of the corpus, heard alone."""
    rows = read_corpus(data / "emphasis")
    for row, utterance in _recognized(((row, _speech(row)) for row in rows), whisper):
        yield _take(row.id, "emphasis", row, utterance)


def scored_takes(data: Path, whisper: Whisper) -> Iterator[tuple[Take, Floats]]:
    """The takes that are scored, with this size's own words, times and states."""
    rows = [r for r in read_corpus(data / "emphasis") if _is_scored(r.extra["sentence"], r.text)]
    for row, utterance in _recognized(((row, _speech(row)) for row in rows), whisper):
        yield _take(row.id, "emphasis", row, utterance), utterance.byproducts.states


def plain_takes(data: Path, whisper: Whisper) -> Iterator[Take]:
    """The sentences of three words or more that are found at the start of each chosen row."""
    random, used = np.random.default_rng(0), set()
    for corpus, count, wanted in PLAIN:
        rows = [row for row in read_corpus(data / corpus) if wanted(row) and row.id not in used]
        chosen = sorted(random.permutation(rows)[:count], key=lambda row: row.language)
        used |= {row.id for row in chosen}
        for row, heard in _recognized(((row, _opening(_speech(row))) for row in chosen), whisper):
            sentences = SentenceFinder().regroup([heard] if heard.sentence.source.words else [])
            for number, utterance in enumerate(sentences):
                if len(utterance.sentence.source.words) > 2:
                    yield _take(f"{row.id}/{number}", corpus, row, utterance)


def _is_scored(sentence: str, text: str) -> bool:
    """Groups A to D, but for the unmarked takes of C and D, whose contrast draws stress."""
    return sentence.startswith(tuple("ABCD" if "*" in text else "AB"))


def _recognized(
    sounds: Iterable[tuple[Row, Clip]], whisper: Whisper
) -> Iterator[tuple[Row, Utterance]]:
    for language, own in groupby(sounds, lambda pair: pair[0].language):
        rows, clips = zip(*own, strict=True)
        yield from zip(rows, WhisperRecognizer(whisper).recognize(clips, language), strict=True)


def _take(name: str, corpus: str, row: Row, utterance: Utterance) -> Take:
    heard, clip, reference = utterance.sentence.source, utterance.clip, row.text or ""
    wanted, marked = parse_line(reference, row.language), np.zeros(len(heard.words), bool)
    if "*" in reference:
        marked[[j for i, j in pair_words(wanted, heard) if wanted.words[i].stressed]] = True
    return Take(
        name,
        corpus,
        row.speaker or row.id,
        row.language,
        row.extra.get("sentence", "") if corpus == "emphasis" else "",
        reference,
        [(word.text, word.joined) for word in heard.words],
        np.array([(word.start, word.end) for word in heard.words]).reshape(-1, 2) - clip.start,
        clip.samples,
        marked,
    )


def _speech(row: Row) -> Clip:
    samples = load(row.audio)
    windows = list(speech_windows([samples])) or [Clip(samples)]
    return Clip(samples).between(windows[0].start, windows[-1].end)


def _opening(clip: Clip) -> Clip:
    """A long clip is cut at its longest early pause."""
    pauses = [(end - begin, begin) for begin, end in silences(clip) if 2 < begin < _LONGEST_S]
    if clip.duration <= _LONGEST_S:
        return clip
    return clip.between(clip.start, clip.start + max(pauses, default=(0, _LONGEST_S))[1] + 0.1)
