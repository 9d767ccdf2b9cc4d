"""Lists the English content words that glosses are drawn from, the commonest first.

    python scripts/build_english_words.py CORPORA

They are counted in Tatoeba, CoVoST 2 and the State of the Union addresses. Only lower-case words
count, which leaves out names.
"""

import argparse
import gzip
import json
import re
from collections import Counter
from pathlib import Path

from vivavoce.text.function_words import Weight, weight
from vivavoce.translation.glosses import WORDS


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        yield from file


def texts(folder):
    for path in folder.glob("tatoeba.en-*"):
        yield from (line.split("\t")[0] for line in lines(path))
    yield from (json.loads(line)["en"] for line in lines(folder / "covost2.zh-en.jsonl.gz"))
    for path in folder.glob("punctuated.en.*"):
        yield from (line.replace("\\n", " ") for line in lines(path))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    whole_word = re.compile(r"(?<![\w'’])[a-z]{3,}(?![\w'’])")
    counts = Counter(
        word
        for text in texts(parser.parse_args().corpora / "text")
        for word in whole_word.findall(text)
    )
    kept = [word for word, n in counts.items() if n > 1 and weight(word, "en") == Weight.FULL]
    kept.sort(key=lambda word: (-counts[word], word))
    WORDS.write_text("\n".join(kept) + "\n", encoding="ascii", newline="\n")


if __name__ == "__main__":
    main()
