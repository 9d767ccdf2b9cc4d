"""Rebuilds listen/weights/phones.safetensors, the phone head on Whisper's encoder. Needs torch.

    python scripts/train_phones.py CORPORA

espeak gives the phones of each transcript. They are aligned from a flat start, first on cepstra,
which are sharp in time, and then on the encoder's states. The head learns each frame's label.
Mboshi and Hungarian are left out, since they stand for unwritten languages in the benchmarks.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from piper.phonemize_espeak import EspeakPhonemizer
from safetensors.numpy import save_file

from vivavoce.audio.decode import load
from vivavoce.audio.features import cepstra, with_deltas
from vivavoce.backends.whisper.engine import Whisper
from vivavoce.formats.corpus import read_corpus
from vivavoce.learn.discriminant import fit_discriminant
from vivavoce.packs.lexicon import WHISPER, phones
from vivavoce.packs.lexicon.phone_set import fold
from vivavoce.packs.lexicon.search import SILENCE, DecodedWord, align, columns
from vivavoce.protocols import RATE
from vivavoce.text.marks import strip_marks

CORPORA = ("emphasis", "fleurs", "librispeech", "mandarin", "prompts")
MINUTES = 13  # of a language, at most
VOICES = {
    "en": "en-us",
    "es": "es-419",
    "zh": "cmn",
    "fr": "fr",
    "de": "de",
    "sr": "sr",
    "mk": "mk",
}
# Where espeak's symbols would fold to the wrong phone; its Mandarin writes a tone as ɜ.
RESPELLINGS = {
    "en": {"ɚ|ɜː": "ər", "ɾ": "d", "oʊ": "o", "eɪ": "e"},
    "mk": {"æ": "a"},
    "zh": {"ɜ|(?<=[ptkɕs.])h": "", r"s\.": "ʃ", "nɡ": "ŋ", r"o-|i\.|i̪": "ə", "χ": "h"},
}
HIDDEN, DROPOUT, STEPS, BATCH = 256, 0.6, 2000, 512


def examples(corpora):
    """Each recording's language, words as phones, mel bands and encoder states."""
    encoder, espeak, seconds = Whisper.load(WHISPER).encoder, EspeakPhonemizer(), Counter()
    for row in (row for name in CORPORA for row in read_corpus(corpora / name)):
        wanted = row.language in VOICES and seconds[row.language] < 60 * MINUTES
        if not wanted or len(row.text) < 8 or re.search(r"[\d\[<(#]", row.text):
            continue
        if len(samples := load(row.audio)) > 25 * RATE:
            continue
        seconds[row.language] += len(samples) / RATE
        sentences = espeak.phonemize(VOICES[row.language], strip_marks(row.text))
        ipa = " ".join(map("".join, sentences))
        for pattern, replacement in RESPELLINGS.get(row.language, {}).items():
            ipa = re.sub(pattern, replacement, ipa)
        mel = encoder.features(samples)
        states = np.hstack([*encoder.encode(mel, phones.LAYERS).layers.values()])
        yield row.language, [*filter(None, map(fold, ipa.split()))], mel, states.astype(np.float16)
    print({language: round(time / 60) for language, time in seconds.items()}, "minutes")


def flat_start(words, mel):
    """The phones spread evenly over the loud frames."""
    level = np.log(np.exp(mel[::2]).sum(axis=1))
    loud = np.flatnonzero(level > level.max() - 6)
    string = sum(words, ())
    halves = columns(
        [DecodedWord(string, tuple(range(0, 2 * len(string) + 1, 2)))], 2 * len(string)
    )
    labels = np.full(len(level), SILENCE)
    labels[loud] = halves[np.arange(len(loud)) * len(halves) // len(loud)]
    return labels


def standard_cepstra(mel):
    features = with_deltas(cepstra(np.maximum(mel, mel.max() - 14), 13))[::2]
    return (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-3)


def realigned(texts, features, labels, rounds):
    for _ in range(rounds):
        blocks = ((x.astype(np.float32), y) for x, y in zip(features, labels, strict=True))
        weights, biases = fit_discriminant(blocks, SILENCE + 1)
        biases -= np.log(np.bincount(np.concatenate(labels), minlength=SILENCE + 1) + 1)
        scores = (0.4 * (x @ weights + biases) for x in features)
        labels = [columns(align(words, s), len(s)) for words, s in zip(texts, scores, strict=True)]
    return labels


def trained(states, labels, languages):
    """Every language is drawn equally often, and silence seldom."""
    torch.manual_seed(0)
    _, which, sizes = np.unique(languages, return_inverse=True, return_counts=True)
    chances = torch.from_numpy(np.where(labels == SILENCE, 0.3, 1) / sizes[which])
    x, y = torch.from_numpy(states), torch.from_numpy(labels)
    spread, mean = torch.std_mean(x[::10].float(), dim=0)
    first, last = torch.nn.Linear(x.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, SILENCE + 1)
    optimizer = torch.optim.AdamW([*first.parameters(), *last.parameters()], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, STEPS, pct_start=0.1)
    masks = (torch.rand(8 * BATCH, x.shape[1]) > DROPOUT) / (1 - DROPOUT) / spread
    for batch in torch.multinomial(chances, STEPS * BATCH, replacement=True).split(BATCH):
        inputs = (x[batch] - mean) * masks[torch.randint(len(masks), (BATCH,))]
        with torch.autocast("cpu", torch.bfloat16):
            logits = last(first(inputs).relu())
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits.float(), y[batch], label_smoothing=0.05).backward()
        optimizer.step()
        schedule.step()
    hidden = first.weight / spread
    tensors = {"hidden": hidden.T, "hidden_bias": first.bias - hidden @ mean}
    tensors |= {"output": last.weight.T, "output_bias": last.bias}
    return {name: value.detach().half().contiguous().numpy() for name, value in tensors.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    languages, texts, mels, states = zip(*examples(parser.parse_args().corpora), strict=True)
    labels = list(map(flat_start, texts, mels))
    labels = realigned(texts, list(map(standard_cepstra, mels)), labels, rounds=10)
    labels = realigned(texts, [x[:, x.shape[1] // 2 :] for x in states], labels, rounds=3)
    languages = np.repeat(languages, list(map(len, labels)))
    save_file(trained(np.concatenate(states), np.concatenate(labels), languages), phones.WEIGHTS)


if __name__ == "__main__":
    main()
