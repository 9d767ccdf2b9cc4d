"""Keeps one spelling of each name throughout the translations of a recording."""

from dataclasses import replace

from rapidfuzz import fuzz

from vivavoce.document import Sentence
from vivavoce.text.languages import base
from vivavoce.text.marks import make_line
from vivavoce.text.names import is_respelling, name_in
from vivavoce.text.words import bare

_NOUNS_IN_CAPITALS = ("de", "lb")


class NameMemory:
    """A source word keeps the first spelling that it was given: 张伟 is not Zhang and then Zang."""

    def __init__(self) -> None:
        self._spellings: dict[tuple[str, str], list[str]] = {}  # by source word and target language

    def consistent(self, sentence: Sentence) -> Sentence:
        target = sentence.target
        if target is None:
            return sentence
        words, text = list(target.words), f"{sentence.source.text} {target.text}"
        for i, j in sentence.links:
            said, name = sentence.source.words[i].text, name_in(words[j].text)
            common = base(target.language) in _NOUNS_IN_CAPITALS and not name_in(said)
            if not name or common or name in sentence.source.text:
                continue
            known = self._spellings.setdefault((bare(said), target.language), [])
            first = max(known, key=lambda other: fuzz.ratio(other, name), default="")
            if is_respelling(name, first) and first not in text:
                words[j] = replace(words[j], text=words[j].text.replace(name, first, 1))
            elif name not in known and j and words[j - 1].text[-1].isalpha():  # not a first word
                known.append(name)
        line = make_line(words, target.language)
        return replace(sentence, target=replace(target, text=line.text, words=line.words))
