"""Sentences made up on the spot, and a voice whose timing is known exactly."""

from dataclasses import replace

from recordings import tone

from vivavoce.document import Sentence
from vivavoce.protocols import Speech
from vivavoce.text.marks import make_line, parse_line


def line(marked, start=None, end=None, language="en"):
    """A line whose words share its time equally."""
    words = parse_line(marked, language).words
    if start is not None and words:
        step = (end - start) / len(words)
        words = [
            replace(w, start=start + i * step, end=start + (i + 1) * step)
            for i, w in enumerate(words)
        ]
    return make_line(words, language)


def said(source, start=None, end=None, target=None, language="fr", **fields):
    translation = None if target is None else line(target)
    return Sentence(line(source, start, end, language), translation, **fields)


class Metronome:
    """Hums at 700 Hz for half a second a word."""

    name = "metronome"

    def __init__(self, rate=22_050):
        self.rate = rate

    def duration(self, spoken):
        return round(0.5 * len(spoken.words) / spoken.delivery.pace * self.rate) / self.rate

    def speak(self, spoken, pitch_hz=None):
        seconds = self.duration(spoken)
        return Speech(tone(seconds, 700, self.rate), self.rate, line(spoken.text, 0, seconds))
