"""A recogniser and a voice from outside Vivavoce. docs/plugins.md explains them."""

import subprocess
import tempfile
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

from vivavoce import Sentence, Word
from vivavoce.audio.decode import load
from vivavoce.backends.synthesis.adapter import steered
from vivavoce.errors import UnsupportedError
from vivavoce.protocols import RATE, Utterance
from vivavoce.text.marks import make_line


class Wav2Vec2:
    """Gives only words and their times: no punctuation, speakers or stress."""

    name = "wav2vec2"
    languages = ("en",)
    open_vocabulary = True

    @cached_property
    def _model(self):
        from transformers import pipeline

        return pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")

    def recognize(self, windows, language, hints):
        for clip in windows:
            chunks = self._model(clip.samples, return_timestamps="word")["chunks"]
            starts = [float(chunk["timestamp"][0]) for chunk in chunks] + [clip.duration]
            # CTC ends a word where its last letter begins, which would pass for a pause.
            words = [
                Word(chunk["text"].lower(), start, min(float(chunk["timestamp"][1]) + 0.1, after))
                for chunk, (start, after) in zip(chunks, pairwise(starts), strict=True)
            ]
            line = make_line((word.shifted(clip.start) for word in words), "en")
            yield Utterance(Sentence(line), clip)


def flite(language):
    """CMU Flite's voice slt. It needs the `flite` program."""
    if not language.startswith("en"):
        raise UnsupportedError("flite speaks only English")
    return steered("flite", _synthesize, rate=RATE, pitch_hz=172)


def _synthesize(words):
    with tempfile.TemporaryDirectory() as folder:
        sound = Path(folder, "phrase.wav")
        phones, samples = _phones(" ".join(words), sound), load(sound)
    # Flite times phones and not words, so each word takes as many phones as it has alone.
    counts = [0, *accumulate(len(_phones(word, "none")) for word in words)]
    edges = [round(count * len(phones) / max(counts[-1], 1)) for count in counts]
    starts, ends = [*(start for start, _ in phones), 0], [0, *(end for _, end in phones)]
    return samples, [(starts[first], ends[after]) for first, after in pairwise(edges)]


def _phones(text, sound):
    """The start and end of each phone, without the pauses."""
    command = ["flite", "-voice", "slt", "-psdur", "-o", sound, "-t", f" {text}"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    ends = [("pau", 0), *(item.split(":") for item in printed.split())]
    return [(float(a), float(b)) for (_, a), (phone, b) in pairwise(ends) if phone != "pau"]
