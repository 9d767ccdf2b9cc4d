"""`vivavoce export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def export(
    pack: Annotated[Path, Argument(help="A pack made by `train lexicon`.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write into.")],
    formats: Annotated[
        str,
        Option(help="Any of eaf, textgrid, html, next (what to correct and record), with commas."),
    ] = "eaf",
    media: Annotated[
        Path | None, Option(help="Where the recordings and ELAN files are, if they have moved.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a pack's discovered words as ELAN tiers, TextGrids or a dictionary page."""
    from vivavoce.cli.console import progress_bars
    from vivavoce.packs.lexicon.train.export import export_lexicon

    kinds = formats.lower().replace(",", " ").split()
    with progress_bars() as report:
        files = export_lexicon(pack, output, kinds, media=media, force=force, report=report)
    typer.echo(f"Wrote {files[0]}" if len(files) == 1 else f"Wrote {len(files)} files in {output}")
