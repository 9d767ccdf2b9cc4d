"""From a take to English speech, with weights that have not seen the take.

The English is the corpus's own translation without its marks, so every take counts: one whose
stress was not heard, or not linked, is a miss.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hearing import Example, Models
from mapping import Links, Rising, fit_mapper, reading
from validation import NOT_FOR_TUNING, show

from vivavoce.audio.pitch import semitones, track
from vivavoce.document import Line, Sentence, Speaker
from vivavoce.dub.voices import Voices
from vivavoce.evaluate.metrics.prosody import MeasuredSpeech, delivery_tally, rises, stress_tally
from vivavoce.evaluate.metrics.scores import Metric, Tally, spearman
from vivavoce.formats.corpus import read_corpus
from vivavoce.models.store import Store
from vivavoce.prosody.meter import Meter
from vivavoce.prosody.shipped import shipped
from vivavoce.prosody.transfer import carry
from vivavoce.protocols import RATE, Byproducts, Floats, Speech, Utterance
from vivavoce.text.marks import parse_line, plain_line, plain_text
from vivavoce.translation.links import WordLinker

STRENGTH = Metric("strength", "Strength", spearman, "", per_row=False)
RANGE = Metric("range", "Pitch range", spearman, "", per_row=False)

_VOICE = "en_US-ljspeech-medium"


class Speaking:
    def __init__(self, data: Path, risings: Sequence[Rising], links: Links) -> None:
        rows = [*read_corpus(data / "emphasis"), *read_corpus(data / "dialogue")]
        self._english = {row.id: row.translations.get("en", "") for row in rows}
        self._risings = {rising.example.take.id: rising for rising in risings}
        self._mapper = cache(
            lambda cell: fit_mapper([r for r in risings if r.example.is_outside(cell)], links)
        )
        self._linker = WordLinker.load(Store())
        self._voice = Voices(Store()).cast("en", Speaker(voice=_VOICE))
        self._neutral = cache(lambda line: _measured(self._voice.speak(line)))

    def report(self, examples: Sequence[Example], name: str, models: Models) -> None:
        real = [example for example in examples if not example.take.changes]
        read = [e for e in real if e.take.scored and e.take.language in NOT_FOR_TUNING]
        show("spoken in English", [self._read(example, name, models) for example in read])
        ids = {example.take.id for example in real}
        acted = [  # lines of one sentence, since only a whole line has a translation
            example
            for example in real
            if example.take.corpus == "dialogue"
            and example.take.id.endswith("/0")
            and example.take.id.replace("/0", "/1") not in ids
        ]
        show("dialogue in English", [self._acted(example, name, models) for example in acted])

    def _read(self, example: Example, name: str, models: Models) -> Tally:
        take = example.take
        marked = parse_line(self._english[take.id], "en")
        plain = plain_line(plain_text(marked), "en")
        sentence = self._carried(example, plain, name, models)
        said = _measured(self._voice.speak(sentence.target))
        tally = dict(delivery_tally(reading(take), said, sentence.links))
        if take.instructed:
            tally |= stress_tally(marked, said, self._neutral(plain))
        if (rising := self._risings.get(take.id)) and rising.marked.any():
            rise = rises(said.measures, self._neutral(plain).measures).sum(axis=1)
            output = rise[[word.stressed for word in marked.words]].max()
            tally[STRENGTH] = (rising.steps[rising.marked].sum(axis=1).max(), output)
        return tally

    def _acted(self, example: Example, name: str, models: Models) -> Tally:
        take = example.take
        plain = plain_line(self._english[take.id.removesuffix("/0")], "en")
        sentence = self._carried(example, plain, name, models)
        speech = self._voice.speak(sentence.target)
        ranges = _range_st(take.samples, RATE), _range_st(speech.samples, speech.rate)
        return {**delivery_tally(reading(take), _measured(speech), sentence.links), RANGE: ranges}

    def _carried(self, example: Example, target: Line, name: str, models: Models) -> Sentence:
        take = example.take
        heard = Utterance(Sentence(take.heard), take.clip, Byproducts(name, example.states))
        with (
            patch.dict(shipped("stress"), models[example.cell].tensors(name)),
            patch.dict(shipped("mapper"), self._mapper(example.cell)),
        ):
            sentence = Meter().measure(heard).sentence
            (links,) = self._linker.link([(sentence.source, target)])
            return carry(replace(sentence, target=target, links=links))


def _measured(speech: Speech) -> MeasuredSpeech:
    return MeasuredSpeech.of(speech.samples, speech.rate, speech.line)


def _range_st(samples: Floats, rate: int) -> float:
    tones = semitones(track(samples, rate))
    return float(np.ptp(np.nanpercentile(tones, [10, 90]))) if np.isfinite(tones).any() else 0.0
