"""A pack's word-for-word translator, for languages that say a small domain in the same order."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from vivavoce.document import Flag, Line, Link, Sentence
from vivavoce.errors import loading_part
from vivavoce.files import read_json
from vivavoce.protocols import Translation, Utterance
from vivavoce.text.words import bare, split_words

_FILE = "rules.json"


def write_rules(folder: Path, language: str, to: str, rules: Mapping[str, str]) -> None:
    """Each rule turns a word or phrase into another; an empty one drops it."""
    text = json.dumps(
        {"language": language, "to": to, "rules": rules}, ensure_ascii=False, indent=1
    )
    (folder / _FILE).write_text(text, encoding="utf-8")


class WordTranslator:
    name = "pack"

    def __init__(self, folder: Path) -> None:
        with loading_part(folder):
            saved = read_json(folder / _FILE)
            self.language, self.to = str(saved["language"]), str(saved["to"])
            self._rules = {_key(k, self.language): str(v) for k, v in saved["rules"].items()}
        self._longest = max(map(len, self._rules), default=0)

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        return [self._translate(utterance.sentence.source) for utterance in utterances]

    def _translate(self, line: Line) -> Translation:
        """The longest rule at each place. A word with no rule declines the whole sentence."""
        words = tuple(bare(word.text) for word in line.words)
        said: list[str] = []
        links: list[Link] = []
        at = 0
        while at < len(words):
            ends = range(min(at + self._longest, len(words)), at, -1)
            end = next((end for end in ends if words[at:end] in self._rules), None)
            if end is None:
                return Translation("", 0.0, (Flag.OUT_OF_DOMAIN,))
            before = len(split_words(" ".join(said), self.to))
            said.append(self._rules[words[at:end]])
            after = len(split_words(" ".join(said), self.to))
            links += [(i, j) for i in range(at, end) for j in range(before, after)]
            at = end
        return Translation(" ".join(filter(None, said)), links=tuple(links))


def _key(text: str, language: str) -> tuple[str, ...]:
    return tuple(bare(word.text) for word in split_words(text, language))
