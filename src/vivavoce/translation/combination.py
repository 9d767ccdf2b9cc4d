"""System combination: Whisper and a text model translate the same speech, and the judge chooses.

They err differently. Whisper picks a wrong word for one that it heard rightly, and a text model
follows the transcript's mistakes. Two systems make no majority, so their agreement is not counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vivavoce.document import Sentence
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.meaning.checks import Judge, best_index

_NAMED_LEAD = 0.15  # in confidence. The judge prefers Whisper's literal wording to a free one.


@dataclass(frozen=True)
class Combination:
    """If the user `named` the first, the second must be clearly better, and skips edited text."""

    first: Translator
    second: Translator
    judge: Judge
    named: bool = False

    @property
    def name(self) -> str:
        return f"{self.first.name} + {self.second.name}"

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        answers = self.first.translate(utterances, to, context)
        shared = [index for index, u in enumerate(utterances) if not (self.named and u.reworded)]
        others = self.second.translate([utterances[index] for index in shared], to)
        for index, other in zip(shared, others, strict=True):
            answers[index] = self._better(utterances[index].sentence, answers[index], other, to)
        return answers

    def _better(
        self, sentence: Sentence, first: Translation, second: Translation, to: str
    ) -> Translation:
        """The best of both answers and their alternatives."""
        own, other = _each_in_front(first), _each_in_front(second)
        judged = [self.judge(sentence, each, to) for each in own + other]
        handicaps = [0.0] * len(own) + [_NAMED_LEAD * self.named] * len(other)
        return (own + other)[best_index(judged, handicaps)]


def _each_in_front(answer: Translation) -> list[Translation]:
    texts = (answer.text, *answer.alternatives)
    return [
        replace(answer, text=text, alternatives=texts[:index] + texts[index + 1 :])
        for index, text in enumerate(texts)
    ]
