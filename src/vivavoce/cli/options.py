"""Turns the fields of `Options` into flags, so that each is declared once."""

import inspect
import math
from collections.abc import Callable, Collection
from dataclasses import MISSING, fields
from functools import wraps
from typing import Annotated, Any

import typer

from vivavoce.options import Options

Command = Callable[..., None]

_FLAGS = {"language": "--from"}
_PLACEHOLDERS = {
    **dict.fromkeys(("to", "language"), "LANG"),
    **dict.fromkeys(("start", "end"), "TIME"),
    **dict.fromkeys(("recognizer", "translator", "voice"), "NAME"),
    **dict.fromkeys(("cast", "glossary", "phrasebook", "script", "translation"), "FILE"),
    **dict.fromkeys(("speakers", "track"), "N"),
    "style": "NAME|FILE",
    "background": "keep|between|duck|none|FILE",
    "loudness": "source|off|LUFS",
    "pack": "DIR",
}


def with_options(
    omit: Collection[str] = (), *, only: Collection[str] = (), require: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Gives a command the options as flags, and passes them to it as `options`."""
    chosen = [f for f in fields(Options) if f.name not in omit and (not only or f.name in only)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            options = Options(**{option.name: values.pop(option.name) for option in chosen})
            command(options=options, **values)

        keyword = inspect.Parameter.KEYWORD_ONLY
        flags = []
        for option in chosen:
            placeholder = _PLACEHOLDERS.get(option.name)
            flag = typer.Option(
                _FLAGS.get(option.name, f"--{option.name}"),
                help=option.metadata["help"],
                metavar=placeholder,
                parser=seconds if placeholder == "TIME" else None,
            )
            needed = option.name in require or option.default is MISSING
            default = inspect.Parameter.empty if needed else option.default
            kind = list[str] | None if placeholder == "LANG" else option.type  # may be repeated
            kind = str | None if "|" in (placeholder or "") else kind  # `Options` parses it
            annotation = Annotated[kind, flag]  # type: ignore[valid-type]
            flags.append(
                inspect.Parameter(option.name, keyword, default=default, annotation=annotation)
            )
        own = inspect.signature(command, eval_str=True).parameters.values()
        parameters = [*(p.replace(kind=keyword) for p in own if p.name != "options"), *flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def seconds(text: str) -> float:
    try:
        parts = [float(part) for part in text.replace(",", ".").split(":")]
    except ValueError:
        parts = []
    if not 1 <= len(parts) <= 3 or not all(0 <= part < math.inf for part in parts):
        raise typer.BadParameter(f"{text!r} is not a time; write 90, 1:30 or 0:01:30.5")
    return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))
