"""Brings each sentence of a document back into agreement with itself after a person's edits.

They edit `text`, and `words` still tell what it was.
"""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from vivavoce.document import Document, Flag, Line, Sentence, Word
from vivavoce.errors import ModelUnavailableError, OptionError, UnsupportedError
from vivavoce.prosody.transfer import carry
from vivavoce.protocols import Translation
from vivavoce.steps import echoed, is_kept, pronounced
from vivavoce.text.marks import is_edited, make_line, parse_line, plain_line, plain_text
from vivavoce.text.words import bare
from vivavoce.translation.glossary.terms import Terms

if TYPE_CHECKING:
    from vivavoce.pipeline import Pipeline

# A letter of a script that puts spaces between words, where a name must not match part of one.
_LETTER = r"[^\W\u0e00-\u109f\u1780-\u17ff\u3001-\u9fff]"

logger = logging.getLogger(__name__)


def revise(
    document: Document, pipeline: "Pipeline", names: Mapping[str, str], named: Collection[str] = ()
) -> Document:
    """The document with its edits followed through, and `names` replaced throughout.

    Among the options that the user `named` this time, a glossary changes the text and not only how
    it is said, and a translator tries the sentences that are flagged as untranslated.
    """
    names = {" ".join(old.split()): new.strip() for old, new in names.items()}
    texts = [line.text for s in document.sentences for line in (s.source, s.target) if line]
    for old, new in names.items():
        if not old or "*" in old + new:
            raise OptionError(f"cannot replace {old!r} by {new!r}: give two names, without marks")
        if all(substituted(text, {old: ""}) == text for text in texts):
            logger.warning("%r is nowhere in the document, so it was not replaced", old)
    enforced = pipeline.stages.terms if "glossary" in named else None
    sentences = map(_Reviser(pipeline, names, enforced, "translator" in named), document.sentences)
    return replace(document, sentences=tuple(pronounced(pipeline.stages, s) for s in sentences))


def revised(line: Line) -> Line:
    """The line with the words of its text. Those that stayed keep what was measured of them."""
    if not is_edited(line):
        return line
    from rapidfuzz.distance import Levenshtein

    old, new = line.words, parse_line(line.text, line.language).words
    steps = Levenshtein.opcodes([bare(w.text) for w in old], [bare(w.text) for w in new])
    words: list[Word] = []
    for _, run in groupby(steps, lambda step: step.tag == "equal"):
        parts = list(run)
        first, last = parts[0], parts[-1]
        at = words[-1].end if words else old[0].start if old else None
        words += _succeeding(
            old[first.src_start : last.src_end], new[first.dest_start : last.dest_end], at
        )
    fresh = make_line(words, line.language)
    return replace(line, text=fresh.text, words=fresh.words)


def substituted(marked: str, names: Mapping[str, str]) -> str:
    """Marked text with each name, wherever it stands as a whole, replaced by its new form."""
    # New forms match too, and stay, so that Ann -> Ann Lee can be done twice.
    forms = sorted({*names, *filter(None, names.values())}, key=len, reverse=True)

    def swap(match: re.Match[str]) -> str:
        old = forms[(match.lastindex or 1) - 1]
        if old not in names:
            return match[0]
        if (match[0].count("*") - old.count("*")) % 2 == 0:
            return names[old]
        opened = len(re.findall(r"(?<!\\)\*", marked[: match.start()])) % 2
        return f"{names[old]}*" if opened else f"*{names[old]}"

    return re.sub("|".join(map(_pattern, forms)), swap, marked) if names else marked


