"""One input into several languages: it is heard once, and a video gets a track for each."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from vivavoce.audio.video import CONTAINERS, write_video
from vivavoce.cache import SPEECH
from vivavoce.dub.splicing import spliced_packets
from vivavoce.errors import VivavoceError
from vivavoce.formats.document import RECEIPT, read_document
from vivavoce.jobs.inputs import is_text, recording_of
from vivavoce.jobs.job import Outcome, finished_files, run_job
from vivavoce.jobs.locations import Locations
from vivavoce.jobs.outputs import Outputs, read_dub
from vivavoce.jobs.plan import VIDEO, Job, plan_jobs
from vivavoce.jobs.receipt import (
    Receipt,
    digest,
    hidden,
    named,
    read_receipt,
    recipe,
    restored,
    short_digest,
    version,
)
from vivavoce.jobs.workspace import has_workspace, workspace
from vivavoce.options import Options
from vivavoce.parallel import WAKE_S

if TYPE_CHECKING:
    from vivavoce.pipeline import Branch, Pipeline

R = TypeVar("R")

logger = logging.getLogger(__name__)


def run_targets(
    pipeline: "Pipeline", job: Job, cancel: threading.Event | None = None
) -> list[Outcome]:
    """An outcome for each target, and then one for the video if there is one."""
    pipelines = pipeline.by_target()
    if len(pipelines) == 1:
        return [run_job(pipeline, job, cancel)]
    films = [name for name in job.formats if name in (VIDEO, *CONTAINERS)]
    # The video is made from each language's sound and document, and again after an edit of them.
    formats = [*(name for name in job.formats if name not in films), *["wav", "json"] * bool(films)]
    jobs = [
        plan_jobs([job.input], job.stem.parent, p.options, formats, job.force)[0] for p in pipelines
    ]
    outcomes = _run_together(pipelines, jobs, job, cancel or threading.Event())
    if films and not any(outcome.error for outcome in outcomes):
        video = replace(job, formats=tuple(films))
        outcomes += filter(None, [write_tracks(video, [part.stem for part in jobs])])
    return outcomes


def write_tracks(job: Job, parts: Sequence[Path]) -> Outcome | None:
    """The job's video, with the dub and subtitles of each of the files named in `parts`."""
    documents = [Locations(stem).resolve(read_document(named(stem, "json"))) for stem in parts]
    options = list(map(_options, parts))
    recording = recording_of(documents[0], parts[0].parent)
    if recording is None and VIDEO not in job.formats:
        logger.warning("%s.* is left as it was, because its recording is not there", job.stem)
        return None
    if recording is None or (outputs := Outputs.of_video(job, recording, options[0])) is None:
        return None
    sources = [recording, *(named(stem, suffix) for stem in parts for suffix in ("wav", "json"))]
    versions = list(map(version, sources))
    job = replace(job, input=recording, recipe=short_digest([versions, *map(recipe, options)]))
    with workspace(job.stem, job.recipe, job.stem) as work:
        made = read_receipt(job.stem)
        if made.recipe == job.recipe and not job.force and all(map(Path.exists, outputs.paths)):
            return Outcome(job.input, outputs.paths, skipped=True, target="one video")
        outputs.protect(job)
        assert outputs.source
        for suffix in outputs.suffixes:
            dubs = [
                replace(outputs, options=one).dub_track(
                    document, read_dub(named(stem, "wav")), suffix
                )
                for stem, document, one in zip(parts, documents, options, strict=True)
            ]
            original = outputs.source_language(documents[0], suffix)
            draft = named(work.drafts / "draft", suffix)
            span, encode = (options[0].start, options[0].end), partial(spliced_packets, cache=work)
            write_video(draft, outputs.source, dubs, original, *span, encode)
        receipt = Receipt(input=recording.name, recipe=job.recipe, parts=[p.name for p in parts])
        outputs.commit(job, work, documents[0], receipt)
    return Outcome(job.input, outputs.paths)


def update_videos(stem: Path) -> list[Path]:
    """Write the videos of several languages again that have a track from the files named `stem`."""
    files: list[Path] = []
    for path in list(stem.parent.glob(f".*+*.{RECEIPT}")):
        video = stem.with_name(path.stem[1:])
        made = read_receipt(video)
        there = tuple(suffix for suffix in made.files if named(video, suffix).exists())
        if stem not in (parts := [stem.with_name(Path(name).name) for name in made.parts]):
            continue
        whole = there and all(named(part, "wav").exists() for part in parts)
        if whole and (outcome := write_tracks(Job(Path(made.input), video, there, ""), parts)):
            files += outcome.files
        else:
            hidden(video, SPEECH).unlink(missing_ok=True)  # It may hold speech that was deleted.
    return files


def side_by_side(calls: Sequence[Callable[[], R]], cancel: threading.Event) -> list[R]:
    """Make each call on a thread of its own. Ctrl-C sets `cancel`, which the calls must obey."""
    with ThreadPoolExecutor(len(calls)) as pool:
        try:
            futures = list(map(pool.submit, calls))
            while wait(futures, WAKE_S).not_done:
                pass
        except BaseException:
            cancel.set()
            raise
    return [future.result() for future in futures]


def _options(stem: Path) -> Options:
    """The options that made one language's files. Its background is in its sound already."""
    made = read_receipt(stem)
    noted = Locations(stem).resolve_options(made.options)
    return replace(restored(replace(made, options=noted)), background="none")


def _run_together(
    pipelines: Sequence["Pipeline"], jobs: Sequence[Job], whole: Job, cancel: threading.Event
) -> list[Outcome]:
    """Each language's outcome. The input is listened to once, for those that are not done yet."""
    outcomes: dict[Job, Outcome] = {}
    waiting: dict[Job, Pipeline] = {}
    for pipeline, job in zip(pipelines, jobs, strict=True):
        if files := not has_workspace(job.stem) and finished_files(job, pipeline):
            outcomes[job] = Outcome(job.input, files, skipped=True)
        else:
            waiting[job] = pipeline

    def run(job: Job, branch: "Branch | None") -> Outcome:
        try:
            return run_job(waiting[job], job, cancel, branch)
        except VivavoceError as error:
            return Outcome(job.input, error=error, resumable=has_workspace(job.stem))
        finally:
            if branch:
                branch.close()

    if waiting:
        branches: Sequence[Branch | None] = [None] * len(waiting)
        with workspace(whole.stem, (digest(whole.input) or "") + whole.recipe) as work:
            if not (is_text(whole.input) or whole.input.is_dir()):
                # What cannot be written is refused now, and not after all the dubbing.
                Outputs.of(whole, whole.input, pipelines[0].options)
                branches = pipelines[0].share(whole.input, len(waiting), cache=work, cancel=cancel)
            calls = [partial(run, *pair) for pair in zip(waiting, branches, strict=True)]
            outcomes |= zip(waiting, side_by_side(calls, cancel), strict=True)
            work.unfinished = any(outcome.error for outcome in outcomes.values())
    return [
        replace(outcomes[job], target=pipeline.options.to)
        for pipeline, job in zip(pipelines, jobs, strict=True)
    ]
