"""kmeansOidx (Stahlberg et al. 2014): grouping the ways that each word was heard.

k-means under edit distance, whose means are consensus strings. Errors scatter, so a variant that
is much more frequent than the others is probably another word, and gets a cluster of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from statistics import median

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from vivavoce.protocols import Phones

_RADIUS = 0.34  # edits per phone; a string further than this from every mean is a word of its own
_ROUNDS = 8


def cluster(
    counts: Mapping[Phones, int], size: int, oidx: float = 2.0, fixed: Collection[Phones] = ()
) -> dict[Phones, Phones]:
    """The mean of each string's cluster.

    It starts from the `size` most frequent strings. Clusters whose outlier index is above `oidx`
    are split. The `fixed` means never move.
    """
    strings = sorted(counts, key=lambda string: (-counts[string], string))
    means = [*fixed, *strings[:size]]
    found: dict[Phones, Phones] = {}
    for step in range(_ROUNDS):
        clusters = _assign(strings, list(dict.fromkeys(means)))
        means = [*fixed]
        for old, members in clusters.items():
            variants = {member: counts[member] for member in members}
            mean = old if old in fixed else consensus(variants)
            found |= dict.fromkeys(members, mean)
            means.append(mean)
            variants.pop(mean, None)
            if variants and step < _ROUNDS - 2 and outlier_index(variants.values()) > oidx:
                means.append(max(variants, key=counts.__getitem__))
        if set(means) == set(clusters):
            break
    return found


def outlier_index(counts: Collection[int]) -> float:
    """From the counts of a cluster's strings other than its mean."""
    return max(counts) / median(counts) if counts else 1.0


def consensus(counts: Mapping[Phones, int]) -> Phones:
    """A weighted vote in each column, with every string aligned to the most central one."""
    if len(counts) == 1:
        return next(iter(counts))
    pivot = min(
        counts, key=lambda a: sum(n * Levenshtein.distance(a, b) for b, n in counts.items())
    )
    # Even columns are the gaps between the pivot's phones. The pivot votes first, so wins ties.
    columns: list[Counter[Phones]] = [Counter() for _ in range(2 * len(pivot) + 1)]
    for string in sorted(counts, key=lambda string: string != pivot):
        cells: list[Phones] = [()] * len(columns)
        cells[1::2] = [(phone,) for phone in pivot]
        for edit in Levenshtein.editops(pivot, string):
            heard = () if edit.tag == "delete" else (string[edit.dest_pos],)
            if edit.tag == "insert":
                cells[2 * edit.src_pos] += heard
            else:
                cells[2 * edit.src_pos + 1] = heard
        for column, cell in zip(columns, cells, strict=True):
            column[cell] += counts[string]
    return tuple(phone for column in columns for phone in column.most_common(1)[0][0]) or pivot


def _assign(strings: list[Phones], means: list[Phones]) -> dict[Phones, list[Phones]]:
    """Ties go to the earlier mean, which is the more frequent."""
    clusters = defaultdict(list)
    for first in range(0, len(strings), 1000):
        block = strings[first : first + 1000]
        distances = cdist(block, means, scorer=Levenshtein.normalized_distance, dtype=np.float32)
        for string, row in zip(block, distances, strict=True):
            clusters[means[row.argmin()] if row.min() <= _RADIUS else string].append(string)
    return clusters
