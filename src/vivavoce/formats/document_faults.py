"""What can be wrong with a document whose fields all have the right types."""

from collections.abc import Iterator

from vivavoce.document import PACES, Cue, Document, Line, Sentence, Word
from vivavoce.errors import InputError, OptionError, excerpt
from vivavoce.files import NOT_TEXT
from vivavoce.formats.text import LONGEST
from vivavoce.text.languages import normalize
from vivavoce.text.marks import is_edited, strip_marks

_LATEST_S = 100 * 3600  # where SubRip's clock ends
_LONGEST = 2 * LONGEST  # characters: a translation and its marks may outgrow the longest source


def value_faults(document: Document) -> Iterator[str]:
    """Each names its sentence and field."""
    yield from _outside("media.duration", document.media.duration, 0, _LATEST_S)
    yield from _text_faults("models", "".join([*document.models, *document.models.values()]))
    for name, speaker in document.speakers.items():
        yield from _text_faults("speakers", name + (speaker.voice or ""))
        yield from _outside(f"speakers.{excerpt(name)}.pitch_hz", speaker.pitch_hz, 30, 1000)
    for index, cue in enumerate(document.layout.cues if document.layout else ()):
        faults = [*_time_faults(cue), *_outside("position", cue.position, 1, 9)]
        faults += ["spans: it holds a control character"] * bool(NOT_TEXT.search(cue.text))
        yield from (f"layout.cues[{index}].{fault}" for fault in faults)
    seen: set[int] = set()
    previous = 0.0
    for sentence in document.sentences:
        faults = list(_sentence_faults(sentence))
        if sentence.id in seen:
            faults.append("id: an earlier sentence has it too; change it, or leave it out")
        if not faults and sentence.source.start is not None:
            if sentence.source.start < previous:
                faults.append("source.start: it is earlier than that of the sentence before")
            previous = sentence.source.start
        seen.add(sentence.id)
        yield from (f"sentence {sentence.id}, {fault}" for fault in faults)


def _sentence_faults(sentence: Sentence) -> Iterator[str]:
    source, target = sentence.source, sentence.target
    if not sentence.speaker.strip():
        yield "speaker: it is empty"
    yield from _text_faults("speaker", sentence.speaker)
    yield from _outside("confidence", sentence.confidence, 0, 1)
    yield from (f"source.{fault}" for fault in _line_faults(source))
    if target is None:
        return
    yield from (f"target.{fault}" for fault in _line_faults(target))
    lefts, rights = range(len(source.words)), range(len(target.words))
    stray = [list(link) for link in sentence.links if link[0] not in lefts or link[1] not in rights]
    if stray and not is_edited(source) and not is_edited(target):
        yield f"links: {excerpt(str(stray[0]))} names a word that is not there"


def _line_faults(line: Line) -> Iterator[str]:
    try:
        normalize(excerpt(line.language))
    except OptionError as error:
        yield f"language: {error}"
    yield from _text_faults("text", line.text)
    try:
        strip_marks(line.text[:_LONGEST])
    except InputError as error:
        yield f"text: {error}"
    yield from _text_faults("words", " ".join(w.text + (w.spoken or "") for w in line.words))
    yield from _time_faults(line)
    yield from _outside("delivery.pace", line.delivery.pace, *PACES)
    for index, word in enumerate(line.words[:_LONGEST]):
        for fault in _word_faults(word):
            yield f"words[{index}].{fault}"


def _word_faults(word: Word) -> Iterator[str]:
    yield from _time_faults(word)
    yield from _outside("emphasis", word.emphasis, 0, 1)
    yield from _outside("pause_s", word.pause_s, 0, 60)
    yield from _outside("pace", word.pace, *PACES)
    if (profile := word.profile) and not (profile.stretch and profile.gain_db and profile.pitch_st):
        yield "profile: each of its lists needs a number"


def _time_faults(timed: Line | Word | Cue) -> list[str]:
    if timed.start is None or timed.end is None:
        half = timed.start != timed.end
        return ["end: start and end should both be times, or both be null"] if half else []
    start = _outside("start", timed.start, 0, _LATEST_S)
    return start or _outside("end", timed.end, timed.start, _LATEST_S)


def _outside(field: str, value: float | None, least: float, most: float) -> list[str]:
    if value is None or least <= value <= most:
        return []
    return [f"{field}: it should be from {least:g} to {most:g}"]


def _text_faults(field: str, text: str) -> Iterator[str]:
    if len(text) > _LONGEST:
        yield f"{field}: it is longer than the limit of {_LONGEST:,} characters"
    if found := NOT_TEXT.search(text):
        yield f"{field}: it holds the control character {found[0]!a}"
