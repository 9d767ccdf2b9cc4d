"""A chain of steps at work: its results as they finish, its progress, and its document."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

from vivavoce.document import Document, Media, Sentence
from vivavoce.models.runtime import one_blas_thread
from vivavoce.pipeline.context import RunContext
from vivavoce.pipeline.dub import Result
from vivavoce.privacy import public_name
from vivavoce.progress import Progress, Reporter

_REPORTED_S = 20.0  # Shorter recordings are over before a progress bar could be read.


class Run:
    """Iterate over it for the sentences as they finish; then `document` holds them all.

    The threads never refer to the run, so a run that is dropped stops them.
    """

    def __init__(self, results: Iterator[Result], context: RunContext, report: Reporter) -> None:
        self._context = context
        self._sentences: list[Sentence] = []
        self._results = _followed(results, self._sentences, context, report)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        return next(self._results)

    def close(self) -> None:
        """Stop the work that is under way."""
        self._results.close()

    @property
    def document(self) -> Document:
        session, models = self._context.session, dict(self._context.models)
        speakers = dict(session.speakers)
        for (name, language), voice in session.voices.items():
            if language == self._context.options.to:
                speakers[name] = replace(speakers[name], voice=voice.name)
        if voices := dict.fromkeys(voice.name for voice in session.voices.values()):
            models["voice"] = " + ".join(voices)
        models = {stage: public_name(name) for stage, name in models.items()}
        return Document(
            self._context.media or Media(),
            models,
            speakers,
            tuple(self._sentences),
            self._context.layout,
        )

    @property
    def synthesized(self) -> tuple[int, ...]:
        """The ids of the sentences whose speech was made now, and not found in the cache."""
        return tuple(s.id for s in self._sentences if s.id in self._context.synthesized)


def _followed(
    results: Iterator[Result], sentences: list[Sentence], context: RunContext, report: Reporter
) -> Generator[Result, None, None]:
    def report_at(reached: float | None) -> None:
        media = context.media or Media()
        start, end = context.options.start or 0.0, context.options.end or media.duration
        if reached is not None and end is not None and end - start >= _REPORTED_S:
            task = Path(media.path or "Recording").name
            report(Progress(task, min(reached, end) - start, end - start, "seconds"))

    try:
        with one_blas_thread:
            for result in results:
                context.check_cancelled()
                sentences.append(result.sentence)
                report_at(result.sentence.source.end)
                yield result
    finally:
        context.closed = True  # or the search for the next speech would go on to the file's end
        if isinstance(results, Generator):
            results.close()
    report_at(float("inf"))
