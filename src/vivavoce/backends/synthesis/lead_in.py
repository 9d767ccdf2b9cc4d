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
from vivavoce.text.pronunciation.phonemes import MARKS, Phone
from vivavoce.text.pronunciation.spelling import spell
from vivavoce.text.syllables import syllables

_WORDS = Word("2"), Word("3"), Word("1.")  # Every language can read digits.
_FEW_SYLLABLES = 3.2
_FEWEST_PHONES = 3  # After other words, a shorter phrase is swallowed as if it were their ending.
_PAUSE_S = 0.15


def read_phrase(engine: Engine, words: Sequence[Word], language: str) -> SynthesisPlan:
    """The engine's plan for the words, made after a lead-in if they need one."""
    if not engine.needs_lead_in or sum(syllables(word.text) for word in words) > _FEW_SYLLABLES:
        return engine.read(words)
    lead_in = spell(_WORDS, language)
    whole = engine.read([*lead_in, *words])
    own = (phone for phone in whole.phones if phone.word >= len(lead_in))
    phones = [Phone(phone.symbol, phone.word - len(lead_in)) for phone in own]
    sounds = [phone for phone in phones if phone.symbol != " " and phone.symbol not in MARKS]
    if len(sounds) < _FEWEST_PHONES or len(phones) == len(whole.phones):
        return engine.read(words)
    # The phrase begins with a space, in whose frames its first sound is made.
    lead_frames, phrase_frames = np.split(whole.frames.copy(), [-len(phones) - 1])
    lead_frames[-2] += round(_PAUSE_S / engine.frame_s)  # In the full stop, it would be a creak.
    hop = round(engine.frame_s * engine.rate)

    def render(frames: Counts, melody: Melody) -> Floats:
        cut = lead_frames.sum() - frames[0]
        melody = replace(melody, lead_in_s=cut * engine.frame_s)
        return faded(whole.render(np.r_[lead_frames, frames[1:]], melody)[cut * hop :], engine.rate)

    return SynthesisPlan(phones, np.r_[1, phrase_frames], render)
