"""Making a job's files: its document and dub, and other formats when they are asked for."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vivavoce.audio.decode import probe, select_track, stream, stream_channels
from vivavoce.audio.encode import MONO, write_audio
from vivavoce.document import Document
from vivavoce.files import staged
from vivavoce.formats.document import read_document
from vivavoce.jobs.outputs import Outputs, read_dub
from vivavoce.jobs.plan import STEMS, VIDEO, Job, plan_jobs
from vivavoce.jobs.render import render
from vivavoce.jobs.targets import run_targets, write_tracks
from vivavoce.jobs.workspace import workspace
from vivavoce.pipeline import Pipeline
from vivavoce.progress import Reporter
from vivavoce.protocols import RATE
from vivavoce.server.files.records import FILES, JobFiles
from vivavoce.server.priority import CancelToken
from vivavoce.server.storage import sound_within


def decode_source(files: JobFiles, usual: Pipeline, limit_s: int, cancel: CancelToken) -> None:
    """Beside a dub, the original keeps its channels and rate, so that the two can be compared."""
    if files.upload and files.source and not files.source.exists():
        options = files.pipeline(usual).options
        track = select_track(files.upload, options.track, options.language)
        facts = probe(track)
        blocks, rate, channels = stream_channels(track), facts.rate, facts.channels
        if not files.to:
            blocks, rate, channels = stream(track), RATE, MONO
        blocks = cancel.paced(sound_within(files.upload, limit_s, blocks, rate))
        write_audio(files.source, blocks, rate, channels)


def make(files: JobFiles, usual: Pipeline, cancel: CancelToken) -> None:
    folder, pipeline = files.folder / FILES, files.job.pipeline(usual, files.folder)
    [planned] = plan_jobs([folder / files.job.input], folder, pipeline.options, _kept(files))
    for outcome in run_targets(pipeline, planned, cancel):
        if outcome.error:
            raise outcome.error


def update(
    files: JobFiles, edited: Document | None, usual: Pipeline, report: Reporter, cancel: CancelToken
) -> None:
    shutil.rmtree(files.exports, ignore_errors=True)
    pipeline = files.pipeline(usual)
    render(files.document, pipeline, _kept(files), edited=edited, cancel=cancel, report=report)


def export(files: JobFiles, kind: str, usual: Pipeline, cancel: CancelToken) -> Path:
    """Made when it is first asked for, from the finished dub."""
    if kind in _kept(files):
        return files.document.with_suffix(f".{kind}")
    if kind == STEMS:
        return _stems(files, usual, cancel)
    if kind == VIDEO and len(targets := files.job.targets) > 1:
        stem = files.exports / f"{Path(files.job.input).stem}.{'+'.join(targets)}"
        parts = [replace(files, to=to).document.with_suffix("") for to in targets]
        video = write_tracks(Job(files.document, stem, (kind,), recipe=""), parts)
        assert video
        return video.files[0]
    wanted = Job(files.document, files.exports / files.document.stem, (kind,), recipe="")
    document = read_document(files.document)
    outputs = Outputs.of(wanted, files.upload, files.pipeline(usual).options).naming(document)
    [path] = outputs.paths
    if not path.exists():
        dub = read_dub(files.dub)
        dub = dub._replace(blocks=cancel.paced(dub.blocks))
        stem = files.folder / f"{files.to}.{kind}"  # Its encoded sound outlasts the next edit.
        with workspace(stem, kind, stem) as work:
            outputs.write(path, document, dub, work)
            work.keep_speech(stem)
    return path


def _kept(files: JobFiles) -> list[str]:
    return ["json", "wav"] if files.to else ["json"]


def _stems(files: JobFiles, usual: Pipeline, cancel: CancelToken) -> Path:
    """The folder of stems, as a ZIP file."""
    path = files.exports / f"{files.document.stem}.{STEMS}.zip"
    if not path.exists():
        with staged(path) as draft, TemporaryDirectory(dir=files.exports) as scratch:
            render(files.document, files.pipeline(usual), [STEMS], folder=scratch, cancel=cancel)
            stems = Path(scratch, path.stem)
            shutil.make_archive(str(draft.with_suffix("")), "zip", stems)
    return path
