"""The endpoints of jobs."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, UploadFile
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from vivavoce.audio.decode import probe, stream
from vivavoce.audio.encode import audio_bytes
from vivavoce.errors import InputError
from vivavoce.formats.document import to_data
from vivavoce.formats.report import Trace, view
from vivavoce.pipeline import Pipeline
from vivavoce.server.facts import advice, offered_voice
from vivavoce.server.files.intake import Intake
from vivavoce.server.files.preview import numbered, preview
from vivavoce.server.files.records import Choices, Edit, JobRecord, restressed
from vivavoce.server.files.worker import JobWorker
from vivavoce.server.limits import Limits
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import not_found
from vivavoce.text.marks import strip_marks

_BYTES = "application/octet-stream"  # so that no browser runs an upload as a page of this site
_TRACED_S = 60  # at most, of one sentence

Side = Literal["source", "target"]
Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


class Upload(Choices):
    file: UploadFile = Field(description="A recording, subtitles, a text or a document.")
    media: UploadFile | None = Field(None, description="A document's recording.")


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    source: str | None = Field(None, description="New words are translated again.")
    target: str | None = Field(None, description="With *asterisks* around stressed words.")
    speaker: str | None = Field(None, min_length=1, max_length=100)
    stress: dict[int, bool] = Field({}, description="By the place of a target word, from 0.")


class Casting(BaseModel):
    speaker: str
    voice: str = Field(description="One of /v1/voices.")


class Jobs:
    def __init__(
        self, pipeline: Pipeline, workshop: JobWorker, gate: PriorityGate, limits: Limits
    ) -> None:
        self._pipeline, self._workshop = pipeline, workshop
        self._gate, self._limits = gate, limits
        self._intake = Intake(workshop.shelf, pipeline, limits.job_s)
        self.router = router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])
        router.post("", status_code=202)(self.create)
        router.get("")(self.all)
        router.get("/{id}")(self.one)
        router.delete("/{id}", status_code=204)(self.delete)
        router.post("/{id}/cancel")(self.cancel)
        router.post("/{id}/resume", status_code=202)(self.resume)
        router.get("/{id}/document")(self.document)
        router.patch("/{id}/sentences/{sentence}", status_code=202)(self.correct)
        router.get("/{id}/sentences/{sentence}/speech")(self.hear)
        router.patch("/{id}/speakers", status_code=202)(self.cast)
        router.get("/{id}/files/{format}")(self.download)
        # These serve the web app alone.
        router.head("/{id}/files/{format}", include_in_schema=False)(self.download)
        router.get("/{id}/view", include_in_schema=False)(self.view)
        router.get("/{id}/sound/{side}", include_in_schema=False)(self.sound)
        router.get("/{id}/trace/{side}", include_in_schema=False)(self.trace)

    def create(self, form: Annotated[Upload, Form(media_type="multipart/form-data")]) -> JobRecord:
        """Queue a file, and answer at once."""
        choices = Choices(**form.model_dump(exclude={"file", "media"}))
        job = self._intake.take(choices, form.file, form.media)
        return self._workshop.submit(job.id)

    def all(self) -> list[JobRecord]:
        """Every job, the newest first."""
        return self._workshop.jobs()

    def one(self, id: str) -> JobRecord:
        """A job's `state` (queued, running, done, failed or cancelled) and `progress`."""
        return self._workshop.job(id)

    def delete(self, id: str) -> None:
        """Stop a job, and delete it with all its files."""
        self._workshop.delete(id)

    def cancel(self, id: str) -> JobRecord:
        """Stop a job, and keep what it has done."""
        return self._workshop.cancel(id)

    def resume(self, id: str) -> JobRecord:
        """Go on with a cancelled or failed job."""
        if (job := self._workshop.job(id)).state not in ("cancelled", "failed"):
            return job
        return self._workshop.submit(id)

    def document(self, id: str) -> JSONResponse:
        """The job's document, with every edit so far."""
        return JSONResponse(to_data(self._workshop.document(id)))

    def correct(self, id: str, sentence: int, change: Correction) -> JobRecord:
        """Correct a sentence. The job runs again, and speaks only what changed."""
        found, _ = numbered(self._workshop.document(id), sentence)
        if change.target is not None and (change.stress or not found.target):
            raise InputError("give target only for a translation, and then without stress")
        edit = Edit(sentence=sentence, **change.model_dump(exclude={"stress"}))
        for text in filter(None, (edit.source, edit.target)):
            if len(strip_marks(text)) > self._limits.characters:
                raise InputError(f"a sentence has at most {self._limits.characters} characters")
        if change.stress and found.target:
            edit.target = restressed(found.target, change.stress)
        elif change.stress:
            edit.source = restressed(found.source, change.stress)
        return self._workshop.submit(id, edit)

    def hear(self, id: str, sentence: int) -> Response:
        """A sentence's translation as WAV, with its edits, without waiting for the new dub."""
        pipeline = self.one(id).options.applied(self._pipeline)
        speech = preview(self._workshop.document(id), sentence, pipeline)
        return Response(audio_bytes(speech.samples, speech.rate), media_type="audio/wav")

    def cast(self, id: str, casting: Casting) -> JobRecord:
        """Give a speaker another voice."""
        sentences = self._workshop.document(id).sentences
        targets = [s.target for s in sentences if s.speaker == casting.speaker and s.target]
        if not targets:
            raise not_found("that speaker says nothing", "speaker")
        voice = offered_voice(self._pipeline, casting.voice, targets[0].language)
        return self._workshop.submit(id, Edit(speaker=casting.speaker, voice=voice))

    async def download(self, request: Request, id: str, format: str) -> FileResponse:
        """The result in one of the job's `formats`, with every edit so far."""
        async with self._gate.watching(request) as cancel:
            path = await asyncio.to_thread(self._workshop.export, id, format, cancel)
        return FileResponse(path, filename=path.name)

    def view(self, id: str) -> JSONResponse:
        """Its traces are left empty: the page asks for those of the sentences on screen."""
        document, sounds = self._workshop.document(id), self._workshop.sounds(id)
        shown = view(document, {side: {} for side in sounds.keys() - {"upload"}})
        job = self.one(id)
        if job.input == job.recording:
            heard = (sentence.source.language for sentence in document.sentences)
            shown["advice"] = advice(dict.fromkeys(heard, job.options.applied(self._pipeline)))
        return JSONResponse(shown)

    def sound(self, id: str, side: Literal[Side, "upload"]) -> FileResponse:
        media_type = _BYTES if side == "upload" else "audio/wav"
        return FileResponse(self._sound(id, side), media_type=media_type)

    def trace(self, id: str, side: Side, start: Seconds, end: Seconds) -> dict[str, Any]:
        path, trace = self._sound(id, side), Trace()
        end = min(end, start + _TRACED_S, probe(path).duration or 0)
        for _ in trace.following(stream(path, start, end) if start < end else ()):
            pass
        return trace.to_dict()

    def _sound(self, id: str, side: str) -> Path:
        if path := self._workshop.sounds(id).get(side):
            return path
        raise not_found("the job has no such sound")
