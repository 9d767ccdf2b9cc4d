"""Turning an upload into a job, or refusing it before any work is done."""

from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from fastapi import UploadFile
from pydantic import Field

from vivavoce.audio.decode import probe, select_track
from vivavoce.document import Document
from vivavoce.errors import InputError, OptionError
from vivavoce.files import staged, write_text
from vivavoce.formats.document import read_document, to_json
from vivavoce.formats.subtitles.style import read_style
from vivavoce.jobs.inputs import is_text, read_input
from vivavoce.jobs.plan import plan_jobs
from vivavoce.jobs.receipt import Receipt, named, receipt_in
from vivavoce.pipeline import Pipeline
from vivavoce.server.files.records import FILES, JobOptions, JobRecord
from vivavoce.server.limits import too_long
from vivavoce.server.storage import FolderStore, keep, safe_name, sound_within
from vivavoce.text.languages import normalize

_CHARACTERS_PER_S = 25  # faster than anyone speaks
_SAME_LENGTH_S = 0.25  # Another encoding of a recording may be padded.


class Upload(JobOptions):
    file: UploadFile = Field(description="A recording, subtitles, a text or a document.")
    media: UploadFile | None = Field(None, description="A document's recording.")
    glossary: UploadFile | None = Field(None, description="Terms and their translations.")
    phrasebook: UploadFile | None = Field(None, description="Approved sentences.")
    script: UploadFile | None = Field(None, description="What was said, as text or subtitles.")
    translation: UploadFile | None = Field(None, description="A person's, to be dubbed.")
    background_file: UploadFile | None = Field(None, description="Music and effects.")
    style_file: UploadFile | None = Field(None, description="Subtitle rules, as TOML.")


ATTACHMENTS = sorted(Upload.model_fields.keys() - {"file", "media", *JobOptions.model_fields})
"""The fields whose file is the value of an option."""


@dataclass(frozen=True, slots=True)
class Intake:
    store: FolderStore[JobRecord]
    pipeline: Pipeline
    limit_s: int

    def take(self, form: Upload) -> JobRecord:
        """The job's folder appears with all its files and its record, or not at all."""
        id = self.store.new_id()
        with staged(self.store.root / id) as draft:
            files = draft / FILES
            path = keep(form.file, files)
            # Beside talk.json, talk.wav would be in the way of the document's own dub.
            recording = keep(form.media, files / "media") if form.media else None
            if recording and (is_text(recording) or path.suffix.lower() != ".json"):
                raise OptionError("media is a recording, and goes only with a document (.json)")
            recording = recording if is_text(path) else path
            if recording:
                next(sound_within(recording, self.limit_s), None)  # The job counts the rest.
            job = JobRecord(
                id=id,
                name=(form.file.filename or path.name)[:255],
                options=JobOptions(**form.model_dump(include=set(JobOptions.model_fields))),
                attachments={
                    name.removesuffix("_file"): _within(files, keep(file, files / "options" / name))
                    for name in ATTACHMENTS
                    if (file := getattr(form, name))
                },
                input=path.name,
                recording=_within(files, recording) if recording else None,
                document="",
                picture=recording is not None and probe(recording).has_picture,
            )
            if path.suffix.lower() == ".json":
                if form.script or form.translation:
                    raise OptionError("a document has its own text, so no other can go with it")
                self._adopt(job, path.replace(path.with_suffix(".json")), recording)
            pipeline = job.pipeline(self.pipeline, draft)
            job.options.to = pipeline.options.to
            job.document = job.document or self._plan(path, pipeline).name
            read_style(pipeline.options.style, "en")
            if isinstance(background := pipeline.options.background, Path):
                next(sound_within(background, self.limit_s), None)
            if recording:
                select_track(recording, job.options.track)
            self.store.save(draft.name, job)
        return job

    def _plan(self, path: Path, pipeline: Pipeline) -> Path:
        """Where the document of the input's first target will be written."""
        first, *_ = pipelines = pipeline.by_target()
        if is_text(path):
            self._check_text(read_input(path, first.options), path)
        else:
            for one in pipelines:
                one.check()
        [planned] = plan_jobs([path], path.parent, first.options, ["json"])
        return named(planned.stem, "json")

    def _adopt(self, job: JobRecord, path: Path, recording: Path | None) -> None:
        """Make an uploaded document safe to render, and give the job the options that made it.

        It names a recording, voices and other files, which must not come to mean this machine's.
        """
        document, made = read_document(path), receipt_in(path) or Receipt()
        self._check_text(document, path)
        to, *others = {s.target.language for s in document.sentences if s.target} or [None]
        if others:
            raise InputError(f"{path} is translated into several languages; it must be one")
        if recording:
            _check_recording(recording, document, made, path)
        own = JobOptions.of(made)
        excerpt = own.model_dump(include={"start", "end"})
        asked = job.options.model_dump(exclude_none=True)
        if "," in (to := to or job.options.to or ""):
            raise OptionError("a document is translated into one language at a time")
        job.options = own.model_copy(update=asked | excerpt | {"to": to or None})
        job.input = job.document = path.name
        offered = self.pipeline.voices(normalize(to)) if to else []
        speakers = {
            name: speaker if speaker.voice in offered else replace(speaker, voice=None)
            for name, speaker in document.speakers.items()
        }
        document = replace(
            document, media=replace(document.media, path=job.recording), speakers=speakers
        )
        write_text(path, to_json(document, Receipt(options=excerpt, speech=made.speech).to_data()))

    def _check_text(self, document: Document, path: Path) -> None:
        """Refuse a text whose times, or whose estimated speaking time, pass the limit."""
        sides = ([s.source for s in document.sentences], [s.target for s in document.sentences])
        for side in sides:
            lines = list(filter(None, side))
            saying_s = sum(len(line.text) / _CHARACTERS_PER_S for line in lines)
            saying_s += sum(word.pause_s for line in lines for word in line.words)
            ends = (line.end or 0 for line in lines)
            if max(saying_s, document.media.duration or 0, *ends) > self.limit_s:
                raise too_long(path.name, self.limit_s)


def _check_recording(recording: Path, document: Document, made: Receipt, path: Path) -> None:
    """Refuse all but the document's own recording, or a copy with its name and length."""
    noted = Path(safe_name(PureWindowsPath(document.media.path or "").name))
    length_s, expected_s = probe(recording).duration, document.media.duration
    if made.came_from(recording) or not (length_s and expected_s):
        return
    if not document.media.path or is_text(noted):  # Subtitles end before their film does.
        fits = length_s > expected_s - _SAME_LENGTH_S
    else:
        named_alike = not made.content or recording.stem.casefold() == noted.stem.casefold()
        fits = named_alike and abs(length_s - expected_s) < _SAME_LENGTH_S
    if not fits:
        advice = f"; it was made from {noted}" if document.media.path else ""
        raise InputError(f"{recording} is not the recording of {path}{advice}")


def _within(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()
