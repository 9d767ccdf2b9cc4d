"""Rebuild the shipped pause tree and punctuation tables, from what Whisper small hears.

Usage: python scripts/build_sentence_cues.py DATA

The recordings are `prompts` joined, and synthetic readings of news that the shipped 4-grams have
not seen, with pauses at clauses and a few hesitations. No scored recording is used.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from build_sentence_grammars import HELD_OUT, news

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from joined import join, join_rows, reference_events, trimmed, windows

from vivavoce.audio.decode import resample
from vivavoce.dub.voices import Voices
from vivavoce.formats.corpus import read_corpus
from vivavoce.listen.sentences.boundaries import CUES_FILE, SHIPPED
from vivavoce.listen.sentences.cues import BoundaryCues, find_gaps
from vivavoce.models.store import Store
from vivavoce.protocols import RATE
from vivavoce.text.marks import make_line
from vivavoce.text.punctuation import Event, marked
from vivavoce.text.words import split_words

LONG_PAUSE_S = 1.4

# No punctuated Mandarin speech is at hand, so these are estimates from the development half of
# benchmarks/material.py. Whisper's full stop is nearly always right there, and so is its lack of
# any mark. It writes a comma at a third of the sentences' ends.
COMMA = [-7.4, -0.1, -1.1]
MANDARIN = {
    "within mandarin": {"nothing": [0, -4, -4], "clause": COMMA, "sentence": [-7.4, -4.9, -0.5]},
    "between mandarin": {
        "nothing": [-0.7, -2, -1.7],
        "clause": COMMA,
        "sentence": [-2.5, -3, -0.2],
    },
}


def read_aloud(texts, language):
    voice, rng, clips = Voices(Store()).cast(language), np.random.default_rng(0), []
    for text in texts:
        words = [
            replace(word, pause_s=rng.uniform(0.2, 0.9))
            if rng.random() < (0.6 if marked(word) == Event.CLAUSE else 0.03)
            else word
            for word in split_words(text, language)
        ]
        speech = voice.speak(make_line(words, language))
        clips.append(trimmed(resample(speech.samples, speech.rate, RATE)))
    return join(clips, gaps_s=(0.2, 1.2)).samples


def recordings(data):
    """The windows heard in each recording, and the words of its true text."""
    rows = [row for row in read_corpus(data / "prompts") if row.language == "en"]
    rows = [row for row in rows if 8 < len(row.text.split()) < 70 and row.text[-1] in ".?"][:35]
    text = " ".join(row.text for row in rows)
    yield windows(join_rows(rows, gaps_s=(0.2, 1.2)).samples, "en"), split_words(text, "en")
    for language, count, longest in (("en", 50, 220), ("zh", 26, 40)):
        texts = news(data / "text", language)[-HELD_OUT:]
        texts = [text for text in texts if text[-1] in ".。" and len(text) < longest]
        texts = [text for text in texts if language == "en" or text.lower() == text.upper()][:count]
        heard = windows(read_aloud(texts, language), language)
        yield heard, split_words(" ".join(texts), language)


def fit(recordings):
    gaps, events = [], []
    for heard, reference in recordings:
        words = [window.sentence.source.words for window in heard]
        gaps += find_gaps(words)
        events += reference_events([word for own in words for word in own], reference)[:-1]
    pauses_s = [gap.pause_s for gap in gaps]
    cues = BoundaryCues([], [], {}).with_pauses(pauses_s, events).with_marks(gaps, events)
    # The recordings have no longer pauses, so this leaf is an estimate: few end a mere clause.
    nothing, clause, sentence = cues.pauses[-1]
    longer = [nothing, round(clause - 2, 2), sentence]
    marks = {**cues.marks, **MANDARIN}
    return BoundaryCues([*cues.thresholds_s, LONG_PAUSE_S], [*cues.pauses, longer], marks)


if __name__ == "__main__":
    fit(recordings(Path(sys.argv[1]))).save(SHIPPED / CUES_FILE)
