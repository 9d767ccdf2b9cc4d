"""Trains the network behind the `meaning` flag, and scores it on text that it never saw.

    python scripts/train_adequacy.py CORPORA [--score-only] [--cache FILE]

Good pairs are human translations. Bad ones are the same with a planted error: a clause dropped, or
a content word replaced by another from the same corpus. Training needs torch.

Training: the first half of NTREX, mExpresso, Tatoeba, and half the scenes of `dialogue`.
Test: `dubbing`, `fleurs`, the other scenes of `dialogue`, and the second half of NTREX.
"""

import argparse
import gzip
import json
import pickle
import random
import zlib
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from vivavoce.models.store import Store
from vivavoce.text.function_words import Weight, weight
from vivavoce.text.marks import make_line, plain_line
from vivavoce.text.meaning.checks import size
from vivavoce.text.words import bare, peel
from vivavoce.translation.adequacy import WEIGHTS, error_log_odds, word_features
from vivavoce.translation.embeddings import Embedder

FALSE_ALARMS = 0.08  # on the good pairs that are held out of training
WIDTH, RANK = 384, 8  # of a word's vector, before and after the narrow layer
JOINERS = {"and", "but", "because", "which", "that", "when", "while", "if", "so", "who", "where"}


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def texts(rows):
    """Each row's texts by language."""
    return [{row["language"]: row["text"], **row.get("translations", {})} for row in rows]


def corpora(folder, rng, training):
    ntrex = texts(read(folder / "text/ntrex.jsonl.gz"))
    scenes = [[], []]
    for row in read(folder / "dialogue/manifest.jsonl"):
        scenes[zlib.crc32(row["scene"].encode()) % 2] += texts([row])
    if not training:
        czech = [{code: row[code] for code in ("en", "cs") if code in row} for row in scenes[1]]
        return {
            "dubbing": texts(read(folder / "dubbing/manifest.jsonl")),
            "fleurs": texts(read(folder / "fleurs/manifest.jsonl")),
            "dialogue": rng.sample(czech, 300),
            "ntrex": rng.sample(ntrex[998:], 100),
        }
    sets = {
        "ntrex": ntrex[:998],
        "mexpresso": rng.sample(texts(read(folder / "text/mexpresso.jsonl")), 700),
        "dialogue": scenes[0],
    }
    for code in ("ja", "zh"):
        with gzip.open(folder / f"text/tatoeba.en-{code}.tsv.gz", "rt", encoding="utf-8") as file:
            pairs = [line.rstrip("\n").split("\t") for line in file]
        sets[f"tatoeba {code}"] = [{"en": p[0], code: p[1]} for p in rng.sample(pairs, 300)]
    return sets


def is_content(word, language):
    return weight(word.text, language) == Weight.FULL and size(word.text) >= 4


def replaced(line, pool, rng):
    """Half of the time the new word ends as the old one does, so that the grammar holds."""
    places = [i for i, word in enumerate(line.words) if is_content(word, line.language)]
    if not places:
        return None
    at, present = rng.choice(places), {bare(word.text) for word in line.words}
    before, core, after = peel(line.words[at].text)
    others = [word for word in pool if word.casefold() not in present]
    alike = [word for word in others if word[-2:] == core[-2:]]
    new = rng.choice(alike if alike and rng.random() < 0.5 else others)
    new = new[0].upper() + new[1:] if core[0].isupper() else new
    words = list(line.words)
    words[at] = replace(words[at], text=before + new + after)
    return make_line(words, line.language)


