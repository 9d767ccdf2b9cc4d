"""OpenAI's audio endpoints. Their `model` is accepted and ignored: the server's own models run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel, Field

from vivavoce.pipeline import Pipeline, Run
from vivavoce.server.fields import Text
from vivavoce.server.limits import Limits
from vivavoce.server.openai.events import Event, event_stream
from vivavoce.server.openai.speech import encoded, said, voiced, written_language
from vivavoce.server.openai.transcripts import Transcript
from vivavoce.server.priority import CancelToken, PriorityGate
from vivavoce.server.refusals import RefusalError
from vivavoce.server.schema import answers
from vivavoce.server.storage import received, sound_within
from vivavoce.text.languages import normalize

_MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg"} | {
    kind: f"audio/{kind}" for kind in ("aac", "flac", "wav", "pcm")
}


class _AudioRequest(BaseModel):
    file: UploadFile
    model: str = Field("", description="Ignored.")
    language: str | None = Field(None, description="The language spoken; detected if absent.")
    prompt: Text = Field("", max_length=10_000, description="Names and terms that may be said.")
    stress: bool = Field(False, description="Ours: put *asterisks* around stressed words.")


class TranscriptionRequest(_AudioRequest):
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    granularities: list[Literal["word", "segment"]] = Field(
        ["segment"], alias="timestamp_granularities[]", description="For verbose_json."
    )
    stream: bool = Field(False, description="Send each sentence as a server-sent event.")


class TranslationRequest(_AudioRequest):
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    to: str = Field("en", description="Ours: the language to translate into.")


class _VoiceId(BaseModel):
    id: str


class SpeechRequest(BaseModel):
    input: Text = Field(description="The text. *Asterisks* mark stress.")
    model: str = Field("", description="Ignored.")
    voice: str | _VoiceId | None = Field(None, description="One of OpenAI's, or of /v1/voices.")
    language: str | None = Field(None, description="Ours: the text's; detected if absent.")
    speed: float = Field(1.0, ge=0.25, le=4)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    stream_format: Literal["audio"] = "audio"


class Audio:
    def __init__(self, pipeline: Pipeline, gate: PriorityGate, limits: Limits) -> None:
        self._pipeline, self._gate, self._limits = pipeline, gate, limits
        self.router = APIRouter(prefix="/v1/audio", tags=["Audio"])
        self.router.post("/transcriptions", responses=answers("text/plain", "text/event-stream"))(
            self.transcribe
        )
        self.router.post("/translations", responses=answers("text/plain"))(self.translate)
        sounds = answers(*_MEDIA_TYPES.values())
        self.router.post("/speech", response_class=Response, responses=sounds)(self.speak)

    async def transcribe(
        self,
        request: Request,
        form: Annotated[TranscriptionRequest, Form(media_type="multipart/form-data")],
    ) -> Response:
        """The words of a recording."""
        if "word" in form.granularities and form.response_format != "verbose_json":
            message = "word timestamps need response_format=verbose_json"
            raise RefusalError(400, "invalid_value", message, "timestamp_granularities")
        if form.stream:
            return await self._stream(request, form)
        transcript = await self._listen(request, form, None)
        return transcript.response(form.response_format, words="word" in form.granularities)

    async def translate(
        self,
        request: Request,
        form: Annotated[TranslationRequest, Form(media_type="multipart/form-data")],
    ) -> Response:
        """The words of a recording, in English or in the language that `to` names."""
        return (await self._listen(request, form, form.to)).response(form.response_format)

    async def speak(self, request: Request, body: SpeechRequest) -> Response:
        """A text as speech."""
        if len(body.input) > self._limits.characters:
            message = f"input is over the limit of {self._limits.characters} characters"
            raise RefusalError(400, "string_above_max_length", message, "input")
        name = body.voice.id if isinstance(body.voice, _VoiceId) else body.voice

        def work(cancel: CancelToken) -> bytes:
            language = normalize(
                body.language or written_language(self._pipeline, body.input, name)
            )
            pipeline = voiced(self._pipeline, name, language)
            speeches = said(pipeline, body.input, language, body.speed, cancel)
            return encoded(speeches, body.response_format)

        media_type = _MEDIA_TYPES[body.response_format]
        return Response(await self._gate.serve(request, work), media_type=media_type)

    async def _listen(self, request: Request, form: _AudioRequest, to: str | None) -> Transcript:
        pipeline = self._listener(form, to)

        def work(cancel: CancelToken) -> Transcript:
            with self._started(pipeline, form.file, cancel) as run:
                for _ in run:
                    pass
            return Transcript(pipeline.options, form.stress, run.document)

        return await self._gate.serve(request, work)

    async def _stream(self, request: Request, form: TranscriptionRequest) -> Response:
        if form.response_format not in ("json", "text", "diarized_json"):
            message = "a stream needs response_format=json, text or diarized_json"
            raise RefusalError(400, "invalid_value", message, "stream")
        pipeline, diarized = self._listener(form, None), form.response_format == "diarized_json"

        def work(cancel: CancelToken) -> Iterator[Event]:
            with self._started(pipeline, form.file, cancel) as run:
                yield from Transcript(pipeline.options, form.stress).events(run, diarized=diarized)

        return await event_stream(request, self._gate, work)

    def _listener(self, form: _AudioRequest, to: str | None) -> Pipeline:
        usual = self._pipeline.options
        language, prompt = form.language or usual.language, form.prompt or usual.prompt
        pipeline = self._pipeline.replace(language=language, to=to, prompt=prompt, timing="natural")
        pipeline.check(speak=False)
        return pipeline

    @contextmanager
    def _started(self, pipeline: Pipeline, file: UploadFile, cancel: CancelToken) -> Iterator[Run]:
        with received(file) as path:
            for _ in cancel.paced(sound_within(path, self._limits.request_s)):
                pass
            with closing(pipeline.start(path, speak=False, cancel=cancel)) as run:
                yield run
