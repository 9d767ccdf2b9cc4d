"""A hidden-event 4-gram: a language model in which the ends of clauses and sentences are tokens.

Speech shows the words only. The events between them are found on a lattice whose state is the
last two events, which with the words is all that a 4-gram remembers.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from vivavoce.document import Word
from vivavoce.learn.ngram import START, NGram, Reals
from vivavoce.text.punctuation import Event, written_events
from vivavoce.text.script import to_script
from vivavoce.text.words import peel

_EVENT_TOKENS = {Event.CLAUSE: "<clause>", Event.SENTENCE: "<sentence>"}
_HAN_OR_KANA = "\u3041-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(f"[{_HAN_OR_KANA}]|[^{_HAN_OR_KANA}\\s\\-–—]+")
_HAN = re.compile("[\u3400-\u9fff]")
_NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")


@dataclass(frozen=True, slots=True)
class HiddenEvents:
    """Tokens are words in their usual case, or single Chinese and Japanese characters."""

    ngram: NGram

    @classmethod
    def fit(
        cls, texts: Iterable[Iterable[Sequence[Word]]], max_tokens: int, max_grams: int
    ) -> Self:
        """Each text is consecutive sentences, whose commas mark the clauses."""
        streams = [_stream(sentences) for sentences in texts]
        inside = Counter(
            token
            for stream in streams
            for before, token in pairwise(stream)
            if before != _EVENT_TOKENS[Event.SENTENCE]
        )
        usual = {token.lower(): token for token, _ in reversed(inside.most_common())}
        cased = ([usual.get(t.lower(), t.lower()) for t in stream] for stream in streams)
        return cls(NGram.fit(cased, 4, max_tokens=max_tokens, max_grams=max_grams))

    def is_lower_case(self, core: str) -> bool:
        return core.lower() in self.ngram

    def _known(self, token: str) -> str:
        forms = (token.lower(), token, token.capitalize())
        return next((form for form in forms if form in self.ngram), token)

    def steps(self, tokens: Sequence[str]) -> Reals:
        """steps[t, a, b, c]: ln P(event c after token t, and token t + 1 | events a, b before)."""
        ids = self.ngram.encode(map(self._known, tokens))
        count = len(ids) - 1
        start, *events = self.ngram.encode([START, *_EVENT_TOKENS.values()])
        padded = np.concatenate([[start, events[-1]], ids])
        steps = np.zeros((count, 3, 3, 3))
        for pattern in product(Event, repeat=3):
            columns = [padded[:count]]
            for offset, event in enumerate(pattern, 1):
                if event:
                    columns.append(np.full(count, events[event - 1]))
                columns.append(padded[offset : offset + count])
            rows = np.stack(columns, axis=1)
            step = self.ngram.lookup(rows[:, -4:])
            if pattern[-1]:
                step += self.ngram.lookup(rows[:, -5:-1])
            steps[:, pattern[0], pattern[1], pattern[2]] = step
        return steps


def decode(
    models: Sequence[tuple[float, HiddenEvents]],
    words: Sequence[Word],
    evidence: Reals,
    merge: np.ufunc,
) -> Reals:
    """For each gap between the words and each event, the log score of the paths through it.

    A path scores its weighted log probabilities under the models, plus its `evidence[gap, event]`.
    `merge` is `np.maximum` for Viterbi's best path, or `np.logaddexp` for posteriors.
    """
    spelled = [word_tokens(word) for word in words]
    tokens = [token for word in spelled for token in word]
    gaps = np.cumsum([len(word) for word in spelled])[:-1] - 1
    heard = np.tile([0, -np.inf, -np.inf], (len(tokens) - 1, 1))  # no event inside a word
    heard[gaps] = evidence
    steps = heard[:, None, None] + sum(weight * model.steps(tokens) for weight, model in models)
    forward, backward = np.zeros((2, len(tokens), 3, 3))
    forward[0].flat[1:] = -np.inf  # the words begin a sentence
    for now, step in enumerate(steps):
        forward[now + 1] = merge.reduce(forward[now, :, :, None] + step, axis=0)
    for now in reversed(range(len(steps))):
        backward[now] = merge.reduce(steps[now] + backward[now + 1], axis=2)
    through = merge.reduce(forward + backward, axis=1)
    return np.asarray(through[gaps + 1], np.float64)


def word_tokens(word: Word) -> list[str]:
    core = _NUMBER.sub("0", peel(word.text)[1].replace("’", "'"))
    if _HAN.search(core):
        core = to_script(core, "zh")
    return _TOKEN.findall(core) or [word.text]


def _stream(sentences: Iterable[Sequence[Word]]) -> list[str]:
    stream = [_EVENT_TOKENS[Event.SENTENCE]]
    for words in sentences:
        for word, event in zip(words, written_events(words), strict=True):
            stream += [*word_tokens(word), _EVENT_TOKENS[event]] if event else word_tokens(word)
    return stream
