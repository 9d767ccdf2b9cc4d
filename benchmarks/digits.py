"""The word recogniser on human digits: in noise, for a new speaker, against other speech, and fast.

    python benchmarks/digits.py DATA WORK [--dev] [noise speakers rejection speed]

DATA holds the corpora digits, noise, prompts and librispeech. Packs are trained into WORK and kept.
Connected digits are a speaker's single digits, joined 3 to 7 at a time with gaps of 0 to 0.1 s.
Takes 15 to 39 are trained on, and 0 to 4 scored. Settings were chosen with --dev, on takes 5 to 14.
"""

import argparse
import time
from collections import defaultdict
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
from vivavoce.packs.words.acoustic.word_models import WordModels
from vivavoce.packs.words.front_end import Spectrum
from vivavoce.packs.words.recognizer import WordRecognizer
from vivavoce.packs.words.storage import WordList, read_models, write_models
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
        self.data, self.work, self.dev = data, work, dev
        rows = read_corpus(data / "digits")
        takes = [int(row.id.rpartition("_")[2]) for row in rows]
        scored = range(5, 15) if dev else range(5)
        self.train = [row for row, n in zip(rows, takes, strict=True) if n >= 15]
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


def without_word(part, word):
    """A recogniser that lacks one word, which is then foreign in its speakers' own voices."""
    folder = part.parent.with_name(f"{part.parent.name}-no-{word}")
    if not folder.exists():
        with read_models(part) as (vocabulary, arrays):
            model, kept = vocabulary.numbers[word], dict(arrays)
        kept["bigram"] = np.delete(np.delete(kept["bigram"], model, 0), model, 1)
        for name in ("clean", "noisy", "denoised"):
            states = WordModels.of(arrays, name).states(model)
            kept[f"{name}.sizes"] = np.delete(kept[f"{name}.sizes"], model)
            for key, axis in {
                "stay": 0,
                "norms": 0,
                "weights": 1,
                "means": 1,
                "variances": 1,
            }.items():
                kept[f"{name}.{key}"] = np.delete(kept[f"{name}.{key}"], states, axis)
        folder.mkdir()
        write_models(folder, WordList("en", [w for w in vocabulary.words if w != word]), kept)
    return WordRecognizer(folder)


def verification_trials(digits):
    """Each trial's kind, recogniser and windows, and the words said: None if one is foreign."""
    rng, babble = np.random.default_rng(0), digits.babbles()["babble"]
    recognizer = cache(lambda speaker=None: WordRecognizer(digits.part(without=speaker)))
    lacking = cache(lambda word: without_word(digits.part(), word))
    known = recognizer()

    def windows(samples, snr_db=None):
        return list(speech_windows([mix(samples, babble, snr_db, rng) if snr_db else samples]))

    for speaker in digits.speakers:
        for samples, said in digits.strings(speaker):
            clean = windows(samples)
            yield "true strings", known, clean, said
            yield "true strings, new speaker", recognizer(speaker), clean, said
            yield "true strings in babble", known, windows(samples, rng.choice([8, 15])), said
            if once := [word for word in said if said.count(word) == 1]:
                yield "strings with one unknown digit", lacking(once[0]), clean, None
    for row in digits.scored[:: 4 if digits.dev else 2]:
        clean = windows(np.pad(load(row.audio), RATE // 4))
        yield "true single words", known, clean, [row.text]
        yield "true single words, new speaker", recognizer(row.speaker), clean, [row.text]
        yield "an unknown digit alone", lacking(row.text), clean, None
    prompts = read_corpus(digits.data / "prompts")
    for language in ("en", "es", "fr"):
        own = [row for row in prompts if row.language == language]
        for n, row in enumerate(own):
            said = row.text.lower()
            if (n % 4 < 2) != digits.dev or any(w in said for w in (*known.words, *"0123456789")):
                continue
            if len(said.split()) < 3:
                samples = np.pad(load(row.audio), RATE // 4)
                yield f"one or two other words, {language}", known, windows(samples), None
                if language == "en":
                    yield "the same in babble", known, windows(samples, 12), None
            elif language == "en" and not digits.dev:
                yield "longer speech", known, windows(load(row.audio, end=6)), None


def rejection(digits):
    """A true trial that was misheard is right to be flagged, so it is counted apart."""
    outcomes = defaultdict(list)
    for kind, recognizer, windows, said in verification_trials(digits):
        sentences = [utterance.sentence for utterance in recognizer.recognize(windows)]
        words = [word.text for sentence in sentences for word in sentence.source.words]
        kind = "true, but misheard" if said and said != words else kind
        outcomes[kind].append((not words, not words or any(s.flags for s in sentences)))
    print("", "clips", "no words %", "no words or flagged %", sep=" | ")
    for kind, found in sorted(outcomes.items()):
        print(kind, len(found), *(100 * np.mean(found, axis=0)).round(1), sep=" | ")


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
