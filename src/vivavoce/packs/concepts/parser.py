"""A statistical parser into a tree of two levels: the sentence's intent, and its concepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from vivavoce.learn.ngram import Reals
from vivavoce.packs.concepts.maxent import Choice, Maxent
from vivavoce.packs.concepts.tokens import WordToken, shape

_OUTSIDE = "-"


class ConceptPhrase(NamedTuple):
    """A concept's tokens, or one token outside any, whose `concept` is empty."""

    concept: str
    places: range


@dataclass(frozen=True)
class Tree:
    text: str
    tokens: Sequence[WordToken]
    intent: str
    phrases: Sequence[ConceptPhrase]

    @cached_property
    def concepts(self) -> list[str]:
        """The concept that each token is in."""
        return [phrase.concept for phrase in self.phrases for _ in phrase.places]

    @cached_property
    def symbols(self) -> list[str]:
        """The sentence with each concept in place of its words."""
        return [f"[{c}]" if c else self.tokens[places[0]].key for c, places in self.phrases]

    def key(self, place: int) -> str:
        return self.tokens[place].key if 0 <= place < len(self.tokens) else "#"


@dataclass(frozen=True)
class Parser:
    """A maximum-entropy classifier of intents, and a Markov one that labels each token."""

    intents: list[str]
    labels: list[str]  # "<name" begins a concept, and ">name" continues it
    classifier: Maxent
    tagger: Maxent

    @classmethod
    def fit(cls, trees: Sequence[Tree]) -> Self:
        intents = sorted({tree.intent for tree in trees})
        labels = sorted({_OUTSIDE, *(label for tree in trees for label in _labels(tree))})
        choices = [
            (Choice(_sentence_features(t.tokens), _options(intents)), intents.index(t.intent))
            for t in trees
        ]
        options, steps = _label_options(labels), []
        for tree in trees:
            contexts = _token_features(tree.tokens, tree.intent)
            pairs = pairwise([_OUTSIDE, *_labels(tree)])
            for context, (before, label) in zip(contexts, pairs, strict=True):
                steps.append((Choice([*context, f"after {before}"], options), labels.index(label)))
        return cls(intents, labels, Maxent.fit(choices, 10.0), Maxent.fit(steps, 5.0))

    def parse(self, text: str, tokens: Sequence[WordToken]) -> Tree:
        scores = self.classifier.scores(Choice(_sentence_features(tokens), _options(self.intents)))
        intent = self.intents[int(np.argmax(scores))]
        phrases: list[ConceptPhrase] = []
        for place, label in enumerate(self._viterbi(tokens, intent)):
            first = phrases.pop().places.start if label[0] == ">" else place
            phrases.append(ConceptPhrase(label[1:], range(first, place + 1)))
        return Tree(text, tokens, intent, phrases)

    @cached_property
    def _transitions(self) -> Reals:
        options = _label_options(self.labels)
        scores = [self.tagger.scores(Choice([f"after {label}"], options)) for label in self.labels]
        allowed = [[b[0] != ">" or a[1:] == b[1:] for b in self.labels] for a in self.labels]
        return np.where(allowed, np.exp(scores), 0.0)

    def _viterbi(self, tokens: Sequence[WordToken], intent: str) -> list[str]:
        options, pointers = _label_options(self.labels), []
        best = np.array([label == _OUTSIDE for label in self.labels], dtype=float)
        for context in _token_features(tokens, intent):
            odds = np.exp(self.tagger.scores(Choice(context, options)))
            paths = (best / (self._transitions @ odds))[:, None] * self._transitions
            pointers.append(paths.argmax(axis=0))
            best = paths.max(axis=0) * odds
            best /= best.max()
        path = [int(best.argmax())]
        for pointer in pointers[:0:-1]:
            path.append(int(pointer[path[-1]]))
        return [self.labels[number] for number in reversed(path)]


def _options(names: Sequence[str]) -> list[tuple[str]]:
    return [(name,) for name in names]


def _label_options(labels: Sequence[str]) -> list[tuple[str, ...]]:
    """A label shares weights with the others of its concept, and of its place in one."""
    return [(label, label[0], label[1:]) if label[1:] else (label,) for label in labels]


def _labels(tree: Tree) -> list[str]:
    return [
        "<>"[place > places.start] + concept if concept else _OUTSIDE
        for concept, places in tree.phrases
        for place in places
    ]


def _sentence_features(tokens: Sequence[WordToken]) -> list[str]:
    keys = [token.key for token in tokens]
    pairs = (f"{first} {second}" for first, second in pairwise(["#", *keys]))
    return list(dict.fromkeys(["", *keys, *pairs, *(f"{key[:4]}…" for key in keys)]))


def _token_features(tokens: Sequence[WordToken], intent: str) -> list[list[str]]:
    keys = ["#", "#", *(token.key for token in tokens), "#", "#"]
    shapes = ["#", *map(shape, tokens), "#"]
    return [
        [
            "",
            f"intent {intent}",
            f"is {key}",
            f"is {key} in {intent}",
            f"begins {key[:3]}",
            f"ends {key[-3:]}",
            f"follows {left}",
            f"follows {left} in {intent}",
            f"follows {far_left} {left}",
            f"second after {far_left}",
            f"precedes {right}",
            f"second before {far_right}",
            f"with left {left} {key}",
            f"with right {key} {right}",
            f"shape {shapes[n + 1]}",
            f"shapes {shapes[n]} {shapes[n + 1]} {shapes[n + 2]}",
        ]
        for n in range(len(tokens))
        for far_left, left, key, right, far_right in [keys[n : n + 5]]
    ]
