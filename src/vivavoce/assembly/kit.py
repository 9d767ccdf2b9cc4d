"""What every stage is built from: the options, the pack, the glossary, and models loaded once."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from vivavoce.backends.whisper import engine
from vivavoce.formats.glossary import read_glossary
from vivavoce.formats.pack import Pack
from vivavoce.models.runtime import chosen_device
from vivavoce.models.store import Store
from vivavoce.options import Options
from vivavoce.parallel import once
from vivavoce.translation.glossary.terms import Terms

T = TypeVar("T")

Loaded = dict[Hashable, Callable[[], Any]]


class Kit:
    """Kits that share `loaded` share their models."""

    def __init__(self, options: Options, store: Store, loaded: Loaded) -> None:
        self.options, self.store, self.loaded = options, store, loaded
        self._pack = self.made(Pack.open, options.pack) if options.pack else None
        glossary = self.made(read_glossary, options.glossary) if options.glossary else None
        self.glossary = glossary
        self.terms = self.kept(options.glossary, lambda: Terms(glossary)) if glossary else None
        self.beam = 3 if options.quality == "best" else 1

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        kept: T = self.loaded.setdefault(key, once(make))()
        return kept

    def made(self, make: Callable[..., T], *arguments: Hashable, **keywords: Hashable) -> T:
        """`make` with these arguments, called only the first time."""
        return self.kept((make, arguments, *keywords.items()), lambda: make(*arguments, **keywords))

    def part(self, name: str) -> Path | None:
        return self._pack.part(name) if self._pack else None

    def fact(self, part: str, name: str) -> Any:
        """What the pack says of one of its parts, or None."""
        return self._pack.facts(part).get(name) if self._pack and self.part(part) else None

    def whisper(self, size: str | None = None) -> engine.Whisper:
        choices = tuple(engine.choices(size or self.options.recognizer, self.options.quality))
        device = chosen_device(self.options.device)
        name, folder = self.made(engine.prepare, choices, self.store, device)
        return self.made(engine.Whisper, name, folder, device)
