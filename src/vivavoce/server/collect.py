"""Collecting recordings against prompts, into corpora that `train` reads as they are."""

import hashlib
import json
import shutil
import tempfile
import threading
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.background import BackgroundTask

from vivavoce.audio.blocks import joined
from vivavoce.audio.encode import write_audio
from vivavoce.errors import InputError
from vivavoce.files import parse_json, read_text, write_text
from vivavoce.formats.corpus import MANIFESTS, Row, read_corpus, write_corpus
from vivavoce.protocols import RATE
from vivavoce.server.fields import Text, cleaned
from vivavoce.server.limits import Limits
from vivavoce.server.refusals import not_found, public
from vivavoce.server.schema import answers
from vivavoce.server.storage import FolderStore, received, safe_name, sound_within
from vivavoce.text.languages import normalize
from vivavoce.text.marks import strip_marks

_SILENT = 1e-3  # No sample of a working microphone stays below this.


class Plan(BaseModel):
    """People say each prompt in `language`, translating it if it is in another."""

    model_config = ConfigDict(extra="forbid")

    name: Text = Field(min_length=1, max_length=100)
    language: str = Field(max_length=40)
    prompt_language: str | None = Field(None, max_length=40)
    prompts: list[Annotated[Text, Field(min_length=1, max_length=1000)]] = Field(
        min_length=1, max_length=5000
    )


@dataclass(frozen=True, slots=True)
class Take:
    id: str
    speaker: str | None
    prompt: int


class _Stored(BaseModel):
    id: str
    name: Text
    language: str
    prompt_language: str | None = None
    prompts: list[Text]


class Collection(_Stored):
    folder: str = Field(description="The corpus, within the server's data folder.")
    takes: list[Take] = []
    error: str | None = Field(None, description="Why its manifest cannot be read.")


class Collections:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._shelf, self._limits = FolderStore(folder, "collection", _Stored), limits
        self._lock = threading.Lock()
        for manifest in folder.glob(f"*/{MANIFESTS[0]}"):
            _mend(manifest)
        self.router = router = APIRouter(prefix="/v1/collections", tags=["Collections"])
        router.post("", status_code=201)(self.create)
        router.get("")(self.all)
        router.get("/{id}")(self.one)
        router.delete("/{id}", status_code=204)(self.delete)
        router.post("/{id}/takes")(self.record)
        router.get(
            "/{id}/takes/{take}", response_class=FileResponse, responses=answers("audio/wav")
        )(self.listen)
        router.get("/{id}/zip", response_class=FileResponse, responses=answers("application/zip"))(
            self.download
        )

    def create(self, plan: Plan) -> Collection:
        """Begin a collection of recordings."""
        plan.language = normalize(plan.language)
        plan.prompt_language = normalize(plan.prompt_language or plan.language)
        for prompt in plan.prompts:
            strip_marks(prompt)
        id = self._shelf.new_id()
        self._shelf.save(id, _Stored(**dict(plan), id=id))
        return self.one(id)

    def all(self) -> list[Collection]:
        """Every collection, the newest first."""
        return [self.one(stored.id) for stored in self._shelf.all()]

    def one(self, id: str) -> Collection:
        """A collection's prompts and takes. Its `folder` is a corpus."""
        found = Collection(**dict(self._shelf.load(id)), folder=f"{self._shelf.root.name}/{id}")
        try:
            found.takes = [Take(r.id, r.speaker, r.extra.get("prompt", -1)) for r in self._rows(id)]
        except InputError as error:  # A person may have edited it.
            found.error = public(str(error))
        return found

    def delete(self, id: str) -> None:
        """Delete a collection with all its recordings."""
        with self._lock:
            shutil.rmtree(self._shelf.folder(id))

    def record(
        self,
        id: str,
        file: UploadFile,
        prompt: Annotated[int, Form(ge=0, description="Its place in the list, from 0.")],
        speaker: Annotated[Text, Form(min_length=1, max_length=100)],
    ) -> Take:
        """Keep a take, in place of that speaker's earlier one of the prompt."""
        plan, folder = self._shelf.load(id), self._shelf.folder(id)
        if prompt >= len(plan.prompts):
            raise not_found(f"there is no prompt {prompt}", "prompt")
        with received(file) as path:
            samples = joined(sound_within(path, self._limits.take_s))
        if np.abs(samples).max(initial=0) < _SILENT:
            raise InputError("the recording is silent; check the microphone")
        name = f"{hashlib.sha256(speaker.encode()).hexdigest()[:8]}-{prompt + 1:04}"
        text, read = plan.prompts[prompt], plan.prompt_language in (None, plan.language)
        audio = folder / "audio" / f"{name}.wav"
        row = Row(
            id=name,
            audio=audio,
            language=plan.language,
            speaker=speaker,
            text=text if read else "",
            translations={} if read else {str(plan.prompt_language): text},
            extra={"prompt": prompt},
        )
        with self._lock:
            rows = {row.id: row for row in self._rows(id)} | {name: row}
            write_audio(audio, samples, RATE)
            write_corpus(folder / MANIFESTS[0], rows.values())
        return Take(name, speaker, prompt)

    def listen(self, id: str, take: str) -> FileResponse:
        """A take, as WAV."""
        for path in self._shelf.folder(id).glob("audio/*.wav"):
            if path.stem == take:
                return FileResponse(path, media_type="audio/wav")
        raise not_found("there is no such take")

    def download(self, id: str) -> FileResponse:
        """The corpus as a ZIP file."""
        folder, name = self._shelf.folder(id), safe_name(f"{self._shelf.load(id).name}.zip")
        scratch = tempfile.TemporaryDirectory()
        path = Path(scratch.name, name)
        with self._lock, zipfile.ZipFile(path, "w") as archive:
            for file in [*folder.glob(MANIFESTS[0]), *sorted(folder.glob("audio/*.wav"))]:
                archive.write(file, file.relative_to(folder))
        return FileResponse(
            path,
            filename=name,
            media_type="application/zip",
            background=BackgroundTask(scratch.cleanup),
        )

    def _rows(self, id: str) -> list[Row]:
        path = self._shelf.folder(id) / MANIFESTS[0]
        return read_corpus(path) if path.exists() else []


def _mend(manifest: Path) -> None:
    """Take out the control characters that version 0.1.0 let into prompts and names."""
    with suppress(InputError, ValueError):  # Other damage is reported when it is read.
        rows = [parse_json(line) for line in read_text(manifest).split("\n") if line]
        if (clean := cleaned(rows)) != rows:
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in clean)
            write_text(manifest, "".join(lines))
