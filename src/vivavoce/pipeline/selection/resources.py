"""What every backend is built from: the options, the pack, the glossary, and models loaded once."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from vivavoce.backends.whisper import engine
from vivavoce.backends.whisper.sizes import better_whisper
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.pack import Pack
from vivavoce.models.catalogue import Model
from vivavoce.models.runtime import chosen_device
from vivavoce.models.store import Store
from vivavoce.options import Options
from vivavoce.parallel import once
from vivavoce.text.languages import base
from vivavoce.translation.glossary.terms import Terms

T = TypeVar("T")

Loaded = dict[Hashable, Callable[[], Any]]


class Resources:
    """Those that have the same `loaded` share their models."""

    def __init__(self, options: Options, store: Store, loaded: Loaded) -> None:
        self.options, self.store, self.loaded = options, store, loaded
        self._pack = self.shared(Pack.open, options.pack) if options.pack else None
        glossary = self.shared(read_glossary, options.glossary) if options.glossary else None
        self.glossary = glossary
        self.terms = self.shared_as(options.glossary, lambda: Terms(glossary)) if glossary else None
        self.beam = 3 if options.quality == "best" else 1

    def replace(self, **changes: Any) -> "Resources":
        return Resources(replace(self.options, **changes), self.store, self.loaded)

    def shared_as(self, key: Hashable, make: Callable[[], T]) -> T:
        value: T = self.loaded.setdefault(key, once(make))()
        return value

    def shared(self, make: Callable[..., T], *arguments: Hashable, **keywords: Hashable) -> T:
        """`make` with these arguments, called only the first time."""
        return self.shared_as(
            (make, arguments, *keywords.items()), lambda: make(*arguments, **keywords)
        )

    def part(self, name: str) -> Path | None:
        return self._pack.part(name) if self._pack else None

    def fact(self, part: str, name: str) -> Any:
        """What the pack says of one of its parts, or None."""
        return self._pack.facts(part).get(name) if self._pack and self.part(part) else None

    def whisper_choices(self) -> list[Model]:
        """The Whispers to try, in order. `balanced` takes the size that the languages need."""
        quality, given = self.options.quality, self.options.language
        spoken = {base(tag) for tag in given.split(",")} if given else set()
        if quality == "balanced" and spoken == {"en"}:
            quality = "fast"
        elif quality == "balanced":
            usual = engine.choices(None, quality)[0]
            if any(better_whisper(usual.name, code) for code in spoken):
                quality = "best"
        return engine.choices(self.options.recognizer, quality)

    def whisper(self, size: str | None = None) -> engine.Whisper:
        choices = tuple(engine.choices(size) if size else self.whisper_choices())
        device = chosen_device(self.options.device)
        name, folder = self.shared(engine.prepare, choices, self.store, device)
        return self.shared(engine.Whisper.open, name, folder, self.store, device)
