"""What the editor's page draws and plays. These endpoints are no part of the API."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, JSONResponse

from vivavoce.audio.decode import probe, stream
from vivavoce.document import Line, Sentence
from vivavoce.formats.document import to_data
from vivavoce.formats.report import Trace
from vivavoce.formats.subtitles import SubtitleTrack
from vivavoce.formats.subtitles.markup import plain
from vivavoce.pipeline import Pipeline
from vivavoce.server.capabilities import advice
from vivavoce.server.files.corrections import Side
from vivavoce.server.files.endpoints import To
from vivavoce.server.files.history import History, Patch, Review
from vivavoce.server.files.worker import JobWorker
from vivavoce.server.refusals import not_found
from vivavoce.text.languages import language

_BYTES = "application/octet-stream"  # so that no browser runs an upload as a page of this site
_TRACED_S = 60  # at most, of one sentence

Seconds = Annotated[float, Query(ge=0, allow_inf_nan=False)]


class EditorView:
    def __init__(self, pipeline: Pipeline, worker: JobWorker) -> None:
        self._pipeline, self._worker = pipeline, worker
        self.router = router = APIRouter(prefix="/v1/jobs/{id}", include_in_schema=False)
        router.get("/view")(self.view)
        router.get("/cues/{side}")(self.cues)
        router.get("/sound/{side}")(self.sound)
        router.get("/trace/{side}")(self.trace)

    def view(self, id: str, to: To = None) -> JSONResponse:
        """The document without its words, which the page asks for one sentence at a time."""
        files = self._worker.results(id, to)
        history, pipeline, job = History.load(files), files.pipeline(self._pipeline), files.job
        copy = history.working_copy(files)
        document = copy.document
        spoken = dict.fromkeys(sentence.source.language for sentence in document.sentences)
        view = {
            "job": job.model_dump(),
            "to": files.to,
            "media": to_data(document.media),
            "models": document.models,
            "speakers": to_data(document.speakers),
            "sentences": [_row(one, copy.review(one.id)) for one in document.sentences],
            "undo": _touched(history.undo),
            "redo": _touched(history.redo),
            "synced": pipeline.options.timing == "synced",
            "rtl": [tag for tag in (*spoken, files.to) if tag and language(tag).rtl],
            "advice": advice(dict.fromkeys(spoken, pipeline))
            if job.input == job.recording
            else None,
        }
        return JSONResponse(view)

    def cues(self, id: str, side: Side, to: To = None) -> JSONResponse:
        """The subtitles of one side, on the clock of its sound."""
        files = self._worker.results(id, to)
        document = History.load(files).working_copy(files).document
        options = files.pipeline(self._pipeline).options
        both = side == "target" and options.subtitles == "both"
        options = replace(options, subtitles="both" if both else side)
        cues = [
            {"start": c.start, "end": c.end, "rows": plain(c.text, c.format).split("\n")}
            for c in SubtitleTrack.of(document, options, dubbed=side == "target").cues
        ]
        return JSONResponse(cues)

    def sound(self, id: str, side: Literal[Side, "upload"], to: To = None) -> FileResponse:
        media_type = _BYTES if side == "upload" else "audio/wav"
        return FileResponse(self._sound(id, side, to), media_type=media_type)

    def trace(self, id: str, side: Side, start: Seconds, end: Seconds, to: To = None) -> Any:
        path, trace = self._sound(id, side, to), Trace()
        end = min(end, start + _TRACED_S, probe(path).duration or 0)
        for _ in trace.following(stream(path, start, end) if start < end else ()):
            pass
        return trace.to_dict()

    def _sound(self, id: str, side: str, to: str | None) -> Path:
        files = self._worker.results(id, to)
        path = {"source": files.source, "target": files.dub, "upload": files.upload}[side]
        if path and path.is_file():
            return path
        raise not_found("the job has no such sound")


def _row(sentence: Sentence, review: Review) -> dict[str, Any]:
    def brief(line: Line) -> dict[str, Any]:
        start, end = to_data((line.start, line.end))
        return {"language": line.language, "text": line.text, "start": start, "end": end}

    return {
        "id": sentence.id,
        "speaker": sentence.speaker,
        "confidence": to_data(sentence.confidence),
        "flags": sentence.flags,
        "silent": sentence.silent,
        "source": brief(sentence.source),
        "target": sentence.target and brief(sentence.target),
        **review.model_dump(),
    }


def _touched(steps: list[Patch]) -> list[int] | None:
    """The ids of the sentences that the next step changes, if there is such a step."""
    return [*steps[-1].sentences, *steps[-1].reviews] if steps else None
