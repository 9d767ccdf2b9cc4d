"""A neural voice garbles a word or two that stand alone, since it learned from whole sentences.

So it first says a few other words, which are then cut off.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vivavoce.backends.synthesis.controls import Counts, Melody
from vivavoce.backends.synthesis.engine import Engine, SynthesisPlan
from vivavoce.document import Word
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.phonemes import Phone
from vivavoce.text.pronunciation.spelling import spell
from vivavoce.text.syllables import syllables

_WORDS = Word("2"), Word("3"), Word("1.")  # Every language can read digits.
_FEW_SYLLABLES = 3.2
_PAUSE_S = 0.15


def read_phrase(engine: Engine, words: Sequence[Word], language: str) -> SynthesisPlan:
    """The engine's plan for the words, made after a lead-in if they need one."""
    if not engine.neural or sum(syllables(word.text) for word in words) > _FEW_SYLLABLES:
        return engine.read(words)
    lead_in = spell(_WORDS, language)
    whole = engine.read([*lead_in, *words])
    own = (n for n, p in enumerate(whole.phones) if p.word >= len(lead_in) and p.symbol != " ")
    if not (first := next(own, 0)):
        return engine.read(words)
    # The space before the first phone is the phrase's silence. It holds the onset of that phone,
    # so the pause goes into the full stop.
    unheard, frames = np.split(whole.frames.copy(), [first])
    unheard[-1] += round(_PAUSE_S / engine.frame_s)
    unheard_s = float(unheard.sum() * engine.frame_s)

    def render(frames: Counts, melody: Melody) -> Floats:
        sound = whole.render(np.r_[unheard, frames], replace(melody, lead_in_s=unheard_s))
        return sound[round(unheard_s * engine.rate) :]

    phones = [Phone(phone.symbol, phone.word - len(lead_in)) for phone in whole.phones[first:]]
    return SynthesisPlan(phones, frames, render)
