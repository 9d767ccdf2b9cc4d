"""Edits of what is said, and by whom.

Each is followed through at once, so the next one starts from two sides that agree.
"""

import re
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from vivavoce.document import Flag, Line, Sentence, Speaker
from vivavoce.errors import InputError, VivavoceError
from vivavoce.formats.table import TABLES
from vivavoce.jobs.receipt import read_receipt
from vivavoce.jobs.review import reviewed
from vivavoce.pipeline import Pipeline
from vivavoce.server.capabilities import offered_voice
from vivavoce.server.fields import Text
from vivavoce.server.files.history import History, Review, WorkingCopy
from vivavoce.server.files.records import JobFiles
from vivavoce.server.files.segmentation import retimed
from vivavoce.server.refusals import not_found, public
from vivavoce.text.edits import revised, wording
from vivavoce.text.marks import from_runs, is_edited, make_line, plain_text, runs

Side = Literal["source", "target"]

_OUTDATED = "The original was changed after this translation was written. Check that they agree."


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    source: Text | None = Field(
        None, description="New words are translated again, unless a person wrote the target."
    )
    target: Text | None = Field(None, description="With *asterisks* around stressed words.")
    speaker: Text | None = Field(None, min_length=1, max_length=100)
    stress: dict[int, bool] = Field({}, description="By the place of a target word, from 0.")
    start: float | None = Field(None, ge=0, description="In seconds of the recording.")
    end: float | None = Field(None, ge=0)
    checked: bool | None = Field(None, description="Takes it off the list of those to check.")


class SpeakerEdit(BaseModel):
    speaker: Text
    voice: str | None = Field(None, description="One of /v1/voices.")
    name: Text | None = Field(
        None, min_length=1, max_length=100, description="Another speaker's name joins the two."
    )


class Replacement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    find: Text = Field(min_length=1, max_length=1000)
    replacement: Text = Field(max_length=1000)
    match_case: bool = False
    whole_words: bool = False
    sides: list[Side] = ["source", "target"]
    sentences: list[int] | None = Field(None, description="Their ids; all if absent.")


def corrected(copy: WorkingCopy, id: int, change: Correction, pipeline: Pipeline) -> WorkingCopy:
    if change.start is not None or change.end is not None:
        copy = retimed(copy, id, change.start, change.end)
    old, review = copy.sentence(id), copy.review(id)
    sentence = _with_texts(old, change)
    if sentence != old:
        sentence, review = _followed_through(copy, old, sentence, pipeline)
    if change.checked is not None:
        review = review.model_copy(update={"checked": change.checked})
    return copy.spliced(id, (replace(sentence, speaker=change.speaker or old.speaker), review))


def retranslated(copy: WorkingCopy, id: int, pipeline: Pipeline) -> WorkingCopy:
    if not (sentence := copy.sentence(id)).target or not sentence.source.words:
        raise InputError("this sentence has nothing to translate")
    return copy.spliced(id, (_translated(sentence, pipeline), Review()))


def replaced(copy: WorkingCopy, change: Replacement, pipeline: Pipeline) -> WorkingCopy:
    """Nothing is translated again."""
    literal = (r"(?<!\w){}(?!\w)" if change.whole_words else "{}").format(re.escape(change.find))
    pattern = re.compile(literal, 0 if change.match_case else re.IGNORECASE)

    def new(line: Line, side: Side) -> Line:
        return _substituted(line, pattern, change.replacement) if side in change.sides else line

    chosen = None if change.sentences is None else set(change.sentences)
    for old in copy.document.sentences:
        if chosen is not None and old.id not in chosen:
            continue
        source, target = new(old.source, "source"), old.target and new(old.target, "target")
        if (source, target) == (old.source, old.target):
            continue
        sentence = _revised(copy, _keeping_target(old, source, target), pipeline)
        review = copy.review(old.id)
        written = review.written or target != old.target
        sentence = sentence.flagged(*old.flags)  # Nobody has read it.
        copy = copy.spliced(old.id, (sentence, review.model_copy(update={"written": written})))
    return copy


def with_review(copy: WorkingCopy, path: Path, files: JobFiles, pipeline: Pipeline) -> WorkingCopy:
    """With the corrections in subtitles or a sheet that were downloaded."""
    before = {sentence.id: sentence for sentence in copy.document.sentences}
    made = read_receipt(files.document.with_suffix(""))
    document = reviewed(copy.document, [path], pipeline.options, made)
    # A sheet tells which of its cells were changed. Subtitles may only be older than an edit.
    earlier = [] if path.suffix.lower() in TABLES else History.load(files).earlier()
    copy = replace(copy, document=document)
    for typed in document.sentences:
        if not (old := before.get(typed.id)):
            copy = copy.spliced(typed.id, (_revised(copy, typed, pipeline), Review(written=True)))
        elif text := _earlier_wording(typed, old, earlier):
            note = f"Your edit was kept. The subtitles had the earlier wording: “{text}”"
            copy = copy.spliced(old.id, (old, Review(written=True, note=note)))
        elif any(is_edited(line) for line in (typed.source, typed.target) if line):
            copy = copy.spliced(typed.id, _followed_through(copy, old, typed, pipeline))
    return copy


