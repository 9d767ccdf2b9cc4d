"""System combination: Whisper and a text model translate the same speech, and the judge chooses.

They err differently. Whisper picks a wrong word for one that it heard rightly, and a text model
follows the transcript's mistakes. Two systems make no majority, so their agreement is not counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vivavoce.document import Sentence
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.meaning.checks import Judge, best_index


@dataclass(frozen=True)
class Combination:
    first: Translator
    second: Translator
    judge: Judge

    @property
    def name(self) -> str:
        return f"{self.first.name} + {self.second.name}"

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        answers = self.first.translate(utterances, to, context)
        others = self.second.translate(utterances, to)
        triples = zip(utterances, answers, others, strict=True)
        return [self._better(u.sentence, answer, other, to) for u, answer, other in triples]

    def _better(
        self, sentence: Sentence, first: Translation, second: Translation, to: str
    ) -> Translation:
        """The best of both answers and their alternatives."""
        candidates = _each_in_front(first) + _each_in_front(second)
        return candidates[best_index([self.judge(sentence, each, to) for each in candidates])]


def _each_in_front(answer: Translation) -> list[Translation]:
    texts = (answer.text, *answer.alternatives)
    return [
        replace(answer, text=text, alternatives=texts[:index] + texts[index + 1 :])
        for index, text in enumerate(texts)
    ]
