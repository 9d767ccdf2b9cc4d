"""The models that each stage can use, as data: one file a stage, best choice first."""

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any

from vivavoce.errors import ModelError

_FOLDER = Path(__file__).parent
PINS = _FOLDER / "pins.json"

WEIGHTS = (
    "model.safetensors|pytorch_model.bin|model.safetensors.index.json|pytorch_model.bin.index.json"
)
"""The entry of `Model.files` for a checkpoint in any of Hugging Face's layouts."""


@dataclass(frozen=True)
class Model:
    """`files` lie in `repo`, a hub name or a folder; `a|b` is either, and `a?` may be absent."""

    name: str
    stage: str
    repo: str
    files: tuple[str, ...]
    size_mb: int = 0  # of the download
    licence: str = "see its publisher"
    languages: tuple[str, ...] = ()  # empty if it is not bound to any
    quality: tuple[str, ...] = ("fast", "balanced", "best")
    recipe: int = 1  # raised when its converter changes, so that caches are rebuilt
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def is_local(self) -> bool:
        return Path(self.repo).is_absolute()

    @property
    def key(self) -> str:
        """The name of its folder in the cache. A user's own files are told apart by their state."""
        key = re.sub(r"[^\w.-]+", "--", self.name).strip("-.")[-80:]
        if not self.is_local:
            return key
        paths = (Path(self.repo, name) for name in self.present(Path(self.repo)))
        state = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p.is_file()]
        return f"{key}-{hashlib.sha256(repr(state).encode()).hexdigest()[:10]}"

    def present(self, folder: Path) -> list[str]:
        """The names of its files that are in a folder, with the shards that they list."""
        names = [n for entry in self.files for n in alternatives(entry) if (folder / n).is_file()]
        return names + [shard for name in names for shard in shards(folder / name)]

    def missing(self, folder: Path) -> list[str]:
        """The required entries of `files` that a folder lacks."""
        required = (entry for entry in self.files if not entry.endswith("?"))
        return [e for e in required if not any((folder / n).is_file() for n in alternatives(e))]


def alternatives(entry: str) -> list[str]:
    return entry.rstrip("?").split("|")


def shards(path: Path) -> list[str]:
    """The files beside a checkpoint's index that hold its weights. Other files have none."""
    if not path.name.endswith(".index.json"):
        return []
    try:
        return sorted({Path(n).name for n in json.loads(path.read_bytes())["weight_map"].values()})
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not an index of weights") from error


@cache
def pins() -> dict[str, dict[str, str]]:
    """For each repository its `revision`, and its files' digests by name."""
    return dict(json.loads(PINS.read_bytes()))


def stages() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def catalogue(stage: str) -> tuple[Model, ...]:
    table = tomllib.loads((_FOLDER / f"{stage}.toml").read_text(encoding="utf-8"))
    return tuple(_model(stage, table.get("defaults", {}) | entry) for entry in table["model"])


def locate(name: str) -> str:
    """The `repo` that a user means by a folder or a hub name."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        return name
    raise ModelError(f"{name!r} is not in the catalogue, a folder, or a hub name like owner/model")


def _model(stage: str, entry: dict[str, Any]) -> Model:
    names = {f.name for f in fields(Model)}
    known: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in entry.items() if k in names
    }
    return Model(stage=stage, details={k: v for k, v in entry.items() if k not in names}, **known)
