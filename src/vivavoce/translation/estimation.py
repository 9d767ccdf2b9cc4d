"""Quality estimation: a translation's word links, flags and confidence, whatever made it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from vivavoce.document import Flag, Line, Sentence
from vivavoce.protocols import Translation
from vivavoce.text.edits import substituted
from vivavoce.text.languages import base
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.text.meaning.checks import checks, is_much_shorter
from vivavoce.translation.adequacy import error_log_odds, recall, similarity, word_features
from vivavoce.translation.links import WordLinker

# A logistic model of whether the meaning was kept, given `evidence`. It was fitted to Whisper's
# translations of the dev half of `benchmarks/into_english.py`: their chrF, and model-made labels.
_BIAS, _WEIGHTS = -0.89, (-0.114, -2.47, 3.17, 0.83, 5.06)
# Models are more literal than the people whose translations set the threshold. So a model's own
# doubt, in nats a token, counts toward the flag with this weight.
_DOUBT = 4.5
_UNLIKELY = 0.3  # Below this confidence most are wrong, even if no one word stands out.


@dataclass(frozen=True)
class QualityEstimator:
    """A `Judge`. A translator that links its own words also sets its own confidence."""

    linker: Callable[[], WordLinker]
    terms: Callable[[Line, str], Mapping[str, str]] | None = None  # the glossary's, in a line

    def __call__(self, sentence: Sentence, answer: Translation, to: str) -> Translation:
        source, target = sentence.source, plain_line(answer.text, to)
        links, confidence = answer.links, sentence.confidence * answer.confidence
        if not (source.words and target.words):
            return replace(answer, links=(), confidence=confidence)
        changed = False
        if links is None:
            [links] = self.linker().link([(source, target)])
            if not answer.approved:
                changed, confidence = self._estimate(
                    self._with_terms(sentence, target), target, answer.confidence
                )
        found = (*answer.flags, *checks(source, target, links), *[Flag.MEANING] * changed)
        return replace(
            answer, links=links, confidence=confidence, flags=tuple(dict.fromkeys(found))
        )

    def _with_terms(self, sentence: Sentence, target: Line) -> Sentence:
        """A glossary's term is right however odd it looks, so it is put in the source too."""
        source, written = sentence.source, target.text.casefold()
        wanted = self.terms(source, target.language) if self.terms else {}
        if not (used := {old: new for old, new in wanted.items() if new.casefold() in written}):
            return sentence
        text = substituted(plain_text(source), used)
        return replace(sentence, source=plain_line(text, source.language))

    def _estimate(self, sentence: Sentence, target: Line, own: float) -> tuple[bool, float]:
        """Whether the meaning seems changed, and the probability that it was kept."""
        source = sentence.source
        if not {base(source.language), base(target.language)} <= self.linker().embedder.languages:
            return is_much_shorter(target.text, source.text), sentence.confidence * own
        evidence = self.evidence(sentence, target, own)
        odds = _BIAS + sum(weight * x for weight, x in zip(_WEIGHTS, evidence, strict=True))
        kept = (1 + math.tanh(odds / 2)) / 2
        # It was fitted with a model's own doubt. Without that, a free translation scores as low.
        is_unlikely = own < 1 and kept < _UNLIKELY
        return evidence[0] - _DOUBT * evidence[2] > 0 or is_unlikely, kept

    def evidence(self, sentence: Sentence, target: Line, confidence: float) -> list[float]:
        """The log odds of an error, the texts' distance, the two models' doubt, and the recall."""
        embed, source = self.linker().embedder.embed, sentence.source
        vectors = embed(source), embed(target)
        return [
            error_log_odds(word_features(source, target, *vectors)),
            math.sqrt(max(0, 1 - similarity(*vectors))),
            *(math.log(max(each, 0.01)) for each in (confidence, sentence.confidence)),
            recall(*vectors),
        ]
