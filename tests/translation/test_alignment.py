"""A planted alignment is recovered from noisy vectors."""

import numpy as np
import pytest

from vivavoce.document import Sentence
from vivavoce.text.marks import plain_line
from vivavoce.translation.alignment import Clause, align


@pytest.mark.parametrize("seed", range(3))
def test_split_lines_and_a_long_foreword_find_their_places(seed):
    chance, vectors = np.random.default_rng(seed), {}

    def line(meaning):
        text = f"{len(vectors):04} " + "word " * (4 * len(meaning))
        vectors[text.strip()] = (meaning.sum(axis=0) + chance.normal(size=96)).astype(np.float32)
        return plain_line(text, "en")

    foreword = [Clause(line(chance.normal(size=(1, 96))), 0.0) for _ in range(60)]
    sentences, clauses, owners = [], foreword, [None] * len(foreword)
    for index in range(150):
        parts = chance.normal(size=(chance.integers(1, 4), 96))
        sentences.append(Sentence(line(parts)))
        clauses += [Clause(line(part[None]), 0.7 * bool(n)) for n, part in enumerate(parts)]
        owners += [index] * len(parts)
    beads = align(sentences, clauses, lambda one: vectors[one.text]).beads
    assert [j for bead in beads for j in bead.clauses] == list(range(len(clauses)))
    assert [i for bead in beads for i in bead.sentences] == list(range(len(sentences)))
    found = [next(iter(bead.sentences), None) for bead in beads for _ in bead.clauses]
    assert np.mean(np.array(found) == np.array(owners)) > 0.98
