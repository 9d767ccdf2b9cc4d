"""English glosses for the words that a translation left out, with no bilingual dictionary.

The multilingual encoder puts a word near its translations. So the nearest English words are each
tried in its place, and one that leaves the word's vector almost as it was is a gloss.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vivavoce.document import Line
from vivavoce.parallel import once
from vivavoce.protocols import Floats
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line, plain_line
from vivavoce.text.words import bare, peel
from vivavoce.translation.embeddings import Embedder

WORDS = Path(__file__).with_name("weights") / "english.txt"
"""The commonest first. `scripts/build_english_words.py` writes it."""

_TRIED = 6  # English words in the place of one
_NEAR = 0.24  # the least cosine between a word in its sentence and an English word alone
_LEAD = 0.1  # in that cosine, over every word that the translation has
_SAME = 0.8  # the least cosine between a word and its gloss, both in the sentence
_RARITY = 0.012  # cosine lost for each step in the log of an English word's rank


class GlossFinder:
    def __init__(self, embedder: Callable[[], Embedder]) -> None:
        self._embedder = embedder
        self._english = once(self._load)

    def lacking(self, source: Line, english: str) -> Iterator[str]:
        """Glosses of the source's content words that the English has no word for."""
        embedder = self._embedder()
        written = [bare(word.text) for word in plain_line(english, "en").words]
        if not (source.words and written and base(source.language) in embedder.languages):
            return
        words, centre, vectors = self._english()
        layers = embedder.embed(source).words
        said = _unit(layers[0] + layers[2])
        covered = (said @ _unit(embedder.alone(written) - centre).T).max(axis=1)
        rarity = _RARITY * np.log1p(np.arange(len(words)))
        for at, cosines in enumerate(said @ vectors.T):
            is_lacking = cosines.max() > max(_NEAR, covered[at] + _LEAD)
            if is_lacking and weight(source.words[at].text, source.language) == Weight.FULL:
                nearest = np.argpartition(rarity - cosines, _TRIED)[:_TRIED]
                same = self._in_place(source, at, [words[index] for index in nearest])
                best = (same + (cosines - rarity)[nearest]).argmax()
                if same[best] > _SAME and (gloss := words[nearest[best]]) not in written:
                    written.append(gloss)
                    yield gloss

    def _in_place(self, source: Line, at: int, glosses: Sequence[str]) -> Floats:
        """The cosine of a word's vector with that of each gloss in its place."""
        embed, words = self._embedder().embed, list(source.words)
        own, (before, _, after) = embed(source).words[-1, at], peel(words[at].text)
        vectors = []
        for gloss in glosses:
            words[at] = replace(words[at], text=before + gloss + after, joined=False)
            vectors.append(embed(make_line(words, source.language)).words[-1, at])
        return np.asarray(np.array(vectors) @ own)

    def _load(self) -> tuple[list[str], Floats, Floats]:
        words = WORDS.read_text(encoding="ascii").split()
        vectors = self._embedder().alone(words)
        centre = vectors.mean(axis=0)
        return words, centre, _unit(vectors - centre)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
