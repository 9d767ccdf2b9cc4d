import socket
import threading
from contextlib import contextmanager

import httpx2
import numpy as np
import pytest

from vivavoce.audio.decode import load
from vivavoce.audio.encode import write_audio
from vivavoce.pipeline import Pipeline
from vivavoce.protocols import RATE
from vivavoce.server.app import create_app
from vivavoce.server.hosting import Server


@pytest.fixture(scope="session")
def serving():
    """Runs a real server on a free loopback port, and gives a client of it.

    To restart one, leave the block and serve the same folder on the same `port`.
    """
    pipeline = Pipeline()

    @contextmanager
    def serve(folder, options=None, *, port=0, **settings):
        app = create_app(pipeline.replace(**options or {}), folder, **settings)
        server = Server(app)
        with socket.create_server(("127.0.0.1", port)) as listener:
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                with httpx2.Client(base_url=url, timeout=300, trust_env=False) as client:
                    client.get("/health")
                    client.url = url
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def client(serving, tmp_path_factory):
    with serving(folder := tmp_path_factory.mktemp("server")) as client:
        client.folder = folder
        yield client


@pytest.fixture(scope="session")
def french(synthetic):
    return synthetic("Aux Pays-Bas il y a plus de *vélos* que d'habitants.", "fr")


@pytest.fixture(scope="session")
def english(synthetic):
    return synthetic("The room had to look disgusting.", "en")


@pytest.fixture
def microphone(french, tmp_path):
    silence = np.zeros(RATE, np.float32)
    write_audio(tmp_path / "microphone.wav", [silence, silence, load(french), silence], RATE)
    return tmp_path / "microphone.wav"
