"""The domain translator on xSID, and the domain n-gram on `prompts`, both cross-validated.

Usage: python benchmarks/domain.py DATA [translator] [variants] [hearing]

Settings were chosen on the first folds, so only the others are scored. A declined sentence
counts as an empty translation.
"""

import gzip
import json
import re
import sys
import time
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import sacrebleu
import xsid
from rapidfuzz import fuzz, process
from scipy.sparse.csgraph import connected_components

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.document import Flag, Sentence
from vivavoce.evaluate.metrics.text import errors
from vivavoce.formats.corpus import read_corpus
from vivavoce.packs.concepts.fusion import DomainBias, fit_domain
from vivavoce.packs.concepts.train.derivations import learn_dictionary, tokenized_pairs
from vivavoce.packs.concepts.train.examples import read_example
from vivavoce.packs.concepts.train.translator import fit_translator, reverse
from vivavoce.protocols import RATE, Utterance
from vivavoce.text.concepts import strip_concepts
from vivavoce.text.marks import plain_line

FOLDS, DEV_FOLDS = 10, 4
ALIKE = 85  # percent of their letters, at which two requests are near-duplicates


def lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def folds(rows, count):
    for fold in range(count):
        yield [row for n, row in enumerate(rows) if n % count != fold], rows[fold::count]


def grouped_folds(rows):
    """Near-duplicates, and chains of them, share a fold."""
    texts = [" ".join(re.findall(r"\w+", strip_concepts(row.text).lower())) for row in rows]
    _, groups = connected_components(process.cdist(texts, texts, scorer=fuzz.ratio) >= ALIKE)
    masks = (groups % FOLDS == fold for fold in range(FOLDS))
    return [([*compress(rows, ~mask)], [*compress(rows, mask)]) for mask in masks]


def fitted(rows, to, dictionary=()):
    examples = [read_example(row, rows[0].language, to, {}) for row in rows]
    return fit_translator(examples, rows[0].language, to, dict(dictionary), {})


def translate(translator, texts):
    utterances = [
        Utterance(Sentence(plain_line(strip_concepts(text), translator.language))) for text in texts
    ]
    return translator.translate(utterances, translator.to)


def refusals(found):
    declined = np.mean([not one.text for one in found])
    outside = np.mean([Flag.OUT_OF_DOMAIN in one.flags for one in found])
    flagged = np.mean([bool(one.flags) for one in found])
    return f"{declined:.1%} declined, {outside:.1%} out of domain, {flagged:.1%} with any flag"


def bleu(texts, rows, to):
    references = [strip_concepts(row.translations[to]) for row in rows]
    tokenize = "zh" if to == "zh" else "13a"
    return f"BLEU {sacrebleu.corpus_bleu(texts, [references], tokenize=tokenize).score:.1f}"


def nearest(test_folds):
    texts, scored = [], []
    for train, test in test_folds:
        stored = [strip_concepts(row.text).lower() for row in train]
        for row in test:
            *_, n = process.extractOne(strip_concepts(row.text).lower(), stored, scorer=fuzz.ratio)
            texts.append(strip_concepts(train[n].translations["zh"]))
        scored += test
    print(f"nearest stored sentence: {bleu(texts, scored, 'zh')} on {len(scored)} sentences")


def cross_validate(name, test_folds, to, dictionary=(), strangers=()):
    scored, found, first, training_s, translating_s = [], [], [], 0.0, 0.0
    for train, test in test_folds:
        began = time.process_time()
        translator = fitted(train, to, dictionary)
        trained = time.process_time()
        found += translate(translator, [row.text for row in test])
        training_s += trained - began
        translating_s += time.process_time() - trained
        first += translate(replace(translator, reranker=None), [row.text for row in test])
        scored += test
    reranked, alone = (bleu([one.text for one in own], scored, to) for own in (found, first))
    print(
        f"{name}: {reranked} ({alone} without the reranker); training "
        f"{training_s / len(test_folds):.1f} s, {len(scored) / translating_s:.0f} sentences "
        f"a second\n  xSID: {refusals(found)}"
    )
    for source, texts in strangers:
        print(f"  {source}: {refusals(translate(translator, texts))}")


def changed(test_folds, change):
    return [[[*map(change, rows)] for rows in fold] for fold in test_folds]


def tatoeba(data):
    return [line.split("\t")[:2] for line in lines(data / "text" / "tatoeba.en-zh.tsv.gz")]


def translator(data):
    test_folds = grouped_folds(xsid.rows(data, "zh"))[DEV_FOLDS:]
    news = [json.loads(line)["text"] for line in lines(data / "text" / "ntrex.jsonl.gz")]
    strangers = [("Tatoeba", [text for text, _ in tatoeba(data)[50::100]]), ("NTREX", news[5::20])]
    nearest(test_folds)
    cross_validate("English to Mandarin", test_folds, "zh", strangers=strangers)
    back = changed(test_folds, lambda row: reverse(row, "en", "zh"))
    cross_validate("Mandarin to English", back, "en")


def variants(data):
    def unmarked(row):
        translations = {"zh": strip_concepts(row.translations["zh"])}
        return replace(row, text=strip_concepts(row.text), intent=None, translations=translations)

    test_folds = grouped_folds(xsid.rows(data, "zh"))[DEV_FOLDS:]
    cross_validate("without marks or intents", changed(test_folds, unmarked), "zh")
    cross_validate("English to German", grouped_folds(xsid.rows(data, "de"))[DEV_FOLDS:], "de")
    dictionary = learn_dictionary(tokenized_pairs(tatoeba(data), "en", "zh"), "zh")
    cross_validate("with Tatoeba as parallel text", test_folds, "zh", dictionary)


def hearing(data):
    whisper = Whisper.load("small")
    rows = [row for row in read_corpus(data / "prompts") if row.language == "en"]
    totals = np.zeros((2, 2))
    for train, test in list(folds(rows, 5))[1:]:  # The weight was chosen on the first.
        bias = DomainBias(fit_domain([row.text for row in train], "en"), whisper.vocabulary.text)
        for row in test:
            if len(samples := load(row.audio)) <= 30 * RATE:
                encoding = whisper.encoder.encode(whisper.encoder.features(samples))
                readings = [DecodingTask("transcribe"), DecodingTask("transcribe", bias=bias)]
                found = whisper.decode(encoding, "en", readings)
                totals += [
                    errors(row.text, whisper.vocabulary.text(h[0].tokens), "en") for h in found
                ]
        (before, words), (after, _) = totals
        print(
            f"so far: WER {before / words:.1%} alone and {after / words:.1%} with the n-gram, "
            f"over {words:.0f} words: {1 - after / before:.0%} fewer errors"
        )


if __name__ == "__main__":
    for study in (translator, variants, hearing):
        if study.__name__ in sys.argv or len(sys.argv) == 2:
            study(Path(sys.argv[1]))