def recast(copy: WorkingCopy, change: SpeakerEdit, pipeline: Pipeline) -> WorkingCopy:
    document, name = copy.document, change.name or change.speaker
    names = {sentence.speaker for sentence in document.sentences}
    if change.speaker not in names:
        raise not_found("that speaker says nothing", "speaker")
    speakers = dict(document.speakers)
    speaker = speakers.get(name if name in names else change.speaker, Speaker())
    speakers.pop(change.speaker, None)
    if change.voice:
        if not pipeline.options.to:
            raise InputError("a transcript has no voices")
        speaker = replace(speaker, voice=offered_voice(pipeline, change.voice, pipeline.options.to))
    sentences = (
        replace(s, speaker=name) if s.speaker == change.speaker else s for s in document.sentences
    )
    document = replace(document, speakers=speakers | {name: speaker}, sentences=tuple(sentences))
    return replace(copy, document=document)


def _with_texts(sentence: Sentence, change: Correction) -> Sentence:
    """Only the texts change, as they would in a text editor."""
    source, target = sentence.source, sentence.target
    if change.target is not None and (change.stress or not target):
        raise InputError("give target only for a translation, and then without stress")
    if change.source is not None:
        source = replace(source, text=change.source)
    if target and change.target is not None:
        target = replace(target, text=change.target)
    if target:
        return replace(sentence, source=source, target=_restressed(target, change.stress))
    return replace(sentence, source=_restressed(source, change.stress))


def _earlier_wording(typed: Sentence, now: Sentence, earlier: list[Sentence]) -> str | None:
    """The text of `typed`, if the sentence had it before and has another now."""
    for side in ("source", "target"):
        line, present = getattr(typed, side), getattr(now, side)
        if line and present and line.text != present.text:
            lines = filter(None, (getattr(one, side) for one in earlier if one.id == now.id))
            forms = {text for old in lines for text in (old.text, plain_text(old))}
            return str(line.text) if line.text in forms else None
    return None


def _followed_through(
    copy: WorkingCopy, old: Sentence, typed: Sentence, pipeline: Pipeline
) -> tuple[Sentence, Review]:
    review = copy.review(old.id)
    retold = wording(revised(old.source)) != wording(revised(typed.source))
    if not (old.target and typed.target):  # a transcript, or speech that was not understood
        if not retold:
            return _revised(copy, typed, pipeline), review
        sentence = _revised(copy, replace(typed, flags=()), pipeline)
        return sentence, Review(written=not sentence.target, note=_untranslated(sentence, pipeline))
    if plain_text(revised(typed.target)) != plain_text(old.target):
        return _revised(copy, typed, pipeline), Review(written=True)
    if not retold:  # Stress or punctuation answers no flag.
        return _revised(copy, typed, pipeline).flagged(*old.flags), review
    if review.written or pipeline.options.translation or is_edited(typed.target):
        kept = _revised(copy, _keeping_target(typed, typed.source, typed.target), pipeline)
        return kept.flagged(Flag.UNTRANSLATED), Review(written=True, note=_OUTDATED)
    sentence = _revised(copy, typed, pipeline)
    return sentence, Review(note=_untranslated(sentence, pipeline))


def _untranslated(sentence: Sentence, pipeline: Pipeline) -> str | None:
    """Why no model translated it. `revise` only logs that."""
    if Flag.UNTRANSLATED in sentence.flags:
        try:
            _translated(sentence, pipeline)
        except VivavoceError as error:
            return public(f"It cannot be translated again, so edit the translation too: {error}.")
    return None


def _revised(copy: WorkingCopy, sentence: Sentence, pipeline: Pipeline) -> Sentence:
    alone = replace(copy.document, sentences=(sentence,))
    [sentence] = pipeline.revise(alone, {}, recording=copy.recording).sentences
    return sentence.unplaced()


def _translated(sentence: Sentence, pipeline: Pipeline) -> Sentence:
    original = replace(sentence, target=None, links=(), flags=())
    [fresh] = pipeline.replace(script=None, translation=None).run([original], speak=False).sentences
    return replace(fresh, id=sentence.id)


def _keeping_target(sentence: Sentence, source: Line, target: Line | None) -> Sentence:
    """A target without words counts as a person's: it is linked anew, and not translated."""
    kept = target and replace(target, words=())
    return replace(sentence, source=revised(source), target=kept, links=())


def _restressed(line: Line, stress: dict[int, bool]) -> Line:
    if not stress:
        return line
    words = list(revised(line).words)
    for index, stressed in stress.items():
        if not 0 <= index < len(words):
            raise InputError(f"the sentence has no word {index}")
        words[index] = replace(words[index], emphasis=float(stressed))
    return replace(line, text=make_line(words, line.language).text)


def _substituted(line: Line, pattern: re.Pattern[str], new: str) -> Line:
    """A match may cross stress marks. What replaces it is stressed if any of it was."""
    letters = [(letter, mark) for text, mark in runs(revised(line).words) for letter in text]
    matches = list(pattern.finditer("".join(letter for letter, _ in letters)))
    if not matches:
        return line
    for start, end in (match.span() for match in reversed(matches)):
        letters[start:end] = [(new, any(mark for _, mark in letters[start:end]))]
    stretches = [("".join(t for t, _ in run), m) for m, run in groupby(letters, itemgetter(1))]
    return replace(line, text=from_runs(stretches, line.language).text)
