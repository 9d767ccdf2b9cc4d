"""What a person is told when a job ends: the stressed words, what to check, and the files."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vivavoce.cli.console import clock, echo, say, styled, warn
from vivavoce.document import Flag, Line, Sentence
from vivavoce.jobs.job import Outcome
from vivavoce.text.languages import language
from vivavoce.text.marks import runs

_SHOWN = 5
_FLAGS = {Flag.OUT_OF_DOMAIN: "out of domain", Flag.GLOSS: "a gloss, word for word"}


class Summary:
    def __init__(self) -> None:
        self._count = 0
        self._skipped: list[Path] = []
        self._failures: list[str] = []

    def add(self, outcome: Outcome) -> None:
        self._count += 1
        if outcome.error:
            cause = str(outcome.error)
            cause = cause if outcome.input.name in cause else f"{outcome.input}: {cause}"
            kept = ". What was finished is kept, and the same command resumes" * outcome.resumable
            self._failures.append(cause)
            warn(f"Error: {cause}{kept}", "red")
        elif outcome.skipped:
            self._skipped.append(outcome.input)
        else:
            if outcome.document:
                _describe(outcome.input, outcome.document.sentences)
            say(f"  Wrote {', '.join(map(str, outcome.files))}")

    def close(self) -> bool:
        """Repeat the failures, which may have scrolled away. True if there were none."""
        if self._skipped:
            many = len(self._skipped) > _SHOWN
            for name in [f"{len(self._skipped)} inputs"] if many else self._skipped:
                say(f"{name}: already done (--force does it again)")
        if self._failures and self._count > 1:
            warn(f"{len(self._failures)} of {self._count} inputs failed:", "red")
            for failure in self._failures:
                warn(f"  {failure}", "red")
        return not self._failures


def name_flags(sentences: Sequence[Sentence]) -> None:
    for flag, ids in _flagged(sentences).items():
        more = f" and {len(ids) - 10} more" * (len(ids) > 10)
        listed = f"sentence{'s' * (len(ids) > 1)} {', '.join(map(str, ids[:10]))}{more}"
        say(f"  Check {listed}: {_FLAGS.get(flag, flag)}", "yellow")


def _describe(path: Path, heard: Sequence[Sentence]) -> None:
    sentences = [sentence for sentence in heard if not sentence.not_understood]
    rejected = len(heard) - len(sentences)
    if not sentences:
        say(f"{path}: {'its speech was not understood' if rejected else 'no speech'}", bold=True)
        return
    spoken = ", ".join(dict.fromkeys(language(s.source.language).name for s in sentences))
    speakers = len({sentence.speaker for sentence in sentences})
    stressed = [s for s in sentences if any(word.stressed for word in s.source.words)]
    facts = [f"{len(sentences)} sentence{'s' * (len(sentences) > 1)} of {spoken}"]
    facts += [f"{speakers} speakers"] * (speakers > 1)
    facts += [f"{len(stressed)} with stress" if stressed else "no stressed word"]
    facts += [f"{rejected} more not understood"] * (rejected > 0)
    say(f"{path}: {', '.join(facts)}", bold=True)
    for sentence in sentences if len(sentences) <= _SHOWN else stressed[:_SHOWN]:
        start = sentence.source.start
        _show("" if start is None else clock(start), sentence.source, "(no speech)")
        if sentence.target:
            _show("", sentence.target)
    name_flags(heard)


def _show(time: str, line: Line, empty: str = "(not translated)") -> None:
    parts = (
        styled(f"*{text}*", "magenta", bold=True) if loud else styled(text)
        for text, loud in runs(line.words)
    )
    echo(f"{time:>9}  {''.join(parts) or empty}", sys.stdout)


def _flagged(sentences: Sequence[Sentence]) -> dict[Flag, list[int]]:
    ids = defaultdict(list)
    for sentence in sentences:
        for flag in sentence.flags:
            ids[flag].append(sentence.id)
    return ids
