"""The weights that come with the package. `scripts/prosody` rebuilds them."""

from functools import cache
from pathlib import Path

from safetensors.numpy import load_file

from vivavoce.protocols import Floats

FOLDER = Path(__file__).with_name("weights")


@cache
def shipped(name: str) -> dict[str, Floats]:
    """The tensors of that name, or none."""
    path = FOLDER / f"{name}.safetensors"
    return load_file(path) if path.is_file() else {}
