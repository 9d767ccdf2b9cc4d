"""Offline speech-to-speech translation that keeps how a thing was said."""

import logging
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vivavoce.api import transcribe, translate
    from vivavoce.document import Document, Flag, Line, Sentence, Word
    from vivavoce.errors import VivavoceError
    from vivavoce.options import Options
    from vivavoce.pipeline import Pipeline

__all__ = [
    "Document",
    "Flag",
    "Line",
    "Options",
    "Pipeline",
    "Sentence",
    "VivavoceError",
    "Word",
    "transcribe",
    "translate",
]

_MODULES = {
    **dict.fromkeys(("Document", "Flag", "Line", "Sentence", "Word"), "document"),
    **dict.fromkeys(("transcribe", "translate"), "api"),
    "Options": "options",
    "Pipeline": "pipeline",
    "VivavoceError": "errors",
}

# These libraries report their use unless told not to before they are first imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    """Modules are imported when first asked for, so that `--help` is quick."""
    if name in _MODULES:
        return getattr(import_module(f"vivavoce.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'vivavoce' has no attribute {name!r}")
