"""Decides which of two languages a turn is in, from Whisper's language identification."""

from collections.abc import Mapping

from vivavoce.text.languages import base

# All are natural logs of odds. Whisper takes a word or two in any language for English.
_ENGLISH_BIAS = 4.0  # with no speech to go by; it falls to nothing at `_UNBIASED_S`
_UNBIASED_S = 2.5
_DOUBTFUL = 1.5
_OVERRULING = 3.0  # against the language of the button that was held
_MARGINS_S = 0.5  # of a turn's clip, which hold no speech


def choose_side(
    scores: Mapping[str, float], duration_s: float, language: str, other: str, *, given: bool
) -> tuple[str, bool]:
    """The turn's language, and whether a person should confirm it.

    `scores` are log probabilities by code. If `given`, the speaker chose `language`.
    """
    bias = _ENGLISH_BIAS * max(0.0, 1 - (duration_s - _MARGINS_S) / _UNBIASED_S)
    own, others = (scores[code] - bias * (code == "en") for code in map(base, (language, other)))
    against = others - own
    if given:
        return other if against > _OVERRULING else language, against > _DOUBTFUL
    return other if against > 0 else language, abs(against) < _DOUBTFUL
