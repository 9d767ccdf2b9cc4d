"""One input through the pipeline and into its files."""

import logging
import os
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vivavoce.document import Document
from vivavoce.errors import InputError, OutputError, VivavoceError
from vivavoce.formats.document import read_document
from vivavoce.jobs.inputs import is_text, read_input, recording_of
from vivavoce.jobs.outputs import Outputs
from vivavoce.jobs.plan import Job
from vivavoce.jobs.receipt import Receipt, digest, named, noted, read_receipt, stamp
from vivavoce.jobs.workspace import workspace

if TYPE_CHECKING:
    from vivavoce.pipeline import Pipeline

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a job ended: with its files, or with an error."""

    input: Path
    files: tuple[Path, ...] = ()
    document: Document | None = None
    error: VivavoceError | None = None
    skipped: bool = False  # an earlier run made the files
    resumable: bool = False  # it failed, and what it had finished is kept
    rejected: int = 0  # stretches of speech that were heard, and not understood
    respoken: tuple[int, ...] = ()  # by `render`: the ids of the sentences that it spoke again


def finished_files(job: Job) -> tuple[Path, ...]:
    """The job's files, if an earlier run made them from the same input and options.

    It reads no large file, so that an archive is gone through quickly.
    """
    made = Receipt() if job.force else read_receipt(job.stem)
    suffixes = job.suffixes(made.video)
    if made.recipe != job.recipe or not made.files.keys() >= set(suffixes):
        return ()
    paths = tuple(named(job.stem, suffix) for suffix in suffixes)
    if not all(map(Path.exists, paths)) or not made.came_from(job.input):
        return ()
    for path in (path for path in paths if not stamp(path) and not made.current(path)):
        advice = "; `vivavoce render` applies the edits" * (path.suffix == ".json")
        logger.warning("%s was edited since it was written, and is left as it is%s", path, advice)
    return paths


def run_job(pipeline: "Pipeline", job: Job, cancel: threading.Event | None = None) -> Outcome:
    """Write the job's files, unless they are up to date. After a failure, it resumes."""
    options = pipeline.options
    if job.input.is_dir():
        raise InputError(f"{job.input} holds no audio or video files")
    given = read_input(job.input, options) if is_text(job.input) else None
    recording = job.input if given is None else recording_of(given, job.input.parent)
    outputs = Outputs.of(job, recording, options)
    receipt = Receipt(
        input=job.input.name,
        stamp=stamp(job.input),  # first, in case the file changes while it is read
        content=digest(job.input) or "",
        recipe=job.recipe,
        options=noted(options),
    )
    with workspace(job.stem, receipt.content + receipt.recipe) as work:
        if files := finished_files(job):
            written = read_document(named(job.stem, "json")) if "json" in job.formats else None
            return Outcome(job.input, files, written)
        outputs.protect(job)
        _protect_namesake(job, outputs)
        source = job.input if given is None else given.sentences
        run = pipeline.start(
            source,
            speak=outputs.spoken,
            speakers=given.speakers if given else None,
            media=given.media if given and recording else None,
            cache=work,
            cancel=cancel,
        )

        def finished() -> Document:
            media = run.document.media if given is None else given.media
            path = path_from(job.stem.parent, recording or job.input)
            return replace(run.document, media=replace(media, path=path))

        with closing(run):
            document = outputs.draft(work.drafts, run, finished)
        outputs.protect(job)  # a person may have been editing meanwhile
        outputs.commit(work.drafts, document, receipt)
        if "json" in job.formats:
            work.keep_speech(job.stem)
    return Outcome(job.input, outputs.paths, document, rejected=run.rejected)


def path_from(folder: Path, path: Path) -> str:
    """How a document in this folder names a file: relative if it is near, so both can be moved."""
    place, home = path.parent.resolve() / path.name, folder.resolve()
    near = place.is_relative_to(home) or place.parent == home.parent
    return Path(os.path.relpath(place, home)).as_posix() if near else str(place)


def _protect_namesake(job: Job, outputs: Outputs) -> None:
    """What talk.mp3 gave is not replaced by what talk.mp4 gives."""
    path, other = next(filter(Path.exists, outputs.paths), None), read_receipt(job.stem).input
    if path and other != job.input.name and not job.force:
        raise OutputError(
            f"{path} was made from {other}; "
            "choose another output folder, or pass --force to replace it"
        )
