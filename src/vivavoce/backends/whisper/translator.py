"""Whisper as a translator, from speech in any of its languages into English.

Whisper cannot translate text: given a transcript as its prompt, it copies it. So text that was
corrected, or never spoken, is said by a synthetic voice, and Whisper translates that. The English
of speech that it mishears is nonsense, so that is declined. A correction's recording is also
translated again, with English glosses of the corrected text as the prompt.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from vivavoce.audio.decode import resample
from vivavoce.backends.whisper.encoder import Encoding
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.backends.whisper.spec import FRAME_S
from vivavoce.backends.whisper.term_bias import TermBias
from vivavoce.backends.whisper.vocabulary import Vocabulary
from vivavoce.document import Flag, Line, Sentence
from vivavoce.options import Quality
from vivavoce.parallel import once, ordered_map
from vivavoce.protocols import (
    RATE,
    Clip,
    EncodedSpan,
    Floats,
    Translation,
    Unedited,
    Utterance,
    Voice,
)
from vivavoce.text.edits import substituted
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line, plain_line, plain_text
from vivavoce.text.meaning.checks import Judge, best_index, by_rules
from vivavoce.text.names import respelled_names
from vivavoce.text.pronunciation.spelling import spell_out
from vivavoce.text.punctuation import asks, capitalized, closed_like
from vivavoce.text.script import to_script
from vivavoce.text.sentences import joined, sentences
from vivavoce.text.words import bare, peel

_BEAM, _WIDE_BEAM = 4, 8
_EARLIER = 2  # sentences in the prompt
_CHARACTERS_PER_S = 22  # English beyond this does not fit the sentence's time, even hurried.
_LIKELY = 0.5  # a judged confidence
_NEARLY_AS_GOOD = 0.9  # of the best one's confidence
_LONGEST_S = 25  # of speech in one window
_HEARD = 0.97  # the share of a text's letters that must be heard in its synthetic reading
_CORRECTION = 0.6  # the share that must be heard in the recording, after an edit
_TAKEN = 0.8  # the share of a translation's words in its prompt, from which it only repeats that
_DECLINED = Translation("", 0.0, (Flag.UNTRANSLATED,))
_OTHER_SCRIPT = re.compile(rb"[\xcd-\xe0\xe3-\xef]")  # first bytes in UTF-8, from Greek onward


@dataclass(frozen=True)
class WhisperTranslator:
    """`balanced` searches again for a doubtful translation, and `best` for every one.

    That search has a beam, and the English before it as a prompt if that is known. With `brief`,
    a translation that is too long to dub comes with shorter ones.
    """

    engine: Whisper
    voice: Callable[[str], Voice]  # for a language
    judge: Judge = by_rules
    terms: Callable[[Line, str], Mapping[str, str]] | None = None  # the glossary's, in a line
    quality: Quality = "balanced"
    brief: bool = False
    glosses: Callable[[Line, str], Iterable[str]] | None = None  # of what an English lacks

    @property
    def name(self) -> str:
        return self.engine.name

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        earlier = [s.target for s in context if s.target and base(s.target.language) == "en"]
        prompt = " ".join(map(plain_text, earlier[-_EARLIER:])) if len(utterances) == 1 else ""
        work = partial(self._translate, prompt=prompt)
        answers = ordered_map(work, utterances, self.engine.network.slots)
        return [
            _as_sentence(a, u.sentence.source) for a, u in zip(answers, utterances, strict=True)
        ]

    def _translate(self, utterance: Utterance, prompt: str) -> Translation:
        sentence, clip, byproducts = utterance.sentence, utterance.clip, utterance.byproducts
        if clip is None:
            before = utterance.unedited
            return self._edited(sentence, before) if before else self._from_text(sentence)
        english, encoding = byproducts.english, once(lambda: self._encoding(clip, byproducts.spans))
        if utterance.reworded and self._share_heard(sentence.source, encoding()) < 1:
            return self._corrected(sentence, encoding())
        given = Translation(english, _confidence(byproducts.english_logprobs)) if english else None
        return self._from_sound(sentence, clip.samples, encoding, given, prompt)

    def _edited(self, sentence: Sentence, before: Unedited) -> Translation:
        """The recording helps with a correction, but would only mislead after a rewrite."""
        said = before.recorded()
        if said and said.duration <= _LONGEST_S:
            encoding = self._encode(said.samples)
            if self._share_heard(sentence.source, encoding) >= _CORRECTION:
                new = self._corrected(sentence, encoding)
                return self._old_or_new(sentence, before.sentence, new)
        return self._from_text(sentence)

    def _old_or_new(self, sentence: Sentence, before: Sentence, new: Translation) -> Translation:
        """A new try is also a risk, so the old English stays if it fits the corrected text better.

        But not if it fits the old text better still: then it has the mistake that was corrected.
        """
        old = before.target
        if not (old and old.words and base(old.language) == "en"):
            return new
        kept = Translation(plain_text(old), new.confidence, (Flag.MEANING,))
        was, now = (self.judge(sentence, answer, "en") for answer in (kept, new))
        if was.confidence <= now.confidence or not {*was.flags} <= {*now.flags, Flag.MEANING}:
            return new
        mistaken = replace(sentence, source=make_line(before.source.words, before.source.language))
        return new if self.judge(mistaken, kept, "en").confidence > was.confidence else kept

    def _corrected(self, sentence: Sentence, encoding: Encoding) -> Translation:
        """The better of the text's translation and the recording's, led toward the text.

        Whisper takes a gloss from its prompt where the sound allows it. That pays only where it
        misheard: on other sentences a prompt does worse than none.
        """
        source = sentence.source
        [first] = self._decode(source, encoding, 1)
        if spellings := self._spellings(source, first.text):
            [first] = self._decode(source, encoding, 1, spellings)
        found, glosses = [first], [*self._lacking(source, first.text)]
        for prompt in dict.fromkeys(["", ", ".join(glosses)]):
            more = self._decode(source, encoding, _BEAM, spellings, prompt)
            found += (each for each in more if not _recites(each.text, glosses))
        said, read = self._best(sentence, found), self._from_text(sentence)
        if read.text:
            return self._best(sentence, [read, said])
        return replace(said, flags=(*said.flags, Flag.MEANING))  # It may lack the correction.

    def _from_sound(
        self,
        sentence: Sentence,
        samples: Floats,
        encoding: Callable[[], Encoding],
        given: Translation | None = None,
        prompt: str = "",
    ) -> Translation:
        source = sentence.source
        first = given or self._decode(source, encoding(), 1)[0]
        if Flag.REPETITION in first.flags:  # Stand-in padding can cause that.
            return self._best(sentence, self._decode(source, self._encode(samples, True), _BEAM))
        spellings = self._spellings(source, first.text)
        if spellings or _OTHER_SCRIPT.search(first.text.encode()):
            first = self._decode(source, encoding(), 1, spellings)[0]
        long = self.brief and len(first.text) > _CHARACTERS_PER_S * len(samples) / RATE
        if long or self._is_doubted(sentence, first):
            width = _WIDE_BEAM if self.quality == "best" else _BEAM
            more = self._decode(source, encoding(), width, spellings, prompt)
            if not _is_taken_from(first.text, prompt):  # Else the speaker did repeat themselves.
                more = [each for each in more if not _is_taken_from(each.text, prompt)]
            return self._best(sentence, [first, *more])
        return first

    def _is_doubted(self, sentence: Sentence, answer: Translation) -> bool:
        if self.quality != "balanced":
            return self.quality == "best"
        source = sentence.source
        if asks(source.text, source.language) and "?" not in answer.text:
            return True
        judged = self.judge(sentence, answer, "en")
        if judged.flags != (Flag.MEANING,):
            return bool(judged.flags)
        # With no known word left out, the fault is mostly a rare word, which no search finds.
        return judged.confidence < _LIKELY and any(self._lacking(source, answer.text))

    def _lacking(self, source: Line, english: str) -> Iterable[str]:
        """The glossary's words are left aside, since their English is settled."""
        if self.terms and (terms := self.terms(source, "en")):
            source = plain_line(substituted(plain_text(source), terms), source.language)
        return self.glosses(source, english) if self.glosses else ()

    def _from_text(self, sentence: Sentence) -> Translation:
        source = sentence.source
        parts = sentences(plain_text(source), source.language)
        return _whole([self._from_synthetic(plain_line(part, source.language)) for part in parts])

    def _from_synthetic(self, line: Line) -> Translation:
        if not any(map(str.isalpha, line.text)):
            return Translation(plain_text(line))
        voice = self.voice(line.language)
        if len(line.words) > 1 and voice.duration(line) > _LONGEST_S:
            return _whole([self._from_synthetic(half) for half in _halves(line)])
        speech = voice.speak(line)
        samples = np.pad(resample(speech.samples, speech.rate, RATE), RATE // 4)
        sentence, encoding = Sentence(line), self._encode(samples)
        answer = self._from_sound(sentence, samples, lambda: encoding)
        if self._share_heard(line, encoding) >= _HEARD:
            return answer
        is_likely = self.judge(sentence, answer, "en").confidence >= _LIKELY
        return replace(answer, flags=(*answer.flags, Flag.MEANING)) if is_likely else _DECLINED

    def _share_heard(self, source: Line, encoding: Encoding) -> float:
        """How much of the text Whisper hears, but for the spelling of names and numbers."""
        [[best]] = self.engine.decode(encoding, source.language, [DecodingTask("transcribe")])
        text = self.engine.vocabulary.text(best.tokens)
        for wrong, right in respelled_names(text, source).items():
            text = text.replace(wrong, right)
        both = (_letters(each, source.language) for each in (text, plain_text(source)))
        return fuzz.ratio(*both) / 100

    def _spellings(self, source: Line, english: str) -> list[str]:
        """The glossary's terms that the English lacks, and the names that it spells otherwise."""
        terms = self.terms(source, "en").values() if self.terms else ()
        lacking = [term for term in terms if term.casefold() not in english.casefold()]
        return [*lacking, *respelled_names(english, source).values()]

    def _best(self, sentence: Sentence, found: Sequence[Translation]) -> Translation:
        best = found[best_index([self.judge(sentence, each, "en") for each in found])]
        floor = _NEARLY_AS_GOOD * best.confidence
        others = (each.text for each in found if not each.flags and each.confidence > floor)
        return replace(best, alternatives=tuple(dict.fromkeys(t for t in others if t != best.text)))

    def _encoding(self, clip: Clip, spans: Sequence[EncodedSpan]) -> Encoding:
        """The recogniser's own, if the clip is one whole window.

        From part of a window's states Whisper invents the rest, and it mixes up those of two.
        """
        if len(spans) == 1 and spans[0].start == spans[0].origin:
            window: Encoding = spans[0].encoding()
            if abs(window.frames * FRAME_S - clip.duration) < 0.1:
                return window
        return self._encode(clip.samples)

    def _encode(self, samples: Floats, exact: bool = False) -> Encoding:
        return self.engine.encoder.encode(self.engine.encoder.features(samples), exact=exact)

    def _decode(
        self,
        source: Line,
        encoding: Encoding,
        width: int,
        spellings: Sequence[str] = (),
        prompt: str = "",
    ) -> list[Translation]:
        """A spelling wins only where it is a near choice, so Londres stays London."""
        vocabulary = self.engine.vocabulary
        foreign, lean = _other_script_tokens(vocabulary), TermBias(spellings, vocabulary.tokens)

        def bias(so_far: Sequence[int], scores: Floats) -> None:
            scores[foreign] = -np.inf
            lean(so_far, scores)

        task = DecodingTask("translate", width, bias)
        found = []
        for each in self.engine.decode(encoding, source.language, [task], prompt)[0]:
            text = vocabulary.text(each.tokens).strip()
            loops = each.stuck or (each.repeats and width == 1)
            flags = (Flag.REPETITION,) * loops + (Flag.UNTRANSLATED,) * (not text)
            found.append(Translation(text, each.confidence, flags))
        return found


def _as_sentence(answer: Translation, source: Line) -> Translation:
    """Whisper may begin in lower case, and from Mandarin it often leaves out the final mark."""
    texts = (closed_like(capitalized(each), source) for each in (answer.text, *answer.alternatives))
    text, *others = texts
    return replace(answer, text=text, alternatives=tuple(others))


def _recites(english: str, glosses: Sequence[str]) -> bool:
    """Where Whisper understands nothing, it repeats its prompt."""
    opening = list(map(bare, english.split()[:2]))
    return bool(glosses) and opening == [*glosses[:2]]


def _is_taken_from(english: str, prompt: str) -> bool:
    known, words = set(map(bare, prompt.split())), english.split()
    return len(words) > 3 and fmean(bare(word) in known for word in words) >= _TAKEN


def _confidence(logprobs: Sequence[float]) -> float:
    return math.exp(fmean(logprobs or [0]))


def _whole(parts: Sequence[Translation]) -> Translation:
    """Without one of its parts, a translation would mislead."""
    return _DECLINED if _DECLINED in parts else joined(parts, "en")


def _halves(line: Line) -> tuple[Line, Line]:
    """Cut at the punctuation nearest to the middle, if there is any near it."""
    words, middle = line.words, len(line.words) // 2
    near = range(max(1, middle // 2), middle + middle // 2 + 1)
    cut = min(near, key=lambda at: (not peel(words[at - 1].text)[2], abs(at - middle)))
    return make_line(words[:cut], line.language), make_line(words[cut:], line.language)


def _letters(text: str, language: str) -> str:
    return "".join(filter(str.isalnum, to_script(spell_out(text, language), language).casefold()))


@cache
def _other_script_tokens(vocabulary: Vocabulary) -> NDArray[np.intp]:
    """Whisper at times slips back into the language that it hears."""
    pieces = map(vocabulary.piece, range(len(vocabulary)))
    return np.flatnonzero([bool(_OTHER_SCRIPT.search(piece)) for piece in pieces])
