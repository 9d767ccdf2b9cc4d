"""Corrections that come back in subtitles or a sheet, as edits of the document."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from vivavoce.document import Document
from vivavoce.files import staged
from vivavoce.formats.table import TABLES
from vivavoce.jobs.plan import SHEETS, SUBTITLED, format_of, is_spoken
from vivavoce.jobs.receipt import Receipt, digest, named, read_receipt
from vivavoce.options import Options


def corrected_files(stem: Path) -> list[Path]:
    """The subtitles and sheets that were written with a document, and edited since."""
    made = read_receipt(stem)
    kinds = (suffix for suffix in made.files if format_of(suffix) in (*SUBTITLED, *SHEETS))
    return [path for kind in kinds if (path := named(stem, kind)).exists() and not made.wrote(path)]


def reviewed(
    document: Document, paths: Sequence[Path], options: Options, made: Receipt
) -> Document:
    """`options` and `made` are those that the files were written with."""
    for path in paths:
        if path.suffix.lower() in TABLES:
            from vivavoce.formats.review import with_sheet

            document = replace(document, sentences=tuple(with_sheet(document.sentences, path)))
        else:
            from vivavoce.formats.subtitles.corrections import with_subtitles

            origin = (options.start or 0.0) * bool(options.to and is_spoken(made.files))
            document = with_subtitles(document, path, options, origin)
    return document


def keep_sheets(paths: Sequence[Path], replaced: Sequence[Path]) -> None:
    """Copy a reviewer's sheet before it is written anew, since it may hold their notes too."""
    for path in paths:
        if path.suffix.lower() in TABLES and any(p.exists() and p.samefile(path) for p in replaced):
            copy = path.with_suffix(f".reviewed-{(digest(path) or '')[:6]}{path.suffix}")
            with staged(copy) as draft:
                shutil.copyfile(path, draft)
