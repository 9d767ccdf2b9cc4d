"""Running the application: ready for its first request, and stopped at once."""

import asyncio
import socket
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from vivavoce.errors import OptionError
from vivavoce.pipeline import Pipeline
from vivavoce.server.limits import Limits

_GRACE_S = 1.0


def rehearse(pipeline: Pipeline) -> None:
    """Load the models, and let it hear itself once: the first use of each part is slow."""
    pipeline.load()
    if (to := pipeline.options.to) and len(pipeline.sources()) > 1:
        speech = pipeline.speak("1, 2, 3.", to)
        pipeline.replace(language=None, to=None).run((speech.samples, speech.rate))


class Server(uvicorn.Server):
    """On shutdown it drops the clients that linger, which frees their work as any drop does.

    Uvicorn would wait for a long request, and for an idle browser to answer TLS's farewell.
    """

    def __init__(self, app: ASGIApp, certificate: Path | None = None, key: Path | None = None):
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",  # The log of requests would show tokens.
            ws_max_size=Limits().frame_bytes,
            ws_per_message_deflate=False,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        try:
            config.load()
        except OSError as error:
            raise OptionError(f"--certificate and --key cannot be used: {error}") from error
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_GRACE_S, self._drop_clients)
        await super().shutdown(sockets)

    def _drop_clients(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
