"""Turning an upload into a job, or refusing it before any work is done."""

from dataclasses import dataclass, replace
from pathlib import Path

from fastapi import UploadFile

from vivavoce.audio.decode import probe
from vivavoce.audio.video import CONTAINERS
from vivavoce.document import Document
from vivavoce.errors import InputError, OptionError
from vivavoce.files import staged
from vivavoce.formats.document import read_document, write_document
from vivavoce.jobs.inputs import is_text, read_input
from vivavoce.jobs.plan import FORMATS, SOUNDING, STEMS, VIDEO, plan_jobs
from vivavoce.jobs.receipt import named
from vivavoce.pipeline import Pipeline
from vivavoce.server.files.records import FILES, Choices, JobRecord
from vivavoce.server.limits import too_long
from vivavoce.server.storage import FolderStore, keep, sound_within

_CHARACTERS_PER_S = 25  # faster than anyone speaks
_MEDIA = "media"


@dataclass(frozen=True, slots=True)
class Intake:
    shelf: FolderStore[JobRecord]
    pipeline: Pipeline
    limit_s: int

    def take(self, choices: Choices, file: UploadFile, media: UploadFile | None) -> JobRecord:
        """The job's folder appears with all its files and its record, or not at all."""
        id = self.shelf.new_id()
        with staged(self.shelf.root / id) as draft:
            # Beside talk.json, talk.wav would be in the way of the document's own dub.
            recording = keep(media, draft / FILES / _MEDIA) if media else None
            path = keep(file, draft / FILES)
            is_document = path.suffix.lower() == ".json"
            if recording and (is_text(recording) or not is_document):
                raise OptionError("media is a recording, and goes only with a document (.json)")
            if is_document:
                path = document = path.replace(path.with_suffix(".json"))
                choices.to = self._open(document, recording) or choices.to
            else:
                recording = None if is_text(path) else path
                document = self._plan(path, choices.applied(self.pipeline))
            if recording:
                next(sound_within(recording, self.limit_s), None)  # The job counts the rest.
            choices.to = choices.applied(self.pipeline).options.to
            picture = recording is not None and probe(recording).has_picture
            job = JobRecord(
                id=id,
                name=(file.filename or path.name)[:255],
                options=choices,
                input=path.name,
                recording=_seen_from(document, recording),
                document=document.name,
                picture=picture,
                formats=_formats(spoken=bool(choices.to), filmed=picture),
            )
            self.shelf.save(draft.name, job)
        return job

    def _plan(self, path: Path, pipeline: Pipeline) -> Path:
        """Where the input's document will be written."""
        if is_text(path):
            self._check_text(read_input(path, pipeline.options), path)
        else:
            pipeline.check()
        [planned] = plan_jobs([path], path.parent, pipeline.options, ["json"])
        return named(planned.stem, "json")

    def _open(self, path: Path, recording: Path | None) -> str | None:
        """Make an uploaded document safe to render, and return its target language.

        It names a recording and voices, which must not come to mean files of this machine.
        """
        document = read_document(path)
        self._check_text(document, path)
        to, *others = {s.target.language for s in document.sentences if s.target} or [None]
        if others:
            raise InputError(f"{path} is translated into several languages; it must be one")
        offered = self.pipeline.voices(to) if to else []
        speakers = {
            name: speaker if speaker.voice in offered else replace(speaker, voice=None)
            for name, speaker in document.speakers.items()
        }
        media = replace(document.media, path=_seen_from(path, recording))
        write_document(path, replace(document, media=media, speakers=speakers))
        return to

    def _check_text(self, document: Document, path: Path) -> None:
        """Neither its times nor the saying of its words may pass the limit."""
        sides = ([s.source for s in document.sentences], [s.target for s in document.sentences])
        for side in sides:
            lines = list(filter(None, side))
            saying_s = sum(len(line.text) / _CHARACTERS_PER_S for line in lines)
            saying_s += sum(word.pause_s for line in lines for word in line.words)
            ends = (line.end or 0 for line in lines)
            if max(saying_s, document.media.duration or 0, *ends) > self.limit_s:
                raise too_long(path.name, self.limit_s)


def _seen_from(document: Path, recording: Path | None) -> str | None:
    return recording.relative_to(document.parent).as_posix() if recording else None


def _formats(*, spoken: bool, filmed: bool) -> list[str]:
    absent = {*CONTAINERS} if spoken else {*SOUNDING}
    if not filmed:
        absent.add(VIDEO)
    return [name for name in FORMATS if name not in (*absent, STEMS)]  # a folder is no download
