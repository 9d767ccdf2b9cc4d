"""What is stored of a job beside its files: its options and its state."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field

from vivavoce.audio.video import CONTAINERS
from vivavoce.jobs.plan import BURNED, FORMATS, SOUNDING, SUBTITLED, VIDEO
from vivavoce.jobs.receipt import Receipt, restored_values
from vivavoce.options import (
    STYLES,
    Background,
    Denoise,
    Loudness,
    Prosody,
    Quality,
    Subtitles,
    Timing,
)
from vivavoce.pipeline import Pipeline
from vivavoce.server.fields import Text
from vivavoce.server.refusals import not_found

FILES = "files"
"""A job's subfolder: the upload, its document and its dub, as the command line would leave them."""

State = Literal["queued", "running", "done", "failed", "cancelled"]


class OutputOptions(BaseModel):
    """The options that can be changed once a job is done. Null is the server's own choice."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    prosody: Prosody | None = None
    timing: Timing | None = None
    background: Background | None = None
    loudness: Loudness | None = Field(default=None, description="A number is LUFS.")
    subtitles: Subtitles | None = None
    style: Literal[STYLES] | None = None  # type: ignore[valid-type]


class JobOptions(OutputOptions):
    """The options that a request may set. None names a file, a model or an address."""

    to: str | None = Field(
        default=None, description="One or more languages, as fr,de; or a transcript."
    )
    language: str | None = Field(
        default=None, description="The language spoken; detected if absent."
    )
    quality: Quality | None = None
    denoise: Denoise | None = None
    speakers: int | None = Field(default=None, ge=1, le=26, description="How many people speak.")
    prompt: Text | None = Field(
        default=None, max_length=10_000, description="Names that may be said."
    )
    track: int | None = Field(
        default=None, ge=1, description="Of a file with several sound tracks."
    )
    start: float | None = Field(default=None, ge=0, description="In seconds, for an excerpt.")
    end: float | None = Field(default=None, gt=0)

    @classmethod
    def of(cls, made: Receipt) -> Self:
        """Those of a document's options that a request could have set."""
        options = cls()
        for name, value in restored_values(made).items():
            with suppress(ValidationError):
                options = cls(**options.model_dump() | {name: value})
        return options


class JobRecord(BaseModel):
    id: str
    name: Text = Field(description="Of the file, as it was uploaded.")
    options: JobOptions
    attachments: dict[str, str] = Field(
        default={}, description="Other uploads, by the option they serve."
    )
    input: str  # these, and the attachments, are paths among the job's files
    recording: str | None
    document: str
    picture: bool = Field(description="Whether the recording has one.")
    state: State = "queued"
    error: str | None = None
    progress: float | None = Field(default=None, description="From 0 to 1, while it runs.")
    revision: int = Field(default=0, description="How often its results have been made.")
    version: int = Field(default=0, description="How often it has been edited.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def formats(self) -> list[str]:
        absent = {*CONTAINERS} if self.options.to else {*SOUNDING}
        if not self.options.to and self.input.lower().endswith(".txt"):  # It has no times.
            absent |= {*SUBTITLED}
        if not self.picture:
            absent |= {VIDEO, BURNED}
        return [name for name in FORMATS if name not in absent]

    @property
    def targets(self) -> list[str]:
        return self.options.to.split(",") if self.options.to else []

    def pipeline(self, usual: Pipeline, folder: Path) -> Pipeline:
        """The server's pipeline with the job's options. The target is always the job's own."""
        chosen: dict[str, Any] = self.options.model_dump(exclude_none=True)
        chosen |= {option: folder / FILES / path for option, path in self.attachments.items()}
        chosen["to"] = self.options.to
        return usual.replace(**chosen)


@dataclass(frozen=True, slots=True)
class JobFiles:
    """Where a job keeps its transcript, or its translation into the language `to`."""

    job: JobRecord
    folder: Path
    to: str | None

    def __post_init__(self) -> None:
        if self.to and self.to not in self.job.targets:
            raise not_found("the job has no translation into that language", "to")

    @property
    def document(self) -> Path:
        first = self.folder / FILES / self.job.document
        if self.to in (None, *self.job.targets[:1]):
            return first
        return first.with_suffix("").with_suffix(f".{self.to}.json")

    @property
    def history(self) -> Path:
        return self.folder / f"history.{self.to or 'transcript'}.json"

    @property
    def exports(self) -> Path:
        """Two targets may give a file the same name, such as their original's subtitles."""
        return self.folder / "exports" / (self.to or "")

    @property
    def upload(self) -> Path | None:
        return self.folder / FILES / self.job.recording if self.job.recording else None

    @property
    def source(self) -> Path | None:
        """The recording as WAV. A browser may not play the upload, or seek in it exactly."""
        return self.upload and self.folder / "source.wav"

    @property
    def dub(self) -> Path | None:
        return self.document.with_suffix(".wav") if self.to else None

    def pipeline(self, usual: Pipeline) -> Pipeline:
        return self.job.pipeline(usual, self.folder).replace(to=self.to)
