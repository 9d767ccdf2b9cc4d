"""What the engine must know about a converted checkpoint."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from vivavoce.errors import UnsupportedError

SLOTS = 4
"""How many windows the decoder's graph serves at once."""

POSITIONS = 1500
"""Encoder frames in the 30 s that Whisper was trained on."""

FRAME_S = 0.02

NEAREST = {"yue": "zh"}
"""Before large-v3, Whisper learned Cantonese under the token for Chinese."""


@dataclass(frozen=True)
class Spec:
    bands: int
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    max_tokens: int
    special: dict[str, int]  # by name without the bars: "endoftext", "translate", "fr"
    languages: list[str]
    suppressed: list[int]
    translates: bool

    @property
    def multilingual(self) -> bool:
        return len(self.languages) > 1

    @property
    def tapped_layers(self) -> tuple[int, int]:
        """The encoder layers whose states describe a word to the stress model."""
        return round(self.encoder_layers * 2 / 3), self.encoder_layers

    def language_token(self, code: str) -> int:
        if (token := self.special.get(code) or self.special.get(NEAREST.get(code, ""))) is None:
            raise UnsupportedError(f"this Whisper has no language {code!r}; choose another")
        return token

    def save(self, folder: Path) -> None:
        (folder / "spec.json").write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "spec.json").read_text(encoding="utf-8")))
