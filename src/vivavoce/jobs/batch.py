"""Many inputs in one call. One that fails does not stop the others."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from vivavoce.errors import CancelledError, VivavoceError
from vivavoce.jobs.executors import Cluster, Executor, Threads
from vivavoce.jobs.inputs import is_text, length_s
from vivavoce.jobs.job import Outcome, finished_files
from vivavoce.jobs.plan import Job, is_spoken, plan_jobs
from vivavoce.jobs.targets import run_targets
from vivavoce.jobs.workspace import has_workspace
from vivavoce.progress import Progress, Reporter, silent

if TYPE_CHECKING:
    from vivavoce.pipeline import Pipeline

_FOLDER_CAST = ".cast.json"  # The recordings of a folder share it, unless another is named.


def run_jobs(
    pipeline: "Pipeline",
    inputs: Iterable[str | Path],
    folder: str | Path,
    formats: str | Iterable[str] | None = None,
    *,
    force: bool = False,
    executor: Executor | None = None,
    cancel: threading.Event | None = None,
    report: Reporter = silent,
) -> Iterator[Outcome]:
    """An outcome for each file among the inputs, and each target. Folders are mirrored in `folder`.

    Those that are skipped come first. The rest follow in order or, on workers, the longest first.
    """
    stop, jobs, inputs = cancel or threading.Event(), [], list(inputs)
    for job in plan_jobs(inputs, Path(folder), pipeline.options, formats, force):
        if not has_workspace(job.stem) and (files := finished_files(job, pipeline)):
            yield Outcome(job.input, files, skipped=True)
        else:
            jobs.append(job)
    if not jobs:
        return
    if not any(is_text(job.input) for job in jobs):  # once, and not for each file of an archive
        pipeline.check(speak=is_spoken(jobs[0].formats))
    if pipeline.options.cast is None and any(Path(path).is_dir() for path in inputs):
        pipeline = pipeline.replace(cast=Path(folder, _FOLDER_CAST).absolute())
    executor = executor or Threads()
    length = cache(lambda job: length_s(job.input, pipeline.options))
    if isinstance(executor, Cluster):  # its workers have working folders of their own
        jobs = [replace(job, input=job.input.absolute(), stem=job.stem.absolute()) for job in jobs]
    if not (local := isinstance(executor, Threads)):
        jobs.sort(key=length, reverse=True)  # so that no worker is left alone with a long last file
    results = executor.map(
        pipeline, partial(_attempt, cancel=stop if local else None), jobs, length
    )
    progress = report if len(jobs) > 1 or not local else silent
    try:
        progress(Progress("Files", 0, len(jobs)))
        for done, (result, job) in enumerate(zip(results, jobs, strict=True), 1):
            if stop.is_set():
                raise CancelledError("the work was cancelled")
            progress(Progress("Files", done, len(jobs)))
            if isinstance(result, VivavoceError):
                result = [Outcome(job.input, error=result, resumable=has_workspace(job.stem))]
            yield from result
    except BaseException:
        stop.set()  # or the jobs under way would run to their end after Ctrl-C
        raise


def _attempt(
    pipeline: "Pipeline", job: Job, cancel: threading.Event | None = None
) -> list[Outcome]:
    try:
        if cancel and cancel.is_set():
            raise CancelledError("the work was cancelled")
        return run_targets(pipeline, job, cancel)
    except VivavoceError:
        raise
    except Exception as error:  # One file that meets a fault must not end an archive's run.
        raise VivavoceError(
            f"unexpected {error!r}; `vivavoce.translate` in Python shows where it arose"
        ) from error
