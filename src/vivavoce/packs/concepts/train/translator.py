"""Train a translator, and a language model for the recogniser, on one domain's sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from vivavoce.errors import InputError, OptionError
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.pack import check_writable, write_part
from vivavoce.formats.phrasebook import read_phrasebook
from vivavoce.learn.alignment import Pair
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.concepts import fusion
from vivavoce.packs.concepts.domain import Domain
from vivavoce.packs.concepts.generator import Generator
from vivavoce.packs.concepts.lexicon import WordChoiceModel
from vivavoce.packs.concepts.parser import Parser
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
    report: Reporter = silent,
) -> TranslatorSummary:
    """`parallel` is more sentence pairs, of any kind."""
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
    pairs = read_glossary(glossary).pairs(language, to) if glossary else []
    terms = index_terms([(term.text, said.text) for term, said in pairs], language)
    examples = []
    for row in corpus.rows:
        with corpus.blaming(row):
            examples.append(read_example(row, language, to, terms))
    corpus.check()
    dictionary = learn_dictionary(_read_pairs(parallel, language, to), to) if parallel else {}
    translator = fit_translator(examples, language, to, dictionary, terms, report)
    summary = TranslatorSummary(
        language,
        to,
        sentences=len(examples),
        intents=len({example.source.intent for example in examples} - {""}),
        concepts=len({name for example in examples for name in example.source.concepts} - {""}),
        words=len({*translator.lexicon.seen, *dictionary, *terms}),
    )
    with write_part(pack, "translator", asdict(summary)) as part:
        translator.save(part)
        spoken = (unmarked(row.text) for row in corpus.rows)
        fusion.fit_domain(spoken, language).save(part / fusion.FILE)
    return summary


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
    return DomainTranslator(language, to, parser, lexicon, generator, domain, terms)


def _read_pairs(path: Path, language: str, to: str) -> list[Pair]:
    book = read_phrasebook(path)
    source, target = book.columns(language, to)
    rows = [row for row in book.rows if source in row and target in row]
    texts = [(row[source], row[target]) for row in rows] if source and target else []
    if pairs := tokenized_pairs(texts, language, to):
        return pairs
    raise InputError(f"{path} has no pairs of sentences in {language} and {to}")
