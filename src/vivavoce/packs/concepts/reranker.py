"""Chooses among the generator's best translations and the nearest templates.

The generator decides word by word, so it repeats itself and says too little. Here each candidate
is judged whole: by a language model, its length, and its agreement with the other candidates
(minimum Bayes risk). `scripts/fit_reranker.py` fits the weights.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from vivavoce.files import read_json, write_text
from vivavoce.learn.ngram import NGram, Reals
from vivavoce.packs.concepts.generator import Derivation
from vivavoce.packs.concepts.lexicon import COPY, WordChoiceModel
from vivavoce.packs.concepts.parser import Tree
from vivavoce.packs.concepts.surface import UNSPACED, Pieces, text_of
from vivavoce.packs.concepts.templates import Template

_UNIT = re.compile(rf"(?:(?![{UNSPACED}])\w)+|\S")  # a word, or a letter of a script without spaces
_TEMPLATES = 10
_LONGEST = 1.15  # of the usual length; beyond it, more words earn nothing
_NGRAM_FILE, _TEMPLATES_FILE = "target.safetensors", "templates.json"


class Generation(NamedTuple):
    pieces: Pieces
    words: float = 0.0  # the log probability of its choice of words
    joints: float = 0.0


class CandidateFeatures(NamedTuple):
    words: float  # this and the next are less the first candidate's
    joints: float
    fluency: float  # the language model's log probability a unit
    length: float  # its units, up to as many as its source calls for
    repeats: float
    consensus: float  # with the generated candidates
    precedent: float  # with the templates, weighted by their likeness
    is_template: float
    likeness: float  # of its template


WEIGHTS = CandidateFeatures(
    words=1.41,
    joints=1.19,
    fluency=12.55,
    length=2.02,
    repeats=-1.2,
    consensus=21.61,
    precedent=9.58,
    is_template=1.0,
    likeness=-0.91,
)


@dataclass(frozen=True)
class Reranker:
    ngram: NGram
    templates: Sequence[Template]
    ratio: float  # units of a translation for each of its source

    @classmethod
    def fit(cls, derivations: Sequence[Derivation]) -> Self:
        distinct = {(found.tree.text, found.target): found for found in derivations}.values()
        ngram = NGram.fit([_classes(found.target, found.tree) for found in distinct], 4)
        sides = [(len(_UNIT.findall(d.tree.text)), len(_UNIT.findall(d.target))) for d in distinct]
        sources, targets = map(sum, zip(*sides, strict=True))
        return cls(ngram, list(filter(None, map(Template.of, distinct))), targets / sources)

    def save(self, folder: Path) -> None:
        self.ngram.save(folder / _NGRAM_FILE)
        rows = [(template.intent, template.symbols, template.parts) for template in self.templates]
        write_text(folder / _TEMPLATES_FILE, json.dumps([self.ratio, rows], ensure_ascii=False))

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """A pack of format 1 has none."""
        if not (folder / _TEMPLATES_FILE).exists():
            return None
        ratio, rows = read_json(folder / _TEMPLATES_FILE)
        return cls(NGram.load(folder / _NGRAM_FILE), [Template(*row) for row in rows], ratio)

    def best(self, tree: Tree, generated: Sequence[Generation], lexicon: WordChoiceModel) -> Pieces:
        candidates, features = self.features(tree, generated, lexicon)
        return candidates[int((features @ WEIGHTS).argmax())]

    def features(
        self, tree: Tree, generated: Sequence[Generation], lexicon: WordChoiceModel
    ) -> tuple[list[Pieces], Reals]:
        """`generated` has the likeliest first. Templates that are safe to use are added."""
        first = generated[0]
        near = nlargest(_TEMPLATES, self.templates, key=lambda template: template.likeness(tree))
        likeness = [template.likeness(tree) for template in near]
        filled = [template.filled(tree, first.pieces) for template in near]
        every = [*generated, *(first._replace(pieces=pieces) for pieces in filled)]
        safe = [True] * len(generated) + [t.says_the_same(tree, lexicon) for t in near]
        texts = [text_of(candidate.pieces) for candidate in every]
        grams = [_grams(_UNIT.findall(text.casefold())) for text in texts]
        trust = np.exp(5 * (np.array(likeness) - 1))
        rows = []
        for n in np.flatnonzero(safe):
            units, own = _classes(texts[n], tree), n - len(generated)
            agreement = np.array([_agreement(grams[n], other) for other in grams])
            repeated = (c - 1 for gram, c in grams[n].items() if len(gram) == 2)
            rows.append(
                CandidateFeatures(
                    words=every[n].words - first.words,
                    joints=every[n].joints - first.joints,
                    fluency=self.ngram.score(units).mean(),
                    length=min(len(units), _LONGEST * self.ratio * len(_UNIT.findall(tree.text))),
                    repeats=sum(repeated),
                    consensus=agreement[: len(generated)].mean(),
                    precedent=agreement[len(generated) :] @ trust / (trust.sum() + 0.2),
                    is_template=float(own >= 0),
                    likeness=likeness[own] if own >= 0 else 0,
                )
            )
        return [every[n].pieces for n in np.flatnonzero(safe)], np.array(rows)


def _classes(text: str, source: Tree) -> list[str]:
    """The units, with one class for numbers and one for words that were carried over."""
    carried = set(_UNIT.findall(source.text.casefold()))
    units = _UNIT.findall(text.casefold())
    return ["0" if u.isdecimal() else COPY if u.isalpha() and u in carried else u for u in units]


def _grams(units: Sequence[str]) -> Counter[tuple[str, ...]]:
    return Counter(tuple(units[a : a + n]) for n in (1, 2, 3, 4) for a in range(len(units) - n + 1))


def _agreement(one: Counter[tuple[str, ...]], other: Counter[tuple[str, ...]]) -> float:
    return 2 * (one & other).total() / max(one.total() + other.total(), 1)
