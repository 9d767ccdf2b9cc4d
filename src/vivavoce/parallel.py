"""Streams whose items are worked on by threads, and come out in order."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import TypeVar

from vivavoce.errors import CancelledError

T = TypeVar("T")
R = TypeVar("R")

WAKE_S = 0.2  # On Windows, Ctrl-C does not interrupt a wait.


def exiting() -> bool:
    """Whether the program has ended, and Python only waits for its threads."""
    return not threading.main_thread().is_alive()


def ordered_map(work: Callable[[T], R], items: Iterable[T], ahead: int) -> Generator[R, None, None]:
    """`map`, with up to `ahead` items under way at once.

    A thread of its own draws the items, so a slow source never holds back a finished result, and
    chained maps run as a pipeline. Closing the stream closes the source.
    """
    source = iter(items)
    room = threading.Semaphore(ahead)
    closed = threading.Event()
    futures: SimpleQueue[Future[R] | None] = SimpleQueue()

    def check_open() -> None:
        if closed.is_set() or exiting():
            raise CancelledError("the work was abandoned")

    def take_room() -> None:
        while not room.acquire(timeout=WAKE_S):
            check_open()
        check_open()

    def draw() -> None:
        with ThreadPoolExecutor(ahead) as pool:
            try:
                take_room()
                for item in source:
                    check_open()
                    futures.put(pool.submit(work, item))
                    take_room()
            except BaseException as error:  # noqa: BLE001  The reader raises it, in its turn.
                failure: Future[R] = Future()
                failure.set_exception(error)
                futures.put(failure)
            finally:
                futures.put(None)
                if isinstance(source, Generator):
                    source.close()

    # A daemon that is inside native code when Python ends would abort the process.
    threading.Thread(target=draw, daemon=False).start()
    try:
        while future := _next_done(futures):
            result = future.result()
            del future
            room.release()
            yield result
            del result
    finally:
        closed.set()
        room.release()


def _next_done(futures: SimpleQueue[Future[R] | None]) -> Future[R] | None:
    while True:
        try:
            future = futures.get(timeout=WAKE_S)
        except Empty:
            continue
        while future and not wait([future], WAKE_S).done:
            pass
        return future


class CapacityLimiter:
    """Holds the sizes of the work under way to a sum, but for one piece of any size."""

    def __init__(self, capacity: float) -> None:
        self._capacity = capacity
        self._taken: list[float] = []
        self._freed = threading.Condition()
        self._door = threading.Lock()  # Small pieces may not slip past a large one that waits.

    @property
    def full(self) -> bool:
        """Whether a piece is waiting to get in."""
        return self._door.locked()

    @contextmanager
    def taken(self, size: float) -> Iterator[None]:
        taken = self._taken
        with self._door, self._freed:
            self._freed.wait_for(lambda: not taken or sum(taken) + size <= self._capacity)
            taken.append(size)
        try:
            yield
        finally:
            with self._freed:
                taken.remove(size)
                self._freed.notify_all()


def once(make: Callable[[], R]) -> Callable[[], R]:
    """Calls `make` on first use, and only once however many threads ask. A failure is not kept."""
    lock = threading.Lock()
    made: list[R] = []

    def get() -> R:
        with lock:
            if not made:
                made.append(make())
        return made[0]

    return get
