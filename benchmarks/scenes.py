"""Scenes whose words, times and translations are known, so that a dub needs no recogniser.

Clips are trimmed and joined with random gaps. A clip's phrases are found in its sound, and its
words are shared out among them by their syllables. `dev` scenes are for choosing settings.
"""

import json
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np

from vivavoce.audio.decode import load, resample, stream_channels
from vivavoce.audio.noise import active_power
from vivavoce.document import Document, Line, Media, Sentence
from vivavoce.evaluate.metrics.timing import speech_spans
from vivavoce.prosody.meter import Meter
from vivavoce.protocols import RATE, Clip, Utterance
from vivavoce.text.marks import make_line, plain_line
from vivavoce.text.syllables import syllables

# The separator was trained on none of these.
MUSIC = {
    "dev": ["home", "now_or_never"],
    "test": [
        "fate",
        "honky_tonk_villain",
        "leaving_millie_live_piano",
        "sugar_plum_fairy",
        "wild_waters",
    ],
}
_LINES = 10


@dataclass(frozen=True)
class Scene:
    speech: np.ndarray
    document: Document


def scenes(corpora, name, split, count):
    """`name` is dialogue, dubbing, or fast: dialogue played a fifth faster, with short gaps."""
    folder = corpora / ("dubbing" if name == "dubbing" else "dialogue")
    lines = (folder / "manifest.jsonl").read_text("utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if "en" in row["translations"]]
    if name == "dubbing":
        groups = [rows[first : first + 5] for first in range(0, len(rows), 5)]
    else:
        groups = [list(group)[:_LINES] for _, group in groupby(rows, lambda row: row["scene"])]
        groups = [group for group in groups if len(group) == _LINES]
    chosen = [group for n, group in enumerate(groups) if (n % 3 == 0) == (split == "dev")]
    for seed, group in enumerate(chosen[:count]):
        yield _scene(folder, group, name == "fast", np.random.default_rng(seed))


def over_music(scene, music, rate=48_000, down_db=10, pans=(0.0,)):
    """The speech and the music, both in stereo. Speakers take the `pans` in turn."""
    mono = resample(scene.speech, RATE, rate)
    angles, speakers = np.full(len(mono), np.pi / 4, np.float32), list(scene.document.speakers)
    for sentence in scene.document.sentences:
        pan = pans[speakers.index(sentence.speaker) % len(pans)]
        angles[round((sentence.source.start - 0.05) * rate) :] = (1 + pan) * np.pi / 4
    speech = mono[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    bed = np.concatenate(list(stream_channels(music, rate=rate)))
    bed = bed[np.arange(len(mono)) % len(bed)]
    gain = np.sqrt(active_power(mono, rate) / (bed**2).sum(axis=1).mean()) * 10 ** (-down_db / 20)
    return speech, bed * np.float32(gain)


def _scene(folder, rows, fast, rng):
    parts, sentences, speakers, meter, now = [], [], {}, Meter(), 0.0
    for number, row in enumerate(rows, 1):
        samples = resample(load(folder / row["audio"]), round(RATE * (1.2 if fast else 1)), RATE)
        spans = np.array(speech_spans(samples, RATE, 0.25))
        first = max(0.0, spans[0, 0] - 0.03)
        samples = Clip(samples).between(first, spans[-1, 1] + 0.03).samples
        samples = samples * np.float32(0.07 * rng.uniform(0.7, 1.4) / active_power(samples) ** 0.5)
        gap = np.zeros(round(rng.uniform(*(0.1, 0.4) if fast else (0.25, 0.9)) * RATE), np.float32)
        now += len(gap) / RATE
        source = _timed(plain_line(row["text"], row["language"]), spans - first + now)
        target = Line("en", row["translations"]["en"].replace("*", ""))
        sentence = Sentence(source, target, id=number, speaker=row.get("speaker", f"S{number}"))
        ((heard, speaker),) = meter.hear([Utterance(sentence, Clip(samples, now))])
        sentences.append(heard.sentence)
        speakers[sentence.speaker] = speaker
        parts += [gap, samples]
        now += len(samples) / RATE
    speech = np.concatenate([*parts, np.zeros(RATE, np.float32)])
    return Scene(speech, Document(Media(None, now + 1), {}, speakers, tuple(sentences)))


def _timed(line, spans):
    """A pause goes where the shares of time and of syllables agree, or at punctuation nearby."""
    sizes = np.cumsum([0, *(syllables(word.text) for word in line.words)])
    shares = np.cumsum(spans[:, 1] - spans[:, 0]) / np.sum(spans[:, 1] - spans[:, 0])
    marked = np.array([not word.text[-1].isalnum() for word in line.words[:-1]])
    cuts, starts, ends = [0], [spans[0, 0]], []
    for share, (before, after) in zip(shares, pairwise(spans), strict=False):
        misfits = np.abs(sizes[1:-1] / sizes[-1] - share) * sizes[-1] - 3 * marked
        if len(misfits) and (cut := 1 + int(misfits.argmin())) > cuts[-1]:
            cuts, starts, ends = [*cuts, cut], [*starts, after[0]], [*ends, before[1]]
    words = []
    bounds = pairwise([*cuts, len(line.words)])
    for (a, b), start, end in zip(bounds, starts, [*ends, spans[-1, 1]], strict=True):
        times = np.interp(sizes[a : b + 1], sizes[[a, b]], [start, end]).tolist()
        pairs = zip(line.words[a:b], pairwise(times), strict=True)
        words += [replace(word, start=start, end=end) for word, (start, end) in pairs]
    return make_line(words, line.language)
