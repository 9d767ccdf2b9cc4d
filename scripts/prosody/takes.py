"""Recordings as the recogniser hears them, each word labelled from its reference text."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from joined import join, join_rows

from vivavoce.audio.decode import load, probe
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.recognizer import WhisperRecognizer
from vivavoce.backends.whisper.timing import stress_states
from vivavoce.document import Line
from vivavoce.evaluate.metrics.prosody import pair_words
from vivavoce.formats.corpus import Row, read_corpus
from vivavoce.listen.sentences.finder import SentenceFinder
from vivavoce.listen.windows import speech_windows
from vivavoce.protocols import Clip, Floats
from vivavoce.text.marks import parse_line

PLAIN_S = {
    ("prompts", "en"): 130,
    ("prompts", "es"): 100,
    ("prompts", "fr"): 130,
    ("librispeech", "en"): 220,
    ("ljspeech", "en"): 120,
    ("fleurs", "de"): 90,
    ("fleurs", "es"): 70,
    ("fleurs", "fr"): 90,
    ("fleurs", "zh"): 90,
    ("mandarin", "zh"): 130,
}
"""Read speech without instructed stress, much of it by women, and how many seconds each gives."""

_WINDOW_S = 13


@dataclass(frozen=True, eq=False)
class Take:
    row: Row
    reference: Line
    heard: Line
    clip: Clip
    marked: np.ndarray  # for each heard word
    states: Floats | None
    changes: tuple[str, ...] = ()  # what was done to the sound

    @property
    def sentence(self) -> str:
        """Such as A01; empty outside the emphasis corpus."""
        return self.row.extra.get("sentence", "")

    @property
    def instructed(self) -> bool:
        return "*" in self.row.text

    @property
    def scored(self) -> bool:
        """Groups A to D, but for the unmarked takes of C and D, whose contrast draws stress."""
        return self.sentence.startswith(tuple("ABCD" if self.instructed else "AB"))


def recognized(sounds: Iterable[tuple[Row, Floats]], whisper: Whisper) -> Iterator[Take]:
    """Rows of the emphasis corpus, each heard alone. Those without words are left out."""
    spoken = ((row, clip) for row, samples in sounds if (clip := _speech(samples)))
    for language, own in groupby(spoken, lambda pair: pair[0].language):
        rows, clips = zip(*own, strict=True)
        utterances = WhisperRecognizer(whisper).recognize(clips, language)
        for row, utterance in zip(rows, utterances, strict=True):
            reference, heard = parse_line(row.text, language), utterance.sentence.source
            marked = np.zeros(len(heard.words), bool)
            marked[[j for i, j in pair_words(reference, heard) if reference.words[i].stressed]] = 1
            if heard.words:
                yield Take(
                    row, reference, heard, utterance.clip, marked, utterance.byproducts.states
                )


def emphasis_takes(data: Path, whisper: Whisper) -> list[Take]:
    rows = [row for row in read_corpus(data / "emphasis") if row.extra["sentence"] < "E"]
    return list(recognized(((row, load(row.audio)) for row in rows), whisper))


def plain_takes(data: Path, whisper: Whisper) -> Iterator[Take]:
    """The sentences that are found in each set's clips, joined into one recording."""
    for (name, language), seconds in PLAIN_S.items():
        rows = [r for r in read_corpus(data / name) if r.language == language and len(r.text) > 9]
        chosen = []
        for row in np.random.default_rng(0).permutation(rows):
            if seconds > 0 and (duration := probe(row.audio).duration) < 15:
                chosen.append(row)
                seconds -= duration
        windows = speech_windows([join_rows(chosen, trim=False).samples])
        sentences = SentenceFinder().regroup(
            WhisperRecognizer(whisper).recognize(windows, language)
        )
        for number, utterance in enumerate(sentences):
            heard, row = utterance.sentence.source, Row(id=f"{name} {number}", language=language)
            if len(heard.words) > 2:
                marked = np.zeros(len(heard.words), bool)
                yield Take(row, heard, heard, utterance.clip, marked, utterance.byproducts.states)


def encoded(takes: Sequence[Take], whisper: Whisper) -> dict[Take, Floats]:
    """Each take's states in a window with a few others, as in a long recording."""
    encoder, layers = whisper.encoder, whisper.spec.tapped_layers
    states = {}
    for company in _companies(takes):
        window = join([take.clip.samples for take in company], gaps_s=(0, 0.1))
        clip = Clip(window.samples)
        encoding = encoder.encode(encoder.features(clip.samples), layers)
        for take, (start, _) in zip(company, window.spans, strict=True):
            words = take.heard.shifted(start - take.clip.start).words
            states[take] = stress_states(encoding.layers.values(), words, clip)
    return states


def _companies(takes: Sequence[Take]) -> Iterator[list[Take]]:
    """Takes of one language and with the same changes, in random order, a window's worth each."""

    def kind(take: Take) -> tuple[object, ...]:
        return take.row.language, bool(take.sentence), take.changes

    for _, alike in groupby(sorted(np.random.default_rng(0).permutation(takes), key=kind), kind):
        company: list[Take] = []
        for take in alike:
            if company and sum(t.clip.duration for t in (*company, take)) > _WINDOW_S:
                yield company
                company = []
            company.append(take)
        yield company


def _speech(samples: Floats) -> Clip | None:
    windows = list(speech_windows([samples]))
    return Clip(samples).between(windows[0].start, windows[-1].end) if windows else None
