"""A neural voice garbles a word or two that stand alone, since it learned from whole sentences.

So it first says a few other words, which are then cut off.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vivavoce.backends.synthesis.controls import Counts, Melody
from vivavoce.backends.synthesis.engine import Engine, SynthesisPlan
from vivavoce.backends.synthesis.levels import faded
from vivavoce.document import Word
from vivavoce.protocols import Floats
from vivavoce.text.pronunciation.phonemes import Phone
from vivavoce.text.pronunciation.spelling import spell
from vivavoce.text.syllables import syllables

_WORDS = Word("2"), Word("3"), Word("1.")  # Every language can read digits.
_FEW_SYLLABLES = 3.2
_PAUSE_S, _ONSET_S = 0.15, 0.04


def read_phrase(engine: Engine, words: Sequence[Word], language: str) -> SynthesisPlan:
    """The engine's plan for the words, made after a lead-in if they need one."""
    if not engine.neural or sum(syllables(word.text) for word in words) > _FEW_SYLLABLES:
        return engine.read(words)
    lead_in = spell(_WORDS, language)
    whole = engine.read([*lead_in, *words])
    first = sum(phone.word < len(lead_in) for phone in whole.phones)
    if first in (0, len(whole.phones)):
        return engine.read(words)
    # The cut falls after the full stop, since the space after it holds the next word's onset.
    unheard, own = np.split(whole.frames.copy(), [first + 1])
    unheard[-1] += round(_PAUSE_S / engine.frame_s)
    if whole.phones[first].symbol == " ":  # The rest of it is silence, which would delay the word.
        own[0] = min(own[0], round(_ONSET_S / engine.frame_s))
    hop = round(engine.frame_s * engine.rate)

    def render(frames: Counts, melody: Melody) -> Floats:
        melody = replace(melody, lead_in_s=(unheard.sum() - frames[0]) * engine.frame_s)
        sound = whole.render(np.r_[unheard, frames[1:]], melody)[unheard.sum() * hop :]
        return np.pad(faded(sound, engine.rate), (frames[0] * hop, 0))

    phones = [Phone(phone.symbol, phone.word - len(lead_in)) for phone in whole.phones[first:]]
    return SynthesisPlan(phones, np.r_[1, own], render)
