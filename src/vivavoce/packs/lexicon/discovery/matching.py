"""How well an utterance fits a sentence of another language, without going through its words.

IBM Model 2, with kernel densities in place of the table. An utterance is a vector for each phone,
and a sound x is a phone with its two neighbours. Every training sound j has a share r(j, e) in each
word e of its prompt, found by EM, and

    p(x | e) / p(x) = sum_j K(x, j) r(j, e) / mean_j r(j, e),    sum_j K(x, j) = 1

So a word that was misheard, or cut in the wrong place, still counts by its likeness.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from vivavoce.errors import loading_part, needing_extra
from vivavoce.files import read_arrays, read_json, write_text
from vivavoce.learn.alignment import diagonal
from vivavoce.protocols import Floats

with needing_extra("packs", "Training or using a pack"):
    from scipy.sparse import csr_array

Ints = NDArray[np.intp]

_NEIGHBOURS = 60
_SHARPNESS = 10.0  # K is proportional to exp(sharpness * cosine)
_PROMPTED = 0.5  # the share of sounds that some word explains
_DIAGONAL = 2.0
_ROUNDS = 3
_LENGTH_WEIGHT = 3.0  # overlapping sounds count their evidence about three times
_BLOCK = 1000


@dataclass(frozen=True, eq=False)
class _LanguageIndex:
    words: Mapping[str, int]
    ratios: csr_array  # [sound, word]: r(j, e) / mean r, averaged over identical sounds
    length: Floats  # log phones is normal about a line in log letters: slope, offset, spread


@dataclass(frozen=True, eq=False)
class Matcher:
    sounds: Floats  # the distinct training sounds, as unit vectors
    counts: Floats
    languages: Mapping[str, _LanguageIndex]

    @classmethod
    def fit(
        cls, utterances: Sequence[Floats], prompts: Mapping[str, Sequence[Sequence[str]]]
    ) -> tuple[Self, dict[str, list[Floats]]]:
        """`prompts` has the words of every utterance's prompt in each language, or none.

        Also returns the shares of each utterance's phones in those words, as [phone, word].
        """
        every = np.concatenate([_in_context(vectors).astype(np.float16) for vectors in utterances])
        keys = every.view(f"V{every[0].nbytes}").ravel()
        _, first, kinds, counts = np.unique(keys, True, True, True)
        sizes = [len(vectors) for vectors in utterances]
        # A sound must not be explained by its own utterance.
        owners = np.where(counts == 1, np.repeat(np.arange(len(sizes)), sizes)[first], -1)
        languages: dict[str, _LanguageIndex] = {}
        matcher = cls(every[first].astype(np.float32), counts.astype(np.float32), languages)
        kernel = matcher._kernel(matcher.sounds, owners)
        shares = {}
        for tag, sentences in prompts.items():
            languages[tag], shares[tag] = _fit(kernel, counts, kinds, sizes, sentences)
        return matcher, shares

    def scores(self, vectors: Floats, sentences: Sequence[Sequence[str]], tag: str) -> Floats:
        """The log of how much likelier each sentence makes the utterance than no sentence does."""
        sounds = [
            np.log(1 - _PROMPTED + odds.sum(1)).sum()
            for odds in self._odds(vectors, sentences, tag)
        ]
        slope, offset, spread = self.languages[tag].length
        expected = slope * _log_letters(sentences) + offset
        surprise = ((np.log(len(vectors)) - expected) / spread) ** 2
        return np.asarray(sounds - _LENGTH_WEIGHT * np.minimum(surprise - 1, 16) / 2, np.float32)

    def shares(self, vectors: Floats, sentence: Sequence[str], tag: str) -> Floats:
        """[phone, word]: the chance that the word explains the phone."""
        (odds,) = self._odds(vectors, [sentence], tag)
        return np.asarray(odds / (1 - _PROMPTED + odds.sum(axis=1, keepdims=True)))

    def save(self, folder: Path) -> None:
        tensors: dict[str, Any] = {"sounds": self.sounds.astype(np.float16), "counts": self.counts}
        for tag, language in self.languages.items():
            tensors[f"{tag}.length"] = language.length
            for name in ("data", "indices", "indptr"):
                tensors[f"{tag}.{name}"] = getattr(language.ratios, name)
        save_file(tensors, folder / "matcher.safetensors")
        words = {tag: list(language.words) for tag, language in self.languages.items()}
        write_text(folder / "matcher.json", json.dumps(words, ensure_ascii=False))

    @classmethod
    def load(cls, folder: Path) -> Self:
        tensors, languages = read_arrays(folder / "matcher.safetensors"), {}
        with loading_part(folder):
            for tag, words in read_json(folder / "matcher.json").items():
                parts = tuple(tensors[f"{tag}.{name}"] for name in ("data", "indices", "indptr"))
                ratios = csr_array(parts, shape=(len(tensors["counts"]), len(words)))
                ratios.check_format()  # SciPy would follow a bad index out of the array.
                numbers = {word: number for number, word in enumerate(words)}
                languages[tag] = _LanguageIndex(numbers, ratios, tensors[f"{tag}.length"])
            return cls(tensors["sounds"].astype(np.float32), tensors["counts"], languages)

    def _odds(
        self, vectors: Floats, sentences: Sequence[Sequence[str]], tag: str
    ) -> Iterator[Floats]:
        language = self.languages[tag]
        ratios = (self._kernel(_in_context(vectors)) @ language.ratios).toarray()
        ratios = np.pad(ratios, ((0, 0), (0, 1)), constant_values=1)  # A new word says nothing.
        for words in sentences:
            numbers = [language.words.get(word, -1) for word in words]
            yield ratios[:, numbers] * _prior(len(vectors), len(words))

    def _kernel(self, sounds: Floats, owners: Ints | None = None) -> csr_array:
        width = min(_NEIGHBOURS, len(self.sounds))
        nearest, weights = np.empty((len(sounds), width), np.int32), []
        for first in range(0, len(sounds), _BLOCK):
            block = slice(first, first + _BLOCK)
            cosines = sounds[block] @ self.sounds.T
            if owners is not None:
                cosines[(owners[block, None] == owners) & (owners >= 0)] = -1
            nearest[block] = np.argpartition(cosines, -width)[:, -width:]
            near = np.take_along_axis(cosines, nearest[block], axis=1)
            weight = np.exp(_SHARPNESS * (near - 1)) * self.counts[nearest[block]]
            weights.append(weight / weight.sum(axis=1, keepdims=True))
        parts = np.concatenate(weights).ravel(), nearest.ravel(), np.arange(len(sounds) + 1) * width
        return csr_array(parts, shape=(len(sounds), len(self.sounds)))


def _fit(
    kernel: csr_array, counts: Ints, kinds: Ints, sizes: list[int], prompts: Sequence[Sequence[str]]
) -> tuple[_LanguageIndex, list[Floats]]:
    words = {word: n for n, word in enumerate(sorted({w for prompt in prompts for w in prompt}))}
    shapes = [(size, len(prompt)) for size, prompt in zip(sizes, prompts, strict=True)]
    # One cell for each phone and each word of its prompt.
    phone = np.repeat(np.arange(len(kinds)), np.repeat([width for _, width in shapes], sizes))
    sound = kinds[phone]
    word = np.array([words[w] for n, p in zip(sizes, prompts, strict=True) for w in [*p] * n])
    shares = prior = np.concatenate([_prior(*shape).ravel() for shape in shapes])
    for step in range(_ROUNDS + 1):
        means = (np.bincount(word, shares) + 1) / len(kinds)
        cells = (shares / means[word] / counts[sound]).astype(np.float32)
        ratios = csr_array((cells, (sound, word)), shape=(len(counts), len(words)))
        if step < _ROUNDS:
            odds = prior * (_product_at(kernel, ratios, sound, word) + 0.5)
            shares = odds / (np.bincount(phone, odds)[phone] + 1 - _PROMPTED)
    phones = np.log([size for size, width in shapes if width])
    letters = _log_letters([prompt for prompt in prompts if prompt])
    slope = np.cov(letters, phones, bias=True)[0, 1] / (letters.var() + 1e-3)
    errors = phones - slope * letters
    length = np.array([slope, errors.mean(), max(errors.std(), 0.2)], np.float32)
    parts = np.split(shares, np.cumsum([size * width for size, width in shapes])[:-1])
    return _LanguageIndex(words, ratios, length), list(map(np.reshape, parts, shapes))


def _product_at(left: csr_array, right: csr_array, rows: Ints, columns: Ints) -> Floats:
    """Some cells of a product that is too large to hold."""
    cells = np.empty(len(rows), np.float32)
    for block in range(rows.max() // _BLOCK + 1):
        at = np.flatnonzero(rows // _BLOCK == block)
        product = (left[block * _BLOCK : (block + 1) * _BLOCK] @ right).toarray()
        cells[at] = product[rows[at] % _BLOCK, columns[at]]
    return cells


def _in_context(vectors: Floats) -> Floats:
    padded = np.pad(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), ((1, 1), (0, 0)))
    sounds = np.hstack([padded[:-2], padded[1:-1], padded[2:]])
    return np.asarray(sounds / np.linalg.norm(sounds, axis=1, keepdims=True), np.float32)


def _prior(phones: int, words: int) -> Floats:
    nearness = diagonal(phones, words, _DIAGONAL)
    return np.asarray(_PROMPTED * nearness / nearness.sum(axis=1, keepdims=True), np.float32)


def _log_letters(sentences: Sequence[Sequence[str]]) -> Floats:
    return np.log([1 + sum(map(len, words)) for words in sentences], dtype=np.float32)
