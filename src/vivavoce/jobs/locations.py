"""How a document names other files, without telling its readers about the user's folders.

A file near the document is named by a relative path, so that both can be moved. Any other is named
by its name alone, and the hidden receipt says where it is.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from vivavoce.document import Document
from vivavoce.jobs.receipt import read_receipt
from vivavoce.options import PRESETS, Options
from vivavoce.privacy import is_local, public_name

_FILE_OPTIONS = [option.name for option in fields(Options) if Path in get_args(option.type)]
_PATH_OPTIONS = {*_FILE_OPTIONS, "recognizer", "translator", "voice"}


class Locations:
    """For the documents named `stem`. `far` maps the names that were given out to their paths."""

    def __init__(self, stem: Path) -> None:
        self._folder = stem.parent.resolve()
        self._known = read_receipt(stem).paths
        self.far: dict[str, str] = {}

    def publish(self, document: Document) -> Document:
        """A document whose paths are absolute or from the working folder, as it is to be stored."""
        models = {stage: public_name(name) for stage, name in document.models.items()}
        return _with_paths(replace(document, models=models), self._near_or_name, self._model_name)

    def publish_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {
            key: self._model_name(value) if key in _PATH_OPTIONS else value
            for key, value in options.items()
        }

    def resolve(self, document: Document) -> Document:
        """A stored document, with the paths of the far files that are still there."""
        return _with_paths(document, self._path, self._path)

    def resolve_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        resolved = {
            k: self._path(v) if k in _PATH_OPTIONS and isinstance(v, str) else v
            for k, v in options.items()
        }
        files = (k for k in _FILE_OPTIONS if resolved.get(k) not in (None, *PRESETS.get(k, ())))
        beside = {key: str(self._folder / str(resolved[key])) for key in files}
        return resolved | {key: path for key, path in beside.items() if Path(path).exists()}

    def _near_or_name(self, name: str) -> str:
        place, home = Path(name).parent.resolve() / Path(name).name, self._folder
        if place.is_relative_to(home) or place.parent == home.parent:
            return Path(os.path.relpath(place, home)).as_posix()
        return self._name(place)

    def _model_name(self, name: str) -> str:
        return self._name(Path(name).expanduser().absolute()) if is_local(name) else name

    def _name(self, path: Path) -> str:
        name = path.name
        while self.far.setdefault(name, str(path)) != str(path):  # two files may share a name
            name = f"_{name}"
        return name

    def _path(self, name: str) -> str:
        path = self._known.get(name)
        return path if path and Path(path).exists() else name


def _with_paths(
    document: Document, recording: Callable[[str], str], voice: Callable[[str], str]
) -> Document:
    media = replace(document.media, path=document.media.path and recording(document.media.path))
    speakers = {
        name: replace(speaker, voice=speaker.voice and voice(speaker.voice))
        for name, speaker in document.speakers.items()
    }
    return replace(document, media=media, speakers=speakers)
