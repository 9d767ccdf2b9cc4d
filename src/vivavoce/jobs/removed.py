"""What a person took out of a document: speech for the dub to mute, and words left in its cues."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.document import Cue, Document, Sentence
from vivavoce.formats.subtitles.markup import tokens
from vivavoce.jobs.receipt import Receipt

Span = tuple[float, float]

_WORD = re.compile(r"[^\W_]+")
_SHORTEST_S = 0.15  # What is left over when a person corrects a time is not speech.


def speech_spans(made: Receipt, sentences: Iterable[Sentence]) -> list[Span]:
    """Where the recording has speech: in these sentences, or in any that the document once had."""
    noted = (tuple(map(float, span.split("-"))) for span in made.speech.split())
    return sorted({*((start, end) for start, end in noted), *_spans(sentences)})


def noted_speech(made: Receipt, sentences: Iterable[Sentence], removed: Iterable[Span]) -> str:
    """The next receipt's `speech`."""
    spans = sorted({*speech_spans(made, sentences), *removed})
    return " ".join(f"{start:.3f}-{end:.3f}" for start, end in spans)


def removed_spans(made: Receipt, document: Document, recording: Path | None) -> list[Span]:
    """The speech that no sentence stands for any more."""
    speech = speech_spans(made, document.sentences)
    if recording and not made.speech and _lacks_sentences(made, document):
        speech = sorted([*speech, *_detected(recording, _spans(document.sentences))])
    return _subtract(speech, _spans(s for s in document.sentences if not _is_emptied(s)))


def redacted(document: Document) -> Document:
    """With x's in the layout for the words that their sentence no longer has.

    The layout is a copy of a person's subtitles, so it would pass on what was deleted or replaced.
    The lengths stay, since new words are shared out among the cues by them.
    """
    if document.layout is None:
        return document
    kept = {
        s.id: "".join(_WORD.findall(s.source.text + (s.target.text if s.target else ""))).casefold()
        for s in document.sentences
    }

    def masked(markup: str, format: str, letters: str) -> str:
        def word(found: re.Match[str]) -> str:
            return found[0] if found[0].casefold() in letters else "x" * len(found[0])

        parts = tokens(markup, format)
        return "".join(_WORD.sub(word, p.raw) if p.raw == p.text else p.raw for p in parts)

    def cue(old: Cue) -> Cue:
        spans = (
            replace(s, text=masked(s.text, old.format, kept.get(s.sentence, "")))
            if s.sentence
            else s
            for s in old.spans
        )
        return replace(old, spans=tuple(spans))

    cues = tuple(map(cue, document.layout.cues))
    return replace(document, layout=replace(document.layout, cues=cues))


def _is_emptied(sentence: Sentence) -> bool:
    """One that was not understood or not translated has a flag, and its original is heard."""
    return not sentence.flags and not (sentence.target or sentence.source).text.strip()


def _lacks_sentences(made: Receipt, document: Document) -> bool:
    """A format 1 receipt has no spans, but its takes and the ids show that a sentence is gone."""
    ids = [sentence.id for sentence in document.sentences]
    return bool(made.files) and max([len(made.takes.split()), *ids]) > len(ids)


def _detected(recording: Path, known: Sequence[Span]) -> list[Span]:
    from vivavoce.audio.decode import stream
    from vivavoce.listen.windows import speech_windows

    windows = [(window.start, window.end) for window in speech_windows(stream(recording))]
    return _subtract(windows, [(start - 0.4, end + 0.4) for start, end in known])


def _spans(sentences: Iterable[Sentence]) -> list[Span]:
    times = ((s.source.start, s.source.end) for s in sentences)
    return sorted(
        (round(start, 3), round(end, 3)) for start, end in times if start is not None and end
    )


def _subtract(spans: Sequence[Span], covered: Sequence[Span]) -> list[Span]:
    """Both are sorted by their starts."""
    left, at, reached = [], 0, 0.0
    for start, end in spans:
        start = max(start, reached)
        while at < len(covered) and covered[at][0] < end:
            left.append((start, covered[at][0]))
            start, at = max(start, covered[at][1]), at + 1
        left.append((start, end))
        reached = max(start, end)
    return [(start, end) for start, end in left if end - start >= _SHORTEST_S]
