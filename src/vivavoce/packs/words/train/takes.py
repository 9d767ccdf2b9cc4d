"""The recordings that word models are trained on, with their words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from vivavoce.document import Word
from vivavoce.errors import InputError
from vivavoce.formats.corpus import Row
from vivavoce.packs.corpus import Corpus, load_recording
from vivavoce.packs.words.storage import WordList
from vivavoce.progress import Progress, Reporter
from vivavoce.protocols import RATE, Floats
from vivavoce.text.concepts import strip_concepts
from vivavoce.text.marks import parse_line
from vivavoce.text.words import bare, peel

FEWEST_EXAMPLES = 3
MOST_WORDS = 300
LONGEST_CORPUS_S = 3600
_SHORTEST_WORD_S = 0.08


@dataclass(frozen=True, slots=True, eq=False)
class WordTake:
    """One side of a row."""

    row: Row
    words: tuple[Word, ...]
    samples: Floats

    @property
    def keys(self) -> list[str]:
        """Its words without case or punctuation."""
        return [bare(word.text) for word in self.words]


def read_takes(
    corpus: Corpus, language: str, report: Reporter, *, target: bool = False
) -> list[WordTake]:
    """The usable recordings of the rows' sources, or of their translations."""
    corpus.need(*(("target_audio", f"translations.{language}") if target else ("audio", "text")))
    takes, total_s = [], 0.0
    for done, row in enumerate(corpus.rows, 1):
        with corpus.blaming(row):
            takes.append(_take(row, language, target))
            total_s += seconds(takes[-1:])
        if total_s > LONGEST_CORPUS_S:
            raise InputError(f"{corpus.path} passes the limit of {LONGEST_CORPUS_S // 60} min")
        report(Progress("Checking the corpus", done, len(corpus.rows)))
    return takes


def check_examples(corpus: Corpus, takes: Sequence[WordTake]) -> None:
    """Report the words that have too few examples to train a model."""
    counts = Counter(key for take in takes for key in take.keys)
    if sum(count >= FEWEST_EXAMPLES for count in counts.values()) > MOST_WORDS:
        raise InputError(
            f"{corpus.path} has {len(counts)} different words, and whole-word models serve "
            f"{MOST_WORDS} at most; `train lexicon` learns an open vocabulary"
        )
    for take in takes:
        for key in (key for key in set(take.keys) if counts[key] < FEWEST_EXAMPLES):
            corpus.blame(take.row, f'"{key}" needs {FEWEST_EXAMPLES} examples, has {counts[key]}')


def vocabulary_of(takes: Iterable[WordTake], language: str) -> WordList:
    """Each word as it is most often spelled; in lower case if it ever is."""
    spellings = Counter(peel(word.text)[1] for take in takes for word in take.words)
    ranked = sorted(spellings, key=lambda text: (text.islower(), spellings[text]))
    return WordList(language, sorted({bare(text): text for text in ranked}.values()))


def seconds(takes: Iterable[WordTake]) -> float:
    return sum(len(take.samples) for take in takes) / RATE


def _take(row: Row, language: str, target: bool) -> WordTake:
    text = row.translations[language] if target else row.text
    written = parse_line(strip_concepts(text), language).words
    words = tuple(part for word in written for part in _digits_apart(word) if bare(part.text))
    if not words:
        raise InputError(f"the {'translation' if target else 'transcript'} has no words")
    audio, span = (row.target_audio, ()) if target else (row.audio, (row.start, row.end))
    assert audio
    samples = load_recording(audio, *span)
    if len(samples) < len(words) * _SHORTEST_WORD_S * RATE:
        raise InputError(f"{audio} is too short for its words")
    return WordTake(row, words, samples)


def _digits_apart(word: Word) -> list[Word]:
    """Han digits are said one by one. But 20 may be "twenty", so it stays whole."""
    digits = bare(word.text)
    apart = digits and set(digits) <= set("〇零一二三四五六七八九")
    return [replace(word, text=digit) for digit in digits] if apart else [word]
