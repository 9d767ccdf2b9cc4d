"""`vivavoce evaluate`."""

import json
import logging
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from vivavoce.cli.options import with_options
from vivavoce.errors import OptionError, OutputError
from vivavoce.options import Options

logger = logging.getLogger(__name__)


class Command(TyperCommand):
    """Reads `--snr 15 8 -5` as three uses of the option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            if spread[-2:-1] == ["--snr"] and re.fullmatch(r"-?\d+(\.\d+)?", arg):
                spread.append("--snr")
            spread.append(arg)
        return super().parse_args(ctx, spread)


def _option(description: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="Scoring", **more)


@with_options(
    omit=(
        "start",
        "end",
        "background",
        "loudness",
        "cast",
        "subtitles",
        "style",
        "script",
        "translation",
    )
)
def evaluate(
    corpus: Annotated[Path, typer.Argument(help="JSON Lines, CSV or TSV, or its folder.")],
    options: Options,
    split: Annotated[str | None, _option("Only the rows of this split.")] = None,
    limit: Annotated[int | None, _option("Only a fixed sample of this many rows.", min=1)] = None,
    by: Annotated[str | None, _option("Also score each value of this column.")] = None,
    outputs: Annotated[Path | None, _option("Score another system's outputs instead.")] = None,
    text: Annotated[bool, _option("Translate the correct text, not the audio.", "--text")] = False,
    speak: Annotated[bool, _option("Speak the translations, and score their sound.")] = True,
    judge: Annotated[str | None, _option("The Whisper that listens for ASR-BLEU.")] = None,
    snr: Annotated[list[float] | None, _option("Add --noise at these ratios, in dB.")] = None,
    noise: Annotated[Path | None, _option("A recording of noise, or a folder of them.")] = None,
    plot: Annotated[Path | None, _option("Draw the --snr tables in this SVG file.")] = None,
    as_json: Annotated[bool, _option("Print JSON, with every row.", "--json")] = False,
    output: Annotated[Path | None, _option("Write that JSON to a file.", "--output", "-o")] = None,
    force: Annotated[bool, _option("Replace those files if they exist.", "--force")] = False,
    jobs: Annotated[int | None, _option("Work in this many processes.")] = None,
    scheduler: Annotated[str | None, _option("Work on the Dask cluster at this address.")] = None,
) -> None:
    """Score recognition, translation and prosody against a corpus."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.cli.scores import show
    from vivavoce.evaluate.noise import Sweep, sweep
    from vivavoce.evaluate.outputs import score_outputs
    from vivavoce.evaluate.references import References
    from vivavoce.evaluate.results import Evaluation, cell
    from vivavoce.evaluate.run import score_pipeline
    from vivavoce.evaluate.trial import Setup, listen
    from vivavoce.files import write_text
    from vivavoce.jobs.executors import choose_executor
    from vivavoce.pipeline import Pipeline

    _check_noise(snr, noise, plot, excluded=bool(outputs or text))
    _check_writable([plot, output], [corpus, outputs], force)
    references = References(
        corpus, to=options.to, language=options.language, split=split, limit=limit
    )
    if by and not any(cell(row, by) for row in references.rows):
        raise OptionError(f"{corpus} has no column {by!r}")
    if not by and len({row.language for row in references.rows}) > 1:
        by = "language"

    result: Evaluation | Sweep
    executor = choose_executor(jobs, scheduler)
    with progress_bars() as report:
        # Another system may serve a pair that ours does not.
        pipeline = Pipeline(replace(options, to=None) if outputs else options, report=report)
        if outputs:
            hear = partial(listen, pipeline, language=references.to or "", judge=judge)
            result = score_outputs(references, outputs, hear if speak and options.to else None)
        elif snr and noise:
            result = sweep(references, pipeline, noise, snr, executor=executor, report=report)
        else:
            setup = Setup(speak, judge, text)
            result = score_pipeline(references, pipeline, setup, executor=executor, report=report)

    encoded = json.dumps(result.to_dict(by), ensure_ascii=False, indent=1)
    if as_json:
        typer.echo(encoded)
    else:
        show(result, by)
    if output:
        write_text(output, encoded + "\n")
    if plot and isinstance(result, Sweep):
        result.plot(plot)
    for row, error in dict.fromkeys((o.row.id, o.output.error) for o in result.failed):
        logger.warning("row %s failed, and is scored as empty: %s", row, error)
    if result.failed:
        raise typer.Exit(1)


def _check_noise(
    snr: list[float] | None, noise: Path | None, plot: Path | None, *, excluded: bool
) -> None:
    if bool(snr) != bool(noise) or (plot and not snr):
        raise OptionError("--snr and --noise go together, and --plot needs both")
    if snr and excluded:
        raise OptionError(
            "--snr adds noise to recordings, so it goes with neither --outputs nor --text"
        )
    if not all(math.isfinite(ratio) and abs(ratio) <= 100 for ratio in snr or ()):
        raise OptionError("--snr takes decibels from -100 to 100")
    if plot and plot.suffix.lower() != ".svg":
        raise OptionError("--plot writes SVG; give a name that ends in .svg")


def _check_writable(paths: list[Path | None], inputs: list[Path | None], force: bool) -> None:
    for path in filter(Path.exists, filter(None, paths)):
        if path.is_dir() or any(
            other.exists() and path.samefile(other) for other in filter(None, inputs)
        ):
            raise OutputError(f"{path} is a folder or an input; name another file")
        if not force:
            raise OutputError(f"{path} exists; pass --force to replace it")
