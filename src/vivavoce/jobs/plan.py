"""Which files will be written for which input, settled before any work starts."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from vivavoce.audio.encode import KINDS
from vivavoce.audio.video import CONTAINERS, FALLBACKS
from vivavoce.errors import OptionError, OutputError
from vivavoce.formats.subtitles.style import read_style
from vivavoce.jobs.inputs import is_text, recordings_in
from vivavoce.jobs.receipt import named, read_receipt, recipe
from vivavoce.options import Options

VIDEO = "video"
"""The input's own container if it has a picture, and otherwise nothing."""

STEMS = "stems"
"""A folder with the background and each speaker apart."""

BURNED, BURNED_SUFFIX = "burned", "burned.mp4"

SOUNDING = (*KINDS, STEMS, VIDEO, *CONTAINERS)
SUBTITLED = ("srt", "vtt", "ass", "ttml")
SHEETS = ("xlsx", "csv")
FORMATS = (*SUBTITLED, *SHEETS, BURNED, "txt", "json", "html", "TextGrid", *SOUNDING)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    input: Path
    stem: Path  # every output is named this, and a suffix
    formats: tuple[str, ...]
    recipe: str  # of the options
    force: bool = False
    reviews: tuple[str | None, ...] = ()  # digests of corrected files that were taken in
    version: str | None = None  # of a document that is rendered, when it was read

    def suffixes(self, video: str) -> tuple[str, ...]:
        """The formats, given the container for the input's picture, or "" if it has none."""
        suffixes = [
            *(BURNED_SUFFIX if name == BURNED else name for name in self.formats if name != VIDEO),
            video * (VIDEO in self.formats),
        ]
        return tuple(dict.fromkeys(filter(None, suffixes)))


def format_of(suffix: str) -> str:
    """srt for en.srt, and burned for burned.mp4."""
    return BURNED if suffix == BURNED_SUFFIX else suffix.rpartition(".")[2]


def is_spoken(formats: Iterable[str]) -> bool:
    """Whether any of the formats holds the dub."""
    return any(name in (*SOUNDING, "html") for name in formats)


def chosen_formats(formats: str | Iterable[str] | None, options: Options) -> tuple[str, ...]:
    """The formats in a list or a text such as "wav,srt", or the usual ones."""
    if formats is None:
        return ("wav", "srt", "json", VIDEO) if options.to else ("srt", "json")
    known = {name.lower(): name for name in FORMATS if options.to or name not in SOUNDING}
    typed = formats.split(",") if isinstance(formats, str) else formats
    names = [name.strip().lstrip(".").lower() for name in typed if name.strip()]
    for name in names or [""]:
        if name not in known:
            why = (
                "a transcript has no sound, so it cannot be" if name in SOUNDING else "cannot write"
            )
            raise OptionError(f"{why} {name!r}; the formats are {', '.join(known)}")
    return tuple(dict.fromkeys(known[name] for name in names))


def plan_jobs(
    inputs: Iterable[str | Path],
    folder: Path,
    options: Options,
    formats: str | Iterable[str] | None = None,
    force: bool = False,
) -> list[Job]:
    """A job for each file. Raises `OutputError` if two share a name or would replace an input."""
    if folder.suffix[1:].lower() in map(str.lower, FORMATS) and not folder.is_dir():
        raise OptionError(
            f"the output is a folder, but {folder} looks like a file; "
            "files are named after their input, and --formats chooses them"
        )
    read_style(options.style, "und")  # A bad one is refused before any work.
    chosen, digest = chosen_formats(formats, options), recipe(options)
    real = cache(os.path.realpath)

    def place(path: Path) -> str:
        """The same however its folder is reached."""
        return f"{real(path.parent)}{os.sep}{path.name}"

    jobs: dict[str, Job] = {}
    for path, destination in _expanded(map(Path, inputs), folder):
        job = Job(path, _stem(path, destination, options), chosen, digest, force)
        jobs.setdefault(place(path), _fitted(job, options, usual=formats is None))
    if len(jobs) > 1 and (options.script or options.translation):
        raise OptionError("a script or a translation is of one input, so give only that one")
    if clashes := list(_clashes(list(jobs.values()), place)):
        more = [f"and {len(clashes) - 10} more"] * (len(clashes) > 10)
        raise OutputError("\n".join(clashes[:10] + more))
    return list(jobs.values())


def _fitted(job: Job, options: Options, *, usual: bool) -> Job:
    """Without the usual formats that cannot be written. One that was asked for is refused."""
    reasons = {}
    if options.script and is_text(job.input):
        raise OptionError(f"--script is timed against a recording, and {job.input} is text")
    if job.input.suffix.lower() == ".txt" and not options.to:
        advice = "to time it, give its recording as the input and the text as --script"
        reasons = dict.fromkeys(SUBTITLED, f"{job.input} has no times for subtitles; {advice}")
    for given in filter(None, (options.script, options.translation)):
        for name in job.formats:
            with suppress(OSError):
                if named(job.stem, name).samefile(given):
                    reasons[name] = (
                        f"{given} is your own file, so no {name} is written in its place"
                    )
    for reason in (reasons[name] for name in job.formats if name in reasons):
        if not usual:
            raise OptionError(reason)
        logger.warning("%s", reason)
    return replace(job, formats=tuple(name for name in job.formats if name not in reasons))


def _expanded(inputs: Iterable[Path], folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each file and the folder for its outputs. An empty folder stays, to be reported."""
    for path in inputs:
        found = list(recordings_in(path)) if path.is_dir() else []
        yield from ((file, folder / file.parent.relative_to(path)) for file in found)
        if not found:
            yield path, folder


def _stem(path: Path, folder: Path, options: Options) -> Path:
    targets = (options.to or "").replace(",", "+")
    stem = folder / ".".join(filter(None, [path.stem or path.resolve().name, targets]))
    if options.start or options.end is not None:
        earlier = read_receipt(stem)
        if earlier.files and not (earlier.options.get("start") or "end" in earlier.options):
            logger.warning("%s.* is a full run, so the excerpt goes to %s.preview.*", stem, stem)
            return named(stem, "preview")
    return stem


def _clashes(jobs: Sequence[Job], place: Callable[[Path], str]) -> Iterator[str]:
    """Letter case is ignored, as it is by the disks of macOS and Windows."""
    jobs = [job for job in jobs if job.input.is_file()]
    inputs = {place(job.input).casefold(): job.input for job in jobs}
    inputs |= {
        str(path.resolve()).casefold(): path for path in inputs.values() if path.is_symlink()
    }
    stems: dict[str, Job] = {}
    for job in jobs:
        stem = place(job.stem).casefold()
        if (other := stems.setdefault(stem, job)) is not job:
            yield (
                f"{other.input} and {job.input} would both be written as {job.stem}.*; "
                "rename one, or give each its own output folder"
            )
        own = job.input.suffix.lower().lstrip(".")
        videos = {own, *FALLBACKS} & CONTAINERS.keys() if VIDEO in job.formats else ()
        paths = (f"{stem}.{suffix.lower()}" for suffix in (*job.suffixes(""), *videos))
        for victim in filter(None, map(inputs.get, paths)):
            yield f"the result of {job.input} would overwrite the input {victim}"