def dropped(line, rng):
    """Without one clause, cut at punctuation or a conjunction; else without a part at one end."""
    words = line.words
    inner = range(1, len(words))
    cuts = [i for i in inner if peel(words[i - 1].text)[2] or bare(words[i].text) in JOINERS]
    edges = [0, *(cuts or [len(words) * rng.choice((2, 3)) // 5]), len(words)]
    clauses = [
        (start, end)
        for start, end in pairwise(edges)
        if 3 <= end - start <= 0.6 * len(words)
        and any(is_content(word, line.language) for word in words[start:end])
    ]
    if not clauses:
        return None
    start, end = rng.choice(clauses)
    rest = [*words[:start], *words[end:]]
    if end == len(words):  # The full stop stays, or its absence would give the error away.
        rest[-1] = replace(
            rest[-1], text="".join(peel(rest[-1].text)[:2]) + peel(words[-1].text)[2]
        )
    rest[0] = replace(rest[0], joined=False)
    if words[0].text[0].isupper():
        rest[0] = replace(rest[0], text=rest[0].text[0].upper() + rest[0].text[1:])
    return make_line(rest, line.language)


def examples(name, rows, embedder, rng, training):
    """The corpus, row, kind of error and features. English is paired with other languages."""
    lines = [{c: plain_line(t.replace("*", ""), c) for c, t in row.items()} for row in rows]
    lines = [r for r in lines if "en" in r and len(r) > 1 and all(x.words for x in r.values())]
    pools = defaultdict(list)
    for line in (line for row in lines for line in row.values()):
        content = (peel(w.text)[1] for w in line.words[1:] if is_content(w, line.language))
        pools[line.language] += content
    vocabulary = sorted(set(pools["en"]))

    def variants(line):
        """Drawn from running text, a new word is as common as a true one, and harder to find."""
        common = rng.sample(pools[line.language], min(400, len(pools[line.language])))
        found = [("dropped", dropped(line, rng)), ("common word", replaced(line, common, rng))]
        kind, pool = ("common word", common) if training else ("any word", vocabulary)
        found.append((kind, replaced(line, pool, rng)))
        return [(kind, changed) for kind, changed in found if changed]

    for number, row in enumerate(lines):
        english = row.pop("en")
        others = rng.sample(list(row.values()), min(3 if training else 4, len(row)))
        forms = [("good", english), *variants(english)]
        pairs = [(kind, other, form) for other in others for kind, form in forms]
        if training and number % 4 == 0:
            forms = [("good", others[0]), *variants(others[0])]
            pairs += [(kind, english, form) for kind, form in forms]
        for kind, a, b in pairs:
            features = word_features(a, b, embedder.embed(a), embedder.embed(b))
            yield name, number, kind, features.astype(np.float16)


def train(data, epochs=6):
    import torch
    from torch import nn

    torch.manual_seed(0)
    held, used = ([e for e in data if (e[1] // 10 % 6 == 0) == side] for side in (True, False))
    sample = np.vstack([features for *_, features in used[::5]], dtype=np.float32)
    mean, scale, own = sample.mean(axis=0), sample.std(axis=0), sample.shape[1] - WIDTH
    mean[own:], scale[own:] = 0, 1 / 8
    # The vectors pass through a narrow layer, or the network would learn the words by heart.
    sizes = {"word1": (own + RANK, 64), "word2": (64, 24), "pair1": (48, 32), "pair2": (32, 1)}
    net = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in sizes.items()})
    narrow = nn.Linear(WIDTH, RANK, bias=False)
    used.sort(key=lambda example: len(example[3]))
    batches = []
    for start in range(0, len(used), 64):
        part = used[start : start + 64]
        rows = [torch.tensor((features - mean) / scale).half() for *_, features in part]
        x = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        real = torch.arange(x.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        batches.append((x, real[..., None], torch.tensor([float(e[2] != "good") for e in part])))
    optimizer = torch.optim.AdamW([*net.parameters(), narrow.weight], weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, epochs * len(batches))
    for _ in range(epochs):
        for index in torch.randperm(len(batches)):
            x, real, bad = batches[index]
            vectors = nn.functional.dropout(narrow(x[..., own:].float()), 0.2)
            words = net["word2"](net["word1"](torch.cat([x[..., :own], vectors], 2)).relu())
            pooled = words.masked_fill(~real, -1e4).amax(1), (words * real).sum(1) / real.sum(1)
            odds = net["pair2"](net["pair1"](torch.cat(pooled, 1)).relu())[:, 0]
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(odds, bad, 3 - 2 * bad).backward()
            optimizer.step()
            schedule.step()
    weights = {name: value.numpy() for name, value in net.state_dict().items()}
    first, through = weights["word1.weight"], narrow.weight.detach().numpy()
    weights["word1.weight"] = np.hstack([first[:, :own], first[:, own:] @ through])
    weights |= {"mean": mean, "scale": scale}
    good = [error_log_odds(features, weights) for _, _, kind, features in held if kind == "good"]
    weights["pair2.bias"] -= np.quantile(good, 1 - FALSE_ALARMS)
    report("held out", held, weights)
    return weights


def report(title, data, weights=None):
    flagged = defaultdict(lambda: defaultdict(list))
    for name, _, kind, features in data:
        flagged[name][kind].append(error_log_odds(features, weights) > 0)
    print(f"{title}: % flagged (pairs)")
    for name, kinds in flagged.items():
        shares = (f"{k} {100 * np.mean(v):5.1f} ({len(v):3})" for k, v in sorted(kinds.items()))
        print(f"  {name:12}", *shares, sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--score-only", action="store_true", help="Score the shipped weights.")
    parser.add_argument("--cache", type=Path, help="A folder that keeps the features.")
    arguments = parser.parse_args()
    embedder = Embedder.load(Store())

    def features(training):
        path = arguments.cache and arguments.cache / f"adequacy.{training}.pickle"
        if path and path.exists():
            return pickle.loads(path.read_bytes())
        rng = random.Random(0)
        sets = corpora(arguments.corpora, rng, training)
        data = [e for item in sets.items() for e in examples(*item, embedder, rng, training)]
        if path:
            path.write_bytes(pickle.dumps(data))
        return data

    if not arguments.score_only:
        WEIGHTS.parent.mkdir(exist_ok=True)
        save_file(train(features(training=True)), WEIGHTS)
    report("test", features(training=False))


if __name__ == "__main__":
    main()
