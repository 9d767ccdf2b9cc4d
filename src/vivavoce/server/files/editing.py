"""The endpoints that edit a job. Each answers once the edit is stored; the dub follows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Header, UploadFile
from pydantic import BaseModel, Field

from vivavoce.errors import InputError
from vivavoce.pipeline import Pipeline
from vivavoce.server.fields import Text
from vivavoce.server.files import corrections, segmentation
from vivavoce.server.files.corrections import Correction, Replacement, Side, SpeakerEdit
from vivavoce.server.files.endpoints import To
from vivavoce.server.files.history import WorkingCopy
from vivavoce.server.files.records import JobRecord
from vivavoce.server.files.worker import JobWorker
from vivavoce.server.limits import Limits
from vivavoce.server.storage import received
from vivavoce.text.marks import strip_marks

_KEY = Header(max_length=100, description="A request that repeats a recent key changes nothing.")


@dataclass
class _EditRequest:
    id: str
    to: To = None
    idempotency_key: Annotated[str | None, _KEY] = None


Edit = Annotated[_EditRequest, Depends()]


class Split(BaseModel):
    after: Text = Field(description="The text that stays in the first sentence.")
    side: Side = "source"


class Editing:
    def __init__(self, pipeline: Pipeline, worker: JobWorker, limits: Limits) -> None:
        self._pipeline, self._worker, self._limits = pipeline, worker, limits
        self.router = router = APIRouter(prefix="/v1/jobs/{id}", tags=["Editing"])
        router.patch("/sentences/{sentence}", status_code=202)(self.correct)
        router.delete("/sentences/{sentence}", status_code=202)(self.remove)
        router.post("/sentences/{sentence}/translate", status_code=202)(self.retranslate)
        router.post("/sentences/{sentence}/split", status_code=202)(self.split)
        router.post("/sentences/{sentence}/merge", status_code=202)(self.merge)
        router.patch("/speakers", status_code=202)(self.recast)
        router.post("/replace", status_code=202)(self.replace)
        router.post("/review", status_code=202)(self.review)
        router.post("/undo", status_code=202)(self.undo)
        router.post("/redo", status_code=202)(self.redo)

    def correct(self, edit: Edit, sentence: int, change: Correction) -> JobRecord:
        """Correct a sentence. The job runs again, and speaks only what changed."""
        for text in filter(None, (change.source, change.target)):
            if len(strip_marks(text)) > self._limits.characters:
                raise InputError(f"a sentence has at most {self._limits.characters} characters")
        return self._edit(edit, lambda copy, p: corrections.corrected(copy, sentence, change, p))

    def remove(self, edit: Edit, sentence: int) -> JobRecord:
        """Delete a sentence."""
        return self._edit(edit, lambda copy, _: copy.spliced(sentence))

    def retranslate(self, edit: Edit, sentence: int) -> JobRecord:
        """Translate a sentence again, in place of any wording of a person's."""
        return self._edit(edit, lambda copy, p: corrections.retranslated(copy, sentence, p))

    def split(self, edit: Edit, sentence: int, at: Split) -> JobRecord:
        """Split a sentence in two. The other side is divided by its word links."""
        in_target = at.side == "target"
        return self._edit(
            edit, lambda copy, _: segmentation.split(copy, sentence, at.after, in_target=in_target)
        )

    def merge(self, edit: Edit, sentence: int) -> JobRecord:
        """Merge a sentence with the next."""
        return self._edit(edit, lambda copy, _: segmentation.merged(copy, sentence))

    def recast(self, edit: Edit, change: SpeakerEdit) -> JobRecord:
        """Give a speaker another voice or name."""
        return self._edit(edit, lambda copy, p: corrections.recast(copy, change, p))

    def replace(self, edit: Edit, change: Replacement) -> JobRecord:
        """Replace a text throughout. Nothing is translated again."""
        return self._edit(edit, lambda copy, p: corrections.replaced(copy, change, p))

    def review(self, edit: Edit, file: UploadFile) -> JobRecord:
        """Take in the job's subtitles or review sheet, after a person has corrected them."""
        files = self._worker.results(edit.id, edit.to)
        with received(file) as path:
            return self._edit(edit, lambda copy, p: corrections.with_review(copy, path, files, p))

    def undo(self, edit: Edit) -> JobRecord:
        """Undo the last edit."""
        return self._step(edit, back=True)

    def redo(self, edit: Edit) -> JobRecord:
        """Redo the last edit that was undone."""
        return self._step(edit, back=False)

    def _edit(
        self, edit: Edit, change: Callable[[WorkingCopy, Pipeline], WorkingCopy]
    ) -> JobRecord:
        files = self._worker.results(edit.id, edit.to)
        pipeline = files.pipeline(self._pipeline)
        return self._worker.edit(
            files, edit.idempotency_key, lambda h: h.edit(files, lambda c: change(c, pipeline))
        )

    def _step(self, edit: Edit, *, back: bool) -> JobRecord:
        files = self._worker.results(edit.id, edit.to)
        return self._worker.edit(files, edit.idempotency_key, lambda h: h.step(files, back=back))
