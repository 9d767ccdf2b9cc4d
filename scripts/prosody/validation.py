"""Figures for speech that the models have not seen, on the words that the recogniser heard."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from hearing import Example, Models
from takes import Take

from vivavoce.evaluate.metrics.prosody import emphasis_tally
from vivavoce.evaluate.metrics.scores import Tally, summarize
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
    tallies = {e.take: _tally(e, models) for e in examples if e.take.sentence or not e.take.changes}
    for name, wanted in _SUBSETS.items():
        show(name, [tally for take, tally in tallies.items() if wanted(take)])
    for speaker in sorted({take.speaker for take in tallies if take.sentence}):
        show(speaker, [t for take, t in tallies.items() if _real(take) and take.speaker == speaker])
    real = [example for example in examples if _real(example.take)]
    fifths = np.concatenate([5 * emphases(e, models) for e in real]).clip(max=4).astype(int)
    marked = np.concatenate([example.take.marked for example in real])
    shares = (f"{marked[fifths == fifth].mean():.0%}" for fifth in range(5))
    print("  share marked, by fifths of emphasis:", *shares)


def emphases(example: Example, models: Models) -> np.ndarray:
    return models[example.cell](example.inputs, example.cues.asking)


def show(name: str, tallies: Sequence[Tally]) -> None:
    scores = (
        f"{key} {s.value:.3g} ({s.low:.2g} to {s.high:.2g}, {s.rows} rows)"
        for key, s in summarize(tallies).items()
    )
    if tallies:
        print(f"  {name}:", "; ".join(scores), flush=True)


def _tally(example: Example, models: Models) -> Tally:
    take, heard = example.take, emphases(example, models)
    words = (replace(w, emphasis=e) for w, e in zip(take.heard.words, heard, strict=True))
    line = make_line(words, take.language)
    return emphasis_tally(take.reference if take.sentence else take.heard, line)
