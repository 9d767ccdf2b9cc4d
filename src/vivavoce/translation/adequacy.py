"""Whether a translation dropped, added or changed meaning, judged from the two texts alone.

Each word of both sides is described by how well it is matched on the other side, and by its own
vector, which tells whether it matters and whether it fits its sentence. A small network scores the
words, pools them, and scores the pair. `scripts/train_adequacy.py` trains it on human translations,
with and without planted errors.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz import fuzz, process
from safetensors.numpy import load_file

from vivavoce.document import Line
from vivavoce.protocols import Floats
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.meaning.checks import size
from vivavoce.text.words import bare
from vivavoce.translation.embeddings import Embedding

WEIGHTS = Path(__file__).with_name("weights") / "adequacy.safetensors"


def error_log_odds(features: Floats, weights: Mapping[str, Floats] | None = None) -> float:
    """Above zero, the pair is flagged. That threshold passes nine good translations in ten."""
    given = weights or _shipped()

    def layer(name: str, x: Floats) -> Floats:
        return x @ given[f"{name}.weight"].T + given[f"{name}.bias"]

    words = layer("word2", layer("word1", (features - given["mean"]) / given["scale"]).clip(0))
    pooled = np.concatenate([words.max(axis=0), words.mean(axis=0)])
    return float(layer("pair2", layer("pair1", pooled).clip(0))[0])


def word_features(source: Line, target: Line, first: Embedding, second: Embedding) -> Floats:
    """A row for each word of the source, and then of the target."""
    likeness = first.words @ second.words.transpose(0, 2, 1)
    spelled = [[bare(word.text) for word in line.words] for line in (source, target)]
    spelling = process.cdist(*spelled, scorer=fuzz.ratio, dtype=np.float32) / 100
    sides = (
        _side(source, target, first, second, likeness, spelling),
        _side(target, source, second, first, likeness.transpose(0, 2, 1), spelling.T),
    )
    is_target = np.arange(len(source.words) + len(target.words)) >= len(source.words)
    vectors = np.vstack([first.words[0], second.words[0]])
    return np.column_stack([np.vstack(sides), is_target, vectors]).astype(np.float32)


def similarity(first: Embedding, second: Embedding) -> float:
    a, b = first.sentence, second.sentence
    return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def recall(source: Embedding, target: Embedding) -> float:
    """BERTScore's: how well the source's words are matched, on average over them and the layers."""
    return float((source.words @ target.words.transpose(0, 2, 1)).max(axis=2).mean())


def _side(
    line: Line, other: Line, own: Embedding, others: Embedding, likeness: Floats, spelling: Floats
) -> Floats:
    best, partners = likeness.max(axis=2), likeness.argmax(axis=2)  # [layers, words]
    answered = likeness.max(axis=1)
    # How much better the word's partner is matched by some other word.
    lead = np.take_along_axis(answered, partners, axis=1) - best
    match = best.mean(axis=0)
    around = np.pad(match, 2, constant_values=match.mean())
    neighbours = [around[at : at + len(match)] for at in (0, 1, 3, 4)]
    # A replaced word leaves a hole on the other side too, beside its neighbours' partners.
    holes = np.pad(answered.mean(axis=0), 2, constant_values=1)
    partner = likeness.mean(axis=0).argmax(axis=1)
    left, right = np.r_[-1, partner[:-1]], np.r_[partner[1:], len(other.words)]
    facing = [holes[left + 3], holes[right + 1]]
    # A word that has no counterpart points along the difference between the two sentences.
    gap = (own.sentence - others.sentence) / np.linalg.norm(own.sentence)
    apart = own.last - own.sentence
    lengths = np.linalg.norm(apart, axis=1) + 1e-6
    sizes = [np.array([size(word.text) for word in each.words]) for each in (line, other)]
    columns = [
        *best,
        *lead,
        *neighbours,
        *facing,
        np.minimum(abs(right - left - 2), 4),
        np.minimum(np.minimum(abs(partner - left - 1), abs(right - partner - 1)), 4),
        *(best - likeness.mean(axis=2)),
        apart @ gap / lengths,
        lengths,
        np.linalg.norm(own.last, axis=1),
        own.words[-1] @ others.sentence / np.linalg.norm(others.sentence),
        spelling.max(axis=1),
        np.log1p(sizes[0]),
        np.log([len(ids) for ids in own.pieces]),
        np.log([max(ids) for ids in own.pieces]),
        [weight(word.text, line.language) == Weight.FULL for word in line.words],
    ]
    pair = [
        np.sqrt(max(0, 1 - similarity(own, others))),
        match.mean(),
        answered.mean(),
        np.log(len(match)),
        np.log(len(match) / len(other.words)),
        np.log((sizes[0].sum() + 5) / (sizes[1].sum() + 5)),
    ]
    return np.column_stack([*columns, np.tile(pair, (len(match), 1))])


@cache
def _shipped() -> Mapping[str, Floats]:
    return load_file(WEIGHTS)
