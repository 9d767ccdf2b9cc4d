"""The application: its endpoints, pages and guard, joined."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from vivavoce.errors import VivavoceError
from vivavoce.pipeline import Pipeline
from vivavoce.server.capabilities import Capabilities
from vivavoce.server.collect.endpoints import Collections
from vivavoce.server.files.editing import Editing
from vivavoce.server.files.endpoints import Jobs
from vivavoce.server.files.view import EditorView
from vivavoce.server.files.worker import JobWorker
from vivavoce.server.guard import PAGE, Guard
from vivavoce.server.limits import Limits
from vivavoce.server.live.endpoint import PROTOCOL, Live
from vivavoce.server.openai.endpoints import Audio
from vivavoce.server.owner import owner_token
from vivavoce.server.priority import PriorityGate
from vivavoce.server.refusals import refusal
from vivavoce.server.schema import describe
from vivavoce.server.storage import claim

_THREADS = 64  # They mostly wait, and a live turn must never lack one.


def create_app(
    pipeline: Pipeline,
    folder: Path,
    *,
    live: Pipeline | None = None,
    token: str | None = None,
    limits: Limits | None = None,
) -> FastAPI:
    """An ASGI application that keeps its jobs and collections in `folder`.

    `live` interprets conversations. By default it is `pipeline`, with `fast` for `balanced`.
    It holds the folder until it has shut down, and raises `OutputError` if another server does.
    Without a `token`, what is stored is open only to this account, and to `owner_token(folder)`.
    """
    lock, limits, gate = claim(folder), limits or Limits(), PriorityGate()
    worker = JobWorker(pipeline, folder / "jobs", gate, limits)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        worker.open()
        yield
        await asyncio.to_thread(worker.close)
        lock.release()

    app = FastAPI(
        title="Vivavoce",
        version=version("vivavoce"),
        description=PROTOCOL,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's pages load from other sites.
        redoc_url=None,
    )
    for endpoints in (
        Audio(pipeline, gate, limits),
        Jobs(pipeline, worker, gate, limits),
        Editing(pipeline, worker, limits),
        EditorView(pipeline, worker),
        Collections(folder / "collections", limits),
        Live(live or for_live_speech(pipeline), gate, limits),
        Capabilities(pipeline, limits),
    ):
        app.include_router(endpoints.router)
    for path in ("/", "/docs"):
        app.get(path, include_in_schema=False)(lambda: FileResponse(PAGE))
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise.
    app.mount("/static", StaticFiles(directory=PAGE.parent))
    app.mount("/viewer", StaticFiles(packages=[("vivavoce.formats", "viewer")]))
    for kind in (VivavoceError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    shared, token = bool(token), token or owner_token(folder)
    app.add_middleware(Guard, token=token, shared=shared, limits=limits, jobs=worker.active)
    describe(app, shared=shared)
    return app


def for_live_speech(pipeline: Pipeline) -> Pipeline:
    """People wait for each turn, so the default quality gives way to the faster one."""
    return pipeline.replace(quality="fast") if pipeline.options.quality == "balanced" else pipeline


def _explain(_: Request, error: Exception) -> Response:
    return refusal(error).response()
