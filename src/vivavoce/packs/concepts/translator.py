"""The domain translator: parse, choose words, generate and rerank; and its files in a pack."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from vivavoce.document import Flag, Line, Sentence
from vivavoce.errors import loading_part
from vivavoce.files import read_json
from vivavoce.learn.ngram import NGram
from vivavoce.packs.concepts.backoff import with_general_translations
from vivavoce.packs.concepts.domain import Domain
from vivavoce.packs.concepts.generator import Generator
from vivavoce.packs.concepts.lexicon import WordChoiceModel
from vivavoce.packs.concepts.maxent import Maxent
from vivavoce.packs.concepts.parser import Parser, Tree
from vivavoce.packs.concepts.reranker import Generation, Reranker
from vivavoce.packs.concepts.surface import links, spell, text_of
from vivavoce.packs.concepts.tokens import MOST_TOKENS, standard, tokenize, with_terms
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.languages import base, language
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.sentences import joined, sentences
from vivavoce.text.words import bare

_FILE = "translator.json"
_SYMBOLS = "symbols.safetensors"

_DOUBTFUL, _FOREIGN = 1.5, 2.2  # the strangeness from which a sentence is flagged, and declined
_WIDTHS = 8, 3  # of the beams over words, and over joints
_DECLINED = Translation("", 0.0, (Flag.OUT_OF_DOMAIN,))


@dataclass(frozen=True)
class DomainTranslator:
    """Translates from `language` into `to`, and declines what is outside its domain."""

    language: str
    to: str
    parser: Parser
    lexicon: WordChoiceModel
    generator: Generator
    domain: Domain
    terms: Mapping[str, str]  # a glossary's, by spelling
    reranker: Reranker | None
    general: Translator | None = None  # for words that the corpus lacks

    @property
    def name(self) -> str:
        return f"domain {self.language}-{self.to}"

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        return [self._translate_line(utterance.sentence.source) for utterance in utterances]

    def _translate_line(self, line: Line) -> Translation:
        texts = sentences(plain_text(line), line.language)
        if len(texts) < 2:
            return self._translate(line)
        return joined([self._translate(plain_line(text, line.language)) for text in texts], self.to)

    def _translate(self, line: Line) -> Translation:
        text = standard(plain_text(line), self.language)
        tokens = list(with_terms(tokenize(text, self.language), text, self.terms))
        if base(line.language) != self.language or not 0 < len(tokens) <= MOST_TOKENS:
            return _DECLINED
        tree = self.parser.parse(text, tokens)
        strangeness = self.domain.strangeness(tree)
        if strangeness > _FOREIGN:
            return _DECLINED
        if self.general:
            tree = with_general_translations(tree, self.lexicon.unknown(tree), self._ask_general)
        if not (generated := self.generate(tree)):
            return _DECLINED
        logprob, pieces = generated[0].words, generated[0].pieces
        if self.reranker:
            pieces = self.reranker.best(tree, generated, self.lexicon)
        target = text_of(pieces)
        unknown = self.lexicon.unknown(tree)
        problems = {Flag.OUT_OF_DOMAIN: strangeness > _DOUBTFUL, Flag.UNTRANSLATED: unknown}
        return Translation(
            target[0].upper() + target[1:] if language(self.to).spaced else target,
            confidence=math.exp(logprob / len(tokens)) * (1 - len(unknown) / len(tokens)),
            flags=tuple(flag for flag, found in problems.items() if found),
            links=links(line, tree, pieces, self.to),
        )

    def _ask_general(self, text: str) -> str:
        """Empty if the answer is in doubt, or only repeats the text."""
        assert self.general
        utterance = Utterance(Sentence(plain_line(text, self.language)))
        (answer,) = self.general.translate([utterance], self.to)
        return "" if answer.flags or bare(answer.text) == bare(text) else answer.text

    def generate(self, tree: Tree) -> list[Generation]:
        """Candidate translations, the likeliest first."""
        wordings, width = _WIDTHS if self.reranker else (3, 1)
        candidates = []
        for words, renderings in self.lexicon.render(tree, wordings):
            if any(renderings):
                order, endings = self.generator.generate(tree, renderings, width)
                candidates += [
                    Generation(spell(tree, renderings, order, joints), words, logprob)
                    for logprob, joints in endings
                ]
        return candidates

    def save(self, folder: Path) -> None:
        self.domain.ngram.save(folder / _SYMBOLS)
        data = vars(self) | {"domain": [self.domain.mean, self.domain.deviation]}
        del data["reranker"], data["general"]
        if self.reranker:
            self.reranker.save(folder)
        text = json.dumps(data, ensure_ascii=False, default=_fields)
        (folder / _FILE).write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, general: Translator | None = None) -> Self:
        """From one of a pack's `PARTS`."""

        def part(name: str, *models: str) -> dict[str, Any]:
            return dict(data[name]) | {model: Maxent(**data[name][model]) for model in models}

        with loading_part(folder):
            data = read_json(folder / _FILE)
            return cls(
                data["language"],
                data["to"],
                Parser(**part("parser", "classifier", "tagger")),
                WordChoiceModel(**part("lexicon", "model")),
                Generator(**part("generator", "orderer", "joiner")),
                Domain(NGram.load(folder / _SYMBOLS), *data["domain"]),
                data["terms"],
                Reranker.load(folder),
                general,
            )


def _fields(record: Any) -> dict[str, Any]:
    """Unlike `asdict`, it copies nothing."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
