"""The sharing of decoder steps, on a stand-in network that predicts nothing."""

import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np

from vivavoce.backends.whisper.decoder import Decoder
from vivavoce.backends.whisper.network import Memory, Step


def test_a_caller_that_waits_does_not_keep_a_finished_windows_memory():
    network = SimpleNamespace(slots=8, most_states=1, step=lambda batch: [None] * len(batch))
    decoder, memories = Decoder(network, lambda: False), {}

    def decode(name, is_over):
        def search():
            deadline = time.monotonic() + 10
            while not is_over() and time.monotonic() < deadline:
                yield Step([[0]], [0])
                time.sleep(0.01)
            return is_over()

        memory = Memory(None, np.zeros(1))
        memories[name] = weakref.ref(memory)
        return decoder.run([(memory, search())])[0]

    def is_freed():
        return "short" in memories and memories["short"]() is None

    with ThreadPoolExecutor(3) as pool:
        calls = []
        for name, is_over in (
            ("leader", is_freed),
            ("short", lambda: len(decoder._requests) == 3),
            ("waiting", is_freed),
        ):
            calls.append(pool.submit(decode, name, is_over))
            while len(decoder._requests) < len(calls) < 3 and not calls[-1].done():
                time.sleep(0.001)
    assert calls[0].result() and calls[2].result()
