"""A client for OpenAI's chat API, as Ollama, llama.cpp, vLLM and hosted services offer it."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from vivavoce.errors import ModelError, OptionError

KEY_VARIABLE = "VIVAVOCE_API_KEY"

Message = Mapping[str, str]

# Servers refuse different settings. For each, the values to try before it is left out.
_SETTINGS: dict[str, tuple[Any, ...]] = {
    "reasoning_effort": ("none", "minimal", "low"),
    "response_format": ("json_schema", "json_object"),
    "temperature": (0,),
}
_THINKING_TOKENS = 2048  # for a model that reasons although it was asked not to


class RequestRefusedError(ModelError):
    """The server found fault with the request itself: a setting, or its length."""


class _TransientError(ModelError):
    """A failure that is worth another try."""

    def __init__(self, message: str, wait_s: float = 0.0) -> None:
        super().__init__(message)
        self.wait_s = wait_s  # as the server asked


def is_endpoint(name: str | None) -> bool:
    return name is not None and name.lower().startswith(("http://", "https://"))


class ChatClient:
    """`url` is the API's root and, after `#`, the model: http://localhost:11434/v1#qwen3:8b."""

    def __init__(
        self,
        url: str,
        *,
        timeout_s: float = 300.0,
        waits_s: Sequence[float] = (0.5, 2.0, 6.0),  # before each retry
    ) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise OptionError("give the endpoint as http://HOST:PORT/v1#MODEL")
        if "@" in parts.netloc or parts.query:
            raise OptionError(f"an endpoint's URL takes no key or query; set {KEY_VARIABLE}")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self._root = f"{parts.scheme}://{parts.netloc}{path}"
        self._local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._model = unquote(parts.fragment)
        self._timeout_s, self._waits_s = timeout_s, waits_s
        self._settings, self._limit_name = dict(_SETTINGS), "max_tokens"

    @property
    def name(self) -> str:
        """Without the address, or the folder that llama.cpp puts in a model's name."""
        return "chat model " + re.split(r"[/\\]", self._model)[-1]

    def connect(self) -> None:
        """Make sure that the model answers, and find the settings that it accepts."""
        self._model = self._model or self._only_model()
        messages = [{"role": "user", "content": 'Reply with this JSON: {"1": "Hello"}'}]
        while True:
            try:
                self._request("chat/completions", self._body(messages, ["1"], 32), retries=1)
                return
            except RequestRefusedError as error:
                if not self._give_way(str(error)):
                    raise

    def complete(self, messages: Sequence[Message], keys: Sequence[str], tokens: int) -> str:
        """A reply that should be JSON, with a text for each key; empty if it was cut off."""
        body = self._body(messages, keys, tokens + _THINKING_TOKENS)
        reply = self._request("chat/completions", body, len(self._waits_s))
        try:
            choice = reply["choices"][0]
            whole = choice.get("finish_reason") not in ("length", "content_filter")
            return str.strip(choice["message"]["content"] or "") if whole else ""
        except (LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"{self._root} does not answer as OpenAI's chat API does") from error

    def _only_model(self) -> str:
        listing = self._request("models", None, retries=0)
        try:
            offered = [str(entry["id"]) for entry in listing["data"]]
        except (LookupError, TypeError):
            offered = []
        if len(offered) != 1:
            choices = f"; it offers {', '.join(offered[:20])}" if offered else ""
            raise OptionError(f"name the model as {self._root}#MODEL{choices}")
        return offered[0]

    def _give_way(self, complaint: str) -> bool:
        """Change the setting that the server names, or else drop one. False if none is left."""
        if "max_completion_tokens" in complaint and self._limit_name == "max_tokens":
            self._limit_name = "max_completion_tokens"
            return True
        left = [name for name, values in self._settings.items() if values]
        if named := next((name for name in left if name in complaint), None):
            self._settings[named] = self._settings[named][1:]
        elif left:
            self._settings[left[0]] = ()
        return bool(left)

    def _body(self, messages: Sequence[Message], keys: Sequence[str], limit: int) -> object:
        settings = {name: values[0] for name, values in self._settings.items() if values}
        if kind := settings.get("response_format"):
            settings["response_format"] = {"type": kind}
        if kind == "json_schema":
            schema = {
                "type": "object",
                "properties": {key: {"type": "string"} for key in keys},
                "required": list(keys),
                "additionalProperties": False,
            }
            settings["response_format"][kind] = {"name": "texts", "strict": True, "schema": schema}
        return {"model": self._model, "messages": messages, self._limit_name: limit, **settings}

    def _request(self, route: str, body: object, retries: int) -> Any:
        for wait_s in self._waits_s[:retries]:
            try:
                return self._attempt(route, body)
            except _TransientError as error:
                time.sleep(error.wait_s or wait_s)
        return self._attempt(route, body)

    def _attempt(self, route: str, body: object) -> Any:
        import httpx2

        key, it = _key(), f"the translator at {self._root}"
        try:
            response = httpx2.request(
                "POST" if body else "GET",
                f"{self._root}/{route}",
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=httpx2.Timeout(self._timeout_s, connect=5.0),
                trust_env=not self._local,  # No proxy sees what stays on this machine.
            )
            if response.is_success:
                return response.json()
        except httpx2.TimeoutException as error:
            advice = "check the address, or try a smaller model"
            raise _TransientError(f"{it} did not answer in time; {advice}") from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            advice = "start the server, or check the address"
            raise _TransientError(f"{it} cannot be reached ({error}); {advice}") from error
        except ValueError as error:
            raise ModelError(f"{it} does not answer in JSON; check its path") from error
        status, detail = response.status_code, " ".join(response.text.split())
        answered = f"{it} answered {status} ({(detail.replace(key, '…') if key else detail)[:300]})"
        if status >= 500 or status in (408, 409, 429):
            asked_s = response.headers.get("Retry-After", "")
            wait_s = min(float(asked_s), 30.0) if asked_s.isdecimal() else 0.0
            raise _TransientError(f"{answered}; try again later", wait_s)
        advice = f"set {KEY_VARIABLE}" if status in (401, 403) else "check its path and model"
        raise (RequestRefusedError if status in (400, 422) else ModelError)(f"{answered}; {advice}")


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise OptionError(f"{KEY_VARIABLE} holds characters that no key has")
    return key
