"""Holds transcripts, translations and voices to a glossary, whatever made them."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from vivavoce.document import Flag, Line, Link, Sentence
from vivavoce.formats.glossary import Form, Glossary
from vivavoce.protocols import Linker, Translation, Translator, Utterance
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line, plain_line, plain_text
from vivavoce.text.names import wordlike_names
from vivavoce.text.script import to_script
from vivavoce.text.terms import Found, PhraseFinder, covered, rewritten, word_spans
from vivavoce.translation.glossary.placing import Span, linked_places, spelled_places, substituted

log = logging.getLogger(__name__)

_Term = Found[tuple[Form, Form]]  # in a source line, with its translation
_ENGLISH_PLURAL = re.compile(".*(?:[sxzo]|[cs]h)-es|.*-s")


class Terms:
    """A glossary, ready for searching."""

    def __init__(self, glossary: Glossary) -> None:
        self.glossary = glossary
        self._corrections = cache(self._find_corrections)
        self._pairs = cache(self._find_pairs)
        self._respellings = cache(self._find_respellings)

    def corrected(self, line: Line) -> Line:
        """A source line with each wrong variant replaced by its term."""
        words = line.words
        for found in reversed(list(self._corrections(line.language).find(plain_text(line)))):
            if found.value and not found.plural:
                words = rewritten(words, found.start, found.end, found.value, line.language)
        if words is line.words:
            return line
        return replace(line, text=make_line(words, line.language).text, words=words)

    def pronounced(self, line: Line) -> Line:
        """A target line whose terms carry their respellings. Its text and words stay as written."""
        text, spans = plain_text(line), word_spans(line.words)
        words = list(line.words)
        for found in self._respellings(line.language).find(text):
            ending = _ending(found, found.value, line)
            if ending is None:
                continue
            span = covered(words, found.start, found.end)
            said = f"{found.value.spoken}{ending}"
            pieces = (text[spans[span[0]][0] : found.start] + said).split()
            pieces[-1] += text[found.end : spans[span[-1]][1]]
            # The respelling's words are shared out; a word left with none is silent.
            for index, share in zip(span, np.array_split(pieces, len(span)), strict=True):
                words[index] = replace(words[index], spoken=" ".join(share) or " ")
        return replace(line, words=tuple(words))

    def find(self, line: Line, to: str) -> list[_Term]:
        """The terms in a source line that have a translation."""
        if base(line.language) == base(to):
            return []
        terms = self._pairs(line.language, to).find(plain_text(line))
        return [term for term in terms if _ending(term, term.value[0], line) is not None]

    def wanted(self, line: Line, to: str) -> dict[str, str]:
        return {found.value[0].text: found.value[1].text for found in self.find(line, to)}

    def enforced(
        self, source: Line, translation: Translation, to: str, linker: Callable[[], Linker]
    ) -> Translation:
        """The translation with each term in place of the words that rendered it, or a flag."""
        terms = self.find(source, to)
        if not terms or not translation.text:
            return translation
        # The terms are in the script that was asked for, which a model may not have written.
        texts = [to_script(text, to) for text in (translation.text, *translation.alternatives)]
        if texts[0] != translation.text:
            translation = replace(translation, text=texts[0], links=None)
        if good := [text for text in texts if not _missing(terms, text)]:
            links = translation.links if good[0] == translation.text else None
            return replace(translation, text=good[0], links=links, alternatives=tuple(good[1:]))
        target = plain_line(translation.text, to)
        links = translation.links or linker().link([(source, target)])[0]
        text, doubtful = _placed(source, target, links, terms)
        absent = any(not _occurrences(term.value[1], text) for term in terms)
        flags = translation.flags + (Flag.GLOSSARY,) * (absent or doubtful)
        return replace(translation, text=text, flags=flags, links=None, alternatives=())

    def _find_corrections(self, language: str) -> PhraseFinder[str]:
        """A term itself needs none, and shields the words inside it."""
        forms = self.glossary.heard(language)
        variants = [(wrong, form.text) for form in forms for wrong in form.variants]
        return PhraseFinder([(form.text, "") for form in forms] + variants)

    def _find_pairs(self, language: str, to: str) -> PhraseFinder[tuple[Form, Form]]:
        pairs = self.glossary.pairs(language, to)
        if not pairs and any(len(term) > 1 for term in self.glossary.terms):
            log.warning("The glossary has no translations from %s to %s.", language, to)
        entries = ((source.text, (source, target)) for source, target in pairs)
        return PhraseFinder(entries, wordlike_names(language))

    def _find_respellings(self, language: str) -> PhraseFinder[Form]:
        entries = ((form.text, form) for form in self.glossary.forms(language) if form.spoken)
        return PhraseFinder(entries, wordlike_names(language))


@dataclass(frozen=True)
class TermKeeper:
    """Any translator, held to a glossary. The linker is only asked for when a term is missed."""

    translator: Translator
    terms: Terms
    linker: Callable[[], Linker]

    @property
    def name(self) -> str:
        return self.translator.name

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        translations = self.translator.translate(utterances, to, context)
        return [
            self.terms.enforced(utterance.sentence.source, translation, to, self.linker)
            for utterance, translation in zip(utterances, translations, strict=True)
        ]


def _ending(found: Found[Any], form: Form, line: Line) -> str | None:
    """The plural ending that a term has here; None if it is another word, as "planes" to "plan"."""
    if not found.plural:
        return ""
    stem, written = form.text.lower(), plain_text(line)[found.start : found.end].lower()
    ending = "es" if written.endswith(f"{stem[-1]}es") else written[-1]
    fits = base(line.language) != "en" or _ENGLISH_PLURAL.fullmatch(f"{stem}-{ending}")
    return ending if fits else None


def _occurrences(form: Form, text: str) -> list[Span]:
    return [(found.start, found.end) for found in PhraseFinder([(form.text, None)]).find(text)]


def _missing(terms: Sequence[_Term], text: str) -> list[_Term]:
    """The terms that the translation has less often than the source."""
    targets = [term.value[1] for term in terms]
    return [t for t in terms if len(_occurrences(t.value[1], text)) < targets.count(t.value[1])]


def _placed(
    source: Line, target: Line, links: Sequence[Link], terms: Sequence[_Term]
) -> tuple[str, bool]:
    """The text with the missing terms put in, and whether a place or an ending is in doubt."""
    text = plain_text(target)
    taken = [span for term in terms for span in _occurrences(term.value[1], text)]
    edits, doubtful = [], False
    for term in _missing(terms, text):
        said, wanted = term.value
        words = covered(source.words, term.start, term.end)
        spelled = list(spelled_places(said, source.language, wanted, target))
        places = (*spelled, *linked_places(words, wanted, target, links))
        free = (
            (start, end) for start, end in places if all(end <= a or start >= b for a, b in taken)
        )
        if place := next(free, None):
            taken.append(place)
            edits.append((place, wanted.text))
            doubtful |= term.plural or (
                place not in spelled and all(i not in words for i, _ in links)
            )
    for place, wording in sorted(edits, reverse=True):
        text = substituted(text, place, wording, target.language)
    return text, doubtful
