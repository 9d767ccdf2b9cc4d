"""Whisper's tokens as text. Reading them needs only a table; the tokenizer loads when asked for."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces = (folder / "pieces.txt").read_text(encoding="ascii").split("\n")

    def __len__(self) -> int:
        return len(self._pieces)

    def piece(self, token: int) -> bytes:
        """A token's UTF-8 bytes, which may be part of a character."""
        return bytes.fromhex(self._pieces[token])

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self.piece, tokens)).decode(errors="ignore")

    def tokens(self, text: str) -> list[int]:
        """The tokens of a text. A word inside a sentence begins with its space."""
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [token for token in ids if token < len(self)]

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self._folder / "tokenizer.json"))


def write_pieces(vocabulary: dict[str, int], count: int, folder: Path) -> None:
    """Undo GPT-2's spelling of bytes, which moves the unprintable ones to 256 and up."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    moved = sorted(set(range(256)) - set(printable))
    byte = {chr(b): b for b in printable} | {chr(256 + i): b for i, b in enumerate(moved)}
    spellings = sorted(vocabulary, key=vocabulary.__getitem__)[:count]
    lines = (bytes(byte[letter] for letter in spelling).hex() for spelling in spellings)
    (folder / "pieces.txt").write_text("\n".join(lines), encoding="ascii", newline="\n")
