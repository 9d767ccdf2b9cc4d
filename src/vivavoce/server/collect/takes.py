"""The takes in a collection's folder.

The corpus has one take for each speaker and prompt. Those that it replaced are spares: rows of
the same form in a second file, which nothing trains on.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from vivavoce.errors import InputError
from vivavoce.files import parse_json, read_text, write_text
from vivavoce.formats.corpus import MANIFESTS, Row, read_corpus, write_corpus
from vivavoce.server.fields import cleaned
from vivavoce.server.refusals import not_found

_SPARES = "spares.jsonl"


def prompt_of(row: Row) -> int:
    """-1 for a row that a person added to the manifest."""
    prompt = row.extra.get("prompt")
    return prompt if isinstance(prompt, int) else -1


class TakeStore:
    """The takes as they were read, by id. Changes reach the disk at `save`."""

    def __init__(self, folder: Path) -> None:
        self.manifest, self.audio = folder / MANIFESTS[0], folder / "audio"
        self.used = _read(self.manifest)
        spares = _read(folder / _SPARES)
        self.spares = {id: row for id, row in spares.items() if id not in self.used}
        self._saved_spares, self._deleted = dict(self.spares), list[Row]()

    def __contains__(self, id: str) -> bool:
        return id in self.used or id in self.spares

    def all(self) -> list[Row]:
        return [*self.used.values(), *self.spares.values()]

    def get(self, id: str) -> Row:
        if id not in self:
            raise not_found("there is no such take")
        return self.used.get(id) or self.spares[id]

    def speaker(self, name: str, besides: str | None = None) -> str:
        """The name as the collection already has it, if only case or spaces differ."""
        known = sorted({row.speaker for row in self.all() if row.speaker} - {besides or ""})
        alike = (other for other in known if _folded(other) == _folded(name))
        return name if name in known else next(alike, " ".join(name.split()))

    def use(self, row: Row) -> None:
        """Put a take into the corpus, at the place of any that it replaces."""
        self.spares.pop(row.id, None)
        others = (one for one in self.used.values() if one.id != row.id and prompt_of(one) >= 0)
        replaced = {one.id: one for one in others if _place(one) == _place(row)}
        self.spares |= replaced
        rows = [*(row if id in replaced else one for id, one in self.used.items()), row]
        self.used = {one.id: one for one in rows}

    def move(self, rows: Iterable[Row], change: Callable[[Row], Row]) -> None:
        """Give takes another speaker or prompt. One that meets a take there becomes a spare."""
        rows = list(rows)
        moving = {row.id for row in rows}
        taken = {_place(row) for row in self.used.values() if row.id not in moving}
        for row in map(change, rows):
            if row.id in self.used and (_place(row) not in taken or prompt_of(row) < 0):
                self.used[row.id] = row
            else:
                self.used.pop(row.id, None)
                self.spares[row.id] = row
        self._fill([*rows, *map(change, rows)])

    def delete(self, rows: Iterable[Row]) -> None:
        for row in (rows := list(rows)):
            self.used.pop(row.id, None)
            self.spares.pop(row.id, None)
        self._deleted += rows
        self._fill(rows)

    def save(self) -> None:
        """At every step, each take is in at least one of the two files."""
        spares = self.manifest.with_name(_SPARES)
        if (both := self._saved_spares | self.spares) != self._saved_spares:
            _write(spares, both)
        _write(self.manifest, self.used)
        if self.spares != both:
            _write(spares, self.spares)
        for path in {row.audio for row in self._deleted} - {row.audio for row in self.all()}:
            if path and path.parent == self.audio:  # A person's rows may name any file.
                path.unlink(missing_ok=True)

    def _fill(self, places: Iterable[Row]) -> None:
        """Where these speakers and prompts have no take in the corpus, use the latest spare."""
        empty = set(map(_place, places)) - set(map(_place, self.used.values()))
        latest = {_place(row): row for row in self.spares.values() if _place(row) in empty}
        for row in latest.values():
            self.used[row.id] = self.spares.pop(row.id)


def corpus_files(folder: Path) -> list[Path]:
    """The manifest, even a damaged one, and every recording that is not a spare."""
    spares = set()
    with suppress(InputError):
        spares = {row.audio for row in TakeStore(folder).spares.values()}
    return [*folder.glob(MANIFESTS[0]), *sorted(set(folder.glob("audio/[!.]*.wav")) - spares)]


def mend_manifest(manifest: Path) -> None:
    """Take out the control characters that version 0.1.0 let into prompts and names."""
    with suppress(InputError, ValueError):  # Other damage is reported when it is read.
        rows = [parse_json(line) for line in read_text(manifest).split("\n") if line]
        if (clean := cleaned(rows)) != rows:
            lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in clean)
            write_text(manifest, "".join(lines))


def _place(row: Row) -> tuple[str | None, int]:
    return row.speaker, prompt_of(row)


def _folded(name: str) -> list[str]:
    return name.casefold().split()


def _read(path: Path) -> dict[str, Row]:
    return {row.id: row for row in read_corpus(path)} if path.exists() else {}


def _write(path: Path, rows: dict[str, Row]) -> None:
    if rows:
        write_corpus(path, rows.values())
    else:  # A corpus without rows is an error.
        path.unlink(missing_ok=True)
