"""Finds the words of a translation that rendered a term, so that the term can take their place."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from vivavoce.document import Line, Link
from vivavoce.formats.glossary import Form
from vivavoce.text.identify import common_words
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_text
from vivavoce.text.meaning.checks import size
from vivavoce.text.names import wordlike_names
from vivavoce.text.terms import PhraseFinder, word_spans
from vivavoce.text.words import bare, peel

Span = tuple[int, int]
"""Characters of a line's plain text."""

_PARTICLES = frozenset("的了之のはがをにへとで")
_ELIDED = re.compile(r"(?:[ldjnm]|qu|dell|all|nell|un)['’]", re.IGNORECASE)
# Words that depend on the next one's first sound: before a vowel, and before a consonant.
_SANDHI = {
    "en": [("an ", "a ")],
    "fr": [("l'", "le "), ("l'", "la "), ("d'", "de "), ("qu'", "que ")],
}
# Spelling does not tell the first sound of "hour", "unit", "euro", "one", "MRI", "8" or "hôpital".
_UNSURE = {
    "en": re.compile(r"(?i:h(?:our|on|eir)|u[bknrst][aeiou]|e[uw]|one?\b|once)|[A-Z](?![a-z])|\d"),
    "fr": re.compile(r"[hHyY\d]|[A-Z](?![a-zà-ÿ])"),
}


def spelled_places(said: Form, language: str, wanted: Form, target: Line) -> Iterator[Span]:
    """Where the translation has a listed variant, the term untranslated, or a near spelling."""
    text = plain_text(target)
    wrongs = (*wanted.variants, said.text, *said.variants)
    spellings = PhraseFinder(((wrong, None) for wrong in wrongs), wordlike_names(language))
    yield from ((found.start, found.end) for found in spellings.find(text))
    longest = len(wanted.text.split()) + 1
    likeness = {}
    for first in range(len(target.words)):
        for last in range(first, min(first + longest, len(target.words))):
            start, end = _core(target, first, last)
            likeness[start, end] = fuzz.ratio(text[start:end].casefold(), wanted.text.casefold())
    near = [span for span in likeness if likeness[span] >= 85]
    yield from sorted(near, key=likeness.__getitem__, reverse=True)


def linked_places(said: range, wanted: Form, target: Line, links: Sequence[Link]) -> Iterator[Span]:
    """The runs of words linked to the source words `said`, the fullest first, or else their gap."""
    own = {j for i, j in links if i in said}
    others = {j for i, j in links if i not in said} - own
    for run in sorted(_runs(own, others, target), key=lambda run: -_bulk(run, target)):
        first, last = run[0], run[-1]
        while last - first >= len(said) and _minor(target, first):
            first += 1  # an article that the source does not have
        lacking = len(said) - len(run)
        for reached in (_next_major(target, last, 1), _next_major(target, first, -1)):
            if reached is None:
                continue
            # A neighbour belongs to the term if the term has that word, or has one still unlinked.
            in_term = bare(target.words[reached].text) in wanted.text.casefold().split()
            if in_term or (lacking > 0 and reached not in others):
                first, last, lacking = min(first, reached), max(last, reached), lacking - 1
        yield _core(target, first, last)
    if not own:
        yield from _gaps(said, target, links)


def substituted(text: str, span: Span, term: str, language: str) -> str:
    """The text with the term at `span`, capitalised at the start and with a fitting article."""
    before, after = text[: span[0]], text[span[1] :]
    opening = not any(map(str.isalnum, before)) and text[span[0]].isupper()
    if opening and term.split()[0].islower():
        term = term[0].upper() + term[1:]
    vowel = term[0].casefold() in "aeiouàâéèêîôœ"
    code = base(language)
    for forms in _SANDHI[code] if code in _SANDHI and not _UNSURE[code].match(term) else ():
        right, wrong = forms if vowel else forms[::-1]
        if match := re.search(rf"\b{wrong}$", before.replace("’", "'"), re.IGNORECASE):
            return before[: match.start() + 1] + right[1:] + term + after
    return before + term + after


def _runs(own: set[int], others: set[int], line: Line) -> list[list[int]]:
    """Minor words may lie inside a run: "pound key" is "clé de la livre"."""
    runs: list[list[int]] = []
    for j in sorted(own):
        between = range(runs[-1][-1] + 1, j) if runs else range(0)
        if runs and len(between) <= 2 and all(_minor(line, k) or k not in others for k in between):
            runs[-1].append(j)
        else:
            runs.append([j])
    return runs


def _gaps(said: range, target: Line, links: Sequence[Link]) -> Iterator[Span]:
    """Unlinked words, the nearest to the translations of the term's neighbours first."""
    linked = {j for _, j in links}
    free = {j for j in range(len(target.words)) if j not in linked and not _minor(target, j)}

    def distance(run: list[int]) -> int:
        return min((abs(i - said.start) + abs(j - run[0]) for i, j in links), default=0)

    for run in sorted(_runs(free, linked, target), key=distance):
        if distance(run) <= len(said) + 4:
            yield _core(target, run[0], run[: len(said)][-1])


def _next_major(line: Line, edge: int, step: int) -> int | None:
    """The nearest word on one side that is not minor, with no punctuation on the way."""
    for j in range(edge + step, edge + 4 * step, step):
        if not 0 <= j < len(line.words) or peel(line.words[min(j, j - step)].text)[2]:
            break
        if not _minor(line, j):
            return j
    return None


def _minor(line: Line, index: int) -> bool:
    word, listed = bare(line.words[index].text), common_words(line.language)
    return word in listed if listed else size(word) <= 2 or word in _PARTICLES


def _bulk(run: list[int], line: Line) -> float:
    return sum(size(line.words[j].text) for j in run)


def _core(line: Line, first: int, last: int) -> Span:
    """The characters of these words, less outer punctuation and an elided article."""
    spans = word_spans(line.words)
    before, core, _ = peel(line.words[first].text)
    elided = _ELIDED.match(core)
    start = spans[first][0] + len(before) + (elided.end() if elided else 0)
    return start, max(start + 1, spans[last][1] - len(peel(line.words[last].text)[2]))
