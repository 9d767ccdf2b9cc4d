"""Which language pairs a converted model serves, and how it must be asked for each.

A model asked for a language that it does not know answers in another, so only what its own files
or the catalogue declare counts.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from vivavoce.backends.seq2seq.convert import PUBLISHED_CONFIG
from vivavoce.errors import OptionError
from vivavoce.text.languages import base, languages, normalize
from vivavoce.text.script import is_traditional

ANY = "*"
Pair = tuple[str, str]

_OPUS_CODES = {"cmn_Hans": "zh", "cmn_Hant": "zh-Hant", "pob": "pt-BR", "nob": "no"}


@dataclass(frozen=True, slots=True)
class Prompt:
    tokens: tuple[str, ...] = ()  # before the source
    words: str = ""  # before the source, and cut into tokens with it
    opening: tuple[str, ...] = ()  # with which the answer must begin


def read_prompts(
    folder: Path, vocabulary: Collection[str], declared: Collection[Pair] = ()
) -> dict[Pair, Prompt]:
    """`declared` are the catalogue's pairs, which stand in for those of a Marian model's files."""
    config = json.loads((folder / PUBLISHED_CONFIG).read_bytes())
    if config["model_type"] == "m2m_100":
        tokens = _language_tokens(r"__(\w+)__", vocabulary)
        return {
            (a, b): Prompt((tokens[a],), opening=(tokens[b],)) for a, b in product(tokens, tokens)
        }
    if config["model_type"] == "marian":
        declared = declared or _marian_pairs(folder)
        tokens = _language_tokens(r">>(\w+)<<", vocabulary)
        prompts = {(a, b): Prompt() for a, b in declared if b != ANY or not tokens}
        return prompts | {(a, b): Prompt((tokens[b],)) for a, _ in declared for b in tokens}
    tokens = _language_tokens(r"<2([a-z]{2,3}(?:_\w+)?)>", vocabulary)  # as MADLAD-400 has
    prompts = {(ANY, tag): Prompt(words=f"{token} ") for tag, token in tokens.items()}
    for task, settings in (config.get("task_specific_params") or {}).items():
        if match := re.fullmatch(r"translation_(\w+)_to_(\w+)", task):
            prompts[base(match[1]), base(match[2])] = Prompt(words=settings.get("prefix", ""))
    return prompts


def find(pairs: Collection[Pair], source: str, to: str) -> Pair | None:
    """The pair that serves two tags: the most exact one."""
    targets = (to, "zh-Hant" if base(to) == "zh" and is_traditional(to) else to, base(to), ANY)
    return next((pair for pair in product((base(source), ANY), targets) if pair in pairs), None)


def named_pairs(source: str, target: str) -> list[Pair]:
    """The pairs meant by OPUS's names, such as `eng`, `fr+es`, or `ROMANCE` for a group."""
    sources, targets = (
        {base(tag) if (tag := _tag(code)) else ANY for code in re.split("[+_]", side)}
        for side in (source, target)
    )
    return sorted(product(sources, targets))


def _marian_pairs(folder: Path) -> list[Pair]:
    path = folder / "tokenizer_config.json"
    settings: Mapping[str, str] = json.loads(path.read_bytes()) if path.is_file() else {}
    return named_pairs(settings.get("source_lang") or "", settings.get("target_lang") or "")


def _language_tokens(pattern: str, vocabulary: Iterable[str]) -> dict[str, str]:
    """By tag. A language written in several scripts is also found under its bare code."""
    codes = sorted((m[1], m[0]) for token in vocabulary if (m := re.fullmatch(pattern, token)))
    tokens = {tag: token for code, token in codes if (tag := _tag(code))}
    tokens |= {_OPUS_CODES[code]: token for code, token in codes if code in _OPUS_CODES}
    return {base(tag): token for tag, token in reversed(tokens.items())} | tokens


def _tag(code: str) -> str | None:
    """None for a group of languages, or one that Vivavoce has no facts about."""
    with suppress(OptionError):
        tag = normalize(_OPUS_CODES.get(code, code))
        if base(tag) in languages():
            return tag
    return None
