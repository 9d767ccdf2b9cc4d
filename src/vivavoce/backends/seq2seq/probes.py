"""Checks a text model when it is converted, on probe sentences whose meaning is known."""

import logging
import tomllib
from collections.abc import Collection
from functools import cache
from itertools import permutations
from pathlib import Path

from vivavoce.backends.seq2seq.convert import convert
from vivavoce.backends.seq2seq.prompts import Pair, find
from vivavoce.backends.seq2seq.translator import TextModel
from vivavoce.document import Sentence
from vivavoce.errors import ModelError, excerpt
from vivavoce.protocols import Utterance
from vivavoce.text.marks import plain_line

log = logging.getLogger(__name__)

_MOST_PAIRS = 3  # of a model that serves many


def convert_checked(declared: Collection[Pair], source: Path, out: Path) -> None:
    """Convert to int8 or, if that mistranslates the probes, to floats. Raise if both do."""
    for precision in ("int8", "float32"):
        convert(source, out, precision)
        fault = mistranslation(TextModel("the translator", out, declared))
        if fault is None:
            if precision != "int8":
                log.warning("A translator mistranslates as int8, so it runs in floats.")
            return
    raise ModelError(f"it mistranslates its probe sentences, such as {fault}")


def mistranslation(model: TextModel) -> str | None:
    """An example, if the model gets fewer than half of the probes' key words right."""
    pairs = [pair for pair in permutations(_probes(), 2) if find(model.prompts, *pair)]
    found: list[bool] = []
    example = None
    for source, to in pairs[:_MOST_PAIRS]:
        texts = [text.replace("*", "") for text in _probes()[source]]
        answers = model.translate([Utterance(Sentence(plain_line(t, source))) for t in texts], to)
        for text, answer, expected in zip(texts, answers, _probes()[to], strict=True):
            hits = [stem.lower() in answer.text.lower() for stem in expected.split("*")[1::2]]
            found += hits
            if not all(hits):
                example = example or f"{text!r} as {excerpt(answer.text)!r}"
    return example if 2 * sum(found) < len(found) else None


@cache
def _probes() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
