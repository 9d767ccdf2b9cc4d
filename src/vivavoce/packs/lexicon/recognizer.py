"""The recogniser of a pack that `train lexicon` made."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np

from vivavoce.backends.whisper.engine import Whisper
from vivavoce.backends.whisper.timing import stress_states
from vivavoce.document import Flag, Sentence, Word
from vivavoce.errors import InputError
from vivavoce.models.store import Store
from vivavoce.packs.lexicon import WHISPER, phones
from vivavoce.packs.lexicon.phone_set import fold, spell
from vivavoce.packs.lexicon.search import SILENCE, DecodedWord, Search, columns
from vivavoce.packs.lexicon.storage import LEXICON, Entry, LexiconConfig, load_lexicon
from vivavoce.parallel import ordered_map
from vivavoce.protocols import (
    NO_HINTS,
    Byproducts,
    Clip,
    Floats,
    Phones,
    RecognitionHints,
    Utterance,
)
from vivavoce.text.marks import make_line

NOVELTY = 0.1
"""The chance that a word is not in the dictionary."""

_UNCLEAR = 0.3  # the confidence below which a person should listen
_CHECKED_COUNT = 3  # A word that a person vouches for is at least this frequent.


def weights(entries: Iterable[Entry], ngram: int) -> dict[Phones, float]:
    """The language model's counts, by the phones that each word can be heard as."""
    counts: dict[Phones, float] = {}
    for entry in entries:
        if heard := fold("".join(entry.pronunciation)):
            count = max(entry.count, _CHECKED_COUNT if entry.checked else 1)
            counts[heard] = counts.get(heard, 0) + count if ngram else 1
    return counts


class LexiconRecognizer:
    name = "pack lexicon"
    open_vocabulary = False

    def __init__(self, part: Path, store: Store) -> None:
        self._settings = LexiconConfig.load(part)
        self.languages = [self._settings.language]
        entries = sorted(load_lexicon(part).entries, key=lambda e: (e.checked, e.count))
        if not (counts := weights(entries, self._settings.ngram)):
            raise InputError(f"no pronunciation in {part.parent / LEXICON} is in IPA")
        self._search = Search(counts, NOVELTY)
        # Of words that sound alike, a checked one wins, and then the more frequent.
        self._spellings: Mapping[Phones, str] = {
            fold("".join(entry.pronunciation)): entry.spelling for entry in entries
        }
        self._adaptation = phones.PhoneAdaptation.load(part)
        self._encoder = Whisper.load(WHISPER, store).encoder
        # The translator soon asks about the same clips, which need not be encoded twice.
        self._recent: deque[tuple[Clip, Floats, list[DecodedWord]]] = deque(maxlen=32)

    def recognize(
        self, windows: Iterable[Clip], language: str | None, hints: RecognitionHints = NO_HINTS
    ) -> Iterator[Utterance]:
        tag = language.split(",")[0] if language else self._settings.language
        return ordered_map(lambda clip: self._utterance(clip, tag), windows, ahead=2)

    def sounds(self, clip: Clip) -> tuple[Floats, Floats]:
        """What the pack's translator listens to: a vector for each phone, and when it was said."""
        assert self._adaptation
        recent = [(hidden, words) for known, hidden, words in self._recent.copy() if known is clip]
        hidden, words = recent[0] if recent else self._hear(clip)[1:]
        middles = [(a + b) // 2 for word in words for a, b in pairwise(word.edges)]
        times = np.array([clip.start + phones.seconds(frame) for frame in middles], np.float32)
        return self._adaptation.sounds(hidden, words), times

    def _hear(self, clip: Clip) -> tuple[Floats, Floats, list[DecodedWord]]:
        states, hidden = phones.encode(self._encoder, clip.samples)
        scores = (
            self._adaptation.scores(hidden) if self._adaptation else phones.phone_scores(hidden)
        )
        return states, hidden, self._search(scores)

    def _utterance(self, clip: Clip, language: str) -> Utterance:
        states, hidden, heard = self._hear(clip)
        self._recent.append((clip, hidden, heard))
        words = [self._word(word, clip) for word in heard]
        line = make_line(words, language)
        if not words:
            return Utterance(Sentence(line), clip)
        confidence = _confidence(hidden, heard)
        flags = (Flag.UNCLEAR,) * (confidence < _UNCLEAR)
        sentence = Sentence(line, confidence=confidence, flags=flags)
        return Utterance(sentence, clip, Byproducts(WHISPER, stress_states([states], words, clip)))

    def _word(self, word: DecodedWord, clip: Clip) -> Word:
        text = self._spellings.get(word.phones) or spell(word.phones, self._settings.rules)
        start, end = (clip.start + phones.seconds(word.edges[side]) for side in (0, -1))
        return Word(text, round(start, 3), round(min(end, clip.end), 3))


def _confidence(hidden: Floats, words: list[DecodedWord]) -> float:
    """The mean chance that the unadapted head gives to the chosen phones."""
    labels = columns(words, len(hidden))
    frames = np.flatnonzero(labels != SILENCE)
    chances = np.exp(phones.phone_scores(hidden[frames]))
    halves = np.stack([labels[frames], labels[frames] ^ 1], axis=1)
    return round(float(np.take_along_axis(chances, halves, axis=1).sum(axis=1).mean()), 3)
