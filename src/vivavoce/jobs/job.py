"""One input through the pipeline and into its files."""

import logging
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vivavoce.document import Document
from vivavoce.errors import InputError, OutputError, VivavoceError
from vivavoce.formats.document import read_document
from vivavoce.jobs.inputs import is_text, read_input, recording_of
from vivavoce.jobs.locations import Locations
from vivavoce.jobs.outputs import Outputs, check_unchanged
from vivavoce.jobs.plan import Job, format_of
from vivavoce.jobs.receipt import Receipt, digest, named, noted, read_receipt, receipt_in, stamp
from vivavoce.jobs.removed import noted_speech, redacted, removed_spans
from vivavoce.jobs.review import corrected_files
from vivavoce.jobs.workspace import workspace

if TYPE_CHECKING:
    from vivavoce.pipeline import Branch, Pipeline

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
    respoken: tuple[int, ...] = ()  # by `render`: the ids of the sentences that it spoke again
    changed: tuple[int, ...] = ()  # and of those whose translation or flags it changed
    target: str | None = None  # which of the input's results this is, if it has several


def finished_files(job: Job, pipeline: "Pipeline") -> tuple[Path, ...]:
    """The job's files, if an earlier run made them from the same input and options.

    It reads no large file, so that an archive is gone through quickly.
    """
    made = Receipt() if job.force else read_receipt(job.stem)
    tagged = {format_of(suffix): suffix for suffix in made.files}
    suffixes = [tagged.get(suffix, suffix) for suffix in job.suffixes(made.video)]
    if made.recipe != job.recipe or not made.files.keys() >= set(suffixes):
        return ()
    paths = tuple(named(job.stem, suffix) for suffix in suffixes)
    if not all(map(Path.exists, paths)) or not made.came_from(job.input):
        return ()
    if not made.edited and pipeline.store.can_now_get(made.missed):  # A stand-in made them.
        return ()
    for path in filter(Path.exists, (named(job.stem, suffix) for suffix in made.files)):
        if not stamp(path) and not made.current(path):
            advice = "; `vivavoce render` applies the edits" * (path.suffix == ".json")
            logger.warning(
                "%s was edited since it was written, and is left as it is%s", path, advice
            )
    return paths


def run_job(
    pipeline: "Pipeline",
    job: Job,
    cancel: threading.Event | None = None,
    heard: "Branch | None" = None,
) -> Outcome:
    """Write the job's files, unless they are up to date. After a failure, it resumes.

    `heard` is the input, if it is being listened to for several jobs.
    """
    options = pipeline.options
    if job.input.is_dir():
        raise InputError(f"{job.input} holds no audio or video files")
    given, made = None, Receipt()
    recording: Path | None = job.input
    if is_text(job.input):
        given = Locations(job.input.with_suffix("")).resolve(read_input(job.input, options))
        recording = recording_of(given, job.input.parent)
        made = receipt_in(job.input) or made
    outputs, locations = Outputs.of(job, recording, options), Locations(job.stem)
    if given:
        outputs = replace(outputs, removed=removed_spans(made, given, recording))
    receipt = Receipt(
        input=job.input.name,
        stamp=stamp(job.input),  # first, in case the file changes while it is read
        content=digest(job.input) or "",
        recipe=job.recipe,
        options=locations.publish_options(noted(options)),
    )
    with workspace(job.stem, receipt.content + receipt.recipe) as work:
        if files := finished_files(job, pipeline):
            written = read_document(named(job.stem, "json")) if "json" in job.formats else None
            return Outcome(job.input, files, written)
        outputs.protect(job)
        _protect_namesake(job, outputs)
        _refuse_to_ignore_edits(job, options.script, options.translation)
        source = (heard or job.input) if given is None else given.sentences
        run = pipeline.start(
            source,
            speak=outputs.spoken,
            speakers=given.speakers if given else None,
            media=replace(given.media, path=str(recording)) if given and recording else None,
            cache=work,
            cancel=cancel,
        )

        def finished() -> Document:
            media = run.document.media if given is None else given.media
            media = replace(media, path=str(recording or job.input))
            layout = run.document.layout or (given.layout if given else None)
            return locations.publish(redacted(replace(run.document, media=media, layout=layout)))

        with closing(run):
            document = outputs.draft(work, run, finished, cancel)
        check_unchanged(job.input, receipt.content)
        outputs = outputs.naming(document)
        speech = noted_speech(made, document.sentences, outputs.removed)
        missed = pipeline.missed(document, speech=given is None)
        receipt = replace(receipt, speech=speech, missed=missed, paths=locations.far)
        outputs.commit(job, work, document, receipt)
    return Outcome(job.input, outputs.paths, document)


def _refuse_to_ignore_edits(job: Job, *texts: Path | None) -> None:
    """A new format would lack the edits in the files beside it, unless the job reads those."""
    made, document = read_receipt(job.stem), named(job.stem, "json")
    if job.force or not (made.lists(document) and document.exists()):
        return
    edited = corrected_files(job.stem)
    if made.edited or not made.wrote(document):
        edited.insert(0, document)
    read = [path for path in (job.input, *texts) if path and path.exists()]
    if ignored := [path for path in edited if not any(map(path.samefile, read))]:
        command = f"vivavoce render {document} --formats {','.join(job.formats)}"
        raise OutputError(
            f"{ignored[0]} holds a person's edits; `{command}` writes the new files with them, "
            "or pass --force to write without them"
        )


def _protect_namesake(job: Job, outputs: Outputs) -> None:
    """What talk.mp3 gave is not replaced by what talk.mp4 gives."""
    path, other = next(filter(Path.exists, outputs.paths), None), read_receipt(job.stem).input
    if path and other != job.input.name and not job.force:
        raise OutputError(
            f"{path} was made from {other}; "
            "choose another output folder, or pass --force to replace it"
        )
