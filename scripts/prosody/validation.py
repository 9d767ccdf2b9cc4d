"""Figures for speech that the models have not seen, on the words that the recogniser heard."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from hearing import Example, Models
from takes import Take

from vivavoce.document import STRESSED
from vivavoce.evaluate.metrics.prosody import FALSE_ALARMS, emphasis_tally
from vivavoce.evaluate.metrics.scores import Tally, summarize
from vivavoce.prosody.contrasts import contrasts
from vivavoce.prosody.norm import Norm
from vivavoce.prosody.stress import background, inputs
from vivavoce.text.marks import make_line

NOT_FOR_TUNING = ("fr", "de", "mk")
"""Settings were compared on the other languages only."""


def _real(take: Take) -> bool:
    return take.scored and not take.changes


def _changed(*changes: str) -> Callable[[Take], bool]:
    return lambda take: take.scored and bool(take.changes) and take.changes[-1] in changes


_SUBSETS: dict[str, Callable[[Take], bool]] = {
    "A to D": _real,
    "not used for tuning": lambda take: _real(take) and take.language in NOT_FOR_TUNING,
    "with the unmarked C and D": lambda take: "A" <= take.sentence < "E" and not take.changes,
    "group B: first words, mostly pronouns": lambda take: _real(take) and take.sentence[0] == "B",
    "group E: whole phrases": lambda take: take.sentence > "E",
    "made women's": _changed("revoiced"),
    "made questions": _changed("asked"),
    "over music": _changed("over music"),
    "noise, echo or telephone": _changed("noisy", "echoing", "telephoned"),
    "cough, hesitation or drawl": _changed("interrupted", "drawn out"),
    "lively": lambda take: not take.sentence and not take.changes,
    "lively: acted": lambda take: take.corpus == "dialogue" and not take.changes,
}


def report_hearing(examples: Sequence[Example], models: Models) -> None:
    tallies = {
        e.take: _tally(e.take, _emphases(e, models))
        for e in examples
        if e.take.sentence or not e.take.changes
    }
    for name, wanted in _SUBSETS.items():
        show(name, [tally for take, tally in tallies.items() if wanted(take)])
    _report_phrases([e for e in examples if e.take.sentence > "E" and e.take.instructed], models)
    for speaker in sorted({take.speaker for take in tallies if take.sentence}):
        show(speaker, [t for take, t in tallies.items() if _real(take) and take.speaker == speaker])
    unchanged = [example for example in examples if not example.take.changes]
    _report_in_context([e for e in unchanged if e.take.scored or not e.take.sentence], models)
    real = [example for example in examples if _real(example.take)]
    fifths = np.concatenate([5 * _emphases(e, models) for e in real]).clip(max=4).astype(int)
    marked = np.concatenate([example.take.marked for example in real])
    shares = (f"{marked[fifths == fifth].mean():.0%}" for fifth in range(5))
    print("  share marked, by fifths of emphasis:", *shares)


def _report_phrases(examples: Sequence[Example], models: Models) -> None:
    """A stressed phrase has few accents, so one mark inside it is already of use."""
    both = [(example.take.marked, _emphases(example, models)) for example in examples]
    top = sum(inside[heard.argmax()] for inside, heard in both)
    marked = sum(heard[inside].max(initial=0) >= STRESSED for inside, heard in both)
    stray = sum(heard[~inside].max(initial=0) >= STRESSED for inside, heard in both)
    if both:
        print(f"  {len(both)} phrases: top word inside {top}; marked {marked}; outside {stray}")


def _report_in_context(examples: Sequence[Example], models: Models) -> None:
    """Each speaker's takes in random order, as if they were one recording."""
    norms: dict[str, Norm] = defaultdict(Norm)
    tallies = {}
    for example in np.random.default_rng(0).permutation(examples):
        take, model, cues = example.take, models[example.cell], example.cues
        norm = norms[take.speaker].including(cues)
        scores = model.scores(inputs(contrasts(cues, norm), cues, example.states), cues.asking)
        tallies[take] = _tally(take, model.emphases(scores, cues.asking, norm.scores))
        norms[take.speaker] = norm.with_scores(background(scores))
    for name in ("A to D", "lively"):
        show(f"{name}, in context", [t for take, t in tallies.items() if _SUBSETS[name](take)])


def _emphases(example: Example, models: Models) -> np.ndarray:
    model, asking = models[example.cell], example.cues.asking
    return model.emphases(model.scores(example.inputs, asking), asking)


def show(name: str, tallies: Sequence[Tally]) -> None:
    scores = (
        f"{key} {s.value:.3g} ({s.low:.2g} to {s.high:.2g}, {s.rows} rows)"
        for key, s in summarize(tallies).items()
    )
    if tallies:
        print(f"  {name}:", "; ".join(scores), flush=True)


def _tally(take: Take, heard: np.ndarray) -> Tally:
    words = (replace(w, emphasis=e) for w, e in zip(take.heard.words, heard, strict=True))
    line = make_line(words, take.language)
    tally = emphasis_tally(take.reference if take.sentence else take.heard, line)
    return tally if take.sentence else {FALSE_ALARMS: tally[FALSE_ALARMS]}
