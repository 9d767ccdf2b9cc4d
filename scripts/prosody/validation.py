"""Figures for speech that the models have not seen, on the words that the recogniser heard."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import augment
import numpy as np
from hearing import Example, Models
from takes import Take, recognized

from vivavoce.backends.whisper.engine import Whisper
from vivavoce.document import STRESSED
from vivavoce.evaluate.metrics.prosody import emphasis_tally
from vivavoce.evaluate.metrics.scores import Tally, summarize
from vivavoce.protocols import Floats
from vivavoce.text.marks import make_line

NOT_FOR_TUNING = ("fr", "de", "mk")
"""Settings were compared on the other languages only."""


def report_hearing(real: Sequence[Example], extra: Sequence[Example], models: Models) -> None:
    scored = [example for example in real if example.take.scored]
    report("all", scored, models)
    report("not used for tuning", [e for e in scored if e.cell[0] in NOT_FOR_TUNING], models)
    for language in sorted({example.cell[0] for example in scored}):
        report(language, [e for e in scored if e.cell[0] == language], models)
    report("with unmarked contrasts", real, models)
    for change in ("in company", "revoiced"):
        report(change, [e for e in extra if e.take.changes == (change,)], models)

    fifths = np.concatenate([5 * models[e.cell](e.inputs) for e in scored]).clip(max=4).astype(int)
    marked = np.concatenate([example.take.marked for example in scored])
    shares = (f"{marked[fifths == fifth].mean():.0%}" for fifth in range(5))
    print("  share marked, by fifths of emphasis:", *shares)

    plain = [e for e in extra if not e.take.sentence and not e.take.changes and e.cell in models]
    flags = [models[example.cell](example.inputs) >= STRESSED for example in plain]
    sentences, words = np.mean([flag.any() for flag in flags]), np.concatenate(flags).mean()
    print(f"  plain speech: {sentences:.0%} of {len(flags)} sentences, {words:.1%} of words")


def report_hardships(
    takes: Sequence[Take], whisper: Whisper, models: Models, babble: Floats
) -> None:
    """What must not create stress. Each neutral take is altered, and recognised again."""
    random = np.random.default_rng(1)

    def inner(take: Take) -> int:
        return random.integers(max(1, len(take.marked) - 1))

    hardships = {
        "babble at 10 dB": lambda take: augment.noisy(take, babble, 10, random),
        "telephone band": augment.telephoned,
        "cough": lambda take: augment.interrupted(take, inner(take), augment.cough(take, random)),
        "hesitation": lambda take: augment.hesitating(take, inner(take), random),
        "drawn-out last word": lambda take: augment.drawn_out(take, -1, random),
    }
    neutral = [take for take in takes if take.scored and not take.instructed]
    for name, alter in hardships.items():
        sounds = ((take.row, alter(take).clip.samples) for take in neutral)
        report(name, map(Example.of, recognized(sounds, whisper)), models)


def report(name: str, tests: Iterable[Example], models: Models) -> None:
    tallies = []
    for test in tests:
        take, emphases = test.take, models[test.cell](test.inputs)
        words = (replace(w, emphasis=e) for w, e in zip(take.heard.words, emphases, strict=True))
        tallies.append(emphasis_tally(take.reference, make_line(words, take.heard.language)))
    show(name, tallies)


def show(name: str, tallies: Sequence[Tally]) -> None:
    scores = (
        f"{key} {s.value:.3g} ({s.low:.3g} to {s.high:.3g}, {s.rows} rows)"
        for key, s in summarize(tallies).items()
    )
    print(f"  {name}:", "; ".join(scores), flush=True)
