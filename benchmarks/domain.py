"""The domain translator on xSID, and the domain n-gram on `prompts`, both cross-validated.

Usage: python benchmarks/domain.py DATA [translator] [hearing]

Settings were chosen on the first folds, so the others are also scored alone. A declined sentence
counts as an empty translation.
"""

import gzip
import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import sacrebleu
import xsid
from rapidfuzz import fuzz, process

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.document import Flag, Sentence
from vivavoce.evaluate.metrics.text import errors
from vivavoce.formats.corpus import read_corpus
from vivavoce.packs.concepts.fusion import DomainBias, fit_domain
from vivavoce.packs.concepts.train.derivations import learn_dictionary, tokenized_pairs
from vivavoce.packs.concepts.train.examples import read_example
from vivavoce.packs.concepts.train.translator import fit_translator
from vivavoce.protocols import RATE, Utterance
from vivavoce.text.concepts import strip_concepts
from vivavoce.text.marks import plain_line

FOLDS, DEV_FOLDS = 10, 3


def lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def folds(rows, count):
    for fold in range(count):
        yield [row for n, row in enumerate(rows) if n % count != fold], rows[fold::count]


def translate(translator, texts):
    utterances = [Utterance(Sentence(plain_line(strip_concepts(text), "en"))) for text in texts]
    return translator.translate(utterances, translator.to)


def refusals(found):
    declined = np.mean([not one.text for one in found])
    outside = np.mean([Flag.OUT_OF_DOMAIN in one.flags for one in found])
    flagged = np.mean([bool(one.flags) for one in found])
    return f"{declined:.1%} declined, {outside:.1%} out of domain, {flagged:.1%} with any flag"


def bleu(by_fold):
    def score(some):
        texts, references = zip(*(pair for fold in some for pair in fold), strict=True)
        return sacrebleu.corpus_bleu(texts, [references], tokenize="zh").score

    return f"BLEU {score(by_fold):.1f} ({score(by_fold[DEV_FOLDS:]):.1f} without the first folds)"


def references(rows):
    return [strip_concepts(row.translations["zh"]) for row in rows]


def nearest(rows):
    results = []
    for train, test in folds(rows, FOLDS):
        stored = [strip_concepts(row.text).lower() for row in train]
        asked = [strip_concepts(row.text).lower() for row in test]
        found = [process.extractOne(text, stored, scorer=fuzz.ratio) for text in asked]
        texts = references([train[number] for _, _, number in found])
        results.append(list(zip(texts, references(test), strict=True)))
    print(f"nearest stored sentence: {bleu(results)}")


def cross_validate(name, rows, dictionary, strangers):
    results, own, training_s, translating_s = [], [], 0.0, 0.0
    for train, test in folds(rows, FOLDS):
        began = time.process_time()
        examples = [read_example(row, "en", "zh", {}) for row in train]
        translator = fit_translator(examples, "en", "zh", dictionary, {})
        trained = time.process_time()
        found = translate(translator, [row.text for row in test])
        training_s += trained - began
        translating_s += time.process_time() - trained
        results.append(list(zip([one.text for one in found], references(test), strict=True)))
        own += found
    print(
        f"{name}: {bleu(results)}; training {training_s / FOLDS:.1f} s, "
        f"{len(rows) / translating_s:.0f} sentences a second\n  xSID: {refusals(own)}"
    )
    for source, texts in strangers:
        print(f"  {source}: {refusals(translate(translator, texts))}")


def translator(data):
    rows = xsid.rows(data, "zh")
    tatoeba = [line.split("\t")[:2] for line in lines(data / "text" / "tatoeba.en-zh.tsv.gz")]
    news = [json.loads(line)["text"] for line in lines(data / "text" / "ntrex.jsonl.gz")]
    strangers = [("Tatoeba", [text for text, _ in tatoeba[50::100]]), ("NTREX", news[5::20])]
    plain = [
        replace(row, text=strip_concepts(row.text), intent=None, translations={"zh": reference})
        for row, reference in zip(rows, references(rows), strict=True)
    ]
    nearest(rows)
    cross_validate("with concept marks", rows, {}, strangers)
    cross_validate("without marks or intents", plain, {}, strangers)
    dictionary = learn_dictionary(tokenized_pairs(tatoeba, "en", "zh"), "zh")
    cross_validate("with marks, and Tatoeba as parallel text", rows, dictionary, strangers)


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
    for study in (translator, hearing):
        if study.__name__ in sys.argv or len(sys.argv) == 2:
            study(Path(sys.argv[1]))
