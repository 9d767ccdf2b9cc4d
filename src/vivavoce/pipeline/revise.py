"""The translate step for a document that a person edited: only what they changed is redone."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from vivavoce.audio.decode import load, select_track
from vivavoce.document import Document, Flag, Line, Sentence
from vivavoce.errors import InputError, ModelUnavailableError, OptionError, UnsupportedError
from vivavoce.pipeline.context import RunContext, SessionState
from vivavoce.pipeline.selection import Backends
from vivavoce.pipeline.translate import pronounced, translate
from vivavoce.prosody.transfer import carry, restyle
from vivavoce.protocols import Clip, Translation, Unedited, Utterance
from vivavoce.text.edits import revised, substituted, wording
from vivavoce.text.marks import is_edited, plain_line, plain_text
from vivavoce.text.meaning.checks import checks
from vivavoce.text.same_language import copied, is_copy
from vivavoce.text.words import bare
from vivavoce.translation.glossary.terms import Terms

_CHECKED = (Flag.NUMBER, Flag.NEGATION, Flag.MEANING, Flag.UNTRANSLATED, Flag.GLOSSARY)
_MARGIN_S = 0.15  # by which word times may miss a sound
_NO_STRESS = re.compile(r"^\s*\*\*\s|\s\*\*\s*$")  # a pair of marks with nothing in it

logger = logging.getLogger(__name__)


def revise(
    document: Document,
    backends: Backends,
    names: Mapping[str, str],
    named: Collection[str] = (),
    recording: Path | None = None,
) -> Document:
    """The document with its edits followed through, and `names` replaced throughout.

    Among the options that the user `named` this time, a glossary changes the text and not only how
    it is said, and a translator tries the sentences that are flagged as untranslated. The
    `recording` helps Whisper to translate a corrected sentence.
    """
    names = {" ".join(old.split()): new.strip() for old, new in names.items()}
    texts = [line.text for s in document.sentences for line in (s.source, s.target) if line]
    for old, new in names.items():
        if not old or "*" in old + new:
            raise OptionError(f"cannot replace {old!r} by {new!r}: give two names, without marks")
        if all(substituted(text, {old: ""}) == text for text in texts):
            logger.warning("%r is nowhere in the document, so it was not replaced", old)
    enforced = backends.terms if "glossary" in named else None
    reviser = _Reviser(backends, names, enforced, "translator" in named, recording)
    sentences = map(reviser, document.sentences)
    return replace(document, sentences=tuple(pronounced(s, backends) for s in sentences))


def with_wording(sentence: Sentence, backends: Backends, *, marks_stand: bool = False) -> Sentence:
    """With links, checks and stress for a target that a person wrote.

    If it has no marks it takes the source's stress, unless `marks_stand`.
    """
    source, target = sentence.source, sentence.target
    assert target
    links = backends.translators.linker().link([(source, target)])[0]
    flags = tuple(flag for flag in sentence.flags if flag not in _CHECKED)
    sentence = replace(sentence, links=links, flags=flags)
    sentence = (
        sentence.flagged(*checks(source, target, links))
        if target.words and source.words
        else sentence
    )
    stress = restyle if marks_stand or _stressed(target) else carry
    return stress(sentence, backends.options.prosody, backends.mapper())


@dataclass(frozen=True, slots=True)
class _Reviser:
    backends: Backends
    names: Mapping[str, str]  # to replace throughout
    terms: Terms | None  # to hold the text to
    retry: bool
    recording: Path | None

    def __call__(self, sentence: Sentence) -> Sentence:
        """The sentence with words that match its texts, and a target that follows its source."""
        was, source = sentence.source, revised(sentence.source)
        retold = bool(was.words) and wording(was) != wording(source)
        remarked = bool(was.words) and _stressed(was) != _stressed(source)
        source = self._renamed(self.terms.corrected(source) if self.terms else source)
        target, sentence = sentence.target, replace(sentence, source=source)
        if target is None:
            wanted = self.backends.options.to and source.words
            return self._translated(sentence, was) if wanted else sentence
        if is_edited(target):
            return self._retyped(sentence, target)
        if is_copy(replace(sentence, source=was)):
            return copied(sentence) if source != was else sentence
        if retold and self.backends.options.translation:  # A person's translation stands.
            return self._remarked(self._relinked(sentence))
        if retold or (self.retry and Flag.UNTRANSLATED in sentence.flags):
            return self._translated(sentence, was)
        if (renamed := self._renamed(target)) != target:
            sentence = self._restyled(replace(sentence, target=renamed))
        elif len(source.words) != len(was.words):
            sentence = self._relinked(sentence)
        return self._held_to_terms(self._remarked(sentence) if remarked else sentence)

    def _renamed(self, line: Line) -> Line:
        forms = self.terms.glossary.forms(line.language) if self.terms else ()
        wrong = {variant: form.text for form in forms for variant in form.variants}
        return revised(replace(line, text=substituted(line.text, {**wrong, **self.names})))

    def _retyped(self, sentence: Sentence, target: Line) -> Sentence:
        """A person's translation stands. Their having read it answers the earlier doubts.

        To take the marks from words that stay is to ask for no stress.
        """
        new = self._renamed(revised(target))
        same = [bare(word.text) for word in new.words] == [bare(word.text) for word in target.words]
        stand = same or bool(_NO_STRESS.search(target.text))
        # A target without words may be another program's, and comes with its own confidence.
        confidence = 1.0 if target.words else sentence.confidence
        read = replace(sentence, target=new, confidence=confidence, flags=())
        return with_wording(read, self.backends, marks_stand=stand)

    def _translated(self, sentence: Sentence, was: Line) -> Sentence:
        if not sentence.source.words and sentence.target:
            return replace(sentence, target=Line(sentence.target.language, ""), links=(), flags=())
        try:
            self.backends.check([sentence.source.language], speak=False)
            self.backends.load([sentence.source.language])
            bare_source = Utterance(
                replace(sentence, target=None, links=(), confidence=1.0, flags=()),
                unedited=Unedited(
                    replace(sentence, source=was), partial(self._recorded, sentence.source)
                ),
            )
            context = RunContext(self.backends, SessionState())
            ((fresh,),) = translate([bare_source], context, batch=1, alternatives=False)
        except (UnsupportedError, ModelUnavailableError) as error:
            return self._outdated(sentence, str(error))
        declined = Flag.UNTRANSLATED in fresh.flags and not (fresh.target and fresh.target.words)
        if declined and sentence.target and sentence.target.words:
            return self._outdated(sentence, "the translator gave no answer that can be trusted")
        return fresh

    def _recorded(self, line: Line) -> Clip | None:
        options = self.backends.options
        if self.recording and line.start is not None and line.end is not None:
            with suppress(InputError):  # The text is translated without it.
                sound = select_track(self.recording, options.track, options.language)
                start = max(0, line.start - _MARGIN_S)
                return Clip(load(sound, start, line.end + _MARGIN_S), start)
        return None

    def _outdated(self, sentence: Sentence, cause: str) -> Sentence:
        """With its old translation, flagged."""
        logger.warning(
            "sentence %d: its source was edited, but cannot be translated again, so edit its "
            "target too (%s)",
            sentence.id,
            cause,
        )
        target = sentence.target or Line(self.backends.options.to or "und", "")
        return self._relinked(replace(sentence, target=target)).flagged(Flag.UNTRANSLATED)

    def _restyled(self, sentence: Sentence) -> Sentence:
        """With new links, checks and profiles for a target whose marks stand as they are."""
        return with_wording(sentence, self.backends, marks_stand=True)

    def _relinked(self, sentence: Sentence) -> Sentence:
        """With new links, and the target to be said just as before."""
        return replace(sentence, links=self._restyled(sentence).links)

    def _remarked(self, sentence: Sentence) -> Sentence:
        return carry(sentence, self.backends.options.prosody, self.backends.mapper())

    def _held_to_terms(self, sentence: Sentence) -> Sentence:
        target = sentence.target
        if self.terms is None or target is None or not sentence.links:
            return sentence
        given = Translation(plain_text(target), links=sentence.links)
        held = self.terms.enforced(
            sentence.source, given, target.language, self.backends.translators.linker
        )
        if held.text != given.text:
            sentence = replace(sentence, target=plain_line(held.text, target.language))
            sentence = self._remarked(self._relinked(sentence))
        return sentence.flagged(*held.flags)


def _stressed(line: Line) -> list[int]:
    return [index for index, word in enumerate(line.words) if word.stressed]
