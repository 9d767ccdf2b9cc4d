"""French and German through the whole pipeline, with weights that have not seen the take."""

from collections.abc import Mapping, Sequence
from unittest.mock import patch

import numpy as np
from hearing import Example, Models
from mapping import Rising, fit_mapper, reading, risings
from validation import show

from vivavoce.evaluate.metrics.prosody import (
    MeasuredSpeech,
    delivery_tally,
    rises,
    rmse_tally,
    same_words,
    stress_tally,
)
from vivavoce.evaluate.metrics.scores import Metric, Tally, ratio, spearman
from vivavoce.evaluate.metrics.text import errors
from vivavoce.evaluate.trial import listen
from vivavoce.models.store import Store
from vivavoce.pipeline import Pipeline
from vivavoce.prosody.shipped import shipped
from vivavoce.protocols import Floats
from vivavoce.text.marks import parse_line, plain_text
from vivavoce.translation.links import WordLinker

STRENGTH = Metric("strength", "Strength", spearman, "", per_row=False)
TWO_CUES = Metric("two_cues", "Rises most, by a full step in two cues", ratio)


def report_pipeline(tests: Sequence[Example], recognizer: str, models: Models) -> None:
    pipeline = Pipeline(to="en", timing="natural", recognizer=recognizer)
    by_id, linker = {test.take.row.id: test for test in tests}, WordLinker.load(Store())
    rising = {found.example: found for found in risings(tests)}
    tallies = []
    for (language, fold), model in models.items():
        if language not in ("fr", "de"):
            continue
        unseen = [found for e, found in rising.items() if e.is_outside((language, fold))]
        weights = {"stress": model.tensors(recognizer), "mapper": fit_mapper(unseen, linker)}
        for test in tests:
            if test.cell == (language, fold) and test.take.scored:
                person = by_id["en" + test.take.row.id.removeprefix(language)]
                tallies.append(trial(test, rising.get(test), person, weights, pipeline))
    show("fr and de to en", tallies)
    print(f"  word starts: median error {word_start_error_ms(tests):.0f} ms")


def trial(
    test: Example,
    rising: Rising | None,
    person: Example,
    weights: Mapping[str, Mapping[str, Floats]],
    pipeline: Pipeline,
) -> Tally:
    """`weights` stand in for the shipped ones; `person` says the same in English."""
    take = test.take
    pipeline = pipeline.replace(language=take.row.language)
    utterances = pipeline.recognize(take.clip)
    modes = ("off", "duration", "full") if take.marked.any() else ("full",)
    with (
        patch.dict(shipped("stress"), weights["stress"]),
        patch.dict(shipped("mapper"), weights["mapper"]),
    ):
        results = {mode: list(pipeline.replace(prosody=mode).start(utterances)) for mode in modes}
    said = {
        mode: MeasuredSpeech.joined(
            [MeasuredSpeech.of(r.speech.samples, r.speech.rate, r.speech.line) for r in found], "en"
        )
        for mode, found in results.items()
    }
    tally = dict(delivery_tally(reading(take), said["full"], results["full"][0].sentence.links))
    if not take.marked.any():
        return tally

    marked = parse_line(take.row.translations["en"], "en")
    tally |= stress_tally(marked, said["full"], said["off"])
    rise = rises(said["full"].measures, said["off"].measures)
    if places := [j for i, j in same_words(marked, said["full"].line) if marked.words[i].stressed]:
        top = rise.sum(axis=1).argmax()
        tally[TWO_CUES] = (top in places and (rise[top] >= 1).sum() >= 2, 1)
        if rising and rising.marked.any():
            tally[STRENGTH] = (
                rising.steps[rising.marked].sum(axis=1).max(),
                rise[places].sum(axis=1).max(),
            )
    for mode in modes:
        tally |= rmse_tally(reading(person.take), said[mode], mode)
    for mode in ("off", "full"):
        speeches = [result.speech for result in results[mode]]
        sound = np.concatenate([speech.samples for speech in speeches]), speeches[0].rate
        heard, _ = listen(pipeline, sound, "en", None)
        tally[Metric(f"wer_{mode}", "WER", ratio)] = errors(
            plain_text(said[mode].line), heard.text, "en"
        )
    return tally


def word_start_error_ms(tests: Sequence[Example]) -> float:
    """The median, over the even-numbered English sentences; the odd ones served for tuning."""
    misses = [
        abs(take.heard.words[j].start - take.row.word_times[i].start)
        for take in (test.take for test in tests)
        if len(take.row.word_times) == len(take.reference.words) and int(take.sentence[1:]) % 2 == 0
        for i, j in same_words(take.reference, take.heard)
    ]
    return 1000 * float(np.median(misses))
