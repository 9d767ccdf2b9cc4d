"""Train Kano's maps, one for each pair of words, and word-for-word rules, from parallel takes."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import inf
from pathlib import Path

from vivavoce.document import Link, Word
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.pack import INDEX, Pack, check_writable, write_part
from vivavoce.learn.alignment import align, diagonal
from vivavoce.packs.archive import accepts_zip
from vivavoce.packs.corpus import Corpus
from vivavoce.packs.words.train.aligner import Aligner
from vivavoce.packs.words.train.takes import (
    FEWEST_EXAMPLES,
    WordTake,
    check_examples,
    read_takes,
    vocabulary_of,
)
from vivavoce.packs.words.translator import write_rules
from vivavoce.progress import Progress, Reporter, silent
from vivavoce.prosody.mapper import Mapper
from vivavoce.text.languages import base
from vivavoce.text.words import bare, peel

log = logging.getLogger(__name__)

_IN_ORDER = 6.0  # how strongly links are drawn to the diagonal


@dataclass(frozen=True, slots=True)
class ProsodySummary:
    language: str
    to: str
    recordings: int
    pairs: int  # of words, each with a matrix
    rules: int


@accepts_zip
def train_prosody(
    path: Path,
    pack: Path,
    *,
    to: str | None = None,
    language: str | None = None,
    glossary: Path | None = None,
    alpha: float = 10.0,
    report: Reporter = silent,
) -> ProsodySummary:
    """Train the maps from the states of the pack's recogniser to those of its voice."""
    if not 0 < alpha < inf:
        raise OptionError(f"alpha must be above 0, not {alpha}")
    check_writable(pack)
    terms = read_glossary(glossary) if glossary else None
    corpus = Corpus.read(path)
    language, to = corpus.keep_language(language), corpus.target(to)
    sources = read_takes(corpus, language, report)
    targets = read_takes(corpus, to, report, target=True)
    source_aligner = _trained(pack, "recognizer", language, sources, corpus)
    speaker = _trained(pack, "voice", to, targets, corpus)
    corpus.check()

    source_aligner = source_aligner or Aligner.fit(sources, vocabulary_of(sources, language))
    speaker = speaker or Aligner.fit(targets, vocabulary_of(targets, to))
    links = _links(sources, targets)
    examples: dict[tuple[str, str], list[tuple[Word, Word]]] = defaultdict(list)
    for done, (source, target, linked) in enumerate(zip(sources, targets, links, strict=True), 1):
        heard, said = source_aligner.words(source), speaker.words(target)
        for i, j in linked if heard and said else ():
            examples[bare(heard[i].text), bare(said[j].text)].append((heard[i], said[j]))
        report(Progress("Measuring both sides", done, len(sources)))
    enough = (pairs for pairs in examples.values() if len(pairs) >= FEWEST_EXAMPLES)
    mapper = Mapper.fit((pair for pairs in enough for pair in pairs), alpha)
    if not mapper.pairs:
        raise InputError(f"{path} has no word that is translated alike {FEWEST_EXAMPLES} times")

    rules = _rules(sources, targets, links)
    rules |= {a.text.casefold(): b.text for a, b in (terms.pairs(language, to) if terms else ())}
    if dropped := [word for word, said in rules.items() if not said]:
        log.warning("the word rules drop %s; a --glossary can translate them", ", ".join(dropped))
    summary = ProsodySummary(language, to, len(sources), len(mapper.pairs), len(rules))
    with write_part(pack, "prosody", asdict(summary)) as part:
        mapper.save(part)
        write_rules(part, language, to, rules)
    return summary


def _trained(
    pack: Path, name: str, language: str, takes: Sequence[WordTake], corpus: Corpus
) -> Aligner | None:
    """The word models of one of the pack's parts, if it has them for this language."""
    part = Pack.open(pack).part(name) if (pack / INDEX).exists() else None
    aligner = Aligner.load(part) if part else None
    if not aligner or base(aligner.vocabulary.language) != base(language):
        log.warning(
            "the pack has no %s for %s; if you add one, train its prosody again", name, language
        )
        check_examples(corpus, takes)
        return None
    for take in takes:
        for key in set(take.keys) - aligner.vocabulary.numbers.keys():
            corpus.blame(take.row, f'the pack\'s {name} was not trained on "{key}"')
    return aligner


def _links(sources: Sequence[WordTake], targets: Sequence[WordTake]) -> list[list[Link]]:
    """For each target word, the source word that it most likely comes from."""
    pairs = [(source.keys, target.keys) for source, target in zip(sources, targets, strict=True)]
    priors = [diagonal(len(source), len(target), _IN_ORDER) for source, target in pairs]
    chances = (forward for forward, _ in align(pairs, priors))
    return [[(int(i), j) for j, i in enumerate(matrix.argmax(axis=0))] for matrix in chances]


def _rules(
    sources: Sequence[WordTake], targets: Sequence[WordTake], links: Sequence[Sequence[Link]]
) -> dict[str, str]:
    """What each source word most often became."""
    became: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target, linked in zip(sources, targets, links, strict=True):
        for index, word in enumerate(source.words):
            own = (peel(target.words[j].text)[1] for i, j in linked if i == index)
            became[bare(word.text)][" ".join(own)] += 1
    return {word: phrases.most_common(1)[0][0] for word, phrases in sorted(became.items())}
