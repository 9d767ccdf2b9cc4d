"""`vivavoce render`: the files of a document, made again after edits."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from vivavoce.cli.console import progress_bars, say
from vivavoce.cli.options import with_options
from vivavoce.document import Flag
from vivavoce.errors import OptionError
from vivavoce.options import Options

_CHANGEABLE = (
    *("prosody", "timing", "background", "loudness", "subtitles", "style", "pack"),
    *("glossary", "translator", "voice", "cast", "offline"),
)


@with_options(only=_CHANGEABLE)
def render(
    context: typer.Context,
    document: Annotated[Path, typer.Argument(help="A .json file that Vivavoce wrote.")],
    options: Options,
    replace: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Replace a name throughout; may be repeated."),
    ] = None,
    review: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take in corrected subtitles, or a corrected sheet."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write here, not beside the document."),
    ] = None,
    formats: Annotated[
        str | None, typer.Option(metavar="LIST", help="Write these formats too, such as mp3,vtt.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Discard the edits in other files.")
    ] = False,
) -> None:
    """Apply the edits in a document, speaking only what changed.

    Options that are not given stay as they were when it was made.
    """
    from vivavoce.cli.summary import name_flags
    from vivavoce.jobs import render as job

    gc.freeze()  # A long document makes Python collect often, and the modules hold no garbage.
    sources = {name: context.get_parameter_source(name) for name in _CHANGEABLE}
    given = [name for name, source in sources.items() if source and source.name != "DEFAULT"]
    with progress_bars() as report:
        outcome = job.render(
            document,
            formats=formats,
            folder=output,
            names=dict(map(_pair, replace or ())),
            review=review,
            force=force,
            report=report,
            **{name: getattr(options, name) for name in given},
        )
    sentences = outcome.document.sentences if outcome.document else ()
    say(f"Spoke {len(outcome.respoken)} of {len(sentences)} sentences again.")
    changed = {*outcome.respoken, *outcome.changed}
    name_flags([s for s in sentences if s.id in changed or Flag.UNTRANSLATED in s.flags])
    say(f"  Wrote {', '.join(map(str, outcome.files))}")


def _pair(text: str) -> tuple[str, str]:
    old, equals, new = text.partition("=")
    if not equals:
        raise OptionError(f"--replace takes OLD=NEW, not {text!r}")
    return old, new
