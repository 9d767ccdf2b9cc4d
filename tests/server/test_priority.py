from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from vivavoce.errors import CancelledError
from vivavoce.server.priority import BackgroundTask, PriorityGate


def test_other_work_waits_until_every_conversation_is_quiet_or_it_is_cancelled():
    traffic = PriorityGate()
    traffic.mark("first", active=True)
    traffic.mark("second", active=True)
    with ThreadPoolExecutor(2) as pool:
        unwanted = BackgroundTask(traffic)
        kept, dropped = pool.submit(BackgroundTask(traffic).heed), pool.submit(unwanted.heed)
        traffic.mark("first", active=False)
        unwanted.set()
        with pytest.raises(CancelledError):
            dropped.result()
        assert wait([kept], timeout=0.3).not_done
        traffic.mark("second", active=False)
        assert wait([kept], timeout=10).done


def test_a_long_task_ends_at_the_step_after_it_is_cancelled():
    errand = BackgroundTask(PriorityGate())
    steps = errand.paced(range(100))
    assert next(steps) == 0
    errand.set()
    with pytest.raises(CancelledError):
        next(steps)
