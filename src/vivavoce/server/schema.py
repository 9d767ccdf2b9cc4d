"""The OpenAPI description, completed with what FastAPI cannot see: errors, token and examples."""

from typing import Any

from fastapi import FastAPI

from vivavoce.server.guard import STORED
from vivavoce.server.refusals import ErrorBody

_REF = "#/components/schemas/{model}"
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_EXAMPLES: dict[str, dict[str, Any]] = {  # bodies, by the end of their path; @ names a file
    "/transcriptions": {"file": "@talk.mp3", "response_format": "srt"},
    "/translations": {"file": "@talk.mp3"},
    "/speech": {"input": "I *never* said that.", "voice": "nova"},
    "/jobs": {"file": "@talk.mp3", "to": "en"},
    "/jobs/{id}": {"subtitles": "both"},
    "/sentences/{sentence}": {"target": "Good morning, *dear* friends."},
    "/split": {"after": "Good morning,", "side": "target"},
    "/speakers": {"speaker": "A", "name": "Ada"},
    "/replace": {"find": "Pekin", "replacement": "Beijing", "whole_words": True},
    "/review": {"file": "@talk.en.xlsx"},
    "/collections": {"name": "Greetings", "language": "fr", "prompts": ["Bonjour.", "Merci."]},
    "/takes": {"file": "@talk.mp3", "prompt": 0, "speaker": "Ada"},
}
_STATUSES = {
    "4XX": "The request is at fault (400), lacks the token (401), names nothing (404), stalled "
    "(408), comes too early (409), is too large (413), or must wait (429).",
    "5XX": "The server failed (500), or cannot get a model (503).",
}


def answers(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of an endpoint that answers with a file."""
    return {200: {"content": dict.fromkeys(media_types, _BINARY)}}


def describe(app: FastAPI, *, shared: bool) -> None:
    """Complete the application's description, which FastAPI then keeps."""
    schema = app.openapi()
    models = schema["components"]["schemas"]
    del models["HTTPValidationError"], models["ValidationError"]  # Those come as status 400.
    error = ErrorBody.model_json_schema(ref_template=_REF)
    models |= error.pop("$defs") | {"ErrorBody": error}
    content = {"application/json": {"schema": {"$ref": _REF.format(model="ErrorBody")}}}
    errors = {code: {"description": text, "content": content} for code, text in _STATUSES.items()}
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= errors
            example = next((body for end, body in _EXAMPLES.items() if path.endswith(end)), {})
            for body in operation.get("requestBody", {}).get("content", {}).values():
                body.setdefault("example", example)
            if shared and path != "/health":
                operation["security"] = [{"token": []}]
            elif path.startswith(STORED):  # The server's own account needs none.
                operation["security"] = [{"token": []}, {}]
