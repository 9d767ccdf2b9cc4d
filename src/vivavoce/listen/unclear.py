"""Speech that was heard and not understood stays, as a flagged sentence with no words."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from vivavoce.document import Flag, Line
from vivavoce.protocols import Utterance

_NEAR_S = 3.0
_SHORTEST_S = 0.5


def spoken(windows: Iterable[Utterance]) -> Iterator[Utterance]:
    """The windows that hold speech, with or without words.

    A recogniser may take speech under a singer or a crowd for the song or the crowd. So a voice
    that it rejects right beside its words is flagged too.
    """
    doubtful: Utterance | None = None  # It waits to see whether words follow.
    last_words, language = -float("inf"), None
    for window in windows:
        line = window.sentence.source
        if line.words:
            if doubtful and (line.start or 0) - (doubtful.sentence.source.end or 0) < _NEAR_S:
                yield doubtful
            doubtful, last_words, language = None, line.end or 0, line.language
            yield window
        elif clip := window.clip:
            spans = ((max(a, clip.start), min(b, clip.end)) for a, b in clip.speech or ())
            voice = [(start, end) for start, end in spans if start < end]
            start, end = (voice[0][0], voice[-1][1]) if voice else (clip.start, clip.end)
            # A person may type its words, and a language that was guessed from noise would mislead.
            source = Line(language or line.language, "", start, end)
            sentence = replace(window.sentence, source=source)
            flagged = replace(window, sentence=sentence.flagged(Flag.UNCLEAR))
            heard = sum(b - a for a, b in voice) >= _SHORTEST_S
            if Flag.UNCLEAR in window.sentence.flags or (heard and start - last_words < _NEAR_S):
                doubtful = None
                yield flagged
            elif heard:
                doubtful = flagged
