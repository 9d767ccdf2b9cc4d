"""Where the items of a batch are worked on: in this process, in several, or on a Dask cluster."""

import itertools
import logging
import math
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from vivavoce.errors import OptionError, VivavoceError, needing_extra
from vivavoce.jobs.receipt import recipe
from vivavoce.models.runtime import most_workers, usable_cores
from vivavoce.options import Options
from vivavoce.parallel import WAKE_S, CapacityLimiter

if TYPE_CHECKING:
    from vivavoce.pipeline import Pipeline

T = TypeVar("T")
R = TypeVar("R")

Work = Callable[["Pipeline", T], R]
"""A function that can be imported by name, and that may be called again for the same item."""

Length = Callable[[T], float]
"""The seconds of speech in an item."""

_Answer = tuple[list[R | VivavoceError], list[str]]  # a worker's results, and its notices

_UNDER_WAY_S = 90.0  # of speech for each core: it keeps all stages busy, and more only fills memory
_LARGEST_SHARE = 8  # items, which fill a decoder's batch
_CONNECT_S = 10

logger = logging.getLogger(__name__)


def _brief(_: object) -> float:
    return 1.0


class Executor(Protocol):
    def map(
        self, pipeline: "Pipeline", work: Work[T, R], items: Sequence[T], length: Length[T] = _brief
    ) -> Iterator[R | VivavoceError]:
        """Each item's result or failure, in order. Other processes build a pipeline like this.

        Short items are worked on together, to fill the decoder's batches; long ones in turn.
        """


def choose_executor(jobs: int | None = None, scheduler: str | None = None) -> Executor:
    if jobs is not None and scheduler:
        raise OptionError("give --jobs or --scheduler, not both: a cluster has its own workers")
    if jobs is not None and jobs < 1:
        raise OptionError("jobs must be 1 or more")
    return Cluster(scheduler) if scheduler else Processes(jobs) if jobs and jobs > 1 else Threads()


class Threads:
    """One set of models for all cores."""

    def map(
        self, pipeline: "Pipeline", work: Work[T, R], items: Sequence[T], length: Length[T] = _brief
    ) -> Iterator[R | VivavoceError]:
        room = CapacityLimiter(_UNDER_WAY_S * max(2, most_workers()))

        def in_turn(item: T) -> R:
            with room.taken(length(item)):
                return work(pipeline, item)

        return pipeline.each(items, in_turn)


@dataclass(frozen=True, slots=True)
class Processes:
    """Each worker has a pool to itself, so that one that dies takes only its own share with it."""

    count: int

    def map(
        self, pipeline: "Pipeline", work: Work[T, R], items: Sequence[T], length: Length[T] = _brief
    ) -> Iterator[R | VivavoceError]:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        count = max(1, min(self.count, len(items)))
        spawn = get_context("spawn")
        lifeline, held = spawn.Pipe(duplex=False)
        threads = math.ceil(usable_cores() / count)
        worker = partial(ProcessPoolExecutor, 1, spawn, _begin, (lifeline, threads))
        idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
        for _ in range(count):
            idle.put(worker())
        call = partial(_call, pipeline.options, recipe(pipeline.options), work)

        def run(share: list[T]) -> _Answer[R]:
            pool = idle.get()
            try:
                for _ in range(2):
                    with suppress(BrokenExecutor):
                        return pool.submit(call, share).result()
                    if held.closed:
                        break
                    pool = worker()
                raise BrokenExecutor
            finally:
                idle.put(pool)

        callers, shares = ThreadPoolExecutor(count), _shares(items, length, count)
        death = "its worker died twice; if memory is short, lower --jobs"
        try:
            yield from _gathered(lambda s: callers.submit(run, s), shares, BrokenExecutor, death)
        finally:
            held.close()
            callers.shutdown(cancel_futures=True)
            while not idle.empty():
                idle.get().shutdown()


