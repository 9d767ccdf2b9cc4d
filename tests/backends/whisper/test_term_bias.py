import json
import re

import numpy as np

from vivavoce.audio.decode import load
from vivavoce.backends.whisper.engine import DecodingTask, Whisper
from vivavoce.backends.whisper.term_bias import TermBias


def test_only_tokens_on_a_terms_path_gain():
    bias = TermBias(["ab"], lambda text: [ord(character) for character in text])
    for so_far, gaining in [("", " "), ("x ", " Aa"), ("x a", " b"), ("xa", " ")]:
        scores = np.zeros(128, np.float32)
        bias([ord(character) for character in so_far], scores)
        assert "".join(map(chr, np.flatnonzero(scores))) == gaining


def test_whisper_finds_more_listed_words_and_none_that_were_not_said(data):
    lines = (data / "librispeech" / "manifest.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if len(row["text"]) < 110][:25]
    said = [{word for word in row["text"].lower().split() if len(word) >= 6} for row in rows]
    unsaid = ["Vivavoce", "ibuprofen", "Kubernetes", "Siobhan"]
    whisper = Whisper.load("tiny")
    bias = TermBias([*sorted(set().union(*said)), *unsaid], whisper.vocabulary.tokens)
    found = np.zeros(2, int)
    for row, words in zip(rows, said, strict=True):
        samples = load(data / "librispeech" / row["audio"])
        encoding = whisper.encoder.encode(whisper.encoder.features(samples))
        readings = [DecodingTask("transcribe"), DecodingTask("transcribe", bias=bias)]
        texts = [
            whisper.vocabulary.text(h[0].tokens) for h in whisper.decode(encoding, "en", readings)
        ]
        found += [len(words & set(re.findall(r"[\w']+", text.lower()))) for text in texts]
        assert not any(term in texts[1] for term in unsaid)
    assert found[1] > found[0]
