"""Limits results to a phrasebook's sentences, and declines when none fits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from vivavoce.document import Flag, Sentence
from vivavoce.errors import UnsupportedError
from vivavoce.formats.phrasebook import Phrasebook
from vivavoce.protocols import Translation, Translator, Utterance
from vivavoce.text.languages import base, language
from vivavoce.text.marks import make_line, plain_text
from vivavoce.text.sentences import joined, sentences
from vivavoce.text.terms import rewritten
from vivavoce.translation.phrasebook.approved import ACCEPTED, Approved, Match

_DECLINED = Translation("", 0.0, (Flag.OUT_OF_DOMAIN,))


class Phrases:
    """A phrasebook, ready for matching."""

    def __init__(self, book: Phrasebook) -> None:
        self.name = f"phrasebook {book.path.name}"
        self._book = book
        self.columns = cache(book.columns)
        self.own_column = cache(book.column)
        self._index = cache(self._indexed)

    def suffices(self, source: str | None, to: str) -> bool:
        """Whether it has pairs, which need no model. A book that cannot serve at all is refused."""
        paired = any(len(row) > 1 for row in self._book.rows)
        if source is None:
            return paired and self.own_column(to) is not None
        columns = self.columns(source, to)
        if not any(columns):
            raise UnsupportedError(
                f"{self._book.path} has no sentences in {language(source).name} or in "
                f"{language(to).name}; name each column's language in a header row, such as en,es"
            )
        return all(columns)

    def answer(
        self, text: str, spoken: str, to: str, asked: str, given: str, translated: bool
    ) -> Translation:
        """Find the text in the column `asked`, and give that row's cell in the column `given`."""
        answers, approved = self._index(spoken, asked, given)

        def find(part: str) -> Match | None:
            match = approved.best(part, translated=translated)
            return match if match and match.confidence >= ACCEPTED else None

        whole, parts = find(text), sentences(text, spoken)
        matches = [whole]
        if len(parts) > 1:
            # It may hold several rows; and if one sentence is the row, the others must not be lost.
            apart = [find(part) for part in parts]
            if not whole or any(
                m and m.index == whole.index and m.likeness > whole.likeness for m in apart
            ):
                matches = apart
        found = [Translation(answers[match.index], match.confidence) for match in matches if match]
        return (
            replace(joined(found, to), approved=True) if len(found) == len(matches) else _DECLINED
        )

    def _indexed(self, spoken: str, asked: str, given: str) -> tuple[list[str], Approved]:
        rows = [row for row in self._book.rows if asked in row and given in row]
        return [row[given] for row in rows], Approved([row[asked] for row in rows], spoken)


class PhrasebookTranslator:
    """Pairs need no other translator. A list in one language holds the other to its sentences."""

    def __init__(self, phrases: Phrases, translator: Translator) -> None:
        self._phrases, self._translator = phrases, translator

    @property
    def name(self) -> str:
        return self._phrases.name

    def translate(
        self, utterances: Sequence[Utterance], to: str, context: Sequence[Sentence] = ()
    ) -> list[Translation]:
        earlier, answers = list(context), []
        for utterance in utterances:
            answers.append(self._translate(utterance, to, earlier))
            earlier.append(utterance.sentence)
        return answers

    def _translate(self, utterance: Utterance, to: str, context: Sequence[Sentence]) -> Translation:
        line, phrases = utterance.sentence.source, self._phrases
        said, wanted = phrases.columns(line.language, to)
        if base(line.language) == base(to):
            said = wanted = phrases.own_column(to)
        if said:
            into, given = (to, wanted) if wanted else (line.language, said)
            answer = phrases.answer(plain_text(line), line.language, into, said, given, False)
            if wanted or not answer.text:
                return answer
            # Only the source's sentences are approved: translate the one that was meant.
            words = rewritten(line.words, 0, len(plain_text(line)), answer.text, line.language)
            meant = utterance.with_source(make_line(words, line.language))
            if meant.reworded:  # The sound holds words that were not approved.
                meant = Utterance(meant.sentence, reworded=True)
            [free] = self._translator.translate([meant], to, context)
            return replace(free, confidence=free.confidence * answer.confidence, approved=True)
        if not wanted:
            return _DECLINED
        [free] = self._translator.translate([utterance], to, context)
        return phrases.answer(free.text, to, to, wanted, wanted, True)
