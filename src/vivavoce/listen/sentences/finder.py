"""A recogniser's windows, which end at pauses, regrouped into sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from vivavoce.document import Word
from vivavoce.learn.ngram import Reals
from vivavoce.listen.sentences.boundaries import (
    BoundaryModel,
    Method,
    limit_length,
    load_model,
    pfm_ngram,
)
from vivavoce.listen.sentences.splicing import cut, join, with_words
from vivavoce.protocols import Utterance
from vivavoce.text.languages import language
from vivavoce.text.names import is_wordlike_name
from vivavoce.text.punctuation import Event, capitalized, closed, initial, marked
from vivavoce.text.words import peel

LONGEST_S = 25.0
LONGEST_PAUSE_S = 3.5

_FULL_WIDTH = str.maketrans(",.", "，。")


class SentenceFinder:
    """Takes the `sentences` part of a pack, if there is one. A pack's words get no punctuation."""

    def __init__(
        self, part: Path | None = None, method: Method = pfm_ngram, *, punctuate: bool = True
    ) -> None:
        self._model = cache(partial(load_model, part=part))
        self._method, self._punctuate = method, punctuate

    def regroup(self, windows: Iterable[Utterance]) -> Iterator[Utterance]:
        """One recording's sentences. Each is yielded once the window after its last is known."""
        held: list[Utterance] = []
        for window in windows:
            if held and not _may_continue(held[-1], window):
                yield from self._settle(held, None)[0]
                held = []
            if not _words(window):  # It was not understood, so nothing runs on through it.
                yield window
                continue
            if held:
                finished, held = self._settle(held, window)
                yield from finished
            held.append(window)
        if held:
            yield from self._settle(held, None)[0]

    def _settle(
        self, held: list[Utterance], ahead: Utterance | None
    ) -> tuple[list[Utterance], list[Utterance]]:
        """The sentences that end within `held`, and the pieces of one that runs on."""
        model = self._model(held[0].sentence.source.language)
        windows = [_words(piece) for piece in (*held, ahead) if piece]
        events = _decide(
            [word for words in windows for word in words], self._method(model, windows)
        )
        finished, pieces = [], []
        offsets = accumulate(map(len, windows), initial=0)
        for window, offset in zip(held, offsets, strict=False):
            own = events[offset : offset + len(_words(window))]
            places = [n + 1 for n, event in enumerate(own[:-1]) if event == Event.SENTENCE]
            parts = cut(window, places)
            for part, event in zip(parts, [*[Event.SENTENCE] * len(places), own[-1]], strict=True):
                pieces.append((part, event))
                if event == Event.SENTENCE:
                    sentence = join(_mend(pieces, model))
                    finished.append(_punctuated(sentence) if self._punctuate else sentence)
                    pieces = []
        return finished, [part for part, _ in pieces]


def _words(utterance: Utterance) -> tuple[Word, ...]:
    return utterance.sentence.source.words


def _may_continue(before: Utterance, after: Utterance) -> bool:
    first, second = before.sentence, after.sentence
    return (
        bool(second.source.words)
        and first.speaker == second.speaker
        and first.source.language == second.source.language
        and (second.source.start or 0.0) - (first.source.end or 0.0) <= LONGEST_PAUSE_S
    )


def _decide(words: Sequence[Word], scores: Reals) -> list[Event]:
    """The event after each word; run-on speech is cut where a clause is likeliest to end."""
    best = scores.argmax(axis=1)
    merit = (
        scores[:, Event.CLAUSE :].max(axis=1) + scores[:, Event.SENTENCE] - 2 * scores.max(axis=1)
    )
    cuts = limit_length(words, best == Event.SENTENCE, merit, LONGEST_S)
    return [*map(Event, np.where(cuts, Event.SENTENCE, best).tolist()), Event.SENTENCE]


def _punctuated(sentence: Utterance) -> Utterance:
    """With a capital, and with a final mark in place of a comma or of nothing."""
    words = list(_words(sentence))
    words[0] = replace(words[0], text=capitalized(words[0].text))
    words[-1] = replace(words[-1], text=closed(words[-1].text, sentence.sentence.source.language))
    return sentence if tuple(words) == _words(sentence) else with_words(sentence, words)


def _mend(pieces: Sequence[tuple[Utterance, Event]], model: BoundaryModel) -> list[Utterance]:
    """Take the false full stops and capitals from the seams between a sentence's pieces."""
    if len(pieces) == 1:
        return [pieces[0][0]]
    lower = {peel(word.text)[1] for piece, _ in pieces for word in _words(piece)}
    mended: list[Utterance] = []
    for number, (piece, event) in enumerate(pieces):
        words = list(_words(piece))
        if number > 0:
            tag = piece.sentence.source.language
            if not is_wordlike_name(words[0].text, _words(mended[-1])[-1].text, tag):
                words[0] = _uncapitalise(words[0], model, lower)
            words[0] = replace(words[0], joined=not language(tag).spaced)
        if event != Event.SENTENCE:
            words[-1] = _reopen(words[-1], _mark(",", piece) if event == Event.CLAUSE else "")
        mended.append(with_words(piece, words))
    return mended


def _reopen(word: Word, comma: str) -> Word:
    if marked(word) == Event.SENTENCE or word.text.endswith(("...", "…")):
        text = word.text.rstrip(".。…")
        return replace(word, text=text + comma) if text and text != word.text else word
    return word


def _uncapitalise(word: Word, model: BoundaryModel, nearby: set[str]) -> Word:
    """Only a word that is known in lower case loses its capital, so names keep theirs."""
    core = peel(word.text)[1]
    known = core.lower() in nearby or any(
        grammar.is_lower_case(core) for _, grammar in model.grammars
    )
    if not known or core[1:] != core[1:].lower():
        return word
    return replace(word, text=word.text.replace(initial(word), initial(word).lower(), 1))


def _mark(mark: str, utterance: Utterance) -> str:
    spaced = language(utterance.sentence.source.language).spaced
    return mark if spaced else mark.translate(_FULL_WIDTH)
