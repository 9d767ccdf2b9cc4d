"""How a glossary's terms fare in recognition and in translation.

    python benchmarks/glossary.py CORPORA [--half dev] [--only heard honoured placed]

heard:    the terms are LibriSpeech's words that Tatoeba and the speeches lack, and 200 unsaid.
honoured: each prompt's longest word gets a made-up translation, which no model writes by itself.
placed:   the same on sentences whose word links people made, to see which words it replaced.
The bonuses and rules were tuned on the other half of each set.
"""

import argparse
import gzip
import json
import random
import re
import tempfile
from pathlib import Path

import jiwer

from vivavoce import Pipeline
from vivavoce.document import Flag, Sentence
from vivavoce.formats.corpus import read_corpus
from vivavoce.formats.glossary import Form, Glossary
from vivavoce.formats.table import write_table
from vivavoce.models.store import Store
from vivavoce.protocols import Translation
from vivavoce.text.marks import plain_line, plain_text
from vivavoce.translation.glossary.terms import Terms
from vivavoce.translation.links import WordLinker

MADE_UP = "zorblat"


def words(text):
    return re.findall(r"[^\W\d_]+(?:'\w+)?", text.lower())


def unzipped(path):
    return gzip.decompress(path.read_bytes()).decode()


def heard(corpora, half, sheet):
    rows = half(read_corpus(corpora / "librispeech"))
    texts = ("tatoeba.en-ja.tsv.gz", "punctuated.en.speeches.txt.gz")
    common = {word for name in texts for word in words(unzipped(corpora / "text" / name))}

    def rare(text):
        return [word for word in words(text) if word not in common and len(word) > 3]

    news = map(json.loads, unzipped(corpora / "text" / "ntrex.jsonl.gz").splitlines())
    unsaid = random.Random(0).sample(sorted({w for row in news for w in rare(row["text"])}), 200)
    terms = {word for row in rows for word in rare(row.text)} | set(unsaid)
    write_table(sheet, [["en"], *([term] for term in sorted(terms))])
    for glossary in (None, sheet):
        pipeline = Pipeline(language="en", glossary=glossary)
        documents = (pipeline.run(row.audio) for row in rows)
        outputs = [words(" ".join(plain_text(s.source) for s in d.sentences)) for d in documents]
        pairs = list(zip(rows, outputs, strict=True))
        found = [term in output for row, output in pairs for term in rare(row.text)]
        planted = sum(w in terms and w not in words(r.text) for r, output in pairs for w in output)
        wer = jiwer.wer([" ".join(words(r.text)) for r in rows], [" ".join(o) for o in outputs])
        print(
            f"heard, {'with' if glossary else 'no'} glossary: {sum(found)} of {len(found)} terms, "
            f"{planted} unsaid terms written, WER {100 * wer:.1f}%"
        )


def honoured(corpora, half, sheet):
    rows = [row for row in read_corpus(corpora / "prompts") if 4 <= len(row.text.split()) <= 20]
    for language, to, speech in (("en", "fr", False), ("en", "de", False), ("es", "en", True)):
        chosen = half([row for row in rows if row.language == language])
        terms = sorted({max(words(row.text), key=len) for row in chosen})
        wanted = {
            term: f"{MADE_UP}{chr(97 + n // 26)}{chr(97 + n % 26)}" for n, term in enumerate(terms)
        }
        write_table(sheet, [[language, to], *wanted.items()])
        pipeline = Pipeline(language=language, to=to, glossary=sheet)
        kept, flagged = [], 0
        for row in chosen:
            source = row.audio if speech else [Sentence(plain_line(row.text, language))]
            for result in pipeline.start(source, speak=False):
                said, written = (
                    plain_text(x) for x in (result.sentence.source, result.sentence.target)
                )
                kept += [wanted[word] in written.lower() for word in words(said) if word in wanted]
                flagged += Flag.GLOSSARY in result.sentence.flags
        print(
            f"honoured, {language} to {to}: {100 * sum(kept) / len(kept):.1f}% of {len(kept)}; "
            f"{flagged} sentences flagged"
        )


def placed(corpora, half, _):
    linker, rng = WordLinker.load(Store()), random.Random(0)
    for name in ("enfr", "zhen", "jaen"):
        language, to = name[:2], name[2:]
        files = (corpora / "text" / f"links.{name}.{kind}" for kind in ("src-tgt", "gold"))
        lines = (path.read_text(encoding="utf-8").splitlines() for path in files)
        outcomes = []
        for pair, gold in half(list(zip(*lines, strict=True))):
            source, target = (side.split() for side in pair.split("|||"))
            links = [(int(i) - 1, int(j) - 1) for i, j in re.findall(r"(\d+)-(\d+)", gold)]
            if choice := _linked_term(source, target, links, language, rng):
                term, expected = choice
                terms = Terms(Glossary([{language: Form(term), to: Form(MADE_UP)}]))
                line = plain_line((" " if language == "en" else "").join(source), language)
                answer = terms.enforced(line, Translation(" ".join(target)), to, lambda: linker)
                lost = set(words(" ".join(target))) - set(words(answer.text))
                outcomes.append(
                    (MADE_UP in answer.text.lower(), bool(lost & expected), lost == expected)
                )
        put, overlapping, exact = (100 * sum(c) / len(c) for c in zip(*outcomes, strict=True))
        print(
            f"placed, {language} to {to}: {put:.1f}% of {len(outcomes)}; in the right place "
            f"{overlapping:.1f}%, over exactly the right words {exact:.1f}%"
        )


def _linked_term(source, target, links, language, rng):
    """One or two long words, said once, and their translation if that is one run said once."""
    least, glue = (6, " ") if language == "en" else (2, "")
    options = []
    for first in range(len(source)):
        for span in ([first], [first, first + 1])[: len(source) - first]:
            linked = [sorted(j for i, j in links if i == index) for index in span]
            run = sorted({j for each in linked for j in each})
            term, expected = glue.join(source[i] for i in span), [target[j] for j in run]
            long = all(source[i].isalpha() and len(source[i]) >= least for i in span)
            if long and all(linked) and run[-1] - run[0] < len(run) + len(span) - 1:
                once = all(target.count(word) == 1 and word.isalpha() for word in expected)
                if once and glue.join(source).count(term) == 1 and len("".join(expected)) > 4:
                    options.append((term, {word.lower() for word in expected}))
    return rng.choice(options) if options else None


def main():
    measures = {"heard": heard, "honoured": honoured, "placed": placed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    arguments = parser.parse_args()

    def half(rows):
        return rows[: len(rows) // 2] if arguments.half == "dev" else rows[len(rows) // 2 :]

    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            measures[name](arguments.corpora, half, Path(folder, "terms.csv"))


if __name__ == "__main__":
    main()
