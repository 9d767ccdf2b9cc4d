"""The endpoints that queue jobs, follow them and fetch their results."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import FileResponse, JSONResponse, Response

from vivavoce.audio.encode import audio_bytes
from vivavoce.document import Speaker
from vivavoce.formats.document import to_data
from vivavoce.pipeline import Pipeline
from vivavoce.server.capabilities import offered_voice
from vivavoce.server.files.history import History
from vivavoce.server.files.intake import Intake, Upload
from vivavoce.server.files.records import JobRecord, OutputOptions
from vivavoce.server.files.worker import JobWorker
from vivavoce.server.limits import Limits
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import not_found
from vivavoce.server.schema import answers

To = Annotated[str | None, Query(description="One of the job's targets; by default the first.")]


class Jobs:
    def __init__(self, pipeline: Pipeline, worker: JobWorker, gate: PriorityGate, limits: Limits):
        self._pipeline, self._worker, self._gate = pipeline, worker, gate
        self._intake = Intake(worker.store, pipeline, limits.job_s)
        self.router = router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])
        router.post("", status_code=202)(self.create)
        router.get("")(self.all)
        router.get("/{id}")(self.one)
        router.patch("/{id}", status_code=202)(self.set_options)
        router.delete("/{id}", status_code=204)(self.delete)
        router.post("/{id}/cancel")(self.cancel)
        router.post("/{id}/resume", status_code=202)(self.resume)
        router.get("/{id}/document", response_model=dict[str, Any])(self.document)
        router.get("/{id}/sentences/{sentence}", response_model=dict[str, Any])(self.sentence)
        sound, file = answers("audio/wav"), answers("*/*")
        speech = "/{id}/sentences/{sentence}/speech"
        router.get(speech, response_class=Response, responses=sound)(self.speech)
        router.get("/{id}/files/{format}", response_class=Response, responses=file)(self.download)
        router.head("/{id}/files/{format}", include_in_schema=False)(self.download)

    def create(self, form: Annotated[Upload, Form(media_type="multipart/form-data")]) -> JobRecord:
        """Queue a file, and answer at once."""
        return self._worker.submit(self._intake.take(form).id)

    def all(self) -> list[JobRecord]:
        """Every job, the newest first."""
        return self._worker.jobs()

    def one(self, id: str) -> JobRecord:
        """A job's `state` (queued, running, done, failed or cancelled) and `progress`."""
        return self._worker.job(id)

    def set_options(self, id: str, changes: OutputOptions) -> JobRecord:
        """Change how a job's dub and subtitles are made."""
        return self._worker.set_options(id, changes)

    def delete(self, id: str) -> None:
        """Stop a job, and delete it with all its files."""
        self._worker.delete(id)

    def cancel(self, id: str) -> JobRecord:
        """Stop a job, and keep what it has done."""
        return self._worker.cancel(id)

    def resume(self, id: str) -> JobRecord:
        """Go on with a cancelled or failed job."""
        if (job := self._worker.job(id)).state not in ("cancelled", "failed"):
            return job
        return self._worker.submit(id)

    def document(self, id: str, to: To = None) -> JSONResponse:
        """The job's document, with every edit so far."""
        files = self._worker.results(id, to)
        return JSONResponse(to_data(History.load(files).working_copy(files).document))

    def sentence(self, id: str, sentence: int, to: To = None) -> JSONResponse:
        """One sentence of the document."""
        files = self._worker.results(id, to)
        return JSONResponse(to_data(History.load(files).working_copy(files).sentence(sentence)))

    def speech(
        self,
        id: str,
        sentence: int,
        to: To = None,
        voice: Annotated[str | None, Query(description="To try, in place of its own.")] = None,
    ) -> Response:
        """A sentence's translation as WAV, with its edits, without waiting for the new dub."""
        files = self._worker.results(id, to)
        copy, pipeline = History.load(files).working_copy(files), files.pipeline(self._pipeline)
        at, speakers = copy.index(sentence), dict(copy.document.speakers)
        said, *following = copy.document.sentences[at : at + 2]
        if not (said.target and said.target.words):
            raise not_found("this sentence has no translation to say")
        if voice:
            voice = offered_voice(pipeline, voice, said.target.language)
            speakers[said.speaker] = replace(speakers.get(said.speaker, Speaker()), voice=voice)
        # The next sentence is not spoken, but its start ends this one's slot.
        excerpt = (said.unplaced(), *(replace(one, target=None) for one in following))
        document = replace(copy.document, speakers=speakers, sentences=excerpt)
        # The recording's end ends the last slot.
        media = replace(document.media, path=str(files.upload)) if files.upload else None
        (_, speech), *_ = pipeline.dub(document, media=media)
        if speech is None:
            raise not_found("this sentence is not spoken in the dub")
        return Response(audio_bytes(speech.samples, speech.rate), media_type="audio/wav")

    async def download(self, request: Request, id: str, format: str, to: To = None) -> FileResponse:
        """The result in one of the job's `formats`, with every edit so far."""
        async with self._gate.watching(request) as cancel:
            path = await asyncio.to_thread(self._worker.export, id, to, format, cancel)
        return FileResponse(path, filename=path.name)
