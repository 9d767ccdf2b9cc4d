"""Plain text: one sentence a line, with stress between asterisks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vivavoce.document import Line, Sentence
from vivavoce.errors import InputError
from vivavoce.files import read_lines
from vivavoce.options import Subtitles
from vivavoce.text.marks import parse_line

LONGEST = 10_000
"""The characters in a sentence, which is translated and spoken in one piece."""


def to_text(sentences: Sequence[Sentence], side: Subtitles = "target") -> str:
    """A declined sentence leaves an empty line, so that the two sides keep in step."""
    end = "\n\n" if side == "both" else "\n"
    return "".join("\n".join(line.text for line in shown(s, side)) + end for s in sentences)


def shown(sentence: Sentence, side: Subtitles) -> list[Line]:
    """The lines that a reader sees: a transcript has only a source, a declined target no text."""
    source, target = sentence.source, sentence.target
    if target is None or side == "source":
        lines = [source]
    else:
        lines = [source, target] if side == "both" and source.text != target.text else [target]
    return [line for line in lines if line.text.strip()]


def read_sentences(path: Path, language: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    for number, text in enumerate(read_lines(path), 1):
        if text.strip():
            with at_line(path, number):
                line = parse_line(check_sentence(text), language)
            if line.words:
                sentences.append(Sentence(line, id=len(sentences) + 1))
    return sentences


def check_sentence(text: str) -> str:
    if len(text.strip()) > LONGEST:
        raise InputError(
            f"it is longer than the limit of {LONGEST:,} characters; give each sentence by itself"
        )
    return text


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    """Says where the block's error is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}, line {number}: {error}") from error
