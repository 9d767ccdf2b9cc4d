"""Sentence boundaries, what they do to translation, and the two studies of Tomalin et al.

Usage: python benchmarks/sentences.py DATA [boundaries] [translation] [sizes]

Clips are trimmed of silence and joined with gaps of 0.25 to 0.9 s. A translation is scored against
the reference of the clip in which its sentence's middle falls, so a sentence that runs across two
clips costs on both.
"""

import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from joined import hear, join_rows, reference_events, turns, whisper, windows

from vivavoce.backends.whisper.translator import WhisperTranslator
from vivavoce.evaluate.metrics.scores import summarize
from vivavoce.evaluate.metrics.text import TranslationScorer, errors
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.sentences.boundaries import pfm_ngram, ssp_ngram
from vivavoce.listen.sentences.finder import SentenceFinder
from vivavoce.protocols import Clip
from vivavoce.text.marks import plain_text
from vivavoce.text.punctuation import Event
from vivavoce.text.words import split_words

COLLAR_S = 0.3

SYSTEMS = {
    "acoustic segments": lambda heard, size: heard,
    "SSP-NGRAM": lambda heard, size: regroup(turns(heard), ssp_ngram),
    "PFM-NGRAM": lambda heard, size: regroup(turns(heard), pfm_ngram),
    "PFM-NGRAM, one speaker assumed": lambda heard, size: regroup(heard, pfm_ngram),
}


def regroup(heard, method):
    return list(SentenceFinder(method=method).regroup(heard))


def lines(utterances):
    return [utterance.sentence.source for utterance in utterances]


def cuts_between_clips(found, spans):
    """How many of the gaps between clips were cut, and the number of cuts."""
    found = lines(found)
    cuts = [(before.end, after.start) for before, after in pairwise(found)]
    gaps = [(end + start) / 2 for (_, end), (start, _) in pairwise(spans)]
    hits = sum(any(a - COLLAR_S <= gap <= b + COLLAR_S for a, b in cuts) for gap in gaps)
    return hits, len(cuts)


def boundary_f1(found, spans):
    hits, cuts = cuts_between_clips(found, spans)
    return 2 * hits / (cuts + len(spans) - 1)


def text_f1(found, reference):
    words = [word for line in lines(found) for word in line.words]
    wanted = np.flatnonzero(np.array(reference_events(words, reference)[:-1]) == Event.SENTENCE)
    cuts = np.cumsum([len(line.words) for line in lines(found)])[:-1] - 1
    return 2 * len(set(cuts) & set(wanted)) / (len(cuts) + len(wanted))


@cache
def fleurs(data, language, size="small"):
    rows = [row for row in read_corpus(data / "fleurs") if row.language == language]
    joined = join_rows(rows)
    return rows, joined, windows(joined.samples, language, size, english=language != "en")


def boundaries(data):
    _, joined, sentences = fleurs(data, "zh")
    reading, clauses = (read_corpus(data / name) for name in ("ljspeech", "mandarin"))
    text = split_words(" ".join(row.text for row in reading), "en")
    spoken = join_rows(clauses)
    heard_reading = windows(join_rows(reading).samples, "en")
    heard_clauses = windows(spoken.samples, "zh")
    for name, system in SYSTEMS.items():
        found = system(heard_clauses, "small")
        hits, cuts = cuts_between_clips(found, spoken.spans)
        longest = max(line.end - line.start for line in lines(found))
        print(
            f"{name}: F1 {boundary_f1(system(sentences, 'small'), joined.spans):.2f} on fleurs, "
            f"{text_f1(system(heard_reading, 'small'), text):.2f} on ljspeech; mandarin: {hits} of "
            f"{cuts} cuts between clauses, longest {longest:.1f} s"
        )


def english(utterance, size):
    return WhisperTranslator(whisper(size)).translate([utterance], "en")[0].text


def by_clip(found, spans, size):
    texts, ends = [[] for _ in spans], [end for _, end in spans]
    for utterance, line in zip(found, lines(found), strict=True):
        clip = np.searchsorted(ends[:-1], (line.start + line.end) / 2)
        texts[clip].append(english(utterance, size))
    return [" ".join(parts) for parts in texts]


def scores(pairs):
    pairs = [(row.translations["en"], text) for row, text in pairs if "en" in row.translations]
    scorer = TranslationScorer([reference for reference, _ in pairs], "en")
    found = summarize([scorer.tally(*pair) for pair in pairs])
    return ", ".join(f"{score.metric.label} {score.value:.1f}" for score in found.values())


def translation(data):
    results = {name: [] for name in ("true sentences", *SYSTEMS)}
    for language in ("zh", "de", "es", "fr", "ja"):
        rows, joined, heard = fleurs(data, language)
        clips = [Clip(joined.samples).between(a - 0.2, b + 0.2) for a, b in joined.spans]
        true = [english(u, "small") for u in hear(clips, language, english=True)]
        results["true sentences"] += zip(rows, true, strict=True)
        for name, system in SYSTEMS.items():
            texts = by_clip(system(heard, "small"), joined.spans, "small")
            results[name] += zip(rows, texts, strict=True)
    for name, pairs in results.items():
        mandarin = [pair for pair in pairs if pair[0].language == "zh"]
        print(f"{name}: all: {scores(pairs)}; Mandarin: {scores(mandarin)}")


def sizes(data):
    for size in ("tiny", "base", "small"):
        rows, joined, heard = fleurs(data, "zh", size)
        found = SYSTEMS["PFM-NGRAM"](heard, size)
        said, text = "".join(row.text for row in rows), "".join(map(plain_text, lines(found)))
        edits, length = errors(said, text, "zh", "character")
        translated = scores(zip(rows, by_clip(found, joined.spans, size), strict=True))
        f1 = boundary_f1(found, joined.spans)
        print(f"{size}: CER {edits / length:.1%}, boundary F1 {f1:.2f}, {translated}")


if __name__ == "__main__":
    for study in (boundaries, translation, sizes):
        if study.__name__ in sys.argv or len(sys.argv) == 2:
            study(Path(sys.argv[1]))
