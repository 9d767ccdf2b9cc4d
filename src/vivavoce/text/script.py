"""Chinese in one script, whichever mixture a model or a person wrote."""

from functools import cache
from typing import Any

from vivavoce.text.languages import base


def to_script(text: str, tag: str) -> str:
    """Chinese as simplified, or as traditional if the tag asks; other languages are left alone."""
    if base(tag) not in ("zh", "yue") or text.isascii():
        return text
    simplified: str = _converter("t2s").convert(text)
    if not is_traditional(tag):
        return simplified
    scheme = "s2hk" if tag.endswith(("HK", "MO", "yue")) else "s2tw"
    converted = _converter(scheme).convert(simplified)
    # Several characters share one simplified form, so the way back may choose another.
    forms = zip(text, simplified, converted, strict=True)
    return "".join(own if own != plain else new for own, plain, new in forms)


def is_traditional(tag: str) -> bool:
    subtags = set(tag.split("-")[1:])
    usually = base(tag) == "yue" and "CN" not in subtags
    return "Hans" not in subtags and (usually or bool(subtags & {"Hant", "TW", "HK", "MO"}))


@cache
def _converter(scheme: str) -> Any:
    from opencc import OpenCC

    return OpenCC(scheme)
