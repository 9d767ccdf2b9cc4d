"""Scores of transcripts and translations, which forgive what a reference cannot show."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

from vivavoce.evaluate.metrics.scores import Counts, Metric, Table, Tally, ratio
from vivavoce.text.languages import base
from vivavoce.text.languages import language as facts
from vivavoce.text.meaning.numbers import to_digits
from vivavoce.text.script import to_script
from vivavoce.text.words import peel

_NORMALIZATION = "case:lc|punctuation:no|numbers:digits|chinese:simplified"
WER = Metric("wer", "WER", ratio, settings=_NORMALIZATION)
CER = Metric("cer", "CER", ratio, settings=f"{_NORMALIZATION}|spaces:no")
DUB_ERRORS = Metric("dub_error_rate", "Dub misheard", ratio, settings=_NORMALIZATION)


def normalized(text: str, language: str) -> str:
    """Plain text with only the differences that can be heard.

    Each digit is a word, since "581" may have been said digit by digit or as one number.
    """
    text = to_script(unicodedata.normalize("NFKC", text), base(language))
    return _unpunctuated(re.sub(r"\d", r" \g<0> ", to_digits(text, language, lone=True)).casefold())


def errors(
    reference: str, hypothesis: str, language: str, unit: Literal["word", "character"] = "word"
) -> Counts:
    """The edits between two plain texts, and the reference's length."""
    import jiwer

    texts = [normalized(text, language) for text in (reference, hypothesis)]
    if unit == "character":
        texts = [" ".join(text.replace(" ", "")) for text in texts]
    found = jiwer.process_words(texts[0], texts[1])
    return found.substitutions + found.deletions + found.insertions, len(texts[0].split())


def transcript_tally(reference: str, hypothesis: str, language: str) -> Tally:
    """CER, and WER where the language has spaces to count words by."""
    words = {WER: errors(reference, hypothesis, language)} if facts(language).spaced else {}
    return words | {CER: errors(reference, hypothesis, language, "character")}


def dub_tally(written: str, heard: str, language: str) -> Tally:
    """The WER of a dub against its own text, or the CER in a language without spaces."""
    spaced = facts(language).spaced
    return {DUB_ERRORS: errors(written, heard, language, "word" if spaced else "character")}


class TranslationScorer:
    """sacrebleu's metrics, set up for one corpus's references.

    If most references lack capitals or closing punctuation, no text is scored on these. Neither
    are texts that were `heard` by a recogniser, as the voice said no comma.
    """

    def __init__(self, references: Sequence[str], language: str, *, heard: bool = False) -> None:
        from sacrebleu.metrics import BLEU, CHRF, TER  # type: ignore[attr-defined]

        self._language, self._heard = language, heard
        self._cased = not heard and _most([text != text.lower() for text in references])
        self._punctuated = not heard and _most([bool(peel(text)[2]) for text in references])
        self._spaced = facts(language).spaced
        tokenizer = "13a" if self._spaced else "zh" if base(language) in ("zh", "yue") else "char"
        scorers: dict[str, Any] = {
            "BLEU": BLEU(tokenize=tokenizer, lowercase=not self._cased, force=True),
            "chrF": CHRF(lowercase=not self._cased),
            "TER": TER(normalized=not self._spaced, asian_support=not self._spaced),
        }
        if heard:
            scorers = {f"ASR-{label}": scorers[label] for label in ("BLEU", "chrF")}
        self._scorers = {self._metric(label, scorer): scorer for label, scorer in scorers.items()}

    def tally(self, reference: str, hypothesis: str) -> Tally:
        reference, hypothesis = self._prepared(reference), self._prepared(hypothesis)
        return {
            metric: tuple(scorer._extract_corpus_statistics([hypothesis], [[reference]])[0])
            for metric, scorer in self._scorers.items()
        }

    def _prepared(self, text: str) -> str:
        if self._heard:
            return normalized(text, self._language)
        text = to_script(text, base(self._language))
        return text if self._punctuated else _unpunctuated(text)

    def _metric(self, label: str, scorer: Any) -> Metric:
        # These two private methods are how sacrebleu's own significance tests resample.
        def statistic(table: Table) -> float:
            return float(scorer._compute_score_from_stats(table.sum(axis=0).tolist()).score)

        scorer.num_refs = 1
        settings = f"{scorer.get_signature()}|punctuation:{'yes' if self._punctuated else 'no'}"
        return Metric(label.lower().replace("-", "_"), label, statistic, "", settings)


def _most(answers: list[bool]) -> bool:
    return 2 * sum(answers) >= len(answers)


def _unpunctuated(text: str) -> str:
    """Punctuation becomes space, but for an apostrophe inside a word."""
    text = re.sub(r"(?<!\w)'|'(?!\w)", " ", text.replace("’", "'"))
    kept = (c if c == "'" or unicodedata.category(c)[0] != "P" else " " for c in text)
    return " ".join("".join(kept).split())
