"""The word recogniser on human digits: in noise, for a new speaker, against other speech, and fast.

    python benchmarks/digits.py DATA WORK [--dev] [noise speakers rejection speed]

DATA holds the corpora digits, noise, prompts and librispeech. Packs are trained into WORK and kept.
Connected digits are a speaker's single digits, joined 3 to 7 at a time with gaps of 0 to 0.1 s.
Settings were chosen with --dev, which neither trains on nor scores the test takes 0 to 4.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from vivavoce.audio.decode import load
from vivavoce.audio.noise import mix
from vivavoce.formats.corpus import read_corpus, write_corpus
from vivavoce.formats.pack import Pack
from vivavoce.listen.windows import speech_windows
from vivavoce.packs.words.acoustic.hmm import viterbi
from vivavoce.packs.words.front_end import Spectrum
from vivavoce.packs.words.recognizer import WordRecognizer
from vivavoce.packs.words.train.aligner import Aligner
from vivavoce.packs.words.train.recognizer import train_recognizer
from vivavoce.protocols import RATE, Clip

SYSTEMS = {
    "baseline": {"baseline": True, "denoise": False},
    "multi-style": {"denoise": False},
    "CDCN": {"baseline": True},
    "both": {},
}


class Digits:
    def __init__(self, data, work, dev):
        self.data, self.work, self.dev = data, work / ("dev" if dev else "test"), dev
        rows = read_corpus(data / "digits")
        takes = [int(row.id.rpartition("_")[2]) for row in rows]
        scored = range(5, 15) if dev else range(5)
        self.train = [row for row, n in zip(rows, takes, strict=True) if n >= scored.stop]
        self.scored = [row for row, n in zip(rows, takes, strict=True) if n in scored]
        self.speakers = sorted({row.speaker for row in rows})
        self.strings = cache(self._strings)

    def part(self, without=None):
        folder = self.work / (f"without-{without}" if without else "all")
        if not folder.exists():
            corpus = folder.with_suffix(".jsonl")
            write_corpus(corpus, (row for row in self.train if row.speaker != without))
            began = time.process_time()
            summary = train_recognizer(corpus, folder)
            print(f"trained on {summary.seconds:.0f} s in {time.process_time() - began:.0f} CPU s")
        return Pack.open(folder).part("recognizer")

    def _strings(self, speaker, shuffle=0):
        rng = np.random.default_rng([shuffle, self.speakers.index(speaker)])
        own = [row for row in self.scored if row.speaker == speaker]
        left, strings = [own[index] for index in rng.permutation(len(own))], []
        while left:
            rows = [left.pop() for _ in range(min(rng.integers(3, 8), len(left)))]
            parts = [np.pad(load(row.audio), (0, rng.integers(RATE // 10))) for row in rows]
            strings.append((np.pad(np.concatenate(parts), RATE // 4), [row.text for row in rows]))
        return strings

    def all_strings(self, shuffles=1):
        return [s for n in range(shuffles) for who in self.speakers for s in self.strings(who, n)]

    def babbles(self):
        """No model has heard these: training babble is mixed from the digits themselves."""
        folder = self.data / "noise" / "audio"
        if self.dev:
            return {"babble": load(folder / "babble_mixed.opus", 0, 60)}
        return {
            "babble": load(folder / "babble_mixed.opus", 60),
            "restaurant": load(folder / "restaurant.opus"),
        }


def heard(recognizer, windows):
    return [w.text for u in recognizer.recognize(windows) for w in u.sentence.source.words]


def wer(recognizer, recordings):
    """Each recording is its windows of speech and the words that were said."""
    errors = sum(Levenshtein.distance(said, heard(recognizer, w)) for w, said in recordings)
    return 100 * errors / sum(len(said) for _, said in recordings)


def detected(strings):
    return [(list(speech_windows([samples])), said) for samples, said in strings]


def noise(digits):
    strings, rng = digits.all_strings(1 if digits.dev else 2), np.random.default_rng(0)
    conditions = {"clean": detected(strings)}
    for name, sound in digits.babbles().items():
        for snr_db in (15, 8):
            mixed = [(mix(samples, sound, snr_db, rng), said) for samples, said in strings]
            conditions[f"{name} {snr_db} dB"] = detected(mixed)
    print("WER %", *conditions, sep=" | ")
    for name, settings in SYSTEMS.items():
        recognizer = WordRecognizer(digits.part(), **settings)
        print(name, *(f"{wer(recognizer, c):.1f}" for c in conditions.values()), sep=" | ")


def speakers(digits):
    """Each speaker is left out of training, and says 50 digits in one recording, or 3 to 7."""
    table = []
    print("WER %", "first pass", "CMLLR", "and MLLR", "one string at a time", sep=" | ")
    for speaker in digits.speakers:
        part, recordings = digits.part(without=speaker), []
        for shuffle in range(2):
            strings = digits.strings(speaker, shuffle)
            for chosen in np.array_split(range(len(strings)), 2 if digits.dev else 1):
                samples, said = zip(*(strings[index] for index in chosen), strict=True)
                recordings.append((np.concatenate(samples), [word for s in said for word in s]))
        recordings = detected(recordings)
        row = [
            wer(WordRecognizer(part, adaptation=a), recordings) for a in ("none", "cmllr", "mllr")
        ]
        table.append([*row, wer(WordRecognizer(part), detected(digits.strings(speaker)))])
        print(speaker, *(f"{rate:.1f}" for rate in table[-1]), sep=" | ")
    print("mean", *(f"{rate:.1f}" for rate in np.mean(table, axis=0)), sep=" | ")


def rejection(digits):
    recognizer = WordRecognizer(digits.part())
    rows = [row for row in read_corpus(digits.data / "prompts") if row.language == "en"]
    rows = (
        rows[0 if digits.dev else 2 :: 4]
        + read_corpus(digits.data / "librispeech")[0 if digits.dev else 1 :: 3]
    )
    others = [
        r for r in rows if not any(w in r.text.lower() for w in (*recognizer.words, *"0123456789"))
    ]
    kinds = {
        "digit strings": [samples for samples, _ in digits.all_strings()],
        "other speech, 1 or 2 words": [load(r.audio) for r in others if len(r.text.split()) < 3],
        "other speech, longer": [load(r.audio, end=6) for r in others if len(r.text.split()) >= 3],
    }
    print("", "clips", "no words %", "no words or flagged %", sep=" | ")
    for kind, clips in kinds.items():
        found = [
            [u.sentence for u in recognizer.recognize(speech_windows([clip]))] for clip in clips
        ]
        empty = [not any(s.source.words for s in sentences) for sentences in found]
        warned = [all(s.flags or not s.source.words for s in sentences) for sentences in found]
        print(
            kind,
            len(clips),
            f"{100 * np.mean(empty):.0f}",
            f"{100 * np.mean(warned):.0f}",
            sep=" | ",
        )


def speed(digits):
    """On one thread. hmmlearn gets the same models, word loop and frames."""
    from hmmlearn.hmm import GMMHMM

    clips = [Clip(samples) for samples, _ in digits.all_strings()]
    seconds = sum(clip.duration for clip in clips)

    def timed(name, work):
        began = time.process_time()
        result = work()
        print(f"{name}: {seconds / (time.process_time() - began):.0f} times real time")
        return result

    recognizer = WordRecognizer(digits.part())
    heard(recognizer, clips[:1])
    timed("from samples, every pass", lambda: heard(recognizer, clips))
    timed("the same, each string a recording", lambda: [heard(recognizer, [c]) for c in clips])

    aligner = Aligner.load(digits.part())
    models, frames = (
        aligner.norms.models,
        [Spectrum.of(c.samples).features(aligner.codebook) for c in clips],
    )
    slots = range(len(models.sizes))
    each = dict.fromkeys(slots, -np.log(len(slots)))
    graph = models.network(
        slots, [(a, b, each[b]) for a in slots for b in slots if a or b], each, {}
    ).graph
    moves = np.zeros((len(graph.emits),) * 2)
    sources = np.repeat(range(len(moves)), np.diff(graph.offsets))
    moves[sources, graph.targets] = np.exp(graph.weights)
    moves /= moves.sum(axis=1, keepdims=True)
    graph = graph._replace(weights=np.log(moves[sources, graph.targets]), last=np.zeros(len(moves)))
    mixtures = models.mixtures
    peer = GMMHMM(len(moves), len(mixtures.weights), covariance_type="diag")
    peer.startprob_, peer.transmat_, peer.weights_ = np.exp(graph.first), moves, mixtures.weights.T
    peer.means_, peer.covars_ = mixtures.means.swapaxes(0, 1), mixtures.variances.swapaxes(0, 1)
    ours = timed(
        "one pass from frames",
        lambda: [viterbi(graph, mixtures.log_likelihood(f))[0] for f in frames],
    )
    theirs = timed("hmmlearn", lambda: [peer.predict(f) for f in frames])
    print(f"paths agree on {np.mean(np.concatenate(ours) == np.concatenate(theirs)):.2%} of frames")


if __name__ == "__main__":
    tables = {table.__name__: table for table in (noise, speakers, rejection, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--dev", action="store_true")
    arguments = parser.parse_intermixed_args()
    corpus = Digits(arguments.data, arguments.work, arguments.dev)
    for name in arguments.tables:
        tables[name](corpus)
