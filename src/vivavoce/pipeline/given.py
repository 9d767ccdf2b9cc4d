"""The translate step with the translation given: `--translation`."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from vivavoce.document import Cue, Flag, Line, Sentence, Word
from vivavoce.errors import OptionError
from vivavoce.formats.given import GivenText, read_given
from vivavoce.formats.subtitles.layout import excerpted, reassigned
from vivavoce.formats.subtitles.subrip import clock
from vivavoce.options import Options
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.revise import with_wording
from vivavoce.pipeline.translate import Candidates, pronounced
from vivavoce.protocols import Utterance
from vivavoce.text.languages import language
from vivavoce.text.marks import make_line, plain_line, plain_text
from vivavoce.text.punctuation import Event, initial, marked
from vivavoce.translation.alignment import Bead, Clause, align

Timed = TypeVar("Timed", Line, Cue)

_LONGEST_CLAUSE = 16  # words; a text without punctuation must be cut somewhere

logger = logging.getLogger(__name__)


def place_translation(utterances: Iterable[Utterance], context: RunContext) -> Iterator[Candidates]:
    """A file that cannot be read is refused at once. The whole recording is heard first."""
    options, backends = context.options, context.backends
    if not (options.translation and options.to):
        raise OptionError("--translation needs --to, the language that it is in")
    given = read_given(options.translation, options.to, "target")

    def sentences() -> Iterator[Candidates]:
        heard = [u.sentence for u in utterances if not u.sentence.silent]
        if terms := backends.terms:
            heard = [replace(s, source=terms.corrected(s.source)) for s in heard]
        for sentence in _merged(heard, given, context):
            context.check_cancelled()
            worded = sentence.target and sentence.target.words and sentence.source.words
            yield [pronounced(with_wording(sentence, backends) if worded else sentence, backends)]

    return sentences()


def _merged(heard: Sequence[Sentence], given: GivenText, context: RunContext) -> list[Sentence]:
    """The heard sentences with the given words as their targets, and the lines that fit none."""
    options = context.options
    assert options.to and options.translation
    name, (owners, typed) = options.translation.name, _clauses(given, options.to)
    beads, clauses, anchors = align(heard, typed, context.backends.translators.linker().embed)
    if anchors < min(len(heard), len(given.sentences)) / 6 - 1:
        logger.warning("%s: few of its lines mean what was heard; is it of this recording?", name)
    if clauses != typed:
        logger.warning("%s: its times are of another version, so they were moved", name)
        given = _moved(given, typed, clauses)
    beads = _joined_extras(beads, clauses)
    names = _speaker_names(beads, heard, owners, context)
    made = _sentences(
        beads,
        [replace(s, speaker=names.get(s.speaker, s.speaker)) for s in heard],
        clauses,
        options,
    )
    words: dict[int, list[tuple[Word, int]]] = defaultdict(list)
    for bead, sentence in zip(beads, made, strict=True):
        for j in bead.clauses:
            words[owners[j].id] += [(word, sentence.id) for word in clauses[j].line.words]
    if options.start or options.end:  # The rest of the text is of the rest of the recording.
        inner = [index for index, bead in enumerate(beads) if bead.sentences] or [0, -1]
        kept = made[inner[0] : inner[-1] + 1]
    else:
        kept = list(made)
    for number, (old, caption) in enumerate(_captions(given, made, words), len(made) + 1):
        words[old.id] = [(word, number) for word in old.source.words]
        if (options.start or 0) <= (caption.source.start or 0) < (options.end or math.inf):
            kept.append(replace(caption, id=number))
    if given.layout:
        context.layout = reassigned(given.layout, words)
        if options.start or options.end:
            context.layout = excerpted(context.layout, {sentence.id for sentence in kept})
    for sentence in (sentence for sentence in kept if Flag.UNPLACED in sentence.flags):
        where = "" if sentence.source.start is None else f", at {clock(sentence.source.start)},"
        logger.warning("%s: sentence %d%s matches no speech", name, sentence.id, where)
    return sorted(kept, key=lambda sentence: sentence.source.start or 0)


def _sentences(
    beads: Sequence[Bead], heard: Sequence[Sentence], clauses: Sequence[Clause], options: Options
) -> list[Sentence]:
    spoken = heard[0].source.language if heard else (options.language or "und").partition(",")[0]
    made: list[Sentence] = []
    for number, bead in enumerate(beads, 1):
        words = [word for j in bead.clauses for word in clauses[j].line.words]
        if bead.sentences:
            sentence = _whole([heard[i] for i in bead.sentences])
        else:
            following = heard[bead.sentences.stop : bead.sentences.stop + 1]
            sentence = _unheard(make_line(words, spoken), made[-1:], following)
        target = make_line((replace(w, start=None, end=None) for w in words), options.to or "und")
        sentence = replace(sentence, target=target, links=(), id=number)
        made.append(sentence if words else sentence.flagged(Flag.UNTRANSLATED))
    return made


def _captions(
    given: GivenText, made: Sequence[Sentence], words: Mapping[int, Sequence[tuple[Word, int]]]
) -> Iterator[tuple[Sentence, Sentence]]:
    """Each sound, song or sign, and its silent sentence. Untimed, it follows the line above."""
    near, time = made[0], made[0].source.start
    for sentence in given.sentences:
        if not sentence.silent:
            near = made[words[sentence.id][-1][1] - 1]
            time = near.source.end
            continue
        line = sentence.source
        times = (time, time) if line.start is None else (line.start, line.end)
        target = (
            make_line(line.words, line.language)
            if given.layout
            else plain_line(f"[{plain_text(line)}]", line.language)
        )
        yield (
            sentence,
            Sentence(
                Line(near.source.language, "", *times), target, speaker=near.speaker, silent=True
            ),
        )


def _moved(given: GivenText, before: Sequence[Clause], after: Sequence[Clause]) -> GivenText:
    """With its cues and captions moved as its clauses were."""
    pairs = ((a.line.start or 0, b.line.start or 0) for a, b in zip(before, after, strict=True))
    old, new = np.array(sorted(pairs)).T

    def moved(timed: Timed) -> Timed:
        times = np.array([timed.start or 0, timed.end or 0])
        start, end = np.maximum(0, times + np.interp(times, old, new - old)).round(3).tolist()
        return replace(timed, start=start, end=max(start, end))

    layout = given.layout and replace(given.layout, cues=tuple(map(moved, given.layout.cues)))
    sentences = [replace(sentence, source=moved(sentence.source)) for sentence in given.sentences]
    return replace(given, sentences=sentences, layout=layout)


def _clauses(given: GivenText, to: str) -> tuple[list[Sentence], list[Clause]]:
    """The text cut at its punctuation and its line ends, and the given sentence of each part."""
    owners: list[Sentence] = []
    clauses: list[Clause] = []
    for sentence, row in (pair for pair in given.rows if not pair[0].silent):
        same = bool(owners) and owners[-1] is sentence
        words = [
            replace(row.words[0], joined=bool(owners) and not language(to).spaced),
            *row.words[1:],
        ]
        marks = [0, *(n for n, word in enumerate(words[:-1], 1) if marked(word)), len(words)]
        cuts = [
            n for a, b in pairwise(marks) for n in range(a, b, 4 if b - a > _LONGEST_CLAUSE else b)
        ]
        for first, last in pairwise([*cuts, len(words)]):
            before = marked(clauses[-1].line.words[-1]) if clauses else Event.SENTENCE
            cut = (1.5 if first or initial(words[0]).islower() else 0.5, 0.7, 0.0)[before]
            clauses.append(Clause(make_line(words[first:last], to), cut if first or same else 0.0))
            owners.append(sentence)
    return owners, clauses


def _joined_extras(beads: Sequence[Bead], clauses: Sequence[Clause]) -> list[Bead]:
    """Clauses that match no speech are gathered into their sentences again."""
    joined: list[Bead] = []
    for bead in beads:
        if (
            joined
            and not bead.sentences
            and not joined[-1].sentences
            and clauses[bead.clauses[0]].cut
        ):
            bead = replace(bead, clauses=range(joined.pop().clauses.start, bead.clauses.stop))
        joined.append(bead)
    return joined


def _whole(sentences: Sequence[Sentence]) -> Sentence:
    """Sentences that were translated as one. The silence between them becomes a pause."""
    words = list(sentences[0].source.words)
    for one, following in pairwise(sentences):
        pause_s = min(60.0, max(0.0, (following.source.start or 0) - (one.source.end or 0)))
        words[-1:] = [replace(words[-1], pause_s=pause_s), *following.source.words]
    main, line = max(sentences, key=lambda s: len(s.source.text)), make_line(words, "und")
    start, end = sentences[0].source.start, sentences[-1].source.end
    source = replace(main.source, text=line.text, words=line.words, start=start, end=end)
    whole = replace(main, source=source, confidence=min(s.confidence for s in sentences))
    return whole.flagged(*(flag for sentence in sentences for flag in sentence.flags))


def _unheard(line: Line, before: Sequence[Sentence], after: Sequence[Sentence]) -> Sentence:
    """A line with a time of its own is dubbed there. One without is shown, and not spoken."""
    speaker = next((sentence.speaker for sentence in (*before, *after)), "A")
    start = line.start
    if start is None:
        start = before[0].source.end if before else 0.0
    if start is not None:
        start = max([0.0, start, *(s.source.start or 0 for s in before)])
        start = min([start, *(s.source.start or 0 for s in after)])
    source = Line(line.language, "", start, None if start is None else max(start, line.end or 0))
    return Sentence(source, speaker=speaker, flags=(Flag.UNPLACED,), silent=line.start is None)


def _speaker_names(
    beads: Sequence[Bead],
    heard: Sequence[Sentence],
    owners: Sequence[Sentence],
    context: RunContext,
) -> dict[str, str]:
    """A speaker takes the label that the translation gives most of their lines."""
    votes = Counter(
        (heard[i].speaker, owners[j].speaker) for b in beads for i in b.sentences for j in b.clauses
    )
    names: dict[str, str] = {}
    speakers = context.session.speakers
    for (found, label), _ in votes.most_common():
        if found not in names and found in speakers:
            names[found] = found if label == "A" or label in speakers else label
            speakers[names[found]] = speakers.pop(found)
    return names
