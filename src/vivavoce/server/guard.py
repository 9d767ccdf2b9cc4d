"""Who may use the server, and how much they may send; checked before a body is read."""

import asyncio
import hashlib
import hmac
import time
from collections.abc import Sized
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vivavoce.server.limits import Limits, Quota
from vivavoce.server.owner import is_own_account
from vivavoce.server.refusals import RefusalError

PAGE = Path(__file__).with_name("static") / "index.html"
STORED = ("/v1/jobs", "/v1/collections")

_PUBLIC = ("/health", "/docs", "/openapi.json", "/static/", "/viewer/")  # the same on every server
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; media-src 'self' blob:; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MB = 1_000_000
_SLOWEST_BYTES_PER_S = 2000


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    """A `shared` server asks everyone for the token.

    Any other answers only to this machine's own names, which defeats DNS rebinding. It asks for
    the token only when another account wants what is stored.
    """

    def __init__(self, app: ASGIApp, token: str, shared: bool, limits: Limits, jobs: Sized) -> None:
        self._app, self._token, self._shared = app, token, shared
        self._limits, self._jobs = limits, jobs
        self._requests = Quota(limits.queue, "requests")
        self._uploads = Quota(limits.queue, "jobs")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request, app = HTTPConnection(scope), self._app
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        with ExitStack() as place:
            try:
                self._check_site(request)
                await self._check_token(request, path)
                if scope["type"] == "http":
                    receive = self._metered(request, path, receive)
                    place.enter_context(self._place(scope["method"], path))
                    if path in ("/", "/docs") and self._is_token(request.query_params.get("token")):
                        app = self._signed_in(request)
            except RefusalError as error:
                if scope["type"] == "websocket":
                    return await send({"type": "websocket.close", "code": 1008})
                app = error.response()
                if (path, error.status) == ("/", 401):  # The page asks for the token.
                    app = FileResponse(PAGE, error.status, error.headers)
            await app(scope, receive, sending)

    def _check_site(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            name, site = urlsplit(f"//{host}").hostname, urlsplit(origin or "").netloc
        except ValueError:
            name = site = None
        if not self._shared and not is_loopback(name or ""):
            raise RefusalError(403, "bad_host", "without a token, only localhost is served")
        # A page may link here, but not load anything from here.
        embedded = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
            request.headers.get("sec-fetch-mode") != "navigate"
        )
        if embedded or (origin is not None and site != host):
            raise RefusalError(403, "bad_origin", "pages of other sites may not use this server")

    async def _check_token(self, request: HTTPConnection, path: str) -> None:
        needed = not path.startswith(_PUBLIC) if self._shared else path.startswith(STORED)
        given = (
            request.query_params.get("token"),
            request.headers.get("authorization", "").partition(" ")[2],
            request.cookies.get(_cookie_name(request)),
        )
        if not needed or any(map(self._is_token, given)):
            return
        if self._shared or not await asyncio.to_thread(is_own_account, request):
            advice = "open the address that `vivavoce serve` printed, or send it as the API key"
            raise RefusalError(401, "invalid_api_key", f"the token is missing or wrong: {advice}")

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(), self._token.encode())

    def _signed_in(self, request: HTTPConnection) -> Response:
        """Moves the token from the address bar into a cookie."""
        response = RedirectResponse(request.scope["path"], 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(_cookie_name(request), self._token, secure=secure, httponly=True)
        return response

    def _place(self, method: str, path: str) -> AbstractContextManager[None]:
        """A place in the queue, for a request that brings work."""
        if method == "POST" and path == "/v1/jobs":
            return self._uploads.take(besides=len(self._jobs))
        costly = method == "POST" and (path.startswith("/v1/audio/") or path.endswith("/takes"))
        return self._requests.take() if costly else nullcontext()

    def _metered(self, request: HTTPConnection, path: str, receive: Receive) -> Receive:
        limits = self._limits
        limit_mb = limits.upload_mb if path == "/v1/jobs" else limits.request_mb
        if not request.headers.get("content-type", "").startswith("multipart/"):
            limit_mb = limits.json_mb
        body = _MeteredBody(receive, limit_mb, limits.stall_s)
        body.check(int(request.headers.get("content-length", 0)))
        return body


class _MeteredBody:
    """Receives a request's body, and refuses it once it is too large, stalls or only trickles."""

    def __init__(self, receive: Receive, limit_mb: int, stall_s: float) -> None:
        self._receive, self._limit_mb, self._stall_s = receive, limit_mb, stall_s
        self._size, self._patience_s, self._complete = 0, stall_s, False

    async def __call__(self) -> Message:
        began = time.monotonic()
        try:
            async with asyncio.timeout(None if self._complete else self._patience_s):
                message = await self._receive()
        except TimeoutError:
            raise RefusalError(408, "timeout", "the upload stalled; send it again") from None
        size = len(message.get("body", b""))
        earned_s = size / _SLOWEST_BYTES_PER_S - (time.monotonic() - began)
        self._patience_s = min(self._stall_s, self._patience_s + earned_s)
        self._size, self._complete = self._size + size, not message.get("more_body")
        self.check(self._size)
        return message

    def check(self, size: int) -> None:
        if size > self._limit_mb * _MB:
            message = f"the request is over the limit of {self._limit_mb} MB"
            raise RefusalError(413, "too_large", message)


def _cookie_name(request: HTTPConnection) -> str:
    """A browser shares cookies between ports, and each port's server has its own token."""
    return f"vivavoce_{hashlib.sha256(request.headers.get('host', '').encode()).hexdigest()[:8]}"
