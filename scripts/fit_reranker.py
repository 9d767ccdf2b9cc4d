"""Fit the weights of `packs/concepts/reranker.py`, and print them.

    python scripts/fit_reranker.py DATA

They maximise the expected BLEU on the dev folds of benchmarks/domain.py, English to Mandarin.
"""

import sys
from pathlib import Path

import numpy as np
from sacrebleu import BLEU
from scipy.optimize import minimize
from scipy.special import softmax

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
import xsid
from domain import DEV_FOLDS, fitted, grouped_folds

from vivavoce.packs.concepts.reranker import CandidateFeatures
from vivavoce.packs.concepts.surface import text_of
from vivavoce.packs.concepts.train.examples import read_example
from vivavoce.text.concepts import strip_concepts

bleu, sentences = BLEU(tokenize="zh", effective_order=True), []
for train, test in grouped_folds(xsid.rows(Path(sys.argv[1]), "zh"))[:DEV_FOLDS]:
    translator = fitted(train, "zh")
    for row in test:
        source = read_example(row, "en", "zh", {}).source
        tree = translator.parser.parse(source.text, source.tokens)
        if generated := translator.generate(tree):
            candidates, features = translator.reranker.features(tree, generated, translator.lexicon)
            reference = strip_concepts(row.translations["zh"])
            scores = (bleu.sentence_score(text_of(pieces), [reference]) for pieces in candidates)
            counts = [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores]
            sentences.append((features, np.array(counts)))

deviation = np.concatenate([rows - rows.mean(axis=0) for rows, _ in sentences]).std(axis=0)


def loss(weights):
    total = sum(softmax(rows @ (weights / deviation)) @ counts for rows, counts in sentences)
    log_bleu = np.log(total[2:6] / total[6:]).mean() + min(0, 1 - total[1] / total[0])
    return 3e-4 * weights @ weights - log_bleu


weights = minimize(loss, np.zeros(len(deviation)), method="L-BFGS-B", options={"maxiter": 25}).x
print(f"WEIGHTS = {CandidateFeatures(*(weights / deviation).round(2).tolist())}")
