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
    """`second` translates every sentence too if `always`, and else those that are flagged.

    If the user `named` the first, the second must be clearly better, and is spared corrected text.
    """

    first: Translator
    second: Translator
    judge: Judge
    always: bool = False
    named: bool = False

    @property
    def name(self) -> str:
        return f"{self.first.name} + {self.second.name}"

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        answers = self.first.translate(utterances, to, context)
        doubted = [
            index
            for index, utterance in enumerate(utterances)
            if self._wants_second(utterance, answers[index], to)
        ]
        others = self.second.translate([utterances[index] for index in doubted], to)
        for index, other in zip(doubted, others, strict=True):
            answers[index] = self._better(utterances[index].sentence, answers[index], other, to)
        return answers

    def _wants_second(self, utterance: Utterance, answer: Translation, to: str) -> bool:
        if self.named and utterance.reworded:
            return False
        return bool(self.always or self.judge(utterance.sentence, answer, to).flags)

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
