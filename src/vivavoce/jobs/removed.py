"""Finds the speech whose sentence a person deleted or emptied, so that the dub can mute it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from vivavoce.document import Document, Sentence
from vivavoce.jobs.receipt import Receipt

Span = tuple[float, float]

_SHORTEST_S = 0.15  # What is left over when a person corrects a time is not speech.


def speech_spans(made: Receipt, sentences: Iterable[Sentence]) -> list[Span]:
    """Where the recording has speech: in these sentences, or in any that the document once had."""
    noted = (tuple(map(float, span.split("-"))) for span in made.speech.split())
    return sorted({*((start, end) for start, end in noted), *_spans(sentences)})


def noted_spans(spans: Iterable[Span]) -> str:
    return " ".join(f"{start:.3f}-{end:.3f}" for start, end in spans)


def removed_spans(made: Receipt, document: Document, recording: Path | None) -> list[Span]:
    """The speech that no sentence stands for any more."""
    speech = speech_spans(made, document.sentences)
    if recording and not made.speech and _lacks_sentences(made, document):
        speech = sorted([*speech, *_detected(recording, _spans(document.sentences))])
    return _subtract(speech, _spans(s for s in document.sentences if not _is_emptied(s)))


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
