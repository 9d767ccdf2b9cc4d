"""A Gibbs sampler for the words in strings of phones.

A semi-Markov relative of Model 3P (Stahlberg et al. 2012). Each word w is caused by a prompt word
e near the same relative place, or by none, through two Pitman-Yor caches:

    P(w | e) = (n(e, w) - d + (a + d types(e)) P(w)) / (n(e) + a)
    P(w)     = (n(w) - d + (A + d types) P0(w)) / (n + A)

P0 is a phone trigram model of word types. Utterances are resampled whole, by forward filtering and
backward sampling. The compiled functions use plain loops, since array expressions take seconds to
compile.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vivavoce.learn.compiled import compiled

Ints = NDArray[np.int64]
Reals = NDArray[np.float64]

LONGEST = 14
"""The most phones in a word."""

_CONCENTRATION = 0.5  # A, per phone of the corpus
_STRENGTH = 2.0  # a
_DISCOUNT = 0.9  # d
_UNPROMPTED = 0.3  # the share of words that no prompt word causes
_DIAGONAL = 2.0
_ADD, _REMOVE = np.int64(1), np.int64(-1)  # Numba would compile anew for each plain literal.


class PhoneCorpus(NamedTuple):
    phones: Ints  # all utterances end to end; 0 is kept for a word's edge
    starts: Ints  # of the utterances in `phones`, and the end
    spans: NDArray[np.int32]  # [i, k] numbers the string of k + 1 phones that starts at i
    odds: Reals  # outside evidence that a word starts at each phone
    words: Ints  # all prompts' words end to end
    places: Reals  # of each in its prompt, from 0 to 1
    word_starts: Ints


class _State(NamedTuple):
    lengths: Ints  # of the word that starts at each phone, or 0
    causes: Ints  # its prompt word, or -1
    keys: Ints  # a hash table of pairs (e, w) ...
    pairs: Ints  # ... and n(e, w)
    prompted: Ints  # [e] = n(e), types(e)
    counts: NDArray[np.int32]  # n(w)
    totals: Ints  # n, types


def sweep(
    corpus: PhoneCorpus, lengths: Ints, causes: Ints, trigrams: Reals, rng: np.random.Generator
) -> None:
    """Draw every utterance's `lengths` and `causes` anew, in place. `trigrams` is P0."""
    size = 1 << (2 * len(lengths)).bit_length()  # A sweep meets at most two pairs a phone.
    state = _State(
        lengths,
        causes,
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.zeros((corpus.words.max(initial=0) + 1, 2), np.int64),
        np.zeros(corpus.spans.max() + 1, np.int32),
        np.zeros(2, np.int64),
    )
    _tally(corpus, state, 0, len(lengths), _ADD)
    _sweep(corpus, state, trigrams, rng)


@compiled()
def _slot(keys: Ints, cause: int, word: int) -> tuple[int, int]:
    key, mask = cause << 32 | word, len(keys) - 1
    slot = (key * 0x2545F4914F6CDD1D >> 36) & mask
    while keys[slot] != 0 and keys[slot] != key:
        slot = (slot + 1) & mask
    return slot, key


@compiled()
def _tally(corpus: PhoneCorpus, state: _State, first: int, end: int, step: np.int64) -> None:
    """Add or remove words. As in Kneser-Ney, n(w) counts a pair (e, w) only once."""
    novel = int(step > 0)
    for i in range(first, end):
        if state.lengths[i] == 0:
            continue
        word, cause = corpus.spans[i, state.lengths[i] - 1], state.causes[i]
        if cause >= 0:
            slot, key = _slot(state.keys, cause, word)
            state.keys[slot] = key
            state.pairs[slot] += step
            state.prompted[cause, 0] += step
            if state.pairs[slot] != novel:
                continue
            state.prompted[cause, 1] += step
        state.counts[word] += step
        state.totals[0] += step
        if state.counts[word] == novel:
            state.totals[1] += step


@compiled(fastmath=True)
def _sum(values: Reals) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@compiled()
def _pick(weights: Reals, uniform: float) -> int:
    left = uniform * _sum(weights)
    for i in range(len(weights)):
        left -= weights[i]
        if left < 0:
            return i
    return 0


