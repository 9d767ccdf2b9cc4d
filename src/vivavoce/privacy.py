"""Keeps addresses and folders out of what a user may pass on."""

import re
from pathlib import Path, PureWindowsPath


def public_name(name: str) -> str:
    """Names of models joined by " + ", with no endpoint's address and no folder."""
    return " + ".join(map(_public, name.split(" + ")))


def is_local(name: str) -> bool:
    """Whether a model is named by its path, and not by the catalogue or a hub."""
    return bool(re.match(r"[/\\~.]|[A-Za-z]:[/\\]", name)) or ("/" in name and Path(name).exists())


def _public(name: str) -> str:
    if "://" in name:
        return name.partition("#")[2].rpartition("/")[2] or "endpoint"
    return PureWindowsPath(name).name if is_local(name) else name
