"""The Python API in one call. For many calls keep a `Pipeline`, whose models stay loaded."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, overload

from vivavoce.audio.decode import Sound
from vivavoce.document import Document
from vivavoce.errors import InputError, OptionError
from vivavoce.formats.document import read_document
from vivavoce.jobs.inputs import is_text, read_input
from vivavoce.jobs.job import Outcome
from vivavoce.jobs.plan import plan_jobs
from vivavoce.jobs.targets import run_targets, side_by_side
from vivavoce.pipeline import Branch, Pipeline

__all__ = ["Pipeline", "transcribe", "translate"]


@overload
def translate(source: Sound, to: str | None, **settings: Any) -> Document: ...
@overload
def translate(source: Sound, to: list[str], **settings: Any) -> dict[str, Document]: ...
def translate(
    source: Sound, to: str | list[str] | None, **settings: Any
) -> Document | dict[str, Document]:
    """Translate a file, or an array with its sample rate. Several targets give a document each.

    Nothing is written unless `output` names a folder; then it gets the command line's files.
    `formats`, `force` and `cancel` are as in `run_jobs`, and other keywords are `Pipeline`'s.
    """
    documents = _translate(source, to, **settings)
    if isinstance(to, list | tuple) or len(documents) > 1:
        return {language or "": document for language, document in documents.items()}
    return documents.popitem()[1]


def transcribe(source: Sound, **settings: Any) -> Document:
    """Like `translate`, without a translation."""
    return translate(source, None, **settings)


def _translate(
    source: Sound,
    to: str | list[str] | None,
    *,
    output: str | Path | None = None,
    formats: str | Iterable[str] | None = None,
    force: bool = False,
    cancel: Event | None = None,
    **options: Any,
) -> dict[str | None, Document]:
    pipeline = Pipeline(to=to, **options)
    targets = [one.options.to for one in pipeline.by_target()]
    path = Path(source) if isinstance(source, str | Path) else None
    if path and path.is_dir():
        raise InputError(f"{path} is a folder; give its files to `Pipeline.each`, or one by one")
    if output is None:
        if formats is not None:
            raise OptionError("formats are files, so `output` must name a folder for them")
        return dict(zip(targets, _in_memory(pipeline, source, cancel), strict=True))
    if path is None:
        raise OptionError("files are named after their input, so `output` needs a path as source")
    (job,) = plan_jobs([path], Path(output), pipeline.options, formats, force)
    outcomes = run_targets(pipeline, job, cancel)
    for error in filter(None, (outcome.error for outcome in outcomes)):
        raise error
    documents = list(map(_document, outcomes[: len(targets)]))
    if not all(documents):  # All was up to date, and no document was kept.
        documents = [*_in_memory(pipeline, source, cancel)]
    return {to: document for to, document in zip(targets, documents, strict=True) if document}


def _document(outcome: Outcome) -> Document | None:
    stored = (read_document(file) for file in outcome.files if file.suffix == ".json")
    return outcome.document or next(stored, None)


def _in_memory(pipeline: Pipeline, source: Sound, cancel: Event | None) -> list[Document]:
    pipelines = pipeline.by_target()
    if isinstance(source, str | Path) and is_text(Path(source)):
        texts = ((one, read_input(Path(source), one.options)) for one in pipelines)
        return [one.run(t.sentences, speakers=t.speakers, cancel=cancel) for one, t in texts]
    if len(pipelines) == 1:
        return [pipeline.run(source, cancel=cancel)]

    def run(one: Pipeline, branch: Branch) -> Document:
        with closing(branch):
            return one.run(branch, cancel=stop)

    pipeline.check()
    stop = cancel or Event()
    branches = pipelines[0].share(source, len(pipelines), cancel=stop)
    return side_by_side([partial(run, *p) for p in zip(pipelines, branches, strict=True)], stop)
