from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from vivavoce.errors import CancelledError
from vivavoce.server.priority import CancelToken, PriorityGate


def test_other_work_waits_until_every_conversation_is_quiet_or_it_is_cancelled():
    gate = PriorityGate()
    gate.mark("first", active=True)
    gate.mark("second", active=True)
    with ThreadPoolExecutor(2) as pool:
        unwanted = CancelToken(gate)
        kept, dropped = pool.submit(CancelToken(gate).checkpoint), pool.submit(unwanted.checkpoint)
        gate.mark("first", active=False)
        unwanted.set()
        with pytest.raises(CancelledError):
            dropped.result()
        assert wait([kept], timeout=0.3).not_done
        gate.mark("second", active=False)
        assert wait([kept], timeout=10).done


def test_a_long_task_ends_at_the_step_after_it_is_cancelled():
    cancel = CancelToken(PriorityGate())
    steps = cancel.paced(range(100))
    assert next(steps) == 0
    cancel.set()
    with pytest.raises(CancelledError):
        next(steps)
