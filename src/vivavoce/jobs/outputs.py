"""A job's files: drafted in its workspace, then put in place together."""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vivavoce.audio.blocks import downmixed
from vivavoce.audio.decode import (
    SoundTrack,
    mix_weights,
    probe,
    select_track,
    stream,
    stream_channels,
)
from vivavoce.audio.encode import KINDS, MONO, write_audio
from vivavoce.audio.video import CONTAINERS, DubTrack, container_for, holds, write_video
from vivavoce.audio.wav import read_wav
from vivavoce.document import Document, Sentence
from vivavoce.dub.mixing import Mixer
from vivavoce.dub.splicing import spliced_packets
from vivavoce.errors import CancelledError, InputError, OutputError
from vivavoce.files import write_text, writing
from vivavoce.formats.document import FORMAT, RECEIPT, laid_out, to_data
from vivavoce.formats.review import write_sheet
from vivavoce.formats.subtitles import SubtitleTrack
from vivavoce.formats.subtitles.cues import shown_language
from vivavoce.formats.text import to_text
from vivavoce.formats.textgrid import document_textgrid
from vivavoce.jobs.burned import burn, check_burned
from vivavoce.jobs.plan import (
    BURNED,
    BURNED_SUFFIX,
    SHEETS,
    STEMS,
    SUBTITLED,
    VIDEO,
    Job,
    is_spoken,
)
from vivavoce.jobs.receipt import (
    Receipt,
    digest,
    hidden,
    named,
    read_receipt,
    short_digest,
    stamp,
    takes,
    version,
)
from vivavoce.jobs.soundtrack import TileIndex, Tracks, copy_soundtrack, write_soundtrack
from vivavoce.jobs.workspace import Workspace
from vivavoce.options import Options
from vivavoce.protocols import RATE, Cache, Floats, Speech
from vivavoce.text.languages import language

_FORCE = "pass --force to replace it"
_SLOW = 20_000_000  # bytes; to hash a file of this size again would delay an edit

logger = logging.getLogger(__name__)


class Dub(NamedTuple):
    """A finished dub, in blocks of (samples, channels)."""

    blocks: Iterable[Floats] = ()
    rate: int = RATE
    channels: tuple[str, ...] = MONO


def read_dub(path: Path | None) -> Dub:
    """A transcript has no dub, and a text that nobody could translate leaves an empty one."""
    if path is None or not (facts := probe(path)).duration:
        return Dub()
    form = facts.rate, facts.channels
    return Dub(read_wav(path, *form) or stream_channels(path), *form)


