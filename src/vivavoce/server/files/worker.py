"""Works on jobs in the background. All that matters is on disk, so a restart loses nothing."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from vivavoce.audio.encode import write_audio
from vivavoce.document import Document
from vivavoce.errors import CancelledError
from vivavoce.formats.document import read_document
from vivavoce.jobs import plan
from vivavoce.jobs.job import run_job
from vivavoce.jobs.outputs import Outputs, read_dub
from vivavoce.jobs.render import render, save_edits
from vivavoce.pipeline import Pipeline
from vivavoce.progress import Progress
from vivavoce.protocols import RATE
from vivavoce.server.files.records import FILES, Edit, JobRecord, with_edits
from vivavoce.server.limits import Limits
from vivavoce.server.priority import CancelToken, PriorityGate
from vivavoce.server.refusals import RefusalError, not_found, refusal
from vivavoce.server.storage import FolderStore, sound_within

_SOURCE = "source.wav"  # A browser may not play the original, or seek in it exactly.
_EXPORTS = "exports"
_POLL_S = 0.05


class JobWorker:
    def __init__(
        self, pipeline: Pipeline, folder: Path, gate: PriorityGate, limits: Limits
    ) -> None:
        self.shelf = FolderStore(folder, "job", JobRecord)
        self.in_hand: dict[str, CancelToken] = {}
        self._pipeline, self._gate, self._limits = pipeline, gate, limits
        self._progress: dict[str, float] = {}
        self._records = threading.RLock()
        self._files: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        # A correction does not wait behind someone's lecture.
        self._new, self._edited = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def open(self) -> None:
        """Go on from where the last server stopped."""
        for upload in self.shelf.root.glob(".*.part"):  # It was killed while it took this in.
            shutil.rmtree(upload, ignore_errors=True)
        for job in reversed(self.shelf.all()):
            if job.state in ("queued", "running"):
                self.submit(job.id)

    def close(self) -> None:
        """Stop, and leave the jobs in hand for the next start."""
        for cancel in list(self.in_hand.values()):
            cancel.set()
        for pool in (self._new, self._edited):
            pool.shutdown(cancel_futures=True)

    def job(self, id: str) -> JobRecord:
        with self._records:
            return self._with_progress(self.shelf.load(id))

    def jobs(self) -> list[JobRecord]:
        with self._records:
            return list(map(self._with_progress, self.shelf.all()))

    def document(self, id: str) -> Document:
        """With every edit so far, rendered or not."""
        with self._records:
            job = self._ready(id)
            return with_edits(read_document(self._path(id, FILES, job.document)), job.edits)

    def sounds(self, id: str) -> dict[str, Path]:
        """Those that the job has, of its source, its target and the upload itself."""
        job = self.job(id)
        paths = {
            "source": self._path(id, _SOURCE),
            "target": self._path(id, FILES, job.document).with_suffix(".wav"),
            "upload": self._path(id, FILES, job.recording or ""),
        }
        if not job.options.to:  # That name may be the upload's.
            del paths["target"]
        return {side: path for side, path in paths.items() if path.is_file()}

    def submit(self, id: str, edit: Edit | None = None) -> JobRecord:
        with self._changing(id) as job:
            job.edits += [edit] if edit else []
            job.state, job.error = "queued", None
            cancel = self.in_hand.setdefault(id, CancelToken(self._gate))
        (self._edited if job.revision else self._new).submit(self._work, id, cancel)
        return job

    def cancel(self, id: str) -> JobRecord:
        with self._changing(id) as job:
            if cancel := self.in_hand.pop(id, None):
                cancel.set()
                job.state = "cancelled"
        return job

    def delete(self, id: str) -> None:
        self.cancel(id)
        with self._files[id], self._records:
            shutil.rmtree(self.shelf.folder(id))
            del self._files[id]

    def export(self, id: str, format: str, cancel: CancelToken) -> Path:
        """The result in one format, once every edit has been rendered."""
        formats = {name.lower(): name for name in self.job(id).formats}
        if not (kind := formats.get(format.lower())):
            raise not_found(f"the formats are {', '.join(formats.values())}", "format")
        with self._records:
            if self._ready(id).state == "cancelled":
                self.submit(id)
        while id in self.in_hand and not cancel.wait(_POLL_S):
            pass
        cancel.checkpoint()
        with self._files[id]:
            if (job := self.job(id)).state in ("failed", "cancelled"):
                raise RefusalError(409, "not_ready", job.error or "the job was cancelled")
            document = self._path(id, FILES, job.document)
            if kind in ("json", "wav"):
                return document.with_suffix(f".{kind}")
            options, sounds = job.options.applied(self._pipeline).options, self.sounds(id)
            wanted = plan.Job(document, self._path(id, _EXPORTS, document.stem), (kind,), recipe="")
            outputs = Outputs.of(wanted, sounds.get("upload"), options)
            [path] = outputs.paths
            if not path.exists():
                dub = read_dub(sounds.get("target"))
                paced = dub._replace(blocks=cancel.paced(dub.blocks))
                outputs.write(path, read_document(document), paced)
            return path

    def _work(self, id: str, cancel: CancelToken) -> None:
        with self._files[id], suppress(RefusalError):  # It may have been deleted.
            problem = None
            try:
                with self._changing(id) as job:
                    if cancel.cancelled or job.state != "queued":
                        return
                    job.state = "running"
                self._update(job, cancel)
            except CancelledError:
                return
            except Exception as error:  # noqa: BLE001  The job must not be left running for ever.
                problem = str(refusal(error))
            finally:
                self._progress.pop(id, None)
            with self._changing(id) as job:
                job.revision += not problem
                if job.state == "running":  # and was not edited or cancelled meanwhile
                    job.state, job.error = "failed" if problem else "done", problem
                    del self.in_hand[id]

    def _update(self, job: JobRecord, cancel: CancelToken) -> None:
        """Make the job's document and dub, or bring them up to date."""

        def report(step: Progress) -> None:
            if step.unit != "bytes" and step.total:
                self._progress[job.id] = min(1.0, step.done / step.total)

        files, source = self._path(job.id, FILES), self._path(job.id, _SOURCE)
        pipeline = job.options.applied(self._pipeline).replace(report=report)
        formats = ["json", "wav"] if job.options.to else ["json"]
        cancel.checkpoint()
        if job.recording and not source.exists():
            sound = sound_within(files / job.recording, self._limits.job_s)
            write_audio(source, cancel.paced(sound), RATE)
        if job.revision or job.input == job.document:
            document = files / job.document
            with self._changing(job.id) as job:
                save_edits(document, with_edits(read_document(document), job.edits))
                job.edits = []
            shutil.rmtree(self._path(job.id, _EXPORTS), ignore_errors=True)
            render(document, pipeline, formats, cancel=cancel)
        else:
            [planned] = plan.plan_jobs([files / job.input], files, pipeline.options, formats)
            run_job(pipeline, planned, cancel)

    def _path(self, id: str, *parts: str) -> Path:
        return self.shelf.folder(id).joinpath(*parts)

    def _with_progress(self, job: JobRecord) -> JobRecord:
        return job.model_copy(update={"progress": self._progress.get(job.id)})

    def _ready(self, id: str) -> JobRecord:
        if not (job := self.job(id)).revision:
            raise RefusalError(409, "not_ready", f"the job has no result yet: it is {job.state}")
        return job

    @contextmanager
    def _changing(self, id: str) -> Iterator[JobRecord]:
        with self._records:
            job = self.shelf.load(id)
            yield job
            self.shelf.save(id, job)
