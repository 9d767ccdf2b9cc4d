"""Sentences that were said in the target language, and so need no translation."""

from dataclasses import replace
from itertools import islice

from vivavoce.document import Line, Sentence
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line
from vivavoce.text.script import to_script


def is_copy(sentence: Sentence) -> bool:
    """Whether its target has just the source's language, words and stress."""
    source, target = sentence.source, sentence.target
    if not (target and target.words) or base(target.language) != base(source.language):
        return False
    return target.text == in_script(source, target.language).text


def copied(sentence: Sentence) -> Sentence:
    """With the source as its target, times and all, in the target's script."""
    assert sentence.target
    target = in_script(sentence.source, sentence.target.language)
    return replace(sentence, target=target, links=tuple((i, i) for i in range(len(target.words))))


def in_script(line: Line, to: str) -> Line:
    """The words are converted together, since a character's neighbours decide its form."""
    letters = iter(to_script("".join(word.text for word in line.words), to))
    words = (replace(w, text="".join(islice(letters, len(w.text)))) for w in line.words)
    written = make_line(words, to)
    return replace(line, language=to, text=written.text, words=written.words)
