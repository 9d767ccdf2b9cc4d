"""One input into several languages: it is heard once, and a video gets a track for each."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from vivavoce.audio.video import CONTAINERS, write_video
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
    named,
    read_receipt,
    restored,
    short_digest,
)
from vivavoce.jobs.workspace import has_workspace, workspace

if TYPE_CHECKING:
    from vivavoce.pipeline import Branch, Pipeline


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
    outcomes = _run_together(pipelines, jobs, job, cancel)
    if films and not any(outcome.error for outcome in outcomes):
        video = replace(job, formats=tuple(films))
        outcomes += filter(None, [write_tracks(video, [part.stem for part in jobs])])
    return outcomes


def write_tracks(job: Job, parts: Sequence[Path]) -> Outcome | None:
    """The job's video, with the dub and subtitles of each of the files named in `parts`."""
    documents = [Locations(stem).resolve(read_document(named(stem, "json"))) for stem in parts]
    options = [restored(read_receipt(stem)) for stem in parts]
    recording = recording_of(documents[0], parts[0].parent)
    if (outputs := Outputs.of_video(job, recording, options[0])) is None:
        return None
    sources = [digest(named(stem, suffix)) for stem in parts for suffix in ("wav", "json")]
    job = replace(job, recipe=short_digest(sources))
    with workspace(job.stem, job.recipe) as work:
        made = read_receipt(job.stem)
        if made.recipe == job.recipe and not job.force and all(map(Path.exists, outputs.paths)):
            return Outcome(job.input, outputs.paths, skipped=True)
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
            write_video(draft, outputs.source, dubs, original, options[0].start, options[0].end)
        receipt = Receipt(input=job.input.name, recipe=job.recipe, parts=[p.name for p in parts])
        outputs.commit(work.drafts, documents[0], receipt)
    return Outcome(job.input, outputs.paths)


def videos_with(stem: Path) -> list[tuple[Job, list[Path]]]:
    """The videos of several languages that have a track from the files named `stem`."""
    found = []
    for path in stem.parent.glob(f".*+*.{RECEIPT}"):
        video = stem.with_name(path.stem[1:])
        made = read_receipt(video)
        there = tuple(suffix for suffix in made.files if named(video, suffix).exists())
        parts = [stem.with_name(Path(name).name) for name in made.parts]
        if there and stem in parts and all(named(part, "wav").exists() for part in parts):
            found.append((Job(Path(made.input), video, there, ""), parts))
    return found


def _run_together(
    pipelines: Sequence["Pipeline"], jobs: Sequence[Job], whole: Job, cancel: threading.Event | None
) -> list[Outcome]:
    def run(pipeline: "Pipeline", job: Job, branch: "Branch | None") -> Outcome:
        try:
            if files := not has_workspace(job.stem) and finished_files(job, pipeline):
                return Outcome(job.input, files, skipped=True)
            return run_job(pipeline, job, cancel, branch)
        except VivavoceError as error:
            return Outcome(job.input, error=error, resumable=has_workspace(job.stem))
        finally:
            if branch:
                branch.close()

    key = (digest(whole.input) or "") + whole.recipe
    with workspace(whole.stem, key) as work, ThreadPoolExecutor(len(jobs)) as pool:
        branches: Sequence[Branch | None] = [None] * len(jobs)
        if not is_text(whole.input):
            branches = pipelines[0].share(whole.input, len(jobs), cache=work, cancel=cancel)
        return list(pool.map(run, pipelines, jobs, branches))
