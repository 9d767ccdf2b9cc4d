"""The rows to be scored, and how an output compares with them."""

import logging
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vivavoce.errors import InputError
from vivavoce.evaluate.metrics.prosody import emphasis_tally
from vivavoce.evaluate.metrics.scores import Tally
from vivavoce.evaluate.metrics.text import TranslationScorer, transcript_tally
from vivavoce.evaluate.results import Evaluation, Output, RowResult
from vivavoce.formats.corpus import Problem, Row, refuse, scan_corpus
from vivavoce.text.concepts import strip_concepts, unmarked
from vivavoce.text.languages import base, normalize
from vivavoce.text.marks import parse_line, strip_marks

logger = logging.getLogger(__name__)


class References:
    """A corpus's rows in `language` and `split`; `limit` draws that many, the same each time."""

    def __init__(
        self,
        corpus: Path,
        *,
        to: str | None = None,
        language: str | None = None,
        split: str | None = None,
        limit: int | None = None,
    ) -> None:
        self.to = to and normalize(to)
        language = language and normalize(language)
        everything = [self._narrowed(row, language) for row in _read(corpus)]
        chosen = [
            row
            for row in everything
            if (not language or base(row.language or "") == base(language))
            and (not split or row.split == split.lower())
        ]
        rows = [row for row in chosen if row.text or row.translations]
        if not rows:
            wanted = "".join(f" in {name}" for name in (language, split) if name)
            raise InputError(f"{corpus} has no row{wanted} with a text or translation to score")
        if unscored := len(chosen) - len(rows):
            logger.warning("%d rows of %s have no reference, and are left out", unscored, corpus)
        count = min(limit or len(rows), len(rows))
        self.rows = [rows[i] for i in sorted(random.Random(0).sample(range(len(rows)), count))]
        self._takes: dict[str, list[Row]] = {}
        for row in everything:
            if row.text and row.audio and row.language == self.to:
                self._takes.setdefault(row.text, []).append(row)
        self.settings = {"corpus": str(corpus), "to": self.to, "split": split, "limit": limit}
        self.marks_stress = any(
            strip_marks(row.text) != row.text for row in rows if "*" in row.text
        )
        if self.to and not any(row.translations for row in self.rows):
            logger.warning("%s has no translations into %s to score against", corpus, self.to)

    @property
    def has_audio(self) -> bool:
        return any(row.audio for row in self.rows)

    def translation(self, row: Row) -> str | None:
        return row.translations.get(self.to or "")

    def reading(self, row: Row) -> Row | None:
        """A person saying the row's translation: its `target_audio`, or a row with that text."""
        text = self.translation(row)
        if row.target_audio:
            return Row(id=row.id, audio=row.target_audio, language=self.to, text=text or "")
        takes = self._takes.get(text or "", [])
        return max(
            takes, key=lambda o: (bool(o.word_times), o.speaker == row.speaker), default=None
        )

    def score(self, outputs: Iterable[Output], settings: Mapping[str, Any]) -> Evaluation:
        """One output a row, in order."""
        wanted = [unmarked(text) for row in self.rows if (text := self.translation(row))]
        scorers = [
            TranslationScorer(wanted, self.to, heard=heard)
            for heard in (False, True)
            if wanted and self.to
        ]
        outcomes = [
            RowResult(row, output, self._tally(row, output, scorers) | output.measured)
            for row, output in zip(self.rows, outputs, strict=True)
        ]
        return Evaluation(outcomes, {**settings, **self.settings})

    def _tally(self, row: Row, output: Output, scorers: Sequence[TranslationScorer]) -> Tally:
        tally: Tally = {}
        language = row.language or "und"
        if row.text and output.text is not None:
            tally |= transcript_tally(unmarked(row.text), unmarked(output.text), language)
        if reference := self.translation(row):
            for scorer, text in zip(scorers, (output.translation, output.heard), strict=True):
                if text is not None:
                    tally |= scorer.tally(unmarked(reference), unmarked(text))
        if row.text and output.text is not None and self.marks_stress:
            lines = (parse_line(strip_concepts(t), language) for t in (row.text, output.text))
            tally |= emphasis_tally(*lines)
        return tally

    def _narrowed(self, row: Row, language: str | None) -> Row:
        """The row with only the translation that is scored, whatever its script or region."""
        tags = [tag for tag in row.translations if self.to and base(tag) == base(self.to)]
        tag = self.to if self.to in tags else next(iter(tags), None)
        translations = {self.to: row.translations[tag]} if self.to and tag else {}
        return replace(
            row,
            language=row.language or language,
            translations=translations,
            audio=row.audio and row.audio.absolute(),  # A cluster's workers start elsewhere.
            target_audio=row.target_audio and row.target_audio.absolute(),
        )


def _read(corpus: Path) -> list[Row]:
    rows, problems = scan_corpus(corpus)
    for row in rows:
        try:
            for text in (row.text, *row.translations.values()):
                strip_marks(text)
        except InputError as error:
            problems.append(Problem(row.line, str(error)))
    refuse(corpus, problems)
    return rows
