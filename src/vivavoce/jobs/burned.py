"""The format `burned`, whose libraries are an extra."""

from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from vivavoce.audio.decode import SoundTrack, probe, stream_channels
from vivavoce.document import Document
from vivavoce.errors import InputError, needing_extra
from vivavoce.formats.subtitles import SubtitleTrack
from vivavoce.options import Options
from vivavoce.protocols import Floats


def check_burned(given: Path, film: Path | None) -> None:
    """Refuse before any work."""
    if film is None:
        raise InputError(f"{given} has no picture to burn subtitles into")
    with needing_extra("burned", "burning subtitles in"):
        import_module("vivavoce.formats.subtitles.burning")


def burn(
    path: Path,
    film: Path | SoundTrack,
    document: Document,
    options: Options,
    dub: tuple[Iterable[Floats], int, Sequence[str]] | None,
) -> None:
    """With the dub if there is one, and otherwise with the film's own sound."""
    from vivavoce.formats.subtitles.burning import write_burned

    subtitles = SubtitleTrack.of(document, options, dubbed=bool(dub))
    span, facts = (options.start, options.end), probe(film)
    sound = dub or (stream_channels(film, *span), facts.rate, facts.channels)
    write_burned(path, Path(film), subtitles, sound, span, (options.start or 0.0) * bool(dub))
