"""The type of a request's text fields, which removes control characters."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from vivavoce.files import NOT_TEXT, composed


def cleaned(value: Any) -> Any:
    """Text, or JSON data, without the control characters that no file of ours may hold.

    Text that is copied from a PDF often has them, and nobody can see them.
    """
    if isinstance(value, dict):
        return {cleaned(key): cleaned(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(cleaned, value))
    return NOT_TEXT.sub("", value) if isinstance(value, str) else value


def _typed(value: Any) -> Any:
    return composed(cleaned(value)).strip() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_typed)]
"""A field of typed text. Its other constraints apply to what is left once it is cleaned."""
