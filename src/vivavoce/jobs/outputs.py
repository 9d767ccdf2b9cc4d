"""A job's files: drafted in its workspace, then put in place together."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vivavoce.audio.decode import probe, stream
from vivavoce.audio.encode import KINDS, write_audio
from vivavoce.audio.video import CONTAINERS, DubTrack, container_for, holds, write_video
from vivavoce.document import Document, Sentence
from vivavoce.dub.mixing import Mixer
from vivavoce.errors import InputError, OutputError
from vivavoce.files import write_text
from vivavoce.formats.document import FORMAT, RECEIPT, to_data, to_json
from vivavoce.formats.subtitles import SubtitleTrack
from vivavoce.formats.text import to_text
from vivavoce.formats.textgrid import document_textgrid
from vivavoce.jobs.plan import SUBTITLED, VIDEO, Job, is_spoken
from vivavoce.jobs.receipt import Receipt, digest, hidden, named, read_receipt, short_digest, takes
from vivavoce.options import Options
from vivavoce.protocols import RATE, Floats, Speech
from vivavoce.text.languages import language

_FORCE = "pass --force to replace it"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Outputs:
    stem: Path
    suffixes: tuple[str, ...]
    recording: Path | None
    options: Options
    video: str = ""  # the container for the recording's picture, if it has one
    removed: Sequence[tuple[float, float]] = ()  # speech that a person took out of the document

    @classmethod
    def of_video(cls, job: Job, recording: Path | None, options: Options) -> "Outputs | None":
        """For a job that writes only videos. None if `video` was asked of a sound file."""
        has_picture = recording and probe(recording).has_picture
        return cls.of(job, recording, options) if has_picture or job.formats != (VIDEO,) else None

    @classmethod
    def of(cls, job: Job, recording: Path | None, options: Options) -> "Outputs":
        """Raises `InputError` if the recording cannot be read, or cannot give these formats."""
        film = recording if recording and probe(recording).has_picture else None
        for kind in CONTAINERS.keys() & job.formats:
            if film is None:
                raise InputError(f"{job.input} has no picture, so it cannot become {kind}")
            if not holds(kind, film):
                raise InputError(f"{kind} cannot hold the picture of {film}; ask for `video`")
        video = container_for(film) if film and options.to else ""
        if not job.suffixes(video):
            raise InputError(f"{job.input} has no picture that can be copied into a video")
        if film and not video and VIDEO in job.formats:
            logger.warning("no container holds the picture of %s, so no video is written", film)
        return cls(job.stem, job.suffixes(video), recording, options, video)

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(named(self.stem, suffix) for suffix in self.suffixes)

    @property
    def spoken(self) -> bool:
        return is_spoken(self.suffixes) and self.options.to is not None

    def protect(self, job: Job) -> None:
        """Refuse to replace the recording or, unless forced, what a person made or edited."""
        earlier, there = read_receipt(self.stem), list(filter(Path.exists, self.paths))
        for path in there:
            if self.recording and path.samefile(self.recording):
                raise OutputError(f"{path} is the recording itself; choose another output folder")
            if job.force or earlier.wrote(path) or path.samefile(job.input):
                continue
            if not earlier.lists(path):
                raise OutputError(f"{path} exists, and Vivavoce did not write it; {_FORCE}")
            advice = "`vivavoce render` applies the edits, or " if path.suffix == ".json" else ""
            raise OutputError(f"{path} was edited since it was written; {advice}{_FORCE}")
        if earlier.edited and there and not (job.force or any(map(job.input.samefile, there))):
            raise OutputError(f"{there[0]} holds a person's edits; pass --force to discard them")

    def draft(
        self,
        folder: Path,
        results: Iterable[tuple[Sentence, Speech | None]],
        finished: Callable[[], Document],
    ) -> Document:
        """Write every format into `folder`. `finished` gives the document once results run out."""
        track, rate = folder / "draft.wav", RATE
        if self.spoken:
            mixer = Mixer(self.recording, self.options, self.removed)
            rate = mixer.rate
            write_audio(track, mixer.mix(results), rate)
        else:
            for _ in results:
                pass
        document = finished()
        for suffix in self.suffixes:
            if suffix not in ("wav", "json"):  # the document waits for its receipt
                self.write(named(folder / "draft", suffix), document, _dub(track, rate), rate)
        if shown := [suffix for suffix in self.suffixes if suffix in SUBTITLED]:
            subtitles = SubtitleTrack.of(document, self.options, dubbed=self.spoken)
            subtitles.report(named(self.stem, shown[0]).name)
        return document

    def commit(self, folder: Path, document: Document, receipt: Receipt) -> None:
        """Move the drafts into place. If this is cut short, the receipt owns old and new alike."""
        drafts = {suffix: named(folder / "draft", suffix) for suffix in self.suffixes}
        earlier = read_receipt(self.stem)
        there = [named(self.stem, suffix) for suffix in earlier.suffixes]
        former = {path.suffix[1:]: digest(path) or "" for path in there if earlier.wrote(path)}
        spoken = takes(document, self.options) if self.spoken else []
        files = {
            suffix: short_digest(to_data(document)) if suffix == "json" else digest(draft) or ""
            for suffix, draft in sorted(drafts.items())
        }
        left = {suffix: value for suffix, value in former.items() if suffix not in files}
        receipt = replace(
            receipt,
            format=FORMAT,
            video=self.video or receipt.video,
            files=files,
            former=left,
            takes=" ".join(spoken),
        )
        if "json" in drafts:
            write_text(drafts["json"], to_json(document, replace(receipt, paths={}).to_data()))
        replaced = hidden(self.stem, RECEIPT).exists() or earlier.files not in ({}, files)
        self._note(replace(receipt, recipe="", former=former))
        for draft, path in zip(drafts.values(), self.paths, strict=True):
            try:
                draft.replace(path)
            except OSError as error:
                raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
        if "json" not in drafts or receipt.paths or replaced:
            self._note(receipt)
        else:
            hidden(self.stem, RECEIPT).unlink()

    def write(self, path: Path, document: Document, dub: Iterator[Floats], rate: int) -> None:
        """Any format but the document, from the finished dub."""
        options, suffix = self.options, path.suffix[1:]
        if suffix in KINDS:
            write_audio(path, dub, rate)
        elif suffix in CONTAINERS and self.recording:
            dubs = [self.dub_track(document, dub, rate, suffix)]
            original = self.source_language(document, suffix)
            write_video(path, self.recording, dubs, original, options.start, options.end)
        elif suffix == "html":
            from vivavoce.formats.report import excerpted, write_report

            source = stream(self.recording, options.start, options.end) if self.recording else None
            dubbed = dub if self.spoken else None
            write_report(
                path, excerpted(document, options.start, options.end), source, dubbed, rate
            )
        else:
            write_text(path, self._text(suffix, document))

    def dub_track(
        self, document: Document, dub: Iterable[Floats], rate: int, container: str
    ) -> DubTrack:
        """The dub and its subtitles, for a video in this container."""
        dubbed = _language_code(self.options.to or "und", container)
        subtitles = self._text(CONTAINERS[container].subtitles or "srt", document)
        original = self.source_language(document, container)
        shown = original if self.options.subtitles == "source" else dubbed
        return DubTrack(dub, rate, dubbed, subtitles, shown)

    def source_language(self, document: Document, container: str) -> str:
        spoken = Counter(sentence.source.language for sentence in document.sentences)
        usual = max(spoken, key=spoken.__getitem__, default=self.options.language or "und")
        return _language_code(usual, container)

    def _note(self, receipt: Receipt) -> None:
        write_text(hidden(self.stem, RECEIPT), json.dumps({RECEIPT: receipt.to_data()}))

    def _text(self, suffix: str, document: Document) -> str:
        if suffix == "TextGrid":
            return document_textgrid(document)
        if suffix == "txt":
            return to_text(document.sentences, self.options.subtitles)
        return SubtitleTrack.of(document, self.options, dubbed=self.spoken).text(suffix)


def _dub(track: Path, rate: int) -> Iterator[Floats]:
    """A text that nobody could translate leaves a track without samples."""
    if probe(track).duration:
        yield from stream(track, rate=rate)


def _language_code(tag: str, container: str) -> str:
    return language(tag).alpha3_b if container in ("mkv", "webm") else language(tag).alpha3
