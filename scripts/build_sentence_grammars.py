"""Rebuild the hidden-event 4-grams that ship for English and Mandarin, and the clause model.

Usage: python scripts/build_sentence_grammars.py DATA
"""

import gzip
import json
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from vivavoce.listen.sentences.boundaries import SHIPPED, clauses_file, ngram_file
from vivavoce.listen.sentences.clauses import features, marked_gaps
from vivavoce.listen.sentences.hidden_events import HiddenEvents
from vivavoce.text.punctuation import Event, marked, written_sentences
from vivavoce.text.words import split_words

HELD_OUT = 400
"""The last sentences of NTREX, which are left for the development recordings."""


def lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def news(folder, language):
    rows = map(json.loads, lines(folder / "ntrex.jsonl.gz"))
    return [row["translations"].get(language, row["text"]) for row in rows]


def running(sentences, separator):
    """Whole sentences in runs of 20, so that the model sees what follows a boundary."""
    whole = (text for text in sentences if text.rstrip("\"”'").endswith(tuple(".?!。？！")))
    while run := list(islice(whole, 20)):
        yield separator.join(run)


def texts(folder, language):
    column, separator = {"en": (0, " "), "zh": (1, "")}[language]
    for path in sorted(folder.glob(f"punctuated.{language}.*")):
        yield from running(lines(path), separator) if "dialogue" in path.name else lines(path)
    tatoeba = [line.split("\t")[column] for line in lines(folder / "tatoeba.en-zh.tsv.gz")]
    covost = [json.loads(line)[language] for line in lines(folder / "covost2.zh-en.jsonl.gz")]
    for sentences in (news(folder, language)[:-HELD_OUT], covost, sorted(set(tatoeba), key=_mixed)):
        yield from running(sentences, separator)


def _mixed(text):
    """An order that does not put like sentences side by side."""
    return text[len(text) // 2 :], text


def clause_examples(texts):
    """The features of each marked gap, and whether its mark is a full stop."""
    for text in texts:
        words = split_words(text, "zh")
        for gap, before, after in marked_gaps(words):
            yield features(before, after), marked(words[gap]) == Event.SENTENCE


def clause_weights(examples, most=12_000):
    """A logistic regression, fitted again on only the features that tell most."""
    counts = Counter(name for own, _ in examples for name in own)
    names = sorted(name for name, count in counts.items() if count >= 6)
    column = {name: number for number, name in enumerate(names)}
    rows = [[column[name] for name in own if name in column] for own, _ in examples]
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    inputs = csr_array((np.ones(len(columns)), columns, starts))
    stops = np.array([stop for _, stop in examples])
    merit = _regression(inputs, stops) ** 2 * np.sqrt(inputs.sum(axis=0))
    kept = np.sort(np.argsort(-merit)[:most])
    weights = _regression(inputs[:, kept], stops).round(2).tolist()
    return {names[number]: weight for number, weight in zip(kept, weights, strict=True)}


def _regression(inputs, answers, penalty=6.0):
    scale = 1 / np.sqrt(inputs.sum(axis=0) / 8 + penalty)  # It makes the search far shorter.

    def loss(scaled):
        weights = scale * scaled
        odds = inputs @ weights
        value = np.logaddexp(0, odds).sum() - odds @ answers + penalty / 2 * weights @ weights
        return value, scale * (inputs.T @ (expit(odds) - answers) + penalty * weights)

    return scale * minimize(loss, 0 * scale, jac=True, method="L-BFGS-B", tol=1e-5).x


def build_clauses(data):
    weights = clause_weights(list(clause_examples(texts(data / "text", "zh"))))
    text = json.dumps(weights, ensure_ascii=False, separators=(",", ":"))
    (SHIPPED / clauses_file("zh")).write_text(text + "\n", "utf-8")


def main(data):
    build_clauses(data)
    for language, max_tokens in (("en", 9_000), ("zh", 4_500)):
        prose = (
            written_sentences(split_words(text, language))
            for text in texts(data / "text", language)
        )
        HiddenEvents.fit(prose, max_tokens, 170_000).ngram.save(SHIPPED / ngram_file(language))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
