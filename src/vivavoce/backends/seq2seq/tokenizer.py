"""The tokens of a text translation model, in each of the layouts that publishers use."""

import json
from pathlib import Path
from typing import Any

from vivavoce.errors import ModelError
from vivavoce.models.catalogue import catalogue

_SHARED = ("sentencepiece.bpe.model", "spiece.model", "tokenizer.json")
TOKENIZERS = ("source.spm", "target.spm", *_SHARED)


class Subwords:
    """Cuts source text into tokens, and joins target tokens into text."""

    def __init__(self, folder: Path) -> None:
        self._source, self._target = (_load(folder, f"{side}.spm") for side in ("source", "target"))

    def split(self, text: str) -> list[str]:
        if hasattr(self._source, "encode_as_pieces"):
            return list(self._source.encode_as_pieces(text))
        return list(self._source.encode(text, add_special_tokens=False).tokens)

    def join(self, tokens: list[str]) -> str:
        if hasattr(self._target, "decode_pieces"):
            text = self._target.decode_pieces(tokens)
        else:
            text = self._target.decoder.decode(tokens)
        # A Marian vocabulary serves both languages, so it has pieces that target.spm lacks.
        return " ".join(text.replace("▁", " ").split())


def vocabularies(folder: Path, family: str, sizes: tuple[int, int]) -> tuple[list[str], list[str]]:
    """The source and target tokens, in the order of the model's embeddings."""
    if family in ("t5", "mt5"):
        tokenizer = _load(folder, "spiece.model")
        source = (
            tokenizer.get_vocab()
            if hasattr(tokenizer, "get_vocab")
            else {tokenizer.id_to_piece(i): i for i in range(len(tokenizer))}
        )
    else:  # These are not numbered as their SentencePiece models are.
        source = json.loads((folder / "vocab.json").read_bytes())
    if family == "m2m_100":
        codes = next(m.languages for m in catalogue("translator") if m.name == "m2m100-418m")
        source |= {f"__{code}__": len(source) + i for i, code in enumerate(codes)}
    separate = folder / "target_vocab.json"
    target = json.loads(separate.read_bytes()) if separate.is_file() else source
    return _in_order(source, sizes[0], folder), _in_order(target, sizes[1], folder)


def _in_order(vocabulary: dict[str, int], size: int, folder: Path) -> list[str]:
    tokens = {index: token for token, index in vocabulary.items()}
    if max(tokens) >= size:
        raise ModelError(f"the vocabulary in {folder} is larger than the model's {size} tokens")
    return [tokens.get(index, f"<unused {index}>") for index in range(size)]


def _load(folder: Path, preferred: str) -> Any:
    path = next(
        (folder / name for name in (preferred, *_SHARED) if (folder / name).is_file()), None
    )
    if path is None:
        raise ModelError(f"{folder} has no tokenizer: neither {preferred} nor tokenizer.json")
    if path.suffix == ".json":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(path.read_text(encoding="utf-8"))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # A "</s>" in the user's text is only text.
        return tokenizer
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=path.read_bytes())