@compiled(fastmath=True)
def _causes(corpus: PhoneCorpus, state: _State, u: int) -> tuple[Reals, Reals]:
    """For each phone and cause, the weights in a word's probability of n(e, w) - d and of P(w).

    The last column of the second is for having no cause.
    """
    size, low = corpus.starts[u + 1] - corpus.starts[u], corpus.word_starts[u]
    width = corpus.word_starts[u + 1] - low
    cached, fresh = np.empty((size, width)), np.empty((size, width + 1))
    for i in range(size):
        total = 0.0
        for s in range(width):
            cached[i, s] = np.exp(-_DIAGONAL * abs(corpus.places[low + s] - (i + 2) / (size + 1)))
            total += cached[i, s]
        for s in range(width):
            cause = corpus.words[low + s]
            cached[i, s] *= (1 - _UNPROMPTED) / total / (state.prompted[cause, 0] + _STRENGTH)
            fresh[i, s] = cached[i, s] * (_STRENGTH + _DISCOUNT * state.prompted[cause, 1])
        fresh[i, width] = _UNPROMPTED if width else 1.0
    return cached, fresh


@compiled(fastmath=True)
def _sweep(corpus: PhoneCorpus, state: _State, trigrams: Reals, rng: np.random.Generator) -> None:
    for u in range(len(corpus.starts) - 1):
        first, end = corpus.starts[u], corpus.starts[u + 1]
        _tally(corpus, state, first, end, _REMOVE)
        _resample(corpus, state, trigrams, rng, u)
        _tally(corpus, state, first, end, _ADD)


@compiled(fastmath=True)
def _resample(
    corpus: PhoneCorpus, state: _State, trigrams: Reals, rng: np.random.Generator, u: int
) -> None:
    first, size = corpus.starts[u], corpus.starts[u + 1] - corpus.starts[u]
    prompt = corpus.words[corpus.word_starts[u] : corpus.word_starts[u + 1]]
    cached, fresh = _causes(corpus, state, u)
    concentration = _CONCENTRATION * len(corpus.phones)
    total, unseen = state.totals[0] + concentration, concentration + _DISCOUNT * state.totals[1]
    plain = np.zeros((size, LONGEST))  # P(w) by start and length
    ending = np.zeros((size + 1, LONGEST))  # forward probability by end and last word's length
    ending[0, 0] = 1.0
    for i in range(size):
        scale = 1 / _sum(ending[i])  # or long utterances would underflow
        for ahead in range(min(LONGEST, size + 1 - i)):
            for k in range(ahead, LONGEST):
                ending[i + ahead, k] *= scale
        state.lengths[first + i] = 0
        spelled, a, b, backoff = unseen, 0, 0, _sum(fresh[i])
        for k in range(min(LONGEST, size - i)):
            word, phone = corpus.spans[first + i, k], corpus.phones[first + i + k]
            spelled, a, b = spelled * trigrams[a, b, phone], b, phone
            count = state.counts[word]
            plain[i, k] = (max(count - _DISCOUNT, 0) + spelled * trigrams[a, b, 0]) / total
            chance = backoff * plain[i, k]
            for s in range(len(prompt) if count else 0):
                seen = state.pairs[_slot(state.keys, prompt[s], word)[0]]
                chance += cached[i, s] * max(seen - _DISCOUNT, 0)
            ending[i + k + 1, k] = chance * corpus.odds[first + i]
    while size:
        k = _pick(ending[size], rng.random())
        size -= k + 1
        weights = fresh[size]
        for s in range(len(weights)):
            weights[s] *= plain[size, k]
        for s in range(len(prompt)):
            seen = state.pairs[_slot(state.keys, prompt[s], corpus.spans[first + size, k])[0]]
            weights[s] += cached[size, s] * max(seen - _DISCOUNT, 0)
        s = _pick(weights, rng.random())
        state.lengths[first + size] = k + 1
        state.causes[first + size] = prompt[s] if s < len(prompt) else -1
