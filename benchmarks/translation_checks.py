"""Flags on good translations, and on the same with a planted change of a number or negation.

    python benchmarks/translation_checks.py CORPORA [--half dev] [--every N]

The word lists and rules were tuned on the first half of NTREX; the second half is the test.
Changes are planted by the plain rules below, in both directions between English and five languages.
"""

import argparse
import gzip
import json
import random
import re
from collections import defaultdict
from pathlib import Path

from rapidfuzz.distance import Prefix

from vivavoce.document import Flag
from vivavoce.models.store import Store
from vivavoce.text.marks import plain_line
from vivavoce.text.meaning.checks import checks
from vivavoce.translation.links import WordLinker

LANGUAGES = ("es", "fr", "de", "zh", "ja")
REMOVALS = {
    "en": [
        (r"\bwon['’]t\b", "will"),
        (r"\bcan['’]t\b", "can"),
        (r"n['’]t\b| not\b(?! only| just)| never\b", ""),
    ],
    "es": [(r"\b[Nn]o (?!s[oó]lo|obstante)|\b[Nn]unca ", "")],
    "fr": [(r"\b(?:ne |n['’])((?:\S+ ){1,2}?)(?:pas|jamais) (?!seulement)", r"\1")],
    "de": [(r" nicht\b(?! nur)| nie\b", ""), (r"\bk(ein\w*)", r"\1")],
    "zh": [("没有", "有"), ("无法", "可以"), ("不(?=[会是能想要应再知])", "")],
    "ja": [
        ("ていない", "ている"),
        ("ではない", "である"),
        ("できない", "できる"),
        ("ません(?=[。」])", "ます"),
    ],
}
INSERTIONS = {
    "en": [(r"\b(is|are|was|were|will|would|can) (?!not)", r"\1 not ")],
    "es": [(r"(?<!no) (es|son|fue|está|puede|tiene) ", r" no \1 ")],
    "fr": [(r" (est|a|était|ont) (?!pas)", r" n’\1 pas ")],
    "de": [(r" (ist|sind|war|wird|wurde|kann) (?!nicht)", r" \1 nicht ")],
    "zh": [("(?<![不但还就于])(是|应该|愿意)(?!否)", r"不\1")],
    "ja": [
        ("ている(?=[。」])", "ていない"),
        ("である(?=[。」])", "ではない"),
        ("ます(?=[。」])", "ません"),
    ],
}
NUMBER = r"\d+(?:[.,]\d+)*"


def rewrite(text, rules, rng):
    places = [(match, new) for old, new in rules for match in re.finditer(old, text)]
    if not places:
        return None
    match, new = rng.choice(places)
    return text[: match.start()] + match.expand(new) + text[match.end() :]


def changes(source, target, to, rng):
    """Each kind of change that this translation allows, and the flag that should catch it."""
    # Only a number that both sides write is surely one that the translator had to keep.
    shared = sorted(set(re.findall(NUMBER, source)) & set(re.findall(NUMBER, target)))
    if shared:
        number = rng.choice(shared)
        found = rf"(?<![\d.,]){re.escape(number)}(?![.,]?\d)"
        digit = rng.choice([i for i, c in enumerate(number) if c.isdigit()])
        other = rng.choice([d for d in "123456789" if d != number[digit]])
        changed = number[:digit] + other + number[digit + 1 :]
        yield "number changed", Flag.NUMBER, rewrite(target, [(found, changed)], rng)
        yield "number dropped", Flag.NUMBER, rewrite(target, [(found, "")], rng)
    yield "negation dropped", Flag.NEGATION, rewrite(target, REMOVALS[to], rng)
    if (without := rewrite(target, REMOVALS[to], rng)) and (
        moved := rewrite(without, INSERTIONS[to], rng)
    ):
        places = (Prefix.similarity(without, text) for text in (target, moved))
        if abs(next(places) - next(places)) > len(target) / 5:
            yield "negation moved", Flag.NEGATION, moved
    if rng.random() < 0.25:  # about as many as can be dropped
        yield "negation added", Flag.NEGATION, rewrite(target, INSERTIONS[to], rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="Use only every Nth sentence.")
    arguments = parser.parse_args()
    with gzip.open(arguments.corpora / "text" / "ntrex.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    rows = rows[: len(rows) // 2] if arguments.half == "dev" else rows[len(rows) // 2 :]
    rng, results = random.Random(0), defaultdict(lambda: defaultdict(list))
    linker = WordLinker.load(Store())

    def faults(source, language, target, to):
        lines = plain_line(source, language), plain_line(target, to)
        return checks(*lines, linker.link([lines])[0])

    for row in rows[:: arguments.every]:
        texts = {"en": row["text"], **row["translations"]}
        for other in LANGUAGES:
            for a, b in (("en", other), (other, "en")):
                flags = faults(texts[a], a, texts[b], b)
                results["good, any flag"][other].append(bool(flags))
                for flag in (Flag.NUMBER, Flag.NEGATION, Flag.UNTRANSLATED):
                    results[f"good, {flag}"][other].append(flag in flags)
                for kind, flag, changed in changes(texts[a], texts[b], b, rng):
                    if changed:
                        caught = flag in faults(texts[a], a, changed, b)
                        results[kind][other].append(caught)
                        results["all planted"][other].append(caught)
    print(f"{'% flagged':20}", *(f"{name:>6}" for name in (*LANGUAGES, "all", "n")))
    for kind, by_language in sorted(results.items()):
        columns = [by_language[name] for name in LANGUAGES]
        columns.append([flagged for column in columns for flagged in column])
        shares = (f"{100 * sum(column) / len(column):6.1f}" for column in columns)
        print(f"{kind:20}", *shares, f"{len(columns[-1]):6}")


if __name__ == "__main__":
    main()
