"""What is remembered of a job: its state, and a person's edits until they have been rendered."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from vivavoce.document import Document, Line, Sentence, Speaker
from vivavoce.errors import InputError
from vivavoce.options import Background, Prosody, Subtitles, Timing
from vivavoce.pipeline import Pipeline
from vivavoce.text.edits import revised
from vivavoce.text.marks import make_line

FILES = "files"
"""A job's subfolder: the upload, its document and its dub, as the command line would leave them."""

State = Literal["queued", "running", "done", "failed", "cancelled"]


class Choices(BaseModel):
    """The options that a request may set. None names a file, a model or an address."""

    model_config = ConfigDict(extra="forbid")

    to: str | None = Field(None, description="The target language; without it, a transcript.")
    language: str | None = Field(None, description="The language spoken; detected if absent.")
    prosody: Prosody | None = None
    timing: Timing | None = None
    background: Background | None = None
    subtitles: Subtitles | None = None
    speakers: int | None = Field(None, ge=1, le=26, description="How many people speak.")

    def applied(self, pipeline: Pipeline) -> Pipeline:
        """What is left out stays as the server was started, but for the target."""
        return pipeline.replace(to=self.to, **self.model_dump(exclude={"to"}, exclude_none=True))


class Edit(BaseModel):
    """New values for a sentence, or a speaker's new voice. Applying it twice does no harm."""

    sentence: int | None = None
    source: str | None = None
    target: str | None = None
    speaker: str | None = None
    voice: str | None = None


class JobRecord(BaseModel):
    id: str
    name: str  # as it was uploaded
    options: Choices
    input: str  # these three are paths among the job's files
    recording: str | None
    document: str
    picture: bool  # the recording has one
    formats: list[str]
    state: State = "queued"
    error: str | None = None
    progress: float | None = None  # from 0 to 1, while it runs
    revision: int = 0  # how often its results have been made; 0 until there are any
    edits: list[Edit] = []


def with_edits(document: Document, edits: Iterable[Edit]) -> Document:
    """Only texts change, as in a text editor; `render` brings the rest into line."""
    for edit in edits:
        speakers = dict(document.speakers)
        if edit.speaker and edit.voice:
            speakers[edit.speaker] = replace(
                speakers.get(edit.speaker, Speaker()), voice=edit.voice
            )
        sentences = (_edited(s, edit) if s.id == edit.sentence else s for s in document.sentences)
        document = replace(document, speakers=speakers, sentences=tuple(sentences))
    return document


def restressed(line: Line, stress: dict[int, bool]) -> str:
    """The line's text, with the words at these places stressed or not."""
    words = list(revised(line).words)
    for index, stressed in stress.items():
        if not 0 <= index < len(words):
            raise InputError(f"the sentence has no word {index}")
        words[index] = replace(words[index], emphasis=float(stressed))
    return make_line(words, line.language).text


def _edited(sentence: Sentence, edit: Edit) -> Sentence:
    source, target = sentence.source, sentence.target
    if edit.source is not None:
        source = replace(source, text=edit.source)
    if edit.target is not None and target:
        target = replace(target, text=edit.target)
    return replace(sentence, source=source, target=target, speaker=edit.speaker or sentence.speaker)
