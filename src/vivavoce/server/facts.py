"""What the server offers: its languages, voices and limits."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from vivavoce.pipeline import Pipeline
from vivavoce.server.limits import Limits
from vivavoce.server.refusals import RefusalError
from vivavoce.text.languages import language, normalize


class Capabilities:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self.router = router = APIRouter(tags=["Capabilities"])
        router.get("/health")(self.health)
        router.get("/v1/models")(self.models)
        router.get("/v1/languages")(self.languages)
        router.get("/v1/voices")(self.voices)

    async def health(self) -> dict[str, str]:
        """Answers while the server is up. It needs no token."""
        return {"status": "ok"}

    async def models(self) -> dict[str, Any]:
        """For OpenAI's clients. The server's own options choose what runs."""
        model = {"id": "vivavoce", "object": "model", "created": 0, "owned_by": "vivavoce"}
        return {"object": "list", "data": [model]}

    def languages(self) -> dict[str, Any]:
        """The languages that can be heard and spoken, the server's own choices, and its limits."""
        pipeline = self._pipeline
        sources, targets = pipeline.sources(), pipeline.targets()
        return {
            "sources": sources,
            "targets": targets,
            "names": {tag: language(tag).name for tag in (*sources, *targets)},
            "language": pipeline.options.language,
            "to": pipeline.options.to,
            "timing": pipeline.options.timing,
            "limits": asdict(self._limits),
        }

    def voices(self, language: str = "en") -> list[str]:
        """The voices that speak a language."""
        return self._pipeline.voices(normalize(language))


def offered_voice(pipeline: Pipeline, name: str, tag: str) -> str:
    """The name, if it is on the list: any other could be a file, or something to download."""
    if name not in (voices := pipeline.voices(tag)):
        message = f"that is no voice for {language(tag).name}; choose from {', '.join(voices)}"
        raise RefusalError(400, "invalid_value", message, "voice")
    return name


def advice(listeners: Mapping[str | None, Pipeline]) -> str | None:
    """A warning for each language that its pipeline translates poorly; the log is not on screen."""
    warnings = (one.advice(tag) for tag, one in listeners.items() if tag)
    return " ".join(filter(None, warnings)) or None
