"""A pack's word models on disk: named arrays in safetensors, and their words in JSON."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from vivavoce.document import Word
from vivavoce.errors import loading_part
from vivavoce.files import read_arrays, read_json
from vivavoce.text.words import bare

Arrays = Mapping[str, NDArray[Any]]

_WORDS, _ARRAYS = "words.json", "models.safetensors"


@dataclass(frozen=True)
class WordList:
    language: str
    words: Sequence[str]  # as the corpus spells them; model n says words[n - 1]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each model's number, by its word without case."""
        return {bare(word): number for number, word in enumerate(self.words, 1)}

    def models(self, words: Iterable[Word]) -> tuple[int, ...]:
        return tuple(self.numbers[bare(word.text)] for word in words)


def write_models(folder: Path, vocabulary: WordList, arrays: Arrays) -> None:
    text = json.dumps(asdict(vocabulary), ensure_ascii=False, indent=1)
    (folder / _WORDS).write_text(text, encoding="utf-8")
    (folder / _ARRAYS).write_bytes(save({k: np.ascontiguousarray(v) for k, v in arrays.items()}))


@contextmanager
def read_models(folder: Path) -> Iterator[tuple[WordList, Arrays]]:
    """Build the models inside the block, so that whatever does not fit is reported as damage."""
    with loading_part(folder):
        vocabulary = WordList(**read_json(folder / _WORDS))
        arrays = read_arrays(folder / _ARRAYS)
        if len(arrays["clean.sizes"]) != len(vocabulary.words) + 1:
            raise ValueError("its words and models do not match")
        yield vocabulary, arrays