@dataclass(frozen=True, slots=True)
class Cluster:
    """Dask gives the share of a worker that dies to another, which resumes it."""

    address: str

    def map(
        self, pipeline: "Pipeline", work: Work[T, R], items: Sequence[T], length: Length[T] = _brief
    ) -> Iterator[R | VivavoceError]:
        with needing_extra("cluster", "--scheduler"):
            from distributed import Client, KilledWorker
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # or it logs tracebacks
        try:
            client: Any = Client(self.address, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise OptionError(f"no Dask scheduler answers at {self.address}: {error}") from error
        call = partial(
            _call, _with_absolute_paths(pipeline.options), recipe(pipeline.options), work
        )
        priorities = itertools.count(step=-1)  # or Dask chooses its own order

        def submit(share: list[T]) -> Future[_Answer[R]]:
            task: Future[_Answer[R]] = client.submit(
                partial(call, share), pure=False, priority=next(priorities)
            )
            return task

        with client:
            if not (workers := sum(client.nthreads().values())):
                logger.warning("the scheduler at %s has no workers yet; waiting", self.address)
            death = "every worker that tried it died; memory may be short"
            try:
                yield from _gathered(submit, _shares(items, length, workers), KilledWorker, death)
            except CancelledError as error:
                raise VivavoceError(
                    f"lost the scheduler at {self.address}; the same command resumes"
                ) from error


def _shares(items: Sequence[T], length: Length[T], workers: int) -> list[list[T]]:
    """What a worker takes at once. Shares shrink toward the end, so that all finish together."""
    shares: list[list[T]] = []
    left, room = sum(map(length, items)), 0.0
    for item in items:
        if not shares or len(shares[-1]) == _LARGEST_SHARE or length(item) > room:
            shares.append([])
            room = min(2 * _UNDER_WAY_S, left / (workers + 1))
        shares[-1].append(item)
        left, room = left - length(item), room - length(item)
    return shares


def _gathered(
    submit: Callable[[list[T]], Future[_Answer[R]]],
    shares: list[list[T]],
    death: type[Exception],
    cause: str,
) -> Iterator[R | VivavoceError]:
    """The results in order. A share that kills its workers is split, to find the item at fault."""
    tasks = deque((share, submit(share)) for share in shares)
    while tasks:
        share, task = tasks.popleft()
        try:
            while not task.done():
                with suppress(TimeoutError):
                    task.exception(WAKE_S)
            results, notices = task.result()
        except death:
            if len(share) > 1:
                tasks.extendleft(reversed([([item], submit([item])) for item in share]))
                continue
            results, notices = [VivavoceError(cause)], []
        for notice in notices:
            logger.warning("%s", notice)
        yield from results


def _with_absolute_paths(options: Options) -> Options:
    paths: dict[str, Any] = {
        k: v.absolute() for k, v in vars(options).items() if isinstance(v, Path)
    }
    return replace(options, **paths)


class _LogCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.texts: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.texts.append(record.getMessage())


_building = threading.Lock()


@lru_cache(maxsize=1)
def _pipeline(options: Options, _recipe: str) -> "Pipeline":
    """A worker's pipeline, kept loaded until the options change, or the files that they name."""
    from vivavoce.pipeline import Pipeline

    return Pipeline(options)


def _call(options: Options, digest: str, work: Work[T, R], share: list[T]) -> _Answer[R]:
    """In a worker: the items' results, and the notices that the user should see."""
    notices, root = _LogCollector(), logging.getLogger("vivavoce")
    root.addHandler(notices)
    try:
        with _building:
            pipeline = _pipeline(options, digest)
        return list(pipeline.each(share, partial(work, pipeline))), notices.texts
    except VivavoceError as error:
        return [error] * len(share), notices.texts
    finally:
        root.removeHandler(notices)


def _begin(lifeline: Any, threads: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end when it lets go or is killed."""

    def wait() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(0)

    os.environ["VIVAVOCE_THREADS"] = str(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
