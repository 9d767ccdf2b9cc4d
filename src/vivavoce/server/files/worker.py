"""Works on jobs in the background. All that matters is on disk, so a restart loses nothing."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from vivavoce.errors import CancelledError
from vivavoce.pipeline import Pipeline
from vivavoce.progress import Progress
from vivavoce.server.files import outputs
from vivavoce.server.files.history import History
from vivavoce.server.files.migration import migrate
from vivavoce.server.files.records import JobFiles, JobRecord, OutputOptions
from vivavoce.server.limits import Limits
from vivavoce.server.priority import CancelToken, PriorityGate
from vivavoce.server.refusals import RefusalError, not_found, refusal
from vivavoce.server.storage import FolderStore

_POLL_S = 0.05


class JobWorker:
    def __init__(self, pipeline: Pipeline, folder: Path, gate: PriorityGate, limits: Limits):
        self.store = FolderStore(folder, "job", JobRecord)
        self.active: dict[str, CancelToken] = {}  # the jobs that are queued or running
        self._pipeline, self._gate, self._limits = pipeline, gate, limits
        self._progress: dict[str, float] = {}
        # Taken in this order: a job's output files, its edits, and all records.
        self._output_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._edit_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._records = threading.RLock()
        # A correction does not wait behind someone's lecture.
        self._new, self._edited = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def open(self) -> None:
        """Go on from where the last server stopped."""
        for upload in self.store.root.glob(".*.part"):  # It was killed while it took this in.
            shutil.rmtree(upload, ignore_errors=True)
        for record in self.store.root.glob("*/job.json"):
            migrate(record)
        for job in reversed(self.store.all()):
            if job.state in ("queued", "running"):
                self.submit(job.id)

    def close(self) -> None:
        """Stop, and leave the active jobs for the next start."""
        for cancel in list(self.active.values()):
            cancel.set()
        for pool in (self._new, self._edited):
            pool.shutdown(cancel_futures=True)

    def job(self, id: str) -> JobRecord:
        with self._records:
            return self._with_progress(self.store.load(id))

    def jobs(self) -> list[JobRecord]:
        with self._records:
            return list(map(self._with_progress, self.store.all()))

    def results(self, id: str, to: str | None) -> JobFiles:
        """The files of a job that has finished once; by default those of its first target."""
        if not (job := self.job(id)).revision:
            raise RefusalError(409, "not_ready", f"the job has no result yet: it is {job.state}")
        return JobFiles(job, self.store.folder(id), to or next(iter(job.targets), None))

    def submit(self, id: str) -> JobRecord:
        with self._changing(id) as job:
            job.state, job.error = "queued", None
            cancel = self.active.setdefault(id, CancelToken(self._gate))
        (self._edited if job.revision else self._new).submit(self._work, id, cancel)
        return job

    def edit(
        self, files: JobFiles, key: str | None, change: Callable[[History], None]
    ) -> JobRecord:
        """One at a time, each starting from the result of the last."""
        id = files.job.id
        with self._edit_locks[id]:
            self.job(id)  # It may have been deleted meanwhile.
            history = History.load(files)
            under_way = len(history.pending) if id in self.active else 0
            if key not in history.keys:
                change(history)
                history.keys += [key] if key else []
                history.save(files)
            with self._changing(id) as job:
                job.version += 1
            return self.submit(id) if len(history.pending) > under_way else job

    def set_options(self, id: str, changes: OutputOptions) -> JobRecord:
        given = changes.model_dump(exclude_unset=True)
        with self._changing(id) as job:
            job.options = job.options.model_copy(update=given)
            job.attachments = {k: path for k, path in job.attachments.items() if k not in given}
            job.pipeline(self._pipeline, self.store.folder(id))  # It refuses what cannot be.
            job.version += 1
        return self.submit(id)

    def cancel(self, id: str) -> JobRecord:
        with self._changing(id) as job:
            if cancel := self.active.pop(id, None):
                cancel.set()
                job.state = "cancelled"
        return job

    def delete(self, id: str) -> None:
        self.cancel(id)
        with self._output_locks[id], self._edit_locks[id], self._records:
            shutil.rmtree(self.store.folder(id))
            self.active.pop(id, None)
            del self._output_locks[id], self._edit_locks[id]

    def export(self, id: str, to: str | None, format: str, cancel: CancelToken) -> Path:
        """The result in one format, once every edit has been rendered."""
        formats = {name.lower(): name for name in self.job(id).formats}
        if not (kind := formats.get(format.lower())):
            raise not_found(f"the formats are {', '.join(formats.values())}", "format")
        files = self.results(id, to)
        if id not in self.active and (files.job.state != "done" or History.load(files).pending):
            self.submit(id)
        while id in self.active and not cancel.wait(_POLL_S):
            pass
        cancel.checkpoint()
        with self._output_locks[id]:
            if (job := self.job(id)).state in ("failed", "cancelled"):
                raise RefusalError(409, "not_ready", job.error or "the job was cancelled")
            return outputs.export(self.results(id, to), kind, self._pipeline, cancel)

    @contextmanager
    def _changing(self, id: str) -> Iterator[JobRecord]:
        with self._records:
            job = self.store.load(id)
            yield job
            self.store.save(id, job)

    def _work(self, id: str, cancel: CancelToken) -> None:
        with self._output_locks[id], suppress(RefusalError):  # It may have been deleted.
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
                    del self.active[id]

    def _update(self, job: JobRecord, cancel: CancelToken) -> None:
        """Make the job's documents and dubs, or bring them up to date."""

        def report(step: Progress) -> None:
            if step.unit != "bytes" and step.total:
                self._progress[job.id] = min(1.0, step.done / step.total)

        folder, pipeline = self.store.folder(job.id), self._pipeline.replace(report=report)
        results = [JobFiles(job, folder, to) for to in job.targets] or [JobFiles(job, folder, None)]
        cancel.checkpoint()
        outputs.decode_source(results[0], pipeline, self._limits.job_s, cancel)
        if not job.revision and job.input != job.document:
            return outputs.make(results[0], pipeline, cancel)
        for files in results:
            with self._edit_locks[job.id]:
                history = History.load(files)
                edited = history.working_copy(files).document if history.pending else None
            outputs.update(files, edited, pipeline, report, cancel)
            if rendered := len(history.pending):
                with self._edit_locks[job.id]:
                    history = History.load(files)  # More edits may have come meanwhile.
                    del history.pending[:rendered]
                    history.save(files)

    def _with_progress(self, job: JobRecord) -> JobRecord:
        return job.model_copy(update={"progress": self._progress.get(job.id)})
