"""Cutting strings of phones into words, by aligning them to the words of their prompts.

The model is in `word_sampler`. One chain sticks in a local optimum, so several vote, each on its
own random shards of the corpus. Without prompts this is the monolingual unigram segmenter.
"""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vivavoce.packs.lexicon.discovery.word_sampler import LONGEST, Ints, PhoneCorpus, Reals, sweep

Prompts = Sequence[Sequence[str]]

MOST_SYMBOLS = 200
"""The largest phone inventory; the trigram table grows with its cube."""

_SWEEPS, _COUNTED = 60, 30
_SHARD = 20_000  # phones; in more than this, frequent phrases come to pass for words
_SMOOTHING = 10.0
_FERTILITY = 0.65  # the fewest words for each word of a prompt
_USUAL = 5  # phones a word, where there are no prompts
_VOTES = 0.3  # F is highest when cuts are made at a probability of about F / 2


def segment(
    strings: Sequence[Sequence[str]],
    prompts: Sequence[Prompts] | None = None,
    odds: Sequence[Sequence[float]] | None = None,
    chains: int = 5,
    threads: int = 1,
) -> list[list[int]]:
    """For each string, which must not be empty, the indices at which its words start.

    `prompts` has each string's prompts, one list of words a language. `odds` has for each phone a
    factor on the odds that it starts a word, such as a large one after a pause.
    """
    prompts = prompts or [()] * len(strings)
    odds = odds or [[1.0] * len(string) for string in strings]
    count = min(math.ceil(sum(map(len, strings)) / _SHARD), len(strings))
    orders = (np.random.default_rng(chain).permutation(len(strings)) for chain in range(chains))
    shards = [sorted(shard) for order in orders for shard in np.array_split(order, count)]

    def sample(seed: int, shard: list[int]) -> list[Reals]:
        own = [prompts[i] for i in shard]
        corpus = _number([strings[i] for i in shard], own, [odds[i] for i in shard])
        return _chain(corpus, _fewest_words(len(corpus.phones), own), np.random.default_rng(seed))

    votes = [np.zeros(len(string)) for string in strings]
    with ThreadPoolExecutor(threads) as pool:
        for shard, shares in zip(shards, pool.map(sample, range(len(shards)), shards), strict=True):
            for i, share in zip(shard, shares, strict=True):
                votes[i] += share
    return [np.flatnonzero(vote >= _VOTES * chains * _COUNTED).tolist() for vote in votes]


def _chain(corpus: PhoneCorpus, fewest: float, rng: np.random.Generator) -> list[Reals]:
    """How often a word started at each phone, in the last sweeps."""
    votes = np.zeros(len(corpus.phones))
    lengths, causes, bonus = _first_guess(corpus, rng), np.full(len(votes), -1), 1.0
    for step in range(_SWEEPS):
        urged = corpus._replace(odds=corpus.odds * bonus)
        sweep(urged, lengths, causes, _trigrams(corpus, lengths), rng)
        # Misheard words seldom recur, and would run together without this pressure.
        bonus = max(1.0, bonus * fewest / np.count_nonzero(lengths))
        if step >= _SWEEPS - _COUNTED:
            votes += lengths > 0
    return np.split(votes, corpus.starts[1:-1])


def _fewest_words(phones: int, prompts: Sequence[Prompts]) -> float:
    prompted = sum(sum(map(len, row)) / len(row) for row in prompts if row)
    return min(_FERTILITY * prompted or phones / _USUAL, phones / 3)


def _number(
    strings: Sequence[Sequence[str]],
    prompts: Sequence[Prompts],
    odds: Sequence[Sequence[float]],
) -> PhoneCorpus:
    phones = np.unique([phone for string in strings for phone in string], return_inverse=True)[1]
    starts = np.cumsum([0, *map(len, strings)])
    room = np.repeat(starts[1:], np.diff(starts)) - np.arange(len(phones))
    spans = np.zeros((len(phones), LONGEST), np.int32)
    for k in range(LONGEST):  # A span is a shorter span and one more phone.
        at = np.flatnonzero(room > k)
        keys = spans[at, k - 1].astype(np.int64) * (phones.max() + 1) + phones[at + k]
        spans[at, k] = np.unique(keys, return_inverse=True)[1] + spans.max() + 1
    names = [f"{n} {word}" for row in prompts for n, words in enumerate(row) for word in words]
    places = [(i + 0.5) / len(words) for row in prompts for words in row for i in range(len(words))]
    return PhoneCorpus(
        phones + 1,
        starts,
        spans,
        np.concatenate(odds, dtype=np.float64),
        np.unique(names, return_inverse=True)[1],
        np.array(places, np.float64),
        np.cumsum([0, *(sum(map(len, row)) for row in prompts)]),
    )


def _first_guess(corpus: PhoneCorpus, rng: np.random.Generator) -> Ints:
    """Random cuts, likelier between phones that end and begin utterances, as those do words."""
    phones, at = corpus.phones, np.arange(len(corpus.phones))
    shares = (np.bincount(phones) + 1) / len(phones)

    def liking(edge: Ints) -> Reals:
        seen = np.bincount(phones[edge], minlength=len(shares)) + _SMOOTHING * shares
        return np.asarray(seen / seen.sum() / shares)[phones]

    edges = np.roll(liking(corpus.starts[1:] - 1), 1) * liking(corpus.starts[:-1])
    odds = 0.3 * edges**2 * corpus.odds
    cuts = rng.random(len(at)) < odds / (1 + odds)
    cuts[corpus.starts[:-1]] = True
    cuts |= (at - np.maximum.accumulate(at * cuts)) % LONGEST == 0
    lengths = np.zeros(len(at), np.int64)
    lengths[cuts] = np.diff(at[cuts], append=len(at))
    return lengths


def _trigrams(corpus: PhoneCorpus, lengths: Ints) -> Reals:
    """P(third phone | two before) in the present word types, each counted once."""
    at = np.flatnonzero(lengths)
    at = at[np.unique(corpus.spans[at, lengths[at] - 1], return_index=True)[1]]
    steps, size = np.arange(LONGEST + 1), corpus.phones.max() + 1
    words = corpus.phones.take(at[:, None] + steps, mode="clip") * (steps < lengths[at, None])
    words = np.pad(words, ((0, 0), (2, 0)))
    grams = (words[:, :-2] * size + words[:, 1:-1]) * size + words[:, 2:]
    counts = np.bincount(grams[steps <= lengths[at, None]], minlength=size**3).reshape((size,) * 3)
    model = np.full(size, 1 / size)
    for seen in (counts.sum((0, 1)), counts.sum(0), counts):
        model = (seen + _SMOOTHING * model) / (seen.sum(-1, keepdims=True) + _SMOOTHING)
    return model
