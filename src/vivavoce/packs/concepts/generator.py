"""The maximum-entropy generator: it orders words and concepts, and supplies the words between.

It works bottom up: first the words inside each concept, then the concepts and words of the
sentence. Each next symbol is chosen from the previous ones, the phrase's type and those to come.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from statistics import median
from typing import NamedTuple, Self

from vivavoce.packs.concepts.lexicon import COPY, Renderings
from vivavoce.packs.concepts.maxent import BIAS, Choice, Maxent, beam_search
from vivavoce.packs.concepts.parser import Tree
from vivavoce.packs.concepts.tokens import NUMBER, shape
from vivavoce.text.words import peel

Order = tuple[int, ...]
Joints = tuple[str, ...]

_MOST_JOINTS = 60
_SILENCE = 1.0  # what the empty joint costs, beyond its probability


@dataclass(frozen=True)
class Derivation:
    """How a translation in the corpus comes from its source."""

    tree: Tree
    renderings: Renderings
    spans: Mapping[int, tuple[int, int]]  # by token, if it is said: its characters in `target`
    target: str


class _Unit(NamedTuple):
    symbol: str
    places: Order  # its tokens, in the target's order
    lead: str  # the source word before it


@dataclass(frozen=True)
class Generator:
    joints: list[str]  # what may stand between two translated words: particles, marks, spaces
    orderer: Maxent
    joiner: Maxent

    @classmethod
    def fit(cls, derivations: Sequence[Derivation]) -> Self:
        orders = [example for derivation in derivations for example in _orders(derivation)]
        found = [example for derivation in derivations for example in _joints(derivation)]
        common = Counter(joint for _, joint in found).most_common(_MOST_JOINTS)
        joints = list(dict.fromkeys(["", *(joint for joint, count in common if count > 1)]))
        options = _joint_options(joints)
        joins = [(Choice(c, options), joints.index(joint)) for c, joint in found if joint in joints]
        return cls(joints, Maxent.fit(orders, variance=0.1), Maxent.fit(joins))

    def generate(
        self, tree: Tree, renderings: Renderings, width: int
    ) -> tuple[Order, list[tuple[float, Joints]]]:
        """The tokens that are said, in order, and the likeliest joints around them."""
        inner = [
            _flat(words, self._arrange(words, concept))
            for concept, words in _inner_units(tree, renderings)
        ]
        units = _outer_units(tree, renderings, inner)
        order = _flat(units, self._arrange(units, tree.intent))

        def extend(before: Joints) -> Iterator[tuple[float, Joints]]:
            context = _joint_context(tree, renderings, order, before)
            logprobs = self.joiner.logprobs(Choice(context, self._options))
            logprobs[0] -= _SILENCE
            best = nlargest(width, zip(logprobs, self.joints, strict=True))
            return ((logprob, (*before, joint)) for logprob, joint in best)

        nothing: tuple[str, ...] = ()
        return order, beam_search(nothing, len(order) + 1, extend, width)

    @cached_property
    def _options(self) -> list[tuple[str, ...]]:
        return _joint_options(self.joints)

    def _arrange(self, units: Sequence[_Unit], kind: str) -> Order:
        def extend(done: Order) -> Iterator[tuple[float, Order]]:
            choice, left = _next_choice(units, done, kind)
            return zip(self.orderer.logprobs(choice), ((*done, n) for n in left), strict=True)

        if len(units) < 2:
            return tuple(range(len(units)))
        nothing: tuple[int, ...] = ()
        return beam_search(nothing, len(units), extend, width=3)[0][1]


def _said(tree: Tree, renderings: Renderings, place: int) -> str:
    token = tree.tokens[place]
    return shape(token) if token.key == NUMBER else renderings[place]


def _inner_units(tree: Tree, renderings: Renderings) -> list[tuple[str, list[_Unit]]]:
    """For each phrase, its words that are said. Words copied in a row are a name, and one unit."""
    phrases = []
    for concept, places in tree.phrases:
        units: list[_Unit] = []
        for place in filter(renderings.__getitem__, places):
            symbol = _said(tree, renderings, place)
            if units and symbol == units[-1].symbol == COPY:
                units[-1] = units[-1]._replace(places=(*units[-1].places, place))
            else:
                units.append(_Unit(symbol, (place,), tree.key(place - 1)))
        phrases.append((concept, units))
    return phrases


def _outer_units(tree: Tree, renderings: Renderings, inner: Sequence[Order]) -> list[_Unit]:
    units: list[_Unit] = []
    for (concept, places), order in zip(tree.phrases, inner, strict=True):
        if order:
            symbol = f"[{concept}]" if concept else _said(tree, renderings, order[0])
            if units and symbol == units[-1].symbol == COPY:
                units[-1] = units[-1]._replace(places=units[-1].places + order)
            else:
                units.append(_Unit(symbol, order, tree.key(places[0] - 1)))
    return units


def _flat(units: Sequence[_Unit], order: Order) -> Order:
    return tuple(place for number in order for place in units[number].places)


def _next_choice(units: Sequence[_Unit], done: Order, kind: str) -> tuple[Choice, list[int]]:
    left = [number for number in range(len(units)) if number not in done]
    earlier, last = ["#", "#", *(units[number].symbol for number in done)][-2:]
    context = [*BIAS, f"in {kind}", f"after {last}", f"after {earlier} {last}"]
    context.append(f"next in the source {units[left[0]].symbol}")
    options = []
    for rank, number in enumerate(left):
        symbol, _, lead = units[number]
        jump = number - (done[-1] if done else -1)
        options.append(
            [
                symbol,
                f"led by {lead}",
                f"jump {max(-2, min(jump, 2))}",
                f"rank {min(rank, 2)} {number == left[-1]}",
                *(f"passes {units[n].symbol}" for n in left[:rank]),
                *(f"{symbol} before {units[n].symbol}" for n in left if n != number),
            ]
        )
    return Choice(context, options), left


def _orders(derivation: Derivation) -> Iterator[tuple[Choice, int]]:
    tree, renderings = derivation.tree, derivation.renderings

    def arranged(units: Sequence[_Unit]) -> Order:
        middles = [median(derivation.spans[place][0] for place in unit.places) for unit in units]
        return tuple(sorted(range(len(units)), key=middles.__getitem__))

    phrases = _inner_units(tree, renderings)
    outer = _outer_units(tree, renderings, [_flat(units, arranged(units)) for _, units in phrases])
    for kind, units in [*phrases, (tree.intent, outer)]:
        order = arranged(units)
        for step, number in enumerate(order):
            choice, left = _next_choice(units, order[:step], kind)
            yield choice, left.index(number)


def _joints(derivation: Derivation) -> Iterator[tuple[list[str], str]]:
    spans = derivation.spans
    order = tuple(sorted(spans, key=spans.__getitem__))
    edges = [0, *(edge for place in order for edge in spans[place]), len(derivation.target)]
    joints = [derivation.target[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
    for number, joint in enumerate(joints):
        yield _joint_context(derivation.tree, derivation.renderings, order, joints[:number]), joint


def _joint_options(joints: Sequence[str]) -> list[tuple[str, ...]]:
    """A joint shares weights with those that have the same words, or the same marks."""
    return [(f"is {joint}", f"says {peel(joint)[1]}", f"ends {peel(joint)[2]}") for joint in joints]


def _joint_context(
    tree: Tree, renderings: Renderings, order: Order, before: Sequence[str]
) -> list[str]:
    def side(number: int) -> tuple[str, str, str, str]:
        """What is said there, its concept, and the source words on each side of it."""
        if not 0 <= number < len(order):
            return "#", "#", "#", "#"
        place = order[number]
        places = next(phrase.places for phrase in tree.phrases if place in phrase.places)
        said = _said(tree, renderings, place)
        return said, tree.concepts[place], tree.key(places[0] - 1), tree.key(place + 1)

    left, left_concept, left_lead, left_next = side(len(before) - 1)
    right, right_concept, right_lead, _ = side(len(before))
    border = f"{left_concept}|{right_concept}"
    context = [
        f"after {left}",
        f"before {right}",
        f"between {left} {right}",
        f"border {border}",
        f"border {border} in {tree.intent}",
        f"after {left} in {left_concept}",
        f"after {left} then {left_next}",
        f"after {left} before [{right_concept}]",
        f"after [{left_concept}] before {right}",
        f"closes {left_lead} {left_concept} {left_concept == right_concept}",
        f"opens {right_lead} {right_concept} {left_concept == right_concept}",
        f"joined {before[-1] if before else '#'} {left}",
        f"whole {' '.join(tree.symbols)} {left} {right}",
    ]
    if len(before) < len(order):
        return ["", *context]
    mark, start = tree.text[tree.tokens[-1].end :].strip(), tree.key(0)
    ending = [mark, tree.intent, start, f"{start} {tree.key(1)}", f"{start} {mark}"]
    return [*context, *(f"ending {feature}" for feature in ending)]
