"""Translates each word in its context, or carries it over, or leaves it unsaid."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from vivavoce.packs.concepts.maxent import BIAS, Choice, Maxent, beam_search
from vivavoce.packs.concepts.parser import Tree
from vivavoce.packs.concepts.tokens import NUMBER, WordToken, shape

COPY, NOTHING = "<copy>", ""

Renderings = tuple[str, ...]
"""For each token its translation, `COPY` or `NOTHING`."""

_SILENCE = 1.0  # what leaving a word out costs, beyond its probability
_DROPS = 2  # A word that was left out less often than this was perhaps only misaligned.
_MOST = 8  # renderings of one word that are considered


@dataclass(frozen=True)
class WordChoiceModel:
    seen: Mapping[str, Mapping[str, int]]  # in the corpus: by key, each rendering's count
    dictionary: Mapping[str, str]  # from extra parallel text
    names: Sequence[str]  # concepts whose words are mostly carried over
    model: Maxent

    @classmethod
    def fit(
        cls, examples: Sequence[tuple[Tree, Renderings]], dictionary: Mapping[str, str]
    ) -> Self:
        seen: dict[str, Counter[str]] = defaultdict(Counter)
        for tree, renderings in examples:
            for token, rendering in zip(tree.tokens, renderings, strict=True):
                seen[token.key][rendering] += 1
        choices = []
        for tree, renderings in examples:
            for place, (token, rendering) in enumerate(zip(tree.tokens, renderings, strict=True)):
                # Left out of its own counts, a word is as rare as it would be in a new sentence.
                options = _options(token, seen[token.key] - Counter([rendering]), dictionary)
                if rendering not in options:
                    options[rendering] = (f"{token.key} as {rendering}",)
                choice = Choice(_context(tree, renderings[:place]), list(options.values()))
                choices.append((choice, list(options).index(rendering)))
        counts = {key: dict(counter.most_common(_MOST)) for key, counter in seen.items()}
        copies: Counter[str] = Counter()
        for tree, renderings in examples:
            for concept, rendering in zip(tree.concepts, renderings, strict=True):
                copies[concept] += 1 if rendering == COPY else -1
        names = sorted(concept for concept in +copies if concept)
        return cls(counts, dictionary, names, Maxent.fit(choices, variance=0.3))

    def unknown(self, tree: Tree) -> list[WordToken]:
        """The words without a translation, but for names: those with a capital, or in `names`."""
        return [
            token
            for token, concept in zip(tree.tokens, tree.concepts, strict=True)
            if not (token.key in self.seen or token.key in self.dictionary or token.key == NUMBER)
            and not (token.term or concept in self.names or (token.start and token.text.istitle()))
        ]

    def render(self, tree: Tree, width: int) -> list[tuple[float, Renderings]]:
        """The likeliest renderings, each with its log probability."""
        options = [_options(t, self.seen.get(t.key, {}), self.dictionary) for t in tree.tokens]

        def extend(before: Renderings) -> Iterator[tuple[float, Renderings]]:
            own = options[len(before)]
            logprobs = self.model.logprobs(Choice(_context(tree, before), list(own.values())))
            for logprob, rendering in zip(logprobs, own, strict=True):
                yield logprob - _SILENCE * (rendering == NOTHING), (*before, rendering)

        nothing: tuple[str, ...] = ()
        return beam_search(nothing, len(tree.tokens), extend, width)


def _options(
    token: WordToken, counts: Mapping[str, int], dictionary: Mapping[str, str]
) -> dict[str, tuple[str, ...]]:
    """Each rendering's tags. A number or an unknown word is never left out."""
    if token.term is not None or token.key == NUMBER:
        return {token.term or COPY: ()}
    listed, total = dictionary.get(token.key), sum(counts.values())
    options = {}
    for rendering in [*sorted(counts, key=lambda r: -counts[r])[:_MOST], listed or COPY, COPY]:
        kind = {COPY: "copy", NOTHING: "nothing"}.get(rendering, "translation")
        count = counts.get(rendering, 0)
        if rendering == NOTHING and count < _DROPS:
            continue
        options[rendering] = (
            f"{token.key} as {rendering}",
            f"says {rendering}",
            f"{kind} of a word seen {min(total.bit_length(), 3)}",
            f"share {round(math.log2((count + 0.1) / (total + 1)))}",
            *["listed"] * (rendering == listed),
        )
    return options


def _context(tree: Tree, before: Renderings) -> list[str]:
    place = len(before)
    concept, token = tree.concepts[place], tree.tokens[place]
    last = before[-1] if before else "#"
    inside = place > 0 and tree.concepts[place - 1] == concept
    following = tree.concepts[place + 1] if place + 1 < len(tree.tokens) else "#"
    return [
        *BIAS,
        f"in {concept}",
        f"in {concept} of {tree.intent}",
        f"shape {shape(token) if place else 'first'}",
        f"follows {tree.key(place - 1)}",
        f"precedes {tree.key(place + 1)}",
        f"precedes [{following}]",
        f"between {tree.key(place - 1)} {tree.key(place + 1)}",
        f"second after {tree.key(place - 2)}",
        f"second before {tree.key(place + 2)}",
        f"said {last}",
        f"said {last} {inside} {bool(concept)}",
        f"opens {tree.key(0)}",
        f"whole {' '.join(tree.symbols)}",
    ]
