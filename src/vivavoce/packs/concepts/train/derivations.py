"""Explains each translation in a corpus as its source's words, rendered and reordered."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

import numpy as np

from vivavoce.learn.alignment import Pair, align, diagonal
from vivavoce.learn.ngram import Reals
from vivavoce.packs.concepts.generator import Derivation
from vivavoce.packs.concepts.lexicon import COPY, NOTHING
from vivavoce.packs.concepts.tokens import MOST_TOKENS, NUMBER, WordToken, tokenize
from vivavoce.packs.concepts.train.examples import TreePair
from vivavoce.text import languages
from vivavoce.text.script import to_script

_SURE = 0.1  # the product of both directions' chances from which two words are linked
_CROSSING = 0.02  # the odds of a link between words of different concepts


def derive(examples: Sequence[TreePair], dictionary: Mapping[str, str]) -> list[Derivation]:
    pairs = [([t.key for t in e.source.tokens], [t.key for t in e.target.tokens]) for e in examples]
    chances = align(pairs, [_prior(example, dictionary) for example in examples])
    counts = Counter(key for _, keys in pairs for key in keys)
    return [_derivation(e, *both, counts) for e, both in zip(examples, chances, strict=True)]


def tokenized_pairs(texts: Iterable[Sequence[str]], language: str, to: str) -> list[Pair]:
    """Sentences and their translations as words, but for those that are empty or too long."""
    pairs: list[Pair] = []
    for text, translation in texts:
        ours = [token.key for token in tokenize(to_script(text, language), language)]
        theirs = [token.text for token in tokenize(to_script(translation, to), to)]
        if ours and theirs and max(len(ours), len(theirs)) <= MOST_TOKENS:
            pairs.append((ours, theirs))
    return pairs


def learn_dictionary(pairs: Sequence[Pair], to: str) -> dict[str, str]:
    """Each source word's commonest translation, where it has a clear one."""
    space = " " * languages.language(to).spaced
    linked: Counter[tuple[str, str]] = Counter()
    keys = [(source, [word.casefold() for word in target]) for source, target in pairs]
    for (source, target), (forward, backward) in zip(pairs, align(keys), strict=True):
        owners = forward.argmax(axis=0).tolist()
        for i, group in groupby(range(len(target)), owners.__getitem__):
            run = [j for j in group if forward[i, j] > 0.5]
            if run and backward[i, run].sum() > 0.5:
                linked[source[i], space.join(target[run[0] : run[-1] + 1])] += 1
    counts = Counter(word for source, _ in pairs for word in source)
    best = {word: said for (word, said), _ in reversed(linked.most_common())}
    return {word: said for word, said in best.items() if linked[word, said] >= 0.2 * counts[word]}


def _same(one: WordToken, other: WordToken) -> bool:
    return one.text.casefold() == other.text.casefold().replace("：", ":")


def _prior(example: TreePair, dictionary: Mapping[str, str]) -> Reals:
    """Links are likelier within a concept, near the diagonal, and between like or listed words."""
    source, target = example.source, example.target
    shared = set(source.concepts) & set(target.concepts) - {""}
    here, there = (np.array([c * (c in shared) for c in t.concepts]) for t in (source, target))
    prior = np.where(here[:, None] == there, 1.0, _CROSSING)
    prior *= diagonal(len(here), len(there), 1.5)
    for i, token in enumerate(source.tokens):
        listed = (token.term or dictionary.get(token.key, "")).casefold()
        for j, other in enumerate(target.tokens):
            if _same(token, other):
                prior[i, j] = 1000.0 * prior[i, j] + 50
            elif token.key == NUMBER or other.key == NUMBER:
                prior[i, j] *= 0.01
            elif listed and other.key in listed:
                prior[i, j] *= 1 + 10 * len(other.key) / len(listed)
    return prior


def _derivation(
    example: TreePair, forward: Reals, backward: Reals, counts: Mapping[str, int]
) -> Derivation:
    source, target = example.source.tokens, example.target.tokens
    owners = _sure_links(example, forward * backward)
    copied = {
        i for j, i in owners.items() if _same(source[i], target[j]) or source[i].key == NUMBER
    }
    # A word may have several for its translation, side by side; a rare one is seldom a particle.
    for j in [*range(len(target)), *reversed(range(len(target)))]:
        near = [owners[k] for k in (j - 1, j + 1) if k in owners and owners[k] not in copied]
        if near and j not in owners and target[j].key != NUMBER:
            i = near[int(forward[near, j].argmax())]
            if forward[i, j] > (0.5 if counts[target[j].key] > 3 else 0.1):
                owners[j] = i
    spans: dict[int, tuple[int, int]] = {}
    for j, i in sorted(owners.items()):
        spans[i] = (spans[i][0] if i in spans else target[j].start, target[j].end)
    renderings = [NOTHING] * len(source)
    for i, (start, end) in spans.items():
        renderings[i] = COPY if i in copied else example.target.text[start:end]
    return Derivation(example.source, tuple(renderings), spans, example.target.text)


def _sure_links(example: TreePair, agreed: Reals) -> dict[int, int]:
    """For each target token its source token, taken best first and one to one."""
    owners = {}
    while agreed.max() > 1e-4:
        i, j = map(int, np.unravel_index(agreed.argmax(), agreed.shape))
        if agreed[i, j] > _SURE or _same(example.source.tokens[i], example.target.tokens[j]):
            owners[j] = i
        agreed[i, :] = agreed[:, j] = 0
    return owners
