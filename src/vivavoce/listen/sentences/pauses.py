"""Sentences where there is neither punctuation nor a language model: only long pauses end them."""

from collections.abc import Iterable, Iterator

from vivavoce.document import Sentence
from vivavoce.listen.sentences.splicing import join
from vivavoce.protocols import Utterance

_PAUSE_S = 1.0
_LONGEST_S = 15.0


class PauseFinder:
    def regroup(self, windows: Iterable[Utterance]) -> Iterator[Utterance]:
        held: list[Utterance] = []
        for window in windows:
            if held and not _continues(held[0].sentence, held[-1].sentence, window.sentence):
                yield join(held)
                held = []
            held.append(window)
        if held:
            yield join(held)


def _continues(first: Sentence, last: Sentence, new: Sentence) -> bool:
    pause_s = (new.source.start or 0) - (last.source.end or 0)
    length_s = (new.source.end or 0) - (first.source.start or 0)
    worded = bool(last.source.words and new.source.words)
    return worded and new.speaker == last.speaker and pause_s < _PAUSE_S and length_s < _LONGEST_S
