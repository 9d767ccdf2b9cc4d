"""The corpus's sentences as templates: a translation with a slot for each concept.

The nearest ones show how people phrased such a request, which the generator only approximates.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from vivavoce.packs.concepts.generator import Derivation
from vivavoce.packs.concepts.lexicon import COPY, NOTHING, WordChoiceModel
from vivavoce.packs.concepts.parser import Tree
from vivavoce.packs.concepts.surface import Pieces
from vivavoce.packs.concepts.tokens import NUMBER

_OPTIONAL = 0.25  # A word that is left out this often may be missing from a template.


@dataclass(frozen=True)
class Template:
    intent: str
    symbols: Sequence[str]  # of the source: its words, with each concept as [name]
    parts: Sequence[tuple[str, str]]  # of the translation: a text, and the symbol that it renders

    @classmethod
    def of(cls, derivation: Derivation) -> Self | None:
        """A stored sentence as a template, or None if its concepts' translations overlap."""
        tree, parts, at = derivation.tree, [], 0
        spans = []
        for symbol, (concept, places) in zip(tree.symbols, tree.phrases, strict=True):
            edges = [edge for place in places for edge in derivation.spans.get(place, ())]
            if edges:
                spans.append((min(edges), max(edges), symbol))
            elif concept:
                return None
        for start, end, symbol in sorted(spans):
            if start < at:
                return None
            parts += [(derivation.target[at:start], ""), (derivation.target[start:end], symbol)]
            at = end
        parts.append((derivation.target[at:], ""))
        return cls(tree.intent, tree.symbols, [part for part in parts if part[0]])

    def likeness(self, tree: Tree) -> float:
        """Dice's coefficient of the symbols and their pairs, and a little for the same intent."""
        ours, theirs = _grams(tuple(self.symbols)), _grams(tuple(tree.symbols))
        shared = 2 * len(ours & theirs) / (len(ours) + len(theirs))
        return 0.8 * shared + 0.2 * (self.intent == tree.intent)

    def filled(self, tree: Tree, pieces: Pieces) -> Pieces:
        """With each slot given the part of `pieces` that translates the tree's concept, if any."""
        contents: dict[str, list[Pieces]] = {}
        for symbol, (concept, places) in zip(tree.symbols, tree.phrases, strict=True):
            own = [n for n, (_, place) in enumerate(pieces) if place in places]
            if own and (concept or symbol == NUMBER):
                contents.setdefault(symbol, []).append(pieces[own[0] : own[-1] + 1])
        outside = {tree.key(p.places[0]): p.places[0] for p in tree.phrases if not p.concept}
        result: Pieces = []
        for text, symbol in self.parts:
            if symbol.startswith("[") or symbol == NUMBER:
                result += contents[symbol].pop(0) if contents.get(symbol) else []
            else:
                result.append((text, outside.get(symbol)))
        return result

    def says_the_same(self, tree: Tree, lexicon: WordChoiceModel) -> bool:
        """Whether it has the tree's concepts, and lacks no word that matters and adds none."""
        if self.intent != tree.intent or _slots(self.symbols) != _slots(tree.symbols):
            return False
        if _slots([symbol for _, symbol in self.parts]) != _slots(tree.symbols):
            return False
        ours, theirs = ({s for s in side if s[0] != "["} for side in (self.symbols, tree.symbols))
        text = "".join(text for text, symbol in self.parts if symbol[:1] != "[")
        wanted = {said for key in theirs for said in lexicon.seen.get(key, ())}
        lacking = (lexicon.seen.get(key, {}) for key in theirs - ours)
        added = ((text, key) for text, key in self.parts if key in ours - theirs)
        return all(
            _optional(counts) or any(said in text for said in counts.keys() - {NOTHING, COPY})
            for counts in lacking
        ) and all(said in wanted or _optional(lexicon.seen[key]) for said, key in added)


def _optional(counts: Mapping[str, int]) -> bool:
    return counts.get(NOTHING, 0) >= max(2, _OPTIONAL * sum(counts.values()))


def _slots(symbols: Sequence[str]) -> Counter[str]:
    return Counter(symbol for symbol in symbols if symbol.startswith("[") or symbol == NUMBER)


@lru_cache(maxsize=16_384)
def _grams(symbols: tuple[str, ...]) -> set[object]:
    return {*symbols, *zip(["#", *symbols], [*symbols, "#"], strict=True)}
