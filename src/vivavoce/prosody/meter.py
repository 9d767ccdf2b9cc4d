"""Hears how each sentence of a recording was said."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from vivavoce.document import PACES, Delivery, Profile, Speaker, Word
from vivavoce.learn.ridge import Ridge
from vivavoce.prosody.contrasts import contrasts
from vivavoce.prosody.cues import AcousticCues, measure_cues
from vivavoce.prosody.digits import timed_digits
from vivavoce.prosody.mapper import to_profile, to_vector
from vivavoce.prosody.norm import Norm
from vivavoce.prosody.shipped import shipped
from vivavoce.prosody.stress import StressModel, background, inputs
from vivavoce.protocols import Byproducts, Clip, Utterance
from vivavoce.text.marks import make_line
from vivavoce.text.syllables import pace

_SHORTEST_PAUSE_S = 0.18  # A stop consonant's closure can be nearly as long.
_STRESSED_STEPS = 1.7
_TELLING_WORDS = 8  # A greeting is often an octave above its speaker's usual pitch.
_MOST_HELD = 3


class Meter:
    """One for each recording, since it learns each speaker's norm from their sentences in order."""

    def __init__(self) -> None:
        self._acoustic = StressModel.acoustic()
        self._rises = Ridge(shipped("mapper")["rises"])
        self._norms: dict[str, Norm] = {}

    def hear(self, utterances: Iterable[Utterance]) -> Iterator[tuple[Utterance, Speaker]]:
        """Each one measured, with its speaker. A new speaker's first few words wait for more."""
        held: list[Utterance] = []
        for utterance in map(self.measure, utterances):
            held.append(utterance)
            while held and (len(held) > _MOST_HELD or self._norm(held[0]).words >= _TELLING_WORDS):
                yield self._with_speaker(held.pop(0))
        yield from map(self._with_speaker, held)

    def measure(self, utterance: Utterance) -> Utterance:
        """Fill in the source's emphasis, profiles, pauses and delivery."""
        sentence, clip = utterance.sentence, utterance.clip
        line = sentence.source
        if clip is None or not line.words or any(word.start is None for word in line.words):
            return utterance
        cues = measure_cues(clip, line.words)
        norm = self._norm(utterance).including(cues)
        delivery = _delivery(cues, norm)
        byproducts = utterance.byproducts
        if all(word.profile for word in line.words):  # Word models know each word's neutral form.
            delivery = replace(delivery, pace=line.delivery.pace, absolute_pace=False)
            words = [replace(w, emphasis=_emphasis(w.profile or Profile())) for w in line.words]
        else:
            words, norm = self._heard(line.words, cues, norm, byproducts)
        self._norms[sentence.speaker] = norm
        # Mistimed words can give any pace.
        delivery = replace(delivery, pace=float(np.clip(delivery.pace, *PACES)))
        pauses = map(_pause_s, cues.gap_s.tolist())
        words = [replace(word, pause_s=pause) for word, pause in zip(words, pauses, strict=True)]
        parts = self._with_digits(words, clip, norm)
        source = make_line((word for part in parts for word in part), line.language)
        sentence = replace(sentence, source=replace(source, delivery=delivery))
        # Digits may have become words, and nothing later reads the rows.
        byproducts = replace(byproducts, states=None)
        return replace(utterance, sentence=sentence, byproducts=byproducts)

    def _norm(self, utterance: Utterance) -> Norm:
        return self._norms.get(utterance.sentence.speaker, Norm())

    def _with_speaker(self, utterance: Utterance) -> tuple[Utterance, Speaker]:
        return utterance, Speaker(self._norm(utterance).pitch_hz)

    def _heard(
        self, words: Sequence[Word], cues: AcousticCues, norm: Norm, byproducts: Byproducts
    ) -> tuple[list[Word], Norm]:
        """The words with their emphasis and profile, and the norm with their scores."""
        features, states = contrasts(cues, norm), byproducts.states
        model = StressModel.load(byproducts.encoder) if states is not None else None
        model, states = (model, states) if model else (self._acoustic, None)
        scores = model.scores(inputs(features, cues, states), cues.asking)
        emphases = model.emphases(scores, cues.asking, norm.scores).tolist()
        profiles = map(to_profile, self._rises(features))
        heard = [
            replace(word, emphasis=round(emphasis, 3), profile=profile)
            for word, emphasis, profile in zip(words, emphases, profiles, strict=True)
        ]
        return heard, norm.with_scores(background(scores))

    def _with_digits(self, words: Sequence[Word], clip: Clip, norm: Norm) -> list[list[Word]]:
        """Each word alone, or as its digits if it is a string in which one of them stands out."""
        parts = []
        for word in words:
            digits = timed_digits(word, clip)
            if digits:
                alone = replace(norm, scores=())  # Those may be on another model's scale.
                digits, _ = self._heard(digits, measure_cues(clip, digits), alone, Byproducts())
            parts.append(digits if len({digit.stressed for digit in digits}) == 2 else [word])
        return parts


def _emphasis(profile: Profile) -> float:
    steps = float(to_vector(profile).sum())
    return round(0.5 + 0.5 * math.tanh(1.5 * (steps - _STRESSED_STEPS)), 3)


def _pause_s(gap_s: float) -> float:
    return round(gap_s, 2) if gap_s >= _SHORTEST_PAUSE_S else 0.0


def _delivery(cues: AcousticCues, norm: Norm) -> Delivery:
    """A few syllables say little about loudness and pitch, so they move them less."""
    syllables = float(cues.syllables.sum())
    trust = 1 - math.exp(-syllables / 4)
    gain_db = float(np.median(cues.peak_db)) - norm.level_db
    voiced = cues.mid_st[np.isfinite(cues.mid_st)]
    pitch_st = float(np.median(voiced)) - norm.pitch_st if len(voiced) else 0.0
    return Delivery(
        pace=round(pace(syllables, float(cues.seconds.sum())), 3),
        gain_db=round(trust * gain_db, 1),
        rise_st=round(cues.rise_st, 1),
        pitch_st=round(trust * pitch_st, 1),
        range_st=round(cues.range_st, 1),
        absolute_pace=True,
    )
