"""A document's edits: stored at once, written into it by the next render, and undoable.

An edit is stored as a patch, which holds whole sentences. So it can be applied twice, and to the
document as it was before a render or as it is after it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from vivavoce.document import Cue, Document, Layout, Sentence
from vivavoce.files import read_text, write_text
from vivavoce.formats.document import from_data, read_document, to_data
from vivavoce.server.files.records import JobFiles
from vivavoce.server.refusals import RefusalError, not_found

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 200  # steps to undo, and keys of requests


class Review(BaseModel):
    """What the editor knows of a sentence, and its document does not."""

    model_config = ConfigDict(frozen=True)

    written: bool = False  # A person wrote its last side, so no model may replace that unasked.
    checked: bool = False
    note: str | None = None


@dataclass(frozen=True, slots=True)
class WorkingCopy:
    document: Document
    reviews: Mapping[int, Review]
    recording: Path | None = None

    def index(self, id: int) -> int:
        for index, sentence in enumerate(self.document.sentences):
            if sentence.id == id:
                return index
        raise not_found(f"there is no sentence {id}")

    def sentence(self, id: int) -> Sentence:
        return self.document.sentences[self.index(id)]

    def review(self, id: int) -> Review:
        return self.reviews.get(id, Review())

    def spliced(self, id: int, *new: tuple[Sentence, Review]) -> Self:
        """With these sentences in the place of one."""
        old, at = self.document.sentences, self.index(id)
        sentences = (*old[:at], *(sentence for sentence, _ in new), *old[at + 1 :])
        reviews = _updated(self.reviews, {id: None, **{s.id: review for s, review in new}})
        return replace(self, document=replace(self.document, sentences=sentences), reviews=reviews)


class Patch(BaseModel):
    """New values by id or name, in the document's JSON. None removes one."""

    sentences: dict[int, dict[str, Any] | None] = {}
    speakers: dict[str, dict[str, Any] | None] = {}
    reviews: dict[int, Review | None] = {}
    cues: dict[int, dict[str, Any] | None] = {}  # of the layout, by their places
    header: str | None = None  # of the layout
    order: list[int] | None = None

    @classmethod
    def between(cls, old: WorkingCopy, new: WorkingCopy) -> Self:
        before, after = ({s.id: s for s in copy.document.sentences} for copy in (old, new))
        return cls(
            sentences=to_data(_changes(before, after)),
            speakers=to_data(_changes(old.document.speakers, new.document.speakers)),
            reviews=_changes(old.reviews, new.reviews),
            cues=to_data(_changes(_cues(old.document), _cues(new.document))),
            header=None
            if _header(old.document) == _header(new.document)
            else _header(new.document),
            order=None if list(before) == list(after) else list(after),
        )

    def applied(self, document: Document) -> Document:
        """Raises `InputError` for a sentence that a document's reader would refuse."""
        data = [sentence for sentence in self.sentences.values() if sentence]
        cast = {name: speaker for name, speaker in self.speakers.items() if speaker is not None}
        given = {place: cue for place, cue in self.cues.items() if cue}
        parts = {"speakers": cast, "sentences": data, "layout": {"cues": list(given.values())}}
        new = from_data(parts, "the edit")
        if self.cues or self.header is not None:
            read = dict(zip(given, _cues(new).values(), strict=True))
            placed = _updated(_cues(document), {**dict.fromkeys(self.cues), **read})
            cues = tuple(placed[place] for place in sorted(placed))
            header = _header(document) if self.header is None else self.header
            document = replace(document, layout=Layout(cues, header) if cues else None)
        by_id = {s.id: s for s in (*document.sentences, *new.sentences)}
        order = by_id if self.order is None else self.order
        return replace(
            document,
            speakers=_updated(document.speakers, {**dict.fromkeys(self.speakers), **new.speakers}),
            sentences=tuple(by_id[id] for id in order if id in by_id),
        )


class History(BaseModel):
    pending: list[Patch] = []  # not yet in the document's file
    reviews: dict[int, Review] = {}
    undo: list[Patch] = []
    redo: list[Patch] = []
    keys: list[str] = []  # of the latest requests, which a client may send again

    @classmethod
    def load(cls, files: JobFiles) -> Self:
        return cls.model_validate_json(read_text(files.history) if files.history.exists() else "{}")

    def save(self, files: JobFiles) -> None:
        del self.undo[:-_REMEMBERED], self.keys[:-_REMEMBERED]
        write_text(files.history, self.model_dump_json(exclude_defaults=True))

    def working_copy(self, files: JobFiles) -> WorkingCopy:
        facts = files.document.stat()
        document = _parsed(files.document, (facts.st_ino, facts.st_mtime_ns, facts.st_size))
        for patch in self.pending:
            document = patch.applied(document)
        return WorkingCopy(document, self.reviews, files.upload)

    def edit(self, files: JobFiles, change: Callable[[WorkingCopy], WorkingCopy]) -> None:
        old = self.working_copy(files)
        if (patch := Patch.between(old, change(old))) != Patch():
            self.undo.append(self._apply(old, patch))
            self.redo = []

    def step(self, files: JobFiles, *, back: bool) -> None:
        """Undo the last edit, or redo the last that was undone."""
        taken, given = (self.undo, self.redo) if back else (self.redo, self.undo)
        if not taken:
            raise RefusalError(409, "no_step", f"there is nothing to {'undo' if back else 'redo'}")
        given.append(self._apply(self.working_copy(files), taken.pop()))

    def earlier(self) -> list[Sentence]:
        """The sentences as they were before each edit that can be undone."""
        data = (sentence for patch in self.undo for sentence in patch.sentences.values())
        return [from_data({"sentences": [one]}, "an edit").sentences[0] for one in data if one]

    def _apply(self, old: WorkingCopy, patch: Patch) -> Patch:
        """Returns the patch that undoes it."""
        self.reviews = _updated(old.reviews, patch.reviews)
        new = WorkingCopy(patch.applied(old.document), self.reviews)
        if patch.model_copy(update={"reviews": {}}) != Patch():  # A tick needs no render.
            self.pending.append(patch)
        return Patch.between(new, old)


@lru_cache(4)
def _parsed(path: Path, _version: object) -> Document:
    return read_document(path)


def _cues(document: Document) -> dict[int, Cue]:
    return dict(enumerate(document.layout.cues if document.layout else ()))


def _header(document: Document) -> str:
    return document.layout.header if document.layout else ""


def _changes(old: Mapping[K, V], new: Mapping[K, V]) -> dict[K, V | None]:
    return {key: new.get(key) for key in {**new, **old} if old.get(key) != new.get(key)}


def _updated(old: Mapping[K, V], changes: Mapping[K, V | None]) -> dict[K, V]:
    return {key: value for key, value in {**old, **changes}.items() if value is not None}
