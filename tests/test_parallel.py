import itertools
import subprocess
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vivavoce.parallel import CapacityLimiter, once, ordered_map


@given(st.lists(st.integers()), st.integers(1, 5))
def test_results_come_in_order(items, ahead):
    assert list(ordered_map(str, items, ahead)) == [str(item) for item in items]


def test_items_are_worked_on_together():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(ordered_map(lambda _: meeting.wait(), range(3), 3)) == [0, 1, 2]


def test_a_failure_comes_after_the_results_before_it():
    def source():
        yield from (1, 2)
        raise KeyError("source")

    results = ordered_map(str, source(), 4)
    assert [next(results), next(results)] == ["1", "2"]
    with pytest.raises(KeyError, match="source"):
        next(results)


def test_closing_stops_an_endless_source_after_a_bounded_read():
    drawn, ended = [], threading.Event()

    def source():
        try:
            for number in itertools.count():
                drawn.append(number)
                yield number
        finally:
            ended.set()

    results = ordered_map(str, ordered_map(abs, source(), 2), 2)
    assert next(results) == "0"
    results.close()
    assert ended.wait(30)
    assert len(drawn) <= 7


def test_once_is_made_once_by_many_threads():
    made = []
    get = once(lambda: made.append(object()) or made[-1])
    assert len({id(thing) for thing in ordered_map(lambda _: get(), range(8), 8)}) == len(made) == 1


def test_a_stream_left_open_lets_the_program_end_and_never_passes_for_finished():
    program = """
import itertools, threading
from vivavoce.parallel import CapacityLimiter, ordered_map
left, read = (ordered_map(str, ordered_map(abs, itertools.count(), 2), 2) for _ in range(2))
next(left), next(read)
def reader():
    try:
        all(read)
    except Exception:
        print("stopped")
threading.Thread(target=reader).start()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout.split(), done.stderr) == (0, [b"stopped"], b"")


def test_a_room_is_never_overfull_and_admits_every_size():
    room, inside, sums = CapacityLimiter(10), [], []

    def work(size):
        with room.taken(size):
            inside.append(size)
            sums.append(list(inside))
            time.sleep(0.001)
            inside.remove(size)

    list(ordered_map(work, [3, 25, 1, 9, 4, 4, 10, 2] * 10, ahead=8))
    assert len(sums) == 80
    assert all(sum(sizes) <= 10 or sizes == [25] for sizes in sums)
