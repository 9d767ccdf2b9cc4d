"""Backends from other packages, which users choose by name like the built-in ones."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from vivavoce.errors import ModelError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

Kind = Literal["recognizers", "translators", "voices"]

_registered: dict[tuple[Kind, str], Callable[..., Any]] = {}


def register(kind: Kind, name: str, factory: Callable[..., Any]) -> None:
    """Add a backend to this process. An entry point in `vivavoce.KIND` adds it to every process."""
    _registered[kind, name] = factory


def find(kind: Kind, name: str | None) -> Callable[..., Any] | None:
    """The factory of that name, if there is one."""
    if name is None or (kind, name) in _registered:
        return _registered.get((kind, name or ""))
    if name not in _installed(kind).names:
        return None
    try:
        factory: Callable[..., Any] = _installed(kind)[name].load()
    except (ImportError, AttributeError) as error:
        raise ModelError(f"the plug-in {name} cannot be loaded: {error}") from error
    return factory


@cache
def _installed(kind: Kind) -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=f"vivavoce.{kind}")
