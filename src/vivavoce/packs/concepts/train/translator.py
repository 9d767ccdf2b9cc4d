"""Train a translator, and a language model for the recogniser, on one domain's sentences."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from vivavoce.errors import InputError, OptionError
from vivavoce.formats.corpus import Row
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.pack import check_writable, write_part
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.learn.alignment import Pair
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.concepts import PARTS, fusion
from vivavoce.packs.concepts.domain import Domain
from vivavoce.packs.concepts.generator import Generator
from vivavoce.packs.concepts.lexicon import WordChoiceModel
from vivavoce.packs.concepts.parser import Parser
from vivavoce.packs.concepts.reranker import Reranker
from vivavoce.packs.concepts.tokens import index_terms
from vivavoce.packs.concepts.train.derivations import derive, learn_dictionary, tokenized_pairs
from vivavoce.packs.concepts.train.examples import TreePair, read_example
from vivavoce.packs.concepts.translator import DomainTranslator
from vivavoce.packs.corpus import Corpus
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.text.concepts import unmarked
from vivavoce.text.languages import base

FEWEST, MOST = 20, 5_000

_TASK = "Training the translator"


@dataclass(frozen=True, slots=True)
class TranslatorSummary:
    language: str
    to: str
    sentences: int
    intents: int
    concepts: int
    words: int  # that it can translate


@accepts_zip
def train_translator(
    path: Path,
    pack: Path,
    *,
    to: str | None = None,
    language: str | None = None,
    parallel: Path | None = None,
    glossary: Path | None = None,
    general: bool = False,
    report: Reporter = silent,
) -> TranslatorSummary:
    """Train a domain translator in both directions. `parallel` adds sentence pairs of any kind.

    With `general`, the pack will ask a general translator about words that it does not know.
    """
    check_writable(pack)
    corpus = Corpus.read(path)
    language, to = base(corpus.keep_language(language)), corpus.target(to)
    if language == base(to):
        raise OptionError(f"{path} is already in {to}; give another language with --to")
    if not FEWEST <= len(corpus.rows) <= MOST:
        advice = "; give the rest as --parallel" * (len(corpus.rows) > MOST)
        raise InputError(
            f"{path} has {len(corpus.rows)} rows, and {FEWEST} to {MOST} are needed{advice}"
        )
    corpus.need("text", f"translations.{to}")
    glossed = read_glossary(glossary) if glossary else None
    directions = [(language, to), (base(to), language)]
    terms, examples = {}, defaultdict(list)
    for source, target in directions:
        pairs = glossed.pairs(source, target) if glossed else []
        terms[source] = index_terms([(term.text, said.text) for term, said in pairs], source)
    for row in corpus.rows:
        with corpus.blaming(row):
            for own, (source, target) in zip(
                (row, reverse(row, language, to)), directions, strict=True
            ):
                examples[source].append(read_example(own, source, target, terms[source]))
    corpus.check()
    translators = []
    for source, target in directions:
        words = learn_dictionary(_read_pairs(parallel, source, target), target) if parallel else {}
        translators.append(
            fit_translator(examples[source], source, target, words, terms[source], report)
        )
    spoken = [row.text for row in corpus.rows], [row.translations[to] for row in corpus.rows]
    summaries = [_summary(translator, len(corpus.rows)) for translator in translators]
    for name, translator, summary, texts in zip(PARTS, translators, summaries, spoken, strict=True):
        with write_part(pack, name, asdict(summary) | {"general": general}) as part:
            translator.save(part)
            fusion.fit_domain(map(unmarked, texts), translator.language).save(part / fusion.FILE)
    return summaries[0]


def reverse(row: Row, language: str, to: str) -> Row:
    return replace(row, language=to, text=row.translations[to], translations={language: row.text})


def _summary(translator: DomainTranslator, sentences: int) -> TranslatorSummary:
    parser, lexicon = translator.parser, translator.lexicon
    return TranslatorSummary(
        translator.language,
        translator.to,
        sentences,
        intents=len(set(parser.intents) - {""}),
        concepts=len({label[1:] for label in parser.labels} - {""}),
        words=len({*lexicon.seen, *lexicon.dictionary, *translator.terms}),
    )


def fit_translator(
    examples: Sequence[TreePair],
    language: str,
    to: str,
    dictionary: Mapping[str, str],
    terms: Mapping[str, str],
    report: Reporter = silent,
) -> DomainTranslator:
    trees = [example.source for example in examples]
    report(Progress(_TASK, 0, 3))
    parser = Parser.fit(trees)
    report(Progress(_TASK, 1, 3))
    domain = Domain.fit(trees)
    report(Progress(_TASK, 2, 3))
    derivations = derive(examples, dictionary)
    lexicon = WordChoiceModel.fit(
        [(found.tree, found.renderings) for found in derivations], dictionary
    )
    generator = Generator.fit(derivations)
    report(Progress(_TASK, 3, 3))
    return DomainTranslator(
        language, to, parser, lexicon, generator, domain, terms, Reranker.fit(derivations)
    )


def _read_pairs(path: Path, language: str, to: str) -> list[Pair]:
    book = read_phrasebook(path)
    source, target = book.columns(language, to)
    rows = [row for row in book.rows if source in row and target in row]
    texts = [(row[source], row[target]) for row in rows] if source and target else []
    if pairs := tokenized_pairs(texts, language, to):
        return pairs
    raise InputError(f"{path} has no pairs of sentences in {language} and {to}")
