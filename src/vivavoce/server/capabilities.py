"""What the server offers: its languages, voices and limits."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from fastapi import APIRouter

from vivavoce.options import Options
from vivavoce.pipeline import Pipeline
from vivavoce.server.files.intake import ATTACHMENTS
from vivavoce.server.files.records import JobOptions, OutputOptions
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
            "options": {
                name: _form_field(name, pipeline.options) for name in JobOptions.model_fields
            },
            "attachments": ATTACHMENTS,
            "limits": asdict(self._limits),
        }

    def voices(self, language: str = "en") -> list[str]:
        """The voices that speak a language."""
        return self._pipeline.voices(normalize(language))


def _form_field(name: str, options: Options) -> dict[str, Any]:
    """What a form needs to know of a job's option. The server's files and prompt stay private."""
    kinds, usual = get_args(JobOptions.model_fields[name].annotation), getattr(options, name)
    values = [value for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
    private = isinstance(usual, Path) or name == "prompt"
    return {
        "usual": None if private else usual or next(iter(values), None),
        "values": values,
        "changeable": name in OutputOptions.model_fields,
    }


def offered_voice(pipeline: Pipeline, name: str, tag: str) -> str:
    """Refuses a voice that is not on the list, since its name could be a path or a download."""
    if name not in (voices := pipeline.voices(tag)):
        message = f"that is no voice for {language(tag).name}; choose from {', '.join(voices)}"
        raise RefusalError(400, "invalid_value", message, "voice")
    return name


def advice(listeners: Mapping[str | None, Pipeline]) -> str | None:
    """A warning for each language that its pipeline translates poorly; the log is not on screen."""
    warnings = (one.advice(tag) for tag, one in listeners.items() if tag)
    return " ".join(filter(None, warnings)) or None
