"""Takes a reviewer's subtitles back into the document that they were made from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from vivavoce.document import Document, Line, Sentence, Word
from vivavoce.errors import InputError
from vivavoce.formats.given import GivenText, read_given
from vivavoce.formats.subtitles.cues import shown_language
from vivavoce.formats.subtitles.layout import reassigned
from vivavoce.formats.subtitles.style import read_style
from vivavoce.options import Options
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, plain_text, runs
from vivavoce.text.punctuation import Event, marked
from vivavoce.text.words import bare


@dataclass(slots=True)
class _Typed:
    word: Word
    given: Sentence
    phrase: int  # counts the written sentences
    owner: int = 0  # the id of the document's sentence


def with_subtitles(document: Document, path: Path, options: Options, origin: float) -> Document:
    """The document with the file's words as its texts, and with its cues.

    `origin` is the time in the input at which the file's times begin.
    """
    if options.subtitles == "both" and any(s.target for s in document.sentences):
        raise InputError(
            f"{path} shows both languages, which cannot be told apart; correct a sheet"
        )
    side = "source" if options.subtitles == "source" or not options.to else "target"
    lines: dict[int, Line] = {s.id: line for s in document.sentences if (line := getattr(s, side))}
    tag = shown_language(document.sentences, options.subtitles)
    spoken = " ".join(
        plain_text(lines[s.id]) for s in document.sentences if s.id in lines and not s.silent
    )
    given = read_given(path, tag, side, spoken)
    if given.layout is None:
        raise InputError(f"{path} holds no cues; a review is subtitles or a sheet")
    typed = _typed(given, tag, origin)
    if _match(typed, lines) < 0.2 * len(typed) - 3:
        raise InputError(
            f"{path} has too few words of this document; to dub another wording, use --translation"
        )
    added = _adopt(typed, document.sentences, lines, side)
    words: dict[int, list[Word]] = defaultdict(list)
    owners: dict[int, list[tuple[Word, int]]] = defaultdict(list)
    for one in typed:
        words[one.owner].append(replace(one.word, start=None, end=None))
        owners[one.given.id].append((one.word, one.owner))
    layout = reassigned(given.layout, owners)
    phrases = {span.sentence for cue in layout.cues for span in cue.spans if span.italic}
    shows_stress = read_style(options.style, tag).italics
    sentences = []
    for sentence in sorted([*document.sentences, *added], key=lambda s: s.source.start or 0):
        if old := getattr(sentence, side):
            new = make_line(words[sentence.id], tag)
            stress = shows_stress and sentence.id not in phrases
            if _spelled(new, stress) != _spelled(old, stress):
                old = replace(old, text=new.text)
            sentence = (
                replace(sentence, source=old) if side == "source" else replace(sentence, target=old)
            )
        sentences.append(sentence)
    cues = tuple(replace(c, start=c.start + origin, end=c.end + origin) for c in layout.cues)
    return replace(document, sentences=tuple(sentences), layout=replace(layout, cues=cues))


def _typed(given: GivenText, tag: str, origin: float) -> list[_Typed]:
    typed: list[_Typed] = []
    for sentence, row in given.rows:
        for index, word in enumerate(row.shifted(origin).words):
            last = typed[-1] if typed else None
            ended = not last or last.given is not sentence or marked(last.word) == Event.SENTENCE
            word = word if index else replace(word, joined=not language(tag).spaced)
            typed.append(_Typed(word, sentence, (last.phrase if last else 0) + ended))
    return typed


def _match(typed: Sequence[_Typed], lines: dict[int, Line]) -> int:
    """Give each word that stayed its sentence, and count them."""
    old = [(bare(word.text), number) for number, line in lines.items() for word in line.words]
    steps = Levenshtein.opcodes([key for key, _ in old], [bare(one.word.text) for one in typed])
    for step in (step for step in steps if step.tag == "equal"):
        for one, (_, number) in zip(
            typed[step.dest_start : step.dest_end], old[step.src_start : step.src_end], strict=True
        ):
            one.owner = number
    return sum(bool(one.owner) for one in typed)


def _adopt(
    typed: Sequence[_Typed], sentences: Sequence[Sentence], lines: dict[int, Line], side: str
) -> list[Sentence]:
    """New words join their neighbours, or else the sentence at their time, or else a new one."""
    ids, added = count(max((s.id for s in sentences), default=0) + 1), []
    for _, group in groupby(typed, lambda one: one.phrase):
        phrase = list(group)
        owner = next((one.owner for one in phrase if one.owner), 0)
        if sum(bool(one.owner) for one in phrase) < len(phrase) / 2:  # Those may match by chance.
            for one in phrase:
                one.owner = 0
            start, end, silent = (
                phrase[0].word.start or 0,
                phrase[-1].word.end or 0,
                phrase[0].given.silent,
            )
            known = [s for s in sentences if s.id in lines]
            shares = [(_overlap(s, start, end), s.id) for s in known if s.silent == silent]
            share, owner = max(shares, default=(0, 0))
            if share <= 0:
                near = max(known, key=lambda s: _overlap(s, start, end), default=sentences[0])
                source = Line(near.source.language, "", start, end)
                target = (
                    near.target and Line(near.target.language, "") if side == "target" else None
                )
                added.append(
                    Sentence(
                        source, target, id=(owner := next(ids)), speaker=near.speaker, silent=silent
                    )
                )
        for one in phrase:
            owner = one.owner = one.owner or owner
    return added


def _overlap(sentence: Sentence, start: float, end: float) -> float:
    line = (
        sentence.source if sentence.source.start is not None else sentence.target or sentence.source
    )
    return min(end, line.end or 0) - max(start, line.start or 0)


def _spelled(line: Line, stress: bool) -> str:
    """Without what subtitles add or cannot show, such as a dash before a turn."""
    text = "".join(f"*{run}*" if stressed and stress else run for run, stressed in runs(line.words))
    text = text.replace("* *", " ").lstrip("-–— ").strip("♪ ")
    return text if language(line.language).spaced else text.replace(" ", "").replace("**", "")
