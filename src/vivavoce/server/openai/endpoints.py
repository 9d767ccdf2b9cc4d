"""OpenAI's audio endpoints. Their `model` is accepted and ignored: the server's own models run."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, UploadFile
from fastapi.responses import Response
from pydantic import BaseModel, Field

from vivavoce.document import Document
from vivavoce.pipeline import Pipeline
from vivavoce.server.limits import Limits
from vivavoce.server.openai.speech import encoded, said, voiced
from vivavoce.server.openai.transcripts import Transcript
from vivavoce.server.priority import BackgroundTask, PriorityGate
from vivavoce.server.refusals import RefusalError
from vivavoce.server.storage import received, sound_within
from vivavoce.text.languages import normalize

_MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg"}


class _AudioRequest(BaseModel):
    file: UploadFile
    model: str = Field("", description="Ignored.")
    language: str | None = Field(None, description="The language spoken; detected if absent.")
    stress: bool = Field(False, description="Ours: put *asterisks* around stressed words.")


class TranscriptionRequest(_AudioRequest):
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"] = "json"
    granularities: list[Literal["word", "segment"]] = Field(
        ["segment"], alias="timestamp_granularities[]", description="For verbose_json."
    )


class TranslationRequest(_AudioRequest):
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    to: str = Field("en", description="Ours: the language to translate into.")


class _VoiceId(BaseModel):
    id: str


class SpeechRequest(BaseModel):
    input: str = Field(description="The text. *Asterisks* mark stress.")
    model: str = Field("", description="Ignored.")
    voice: str | _VoiceId | None = Field(None, description="One of OpenAI's, or of /v1/voices.")
    language: str = Field("en", description="Ours: the text's language.")
    speed: float = Field(1.0, ge=0.25, le=4)
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    stream_format: Literal["audio"] = "audio"


class Audio:
    def __init__(self, pipeline: Pipeline, traffic: PriorityGate, limits: Limits) -> None:
        self._pipeline, self._traffic, self._limits = pipeline, traffic, limits
        self.router = APIRouter(prefix="/v1/audio", tags=["Audio"])
        self.router.post("/transcriptions")(self.transcribe)
        self.router.post("/translations")(self.translate)
        self.router.post("/speech")(self.speak)

    async def transcribe(
        self,
        request: Request,
        form: Annotated[TranscriptionRequest, Form(media_type="multipart/form-data")],
    ) -> Response:
        """The words of a recording."""
        if "word" in form.granularities and form.response_format != "verbose_json":
            message = "word timestamps need response_format=verbose_json"
            raise RefusalError(400, "invalid_value", message, "timestamp_granularities")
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
        language = normalize(body.language)
        name = body.voice.id if isinstance(body.voice, _VoiceId) else body.voice

        def work(errand: BackgroundTask) -> bytes:
            pipeline = voiced(self._pipeline, name, language)
            speeches = said(pipeline, body.input, language, body.speed, errand)
            return encoded(speeches, body.response_format)

        media_type = _MEDIA_TYPES.get(body.response_format, f"audio/{body.response_format}")
        return Response(await self._traffic.serve(request, work), media_type=media_type)

    async def _listen(self, request: Request, form: _AudioRequest, to: str | None) -> Transcript:
        language = form.language or self._pipeline.options.language
        pipeline = self._pipeline.replace(language=language, to=to, timing="natural")
        pipeline.check(speak=False)

        def work(errand: BackgroundTask) -> Document:
            with received(form.file) as path:
                for _ in errand.paced(sound_within(path, self._limits.request_s)):
                    pass
                return pipeline.run(path, speak=False, cancel=errand)

        return Transcript(await self._traffic.serve(request, work), pipeline.options, form.stress)
