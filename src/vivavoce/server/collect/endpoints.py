"""The endpoints under /v1/collections."""

import secrets
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Form, Query, UploadFile
from fastapi.responses import FileResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.background import BackgroundTask

from vivavoce.audio.blocks import joined
from vivavoce.audio.encode import write_audio
from vivavoce.errors import InputError
from vivavoce.formats.corpus import MANIFESTS, Row
from vivavoce.protocols import RATE
from vivavoce.server.collect.prompts import marked_text, read_prompts
from vivavoce.server.collect.takes import TakeStore, corpus_files, mend_manifest, prompt_of
from vivavoce.server.fields import Text
from vivavoce.server.limits import Limits
from vivavoce.server.refusals import not_found, public
from vivavoce.server.schema import answers
from vivavoce.server.storage import FolderStore, received, safe_name, sound_within
from vivavoce.text.iso639 import LanguageMatch, find_language, language_name, search_languages

_SILENT = 1e-3  # No sample of a working microphone stays below this.
_MOST_PROMPTS = 5000

Name = Annotated[Text, Field(min_length=1, max_length=100)]


class NewCollection(BaseModel):
    """People say each prompt in `language`, translating it if it is in another."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    language: str = Field(max_length=100, description="A code, or a name from ISO 639-3.")
    prompt_language: str | None = Field(None, max_length=100)
    prompts: list[Annotated[Text, Field(min_length=1, max_length=1000)]] = Field(
        min_length=1, max_length=_MOST_PROMPTS
    )


class TakeRecord(BaseModel):
    id: str
    speaker: str | None
    prompt: int


class TakeChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    speaker: Name | None = None
    prompt: int | None = Field(None, ge=0)
    used: Literal[True] | None = Field(None, description="Use it in place of the corpus's take.")


class SpeakerRename(BaseModel):
    model_config = ConfigDict(extra="forbid")

    speaker: str
    name: Name = Field(description="If another speaker has it, the two become one.")


class StoredCollection(BaseModel):
    id: str
    name: Text
    language: str
    prompt_language: str | None = None
    prompts: list[Text]


class Collection(StoredCollection):
    language_name: str
    folder: str = Field(description="The corpus, within the server's data folder.")
    takes: list[TakeRecord] = Field([], description="Those in the corpus.")
    spares: list[TakeRecord] = Field([], description="Those that another take has replaced.")
    error: str | None = Field(None, description="Why its manifest cannot be read.")


class Collections:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._store, self._limits = FolderStore(folder, "collection", StoredCollection), limits
        self._lock = threading.Lock()
        for manifest in folder.glob(f"*/{MANIFESTS[0]}"):
            mend_manifest(manifest)
        self.router = router = APIRouter(prefix="/v1/collections", tags=["Collections"])
        router.post("", status_code=201)(self.create)
        router.get("")(self.all)
        router.get("/languages")(self.find_languages)
        router.post("/prompts")(self.parse_prompts)
        router.get("/{id}")(self.one)
        router.delete("/{id}", status_code=204)(self.delete)
        router.post("/{id}/takes")(self.record)
        take, wav, archive = "/{id}/takes/{take}", answers("audio/wav"), answers("application/zip")
        router.get(take, response_class=FileResponse, responses=wav)(self.listen)
        router.patch(take)(self.change_take)
        router.delete(take, status_code=204)(self.delete_take)
        router.patch("/{id}/speakers", status_code=204)(self.rename_speaker)
        router.delete("/{id}/speakers", status_code=204)(self.delete_speaker)
        router.get("/{id}/zip", response_class=FileResponse, responses=archive)(self.download)

    def find_languages(self, name: Annotated[str, Query(max_length=100)]) -> list[LanguageMatch]:
        """The languages of ISO 639-3 whose name or code is like this, the likeliest first."""
        return search_languages(name)

    def parse_prompts(self, file: UploadFile) -> list[str]:
        """The prompts in a text file, a CSV or a workbook. Nothing is stored."""
        with received(file) as path:
            prompts = read_prompts(path)
        if len(prompts) > _MOST_PROMPTS:
            raise InputError(f"{len(prompts):,} prompts are over the limit of {_MOST_PROMPTS:,}")
        return prompts

    def create(self, plan: NewCollection) -> Collection:
        """Begin a collection of recordings."""
        plan.language = find_language(plan.language)
        plan.prompt_language = find_language(plan.prompt_language or plan.language)
        id = self._store.new_id()
        self._store.save(id, StoredCollection(**dict(plan), id=id))
        return self.one(id)

    def all(self) -> list[Collection]:
        """Every collection, the newest first."""
        return [self._described(stored) for stored in self._store.all()]

    def one(self, id: str) -> Collection:
        """A collection's prompts and takes. Its `folder` is a corpus."""
        return self._described(self._store.load(id))

    def delete(self, id: str) -> None:
        """Delete a collection with all its recordings."""
        with self._lock:
            shutil.rmtree(self._store.folder(id))

    def record(
        self,
        id: str,
        file: UploadFile,
        prompt: Annotated[int, Form(ge=0, description="Its place in the list, from 0.")],
        speaker: Annotated[Text, Form(min_length=1, max_length=100)],
        take: Annotated[
            str | None,
            Form(pattern="^[0-9a-f]{16}$", description="An id, with which it can be sent twice."),
        ] = None,
    ) -> TakeRecord:
        """Keep a take. That speaker's earlier take of the prompt becomes a spare."""
        stored, take = self._store.load(id), take or secrets.token_hex(8)
        row = _with_prompt(Row(id=take, language=stored.language), stored, prompt)
        with received(file) as path:
            samples = joined(sound_within(path, self._limits.take_s))
        if np.abs(samples).max(initial=0) < _SILENT:
            raise InputError("the recording is silent; check the microphone")
        with self._editing(id) as takes:
            if take not in takes:
                write_audio(audio := takes.audio / f"{take}.wav", samples, RATE)
                takes.use(replace(row, audio=audio, speaker=takes.speaker(speaker)))
            return _record(takes.get(take))

    def listen(self, id: str, take: str) -> FileResponse:
        """A take, as WAV."""
        for path in self._store.folder(id).glob("audio/*.wav"):
            if path.stem == take:
                return FileResponse(path, media_type="audio/wav")
        raise not_found("there is no such take")

    def change_take(self, id: str, take: str, change: TakeChange) -> TakeRecord:
        """Move a take to another speaker or prompt. If that has a take, this one is its spare."""
        with self._editing(id) as takes:
            moved = row = takes.get(take)
            if change.speaker:
                moved = replace(moved, speaker=takes.speaker(change.speaker))
            if change.prompt not in (None, prompt_of(row)):
                moved = _with_prompt(moved, self._store.load(id), change.prompt or 0)
            takes.move([row], lambda _: moved)
            if change.used:
                takes.use(moved)
        return _record(moved)

    def delete_take(self, id: str, take: str) -> None:
        """Delete a take for good. Its latest spare, if any, goes into the corpus."""
        with self._editing(id) as takes:
            takes.delete([takes.get(take)])

    def rename_speaker(self, id: str, change: SpeakerRename) -> None:
        """Give all of a speaker's takes another name."""
        with self._editing(id) as takes:
            rows = _said_by(change.speaker, takes)
            name = takes.speaker(change.name, besides=change.speaker)
            takes.move(rows, lambda row: replace(row, speaker=name))

    def delete_speaker(self, id: str, speaker: str) -> None:
        """Delete all of a speaker's takes for good."""
        with self._editing(id) as takes:
            takes.delete(_said_by(speaker, takes))

    def download(self, id: str) -> FileResponse:
        """The corpus as a ZIP file, without the spares."""
        folder, name = self._store.folder(id), safe_name(f"{self._store.load(id).name}.zip")
        scratch = tempfile.TemporaryDirectory()
        path = Path(scratch.name, name)
        with self._lock, zipfile.ZipFile(path, "w") as archive:
            for file in corpus_files(folder):
                archive.write(file, file.relative_to(folder))
        return FileResponse(
            path,
            filename=name,
            media_type="application/zip",
            background=BackgroundTask(scratch.cleanup),
        )

    def _described(self, stored: StoredCollection) -> Collection:
        folder, name = f"{self._store.root.name}/{stored.id}", language_name(stored.language)
        found = Collection(**dict(stored), language_name=name, folder=folder)
        try:
            with self._lock:
                takes = TakeStore(self._store.root / stored.id)
            found.takes = list(map(_record, takes.used.values()))
            found.spares = list(map(_record, takes.spares.values()))
        except InputError as error:  # A person may have edited it.
            found.error = public(str(error))
        return found

    @contextmanager
    def _editing(self, id: str) -> Iterator[TakeStore]:
        with self._lock:
            yield (takes := TakeStore(self._store.folder(id)))
            takes.save()


def _with_prompt(row: Row, stored: StoredCollection, prompt: int) -> Row:
    """A prompt that is read aloud is the take's text, and any other its translation."""
    if prompt >= len(stored.prompts):
        raise not_found(f"there is no prompt {prompt}", "prompt")
    language = stored.prompt_language or stored.language
    text = marked_text(stored.prompts[prompt], language)
    row = replace(row, extra={**row.extra, "prompt": prompt})
    if language == stored.language:
        return replace(row, text=text)
    return replace(row, translations={**row.translations, language: text})


def _said_by(speaker: str, takes: TakeStore) -> list[Row]:
    if rows := [row for row in takes.all() if row.speaker == speaker]:
        return rows
    raise not_found("there is no such speaker", "speaker")


def _record(row: Row) -> TakeRecord:
    return TakeRecord(id=row.id, speaker=row.speaker, prompt=prompt_of(row))
