"""Turns exceptions into HTTP errors, in the form of OpenAI's API."""

import logging
import re
import traceback
from dataclasses import fields

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from vivavoce.errors import (
    CancelledError,
    InputError,
    ModelError,
    OptionError,
    UnsupportedError,
    VivavoceError,
)
from vivavoce.models.store import Store
from vivavoce.options import Options

_STATUSES: dict[type[Exception], tuple[int, str]] = {
    InputError: (400, "invalid_input"),
    OptionError: (400, "invalid_option"),
    UnsupportedError: (400, "unsupported"),
    CancelledError: (409, "cancelled"),
    ModelError: (503, "model_unavailable"),
    VivavoceError: (500, "server_error"),
}
_KINDS = {401: "authentication_error", 429: "rate_limit_error"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
}
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]*://[^\s'\"]*[^\s'\".,:;)]", re.IGNORECASE)
_FOLDERS = re.compile(  # those of an absolute path, which may have spaces in their names
    r"""(?<![^\s'"`(=])(?!/v1/)(?:[A-Za-z]:|~)?[\\/]+"""
    r"""(?:(?:(?![:;] )[^\\/\n])*?[^\\/\s'"`(][\\/]+)+"""
)
_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*)")
_SERVERS_OWN = {"pack", "recognizer", "translator", "voice", "cast", "device", "offline"}
_FIELDS = {"from": "language"} | {  # a request's field for each flag that has one
    option.name: option.name for option in fields(Options) if option.name not in _SERVERS_OWN
}

logger = logging.getLogger(__name__)


class ErrorDetails(BaseModel):
    type: str
    message: str
    param: str | None = Field(description="The field at fault.")
    code: str


class ErrorBody(BaseModel):
    error: ErrorDetails


class RefusalError(VivavoceError):
    """A request that gets an HTTP status other than success."""

    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param
        self.headers = dict(_HEADERS.get(status, {}))

    def body(self) -> dict[str, dict[str, str | None]]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _KINDS.get(self.status, kind)
        details = ErrorDetails(type=kind, message=str(self), param=self.param, code=self.code)
        return ErrorBody(error=details).model_dump()

    def response(self) -> JSONResponse:
        return JSONResponse(self.body(), self.status, self.headers)


def not_found(message: str, param: str | None = None) -> RefusalError:
    return RefusalError(404, "not_found", message, param)


def public(message: str) -> str:
    """A message for a client: it names no folder, no endpoint and no command-line flag."""
    message = message.replace(f"in {Store().folder};", "in the server's cache;")
    message = _FOLDERS.sub("", _ADDRESS.sub("the endpoint", message))
    cause, *advice = message.split("; ")
    usable = (part for part in advice if _FIELDS.keys() >= set(_FLAG.findall(part)))
    return _FLAG.sub(lambda flag: f"`{_FIELDS.get(flag[1], flag[1])}`", "; ".join([cause, *usable]))


def refusal(error: Exception) -> RefusalError:
    """What the client is told. A fault of our own is logged."""
    if isinstance(error, HTTPException) and isinstance(error.__cause__, RefusalError):
        return error.__cause__  # The guard stopped a body while FastAPI was reading it.
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, HTTPException):
        refused = RefusalError(error.status_code, "invalid_request", error.detail)
        refused.headers |= error.headers or {}
        return refused
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        field = next((step for step in fault["loc"][1:] if isinstance(step, str)), None)
        message = f"{field or 'the request'}: {fault['msg']}"
        return RefusalError(400, "invalid_value", message, field)
    for kind, (status, code) in _STATUSES.items():
        if isinstance(error, kind):
            return RefusalError(status, code, public(str(error)))
    # Not its message, which may quote what was said.
    places = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Something failed with %s:\n%s", type(error).__name__, places)
    return RefusalError(500, "server_error", "something went wrong; the server's log says what")
