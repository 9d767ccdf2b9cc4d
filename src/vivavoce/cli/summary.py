"""What a person is told when a job ends: what to check, the stressed words, and the files."""

import sys
from collections.abc import Sequence

from vivavoce.cli.console import clock, echo, say, styled, warn
from vivavoce.document import Flag, Line, Sentence
from vivavoce.jobs.job import Outcome
from vivavoce.text.languages import language
from vivavoce.text.marks import runs

_UNSURE = 0.4  # a confidence, as in the editor
_SHOWN, _LISTED, _MARGIN = 5, 12, 15
_REASONS = {
    Flag.UNCLEAR: "the speech is unclear",
    Flag.REPETITION: "it may repeat itself",
    Flag.UNTRANSLATED: "untranslated",
    Flag.NUMBER: "a number differs",
    Flag.NEGATION: "a negation differs",
    Flag.MEANING: "the meaning may differ",
    Flag.GLOSSARY: "a glossary term is in doubt",
    Flag.OUT_OF_DOMAIN: "out of domain",
    Flag.GLOSS: "a gloss, word for word",
    Flag.SCRIPT: "it differs from the script",
    Flag.UNPLACED: "no speech was found for it",
    Flag.OVERRUN: "it overruns its time",
}


class Summary:
    def __init__(self) -> None:
        self._count = 0
        self._skipped: list[str] = []
        self._failures: list[str] = []

    def add(self, outcome: Outcome) -> None:
        self._count += 1
        name = f"{outcome.input} into {outcome.target}" if outcome.target else str(outcome.input)
        if outcome.error:
            cause = str(outcome.error)
            if outcome.target or outcome.input.name not in cause:
                cause = f"{name}: {cause}"
            kept = ". What was finished is kept, and the same command resumes" * outcome.resumable
            self._failures.append(cause)
            warn(f"Error: {cause}{kept}", "red")
        elif outcome.skipped:
            self._skipped.append(name)
        else:
            if outcome.document:
                _describe(name, outcome.document.sentences)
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
    """The sentences to check: the least sure in full, and the others by number and time."""
    flagged = [sentence for sentence in sentences if _needs_checking(sentence)]
    if not flagged:
        return
    say(f"  Check {_counted(len(flagged), 'sentence')}:", "yellow")
    shown = {s.id for s in sorted(flagged, key=lambda s: s.confidence)[:_SHOWN]}
    for sentence in (s for s in flagged if s.id in shown):
        _show(sentence)
    if others := [_place(s) for s in flagged if s.id not in shown]:
        more = f" and {len(others) - _LISTED} more" * (len(others) > _LISTED)
        say(f"    Also {', '.join(others[:_LISTED])}{more}", "yellow")


def _describe(path: str, sentences: Sequence[Sentence]) -> None:
    heard = [sentence for sentence in sentences if sentence.source.words]
    rejected = sum(sentence.not_understood for sentence in sentences)
    if not heard:
        say(f"{path}: {'its speech was not understood' if rejected else 'no speech'}", bold=True)
        name_flags(sentences)
        return
    spoken = ", ".join(dict.fromkeys(language(s.source.language).name for s in heard))
    speakers = len({sentence.speaker for sentence in heard})
    stressed = [s for s in heard if any(word.stressed for word in s.source.words)]
    facts = [f"{_counted(len(heard), 'sentence')} of {spoken}"]
    facts += [f"{speakers} speakers"] * (speakers > 1)
    facts += [f"{len(stressed)} with stress" if stressed else "no stressed word"]
    facts += [f"{rejected} more not understood"] * (rejected > 0)
    say(f"{path}: {', '.join(facts)}", bold=True)
    name_flags(sentences)
    short = len(sentences) <= _SHOWN
    examples = [s for s in (heard if short else stressed) if not _needs_checking(s)][:_SHOWN]
    if examples and any(map(_needs_checking, sentences)):
        say("  The others:" if short else "  With stress:")
    for sentence in examples:
        _show(sentence)


def _needs_checking(sentence: Sentence) -> bool:
    return bool(sentence.flags) or sentence.confidence < _UNSURE


def _show(sentence: Sentence) -> None:
    label = _place(sentence)
    if _needs_checking(sentence):
        reasons = "; ".join(_REASONS.get(flag, flag) for flag in sentence.flags) or "low confidence"
        say(f"{label:>{_MARGIN}}  {reasons}", "yellow")
        label = ""
    source, target = sentence.source, sentence.target
    if source.words:
        echo(f"{label:>{_MARGIN}}  {_styled(source)}", sys.stdout)
    if target and (source.words or target.words):
        echo(f"{'':{_MARGIN}}  {_styled(target) or '(not translated)'}", sys.stdout)


def _styled(line: Line) -> str:
    return "".join(
        styled(f"*{text}*", "magenta", bold=True) if loud else styled(text)
        for text, loud in runs(line.words)
    )


def _place(sentence: Sentence) -> str:
    start = sentence.source.start
    return f"#{sentence.id}" + ("" if start is None else f" at {clock(start)}")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
