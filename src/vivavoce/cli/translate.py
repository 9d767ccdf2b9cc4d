"""`vivavoce translate` and `vivavoce transcribe`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from vivavoce.cli.console import progress_bars, warn
from vivavoce.cli.options import with_options
from vivavoce.options import Options

Inputs = Annotated[
    list[Path],
    typer.Argument(
        help="Audio, video, a folder of them, subtitles, a text or a document.", metavar="INPUT..."
    ),
]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where files go.")]
Force = Annotated[bool, typer.Option("--force", help="Redo, and replace files that were edited.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Work in N processes.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on a Dask cluster.")]

_TEXTS = "srt, vtt, ass, ttml, burned, xlsx, csv, txt, json, html, textgrid"
_SOUNDS = "wav, mp3, m4a, aac, opus, flac, stems, video (or mp4, mkv, mov, webm)"


@with_options(require=["to"])
def translate(
    inputs: Inputs,
    options: Options,
    output: Folder = Path(),
    formats: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help=f"Of {_SOUNDS}, {_TEXTS}.  [default: wav,srt,json,video]"
        ),
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Dub and subtitle recordings, keeping the speaker's stress."""
    _work(inputs, options, output, formats, force, jobs, scheduler)


@with_options(
    [
        "to",
        "prosody",
        "timing",
        "background",
        "loudness",
        "subtitles",
        "translator",
        "voice",
        "cast",
        "phrasebook",
        "translation",
    ]
)
def transcribe(
    inputs: Inputs,
    options: Options,
    output: Folder = Path(),
    formats: Annotated[
        str | None, typer.Option(metavar="LIST", help=f"Of {_TEXTS}.  [default: srt,json]")
    ] = None,
    force: Force = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write what was said, with its times, speakers and stress."""
    _work(inputs, options, output, formats, force, jobs, scheduler)


def _work(
    inputs: list[Path],
    options: Options,
    folder: Path,
    formats: str | None,
    force: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    from vivavoce.cli.summary import Summary
    from vivavoce.jobs.batch import run_jobs
    from vivavoce.jobs.executors import choose_executor
    from vivavoce.pipeline import Pipeline

    cancel, summary = threading.Event(), Summary()
    with progress_bars() as report:
        pipeline, executor = Pipeline(options, report=report), choose_executor(jobs, scheduler)
        try:
            for outcome in run_jobs(
                pipeline,
                inputs,
                folder,
                formats,
                force=force,
                executor=executor,
                cancel=cancel,
                report=report,
            ):
                summary.add(outcome)
        except KeyboardInterrupt:
            warn("Interrupted; the same command resumes.")
            raise
        finally:
            cancel.set()
    if not summary.close():
        raise typer.Exit(1)