@dataclass(frozen=True, slots=True)
class _Reviser:
    pipeline: "Pipeline"
    names: Mapping[str, str]  # to replace throughout
    terms: Terms | None  # to hold the text to
    retry: bool

    def __call__(self, sentence: Sentence) -> Sentence:
        """The sentence with words that match its texts, and a target that follows its source."""
        was, source = sentence.source, revised(sentence.source)
        retold = bool(was.words) and _said(was) != _said(source)
        remarked = bool(was.words) and _stressed(was) != _stressed(source)
        source = self._renamed(self.terms.corrected(source) if self.terms else source)
        target, sentence = sentence.target, replace(sentence, source=source)
        if target is None:
            wanted = self.pipeline.options.to and source.words
            return self._translated(sentence) if wanted else sentence
        if is_edited(target):
            return self._retyped(sentence, self._renamed(revised(target)))
        if is_kept(replace(sentence, source=was)):
            return echoed(sentence) if source != was else sentence
        if retold or (self.retry and Flag.UNTRANSLATED in sentence.flags):
            return self._translated(sentence)
        if (renamed := self._renamed(target)) != target:
            sentence = self.pipeline.restyle(replace(sentence, target=renamed))
        elif len(source.words) != len(was.words):
            sentence = self._relinked(sentence)
        return self._held_to_terms(self._remarked(sentence) if remarked else sentence)

    def _renamed(self, line: Line) -> Line:
        forms = self.terms.glossary.forms(line.language) if self.terms else ()
        wrong = {variant: form.text for form in forms for variant in form.variants}
        return revised(replace(line, text=substituted(line.text, {**wrong, **self.names})))

    def _retyped(self, sentence: Sentence, target: Line) -> Sentence:
        """A person's translation stands. Their having read it answers the earlier flags."""
        return self.pipeline.restyle(replace(sentence, target=target, flags=()))

    def _translated(self, sentence: Sentence) -> Sentence:
        if not sentence.source.words and sentence.target:
            return replace(sentence, target=Line(sentence.target.language, ""), links=(), flags=())
        try:
            (fresh,) = self.pipeline.translate([replace(sentence, target=None, links=(), flags=())])
        except (UnsupportedError, ModelUnavailableError) as error:
            logger.warning(
                "sentence %d: its source was edited, but cannot be translated again, so edit its "
                "target too (%s)",
                sentence.id,
                error,
            )
            target = sentence.target or Line(self.pipeline.options.to or "und", "")
            return self._relinked(replace(sentence, target=target)).flagged(Flag.UNTRANSLATED)
        return fresh

    def _relinked(self, sentence: Sentence) -> Sentence:
        """With new links, and the target to be said just as before."""
        return replace(sentence, links=self.pipeline.restyle(sentence).links)

    def _remarked(self, sentence: Sentence) -> Sentence:
        return carry(sentence, self.pipeline.options.prosody, self.pipeline.stages.mapper())

    def _held_to_terms(self, sentence: Sentence) -> Sentence:
        target = sentence.target
        if self.terms is None or target is None or not sentence.links:
            return sentence
        given = Translation(plain_text(target), links=sentence.links)
        held = self.terms.enforced(
            sentence.source, given, target.language, self.pipeline.stages.linker
        )
        if held.text != given.text:
            sentence = replace(sentence, target=plain_line(held.text, target.language))
            sentence = self._remarked(self._relinked(sentence))
        return sentence.flagged(*held.flags)


def _said(line: Line) -> str:
    """The words, and whether they ask: a comma or a capital is no reason to translate again."""
    asks = line.text.rstrip("\"'”»* ").endswith(("?", "？", "؟"))
    return "".join(bare(word.text) for word in line.words) + "?" * asks


def _stressed(line: Line) -> list[int]:
    return [index for index, word in enumerate(line.words) if word.stressed]


def _pattern(name: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, name[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, name[-1]) else ""
    return before + "(" + r"\*?\s+\*?".join(map(re.escape, name.split())) + ")" + after


def _succeeding(old: Sequence[Word], new: Sequence[Word], at: float | None) -> Iterator[Word]:
    """New words in the place of old ones: one for one, or sharing out their time."""
    if len(old) == len(new):
        for was, now in zip(old, new, strict=True):
            word = replace(was, text=now.text, joined=now.joined)
            if bare(was.text) != bare(now.text):
                word = replace(word, spoken=None)
            same = was.stressed == now.stressed
            yield word if same else replace(word, emphasis=now.emphasis, profile=None)
        return
    start, end = (old[0].start, old[-1].end) if old else (at, at)
    if start is None or end is None:
        yield from new
        return
    times = np.linspace(start, end, len(new) + 1).tolist()
    yield from (replace(word, start=times[i], end=times[i + 1]) for i, word in enumerate(new))
