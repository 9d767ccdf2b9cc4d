"""The format `burned`, whose libraries are an extra."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from vivavoce.audio.decode import select_track, stream
from vivavoce.document import Document
from vivavoce.errors import InputError, needing_extra
from vivavoce.formats.subtitles import SubtitleTrack
from vivavoce.options import Options
from vivavoce.protocols import Floats

_RATE = 48_000


def check_burned(given: Path, film: Path | None) -> None:
    """Refuse before any work."""
    if film is None:
        raise InputError(f"{given} has no picture to burn subtitles into")
    with needing_extra("burned", "burning subtitles in"):
        import_module("vivavoce.formats.subtitles.burning")


def burn(
    path: Path,
    film: Path,
    document: Document,
    options: Options,
    dub: tuple[Iterable[Floats], int] | None,
) -> None:
    """With the dub and its sample rate if there is one, and otherwise with the film's own sound."""
    from vivavoce.formats.subtitles.burning import write_burned

    subtitles, span = (
        SubtitleTrack.of(document, options, dubbed=bool(dub)),
        (options.start, options.end),
    )
    own = stream(select_track(film, options.track, options.language), *span, _RATE), _RATE
    write_burned(path, film, subtitles, *(dub or own), span, (options.start or 0.0) if dub else 0.0)