@dataclass(frozen=True, slots=True)
class Outputs:
    stem: Path
    suffixes: tuple[str, ...]
    recording: Path | None
    options: Options
    video: str = ""  # the container for the recording's picture, if it has one
    removed: Sequence[tuple[float, float]] = ()  # speech that a person took out of the document
    language: str = "und"  # of the source, once it is known
    content: str | None = None  # the recording's digest, when the job began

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
        if isinstance(options.background, Path) and is_spoken(job.formats):
            probe(options.background)
        if BURNED in job.formats:
            check_burned(job.input, film)
        video = container_for(film) if film and options.to else ""
        if not job.suffixes(video):
            raise InputError(f"{job.input} has no picture that can be copied into a video")
        if film and not video and VIDEO in job.formats:
            logger.warning("no container holds the picture of %s, so no video is written", film)
        content = read_receipt(job.stem).digest(recording) if recording else None
        return cls(job.stem, job.suffixes(video), recording, options, video, content=content)

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(named(self.stem, self._tagged(suffix)) for suffix in self.suffixes)

    def naming(self, document: Document) -> "Outputs":
        return replace(self, language=shown_language(document.sentences, "source"))

    def _tagged(self, suffix: str) -> str:
        """Players take the language of subtitles from the last tag in their name."""
        source = self.options.to and self.options.subtitles == "source"
        return f"{self.language}.{suffix}" if source and suffix in (*SUBTITLED, "txt") else suffix

    @property
    def source(self) -> Path | SoundTrack | None:
        """The recording's sound track that was listened to."""
        options = self.options
        track = self.recording and select_track(self.recording, options.track, options.language)
        return track if isinstance(track, SoundTrack) else self.recording

    @property
    def spoken(self) -> bool:
        return is_spoken(self.suffixes) and self.options.to is not None

    def protect(self, job: Job) -> None:
        """Refuse to replace the recording or, unless forced, what a person made or edited."""
        earlier, there = read_receipt(self.stem), list(filter(Path.exists, self.paths))
        given = self.options.script, self.options.translation
        for path in there:
            if self.recording and path.samefile(self.recording):
                raise OutputError(f"{path} is the recording itself; choose another output folder")
            if any(own and own.exists() and path.samefile(own) for own in given):
                raise OutputError(f"{path} is your own text; choose another output folder")
            if job.force or path.samefile(job.input) or earlier.wrote(path):
                continue
            if job.reviews and digest(path) in job.reviews:
                continue
            if not earlier.lists(path):
                raise OutputError(f"{path} exists, and Vivavoce did not write it; {_FORCE}")
            editable = path.suffix[1:] in ("json", *SUBTITLED, *SHEETS)
            advice = "`vivavoce render` applies the edits, or " if editable else ""
            raise OutputError(f"{path} was edited since it was written; {advice}{_FORCE}")
        if earlier.edited and there and not (job.force or any(map(job.input.samefile, there))):
            raise OutputError(
                f"{named(self.stem, 'json')} holds a person's edits; `vivavoce render` keeps them "
                "and takes new options, or pass --force to discard them"
            )

    def draft(
        self,
        work: Workspace,
        results: Iterable[tuple[Sentence, Speech | None]],
        finished: Callable[[], Document],
        cancel: threading.Event | None = None,
    ) -> Document:
        """Write every format as a draft. `finished` gives the document once results run out."""
        stem = work.drafts / "draft"
        if self.spoken:
            self._mix(results, work, cancel)
        else:
            for _ in results:
                pass
        document = finished()
        shown = [suffix for suffix in self.suffixes if suffix in SUBTITLED]
        for suffix in self.suffixes:
            if suffix not in ("wav", STEMS, "json", *shown):  # the document waits for its receipt
                dub = read_dub(named(stem, "wav") if self.spoken else None)
                self.write(named(stem, suffix), document, dub, work)
        if shown:
            subtitles = SubtitleTrack.of(document, self.options, dubbed=self.spoken)
            for suffix in shown:
                write_text(named(stem, suffix), subtitles.text(suffix))
            subtitles.report(named(self.stem, self.naming(document)._tagged(shown[0])).name)
        return document

    def commit(self, job: Job, work: Workspace, document: Document, receipt: Receipt) -> None:
        """Move the drafts into place, unless the inputs or the files were changed meanwhile."""
        drafts = {self._tagged(s): named(work.drafts / "draft", s) for s in self.suffixes}
        hashed = {s: work.start(digest, draft) for s, draft in drafts.items() if s != "json"}
        earlier = read_receipt(self.stem)
        # A document that is replaced need not be read: the receipt within it vouches for it.
        suffixes = (s for s in earlier.suffixes if s != "json" or s not in drafts)
        there = {suffix: named(self.stem, suffix) for suffix in suffixes}
        former = {s: earlier.digest(path) or "" for s, path in there.items() if earlier.wrote(path)}
        spoken = takes(document, self.options) if self.spoken else []
        data = to_data(document) if "json" in drafts else {}
        own = short_digest(data)
        files = {s: own if s == "json" else hashed[s].result() or "" for s in sorted(drafts)}
        receipt = replace(
            receipt,
            format=FORMAT,
            video=self.video or receipt.video,
            files=files,
            former={suffix: value for suffix, value in former.items() if suffix not in files},
            takes=" ".join(spoken),
            stamps={},
        )
        if "json" in drafts:
            write_text(drafts["json"], laid_out(data, replace(receipt, paths={}).to_data()))
        stamps = self._check(job, earlier)  # last, since a person may save at any moment
        replaced = hidden(self.stem, RECEIPT).exists() or earlier.files not in ({}, files)
        self._note(replace(receipt, recipe="", former=former))  # It owns old and new files alike.
        # The disk takes a while to replace a long file. What is kept is safe beside either version.
        renderable = "json" in drafts or receipt.parts
        kept = work.start(work.keep_speech, self.stem) if renderable else None
        for suffix, draft in drafts.items():
            stamps |= _put_in_place(draft, named(self.stem, suffix), files[suffix])
        paths = filter(None, (*self.paths, self.recording))
        slow = any(path.is_file() and path.stat().st_size > _SLOW for path in paths)
        if "json" not in drafts or receipt.paths or replaced or slow:
            self._note(replace(receipt, stamps=stamps))
        else:
            hidden(self.stem, RECEIPT).unlink()
        if kept:
            kept.result()

    def _check(self, job: Job, earlier: Receipt) -> dict[str, str]:
        """Raise if a file is not as the job found it. Returns the recording's stamp."""
        stamps = {}
        if self.recording:
            stamps = _stamps({self.recording: self.content or ""})  # first, in case it changes now
            check_unchanged(self.recording, self.content, earlier)
        self.protect(job)
        if job.version and version(job.input) != job.version:
            raise OutputError(f"{job.input} was saved again meanwhile; render it once more")
        return stamps

    def write(self, path: Path, document: Document, dub: Dub, cache: Cache | None = None) -> None:
        """Any format but the document and the stems, from the finished dub."""
        options, suffix = self.options, path.suffix[1:]
        encode = partial(spliced_packets, cache=cache)
        if suffix in KINDS:
            write_audio(path, *dub, encode)
        elif suffix in SHEETS:
            write_sheet(path, document.sentences)
        elif path.name.endswith(BURNED_SUFFIX) and self.source:
            burn(path, self.source, document, options, dub if self.spoken else None)
        elif suffix in CONTAINERS and self.source:
            dubs = [self.dub_track(document, dub, suffix)]
            original = self.source_language(document, suffix)
            write_video(path, self.source, dubs, original, options.start, options.end, encode)
        elif suffix == "html":
            from vivavoce.formats.report import excerpted, write_report

            source = stream(self.source, options.start, options.end) if self.source else None
            dubbed = downmixed(dub.blocks, mix_weights(dub.channels)) if self.spoken else None
            write_report(
                path, excerpted(document, options.start, options.end), source, dubbed, dub.rate
            )
        else:
            write_text(path, self._text(suffix, document))

    def dub_track(self, document: Document, dub: Dub, container: str) -> DubTrack:
        """The dub and its subtitles, for a video in this container."""
        dubbed = _language_code(self.options.to or "und", container)
        subtitles = self._text(CONTAINERS[container].subtitles or "srt", document)
        original = self.source_language(document, container)
        shown = original if self.options.subtitles == "source" else dubbed
        return DubTrack(dub.blocks, dub.rate, dubbed, subtitles, shown, dub.channels)

    def source_language(self, document: Document, container: str) -> str:
        spoken = Counter(sentence.source.language for sentence in document.sentences)
        usual = max(spoken, key=spoken.__getitem__, default=self.options.language or "und")
        return _language_code(usual, container)

    def copy_sound(self, work: Workspace) -> Future[TileIndex]:
        """Begin to copy the earlier sound files into the drafts. Most of them may stay."""
        options, own = self.options, self.options.background
        background = version(own) if isinstance(own, Path) else own
        settings = repr((self._track, background, options.loudness, options.start, options.end))
        earlier, drafts = self._tracks(self.stem), self._tracks(work.drafts / "draft")
        return work.start(copy_soundtrack, earlier, drafts, settings, work)

    def _mix(
        self,
        results: Iterable[tuple[Sentence, Speech | None]],
        work: Workspace,
        cancel: threading.Event | None,
    ) -> None:
        def check_cancelled() -> None:
            if cancel and cancel.is_set():
                raise CancelledError("the work was cancelled")

        stem, options, copied = work.drafts / "draft", self.options, self.copy_sound(work)
        mixer = Mixer(
            self.source, options, results, work, self._track, self.removed, check_cancelled
        )
        write_soundtrack(mixer, self._tracks(stem), options.loudness, work, copied.result())
        for suffix in {"wav", STEMS} & {*self.suffixes}:
            work.start(digest, named(stem, suffix))  # while the other formats are written

    @property
    def _track(self) -> object:
        """What tells the sound that was listened to from any other."""
        return self.content, isinstance(source := self.source, SoundTrack) and source.number

    def _tracks(self, stem: Path) -> Tracks:
        return Tracks(named(stem, "wav"), named(stem, STEMS) if STEMS in self.suffixes else None)

    def _note(self, receipt: Receipt) -> None:
        write_text(hidden(self.stem, RECEIPT), json.dumps({RECEIPT: receipt.to_data()}))

    def _text(self, suffix: str, document: Document) -> str:
        if suffix == "TextGrid":
            return document_textgrid(document)
        if suffix == "txt":
            return to_text(document.sentences, self.options.subtitles)
        return SubtitleTrack.of(document, self.options, dubbed=self.spoken).text(suffix)


def _put_in_place(draft: Path, path: Path, content: str) -> dict[str, str]:
    """Returns the stamps of the file, or of the files in the folder."""
    known = {path: content}
    with writing(path):
        if draft.is_dir():
            known = {path / entry.name: digest(entry) or "" for entry in draft.iterdir()}
            if path.exists():  # A folder cannot be replaced at one stroke.
                path.replace(draft.with_suffix(".former"))
        draft.replace(path)
    return _stamps(known)


def _stamps(digests: Mapping[Path, str]) -> dict[str, str]:
    return {stamped: content for path, content in digests.items() if (stamped := stamp(path))}


def check_unchanged(path: Path, content: str | None, known: Receipt | None = None) -> None:
    if (known or Receipt()).digest(path) != content:
        raise InputError(f"{path} was changed while it was being read; run the command again")


def _language_code(tag: str, container: str) -> str:
    return language(tag).alpha3_b if container in ("mkv", "webm") else language(tag).alpha3
