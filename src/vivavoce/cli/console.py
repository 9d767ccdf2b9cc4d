"""What the command line shows while it works. Results go to stdout, and all else to stderr.

Rich is slow to import, so it loads only for a table, or for work long enough to report progress.
"""

import logging
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TextIO

import typer

from vivavoce.parallel import once
from vivavoce.progress import Progress, Reporter

if TYPE_CHECKING:
    from rich import progress as bars
    from rich.table import Table

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    echo(styled(text, colour, bold=bold), sys.stdout)


def warn(text: str, colour: str = "yellow") -> None:
    echo(styled(text, colour), sys.stderr)


def echo(line: str, stream: TextIO) -> None:
    """A line that is already styled. While bars are shown, the streams print above them."""
    typer.echo(line, stream, color=False if os.environ.get("NO_COLOR") else None)


def styled(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """A file's name or a transcript is shown, and never commands the terminal."""
    shown = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    return typer.style(shown, fg=colour, bold=bold or None) if colour or bold else shown


def show_table(table: "Table") -> None:
    from rich.console import Console

    Console(markup=False, highlight=False, emoji=False).print(table)


class NoticeHandler(logging.Handler):
    """Prints the library's notices, each once."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._seen:
            self._seen.add(text)
            warn(text)


@contextmanager
def progress_bars() -> Iterator[Reporter]:
    """A bar for each task under way. Without a terminal, a line as each long wait begins."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    with ExitStack() as stack:
        yield _Bars(stack)


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


class _Lines:
    def __init__(self) -> None:
        self._begun: set[str] = set()

    def __call__(self, step: Progress) -> None:
        megabytes = (step.total or 0) / 1e6
        if step.unit == "bytes" and megabytes > 10 and step.task not in self._begun:
            self._begun.add(step.task)
            warn(f"{step.task} ({megabytes:.0f} MB)")
        elif step.unit == "items" and step.total is None and step.task not in self._begun:
            self._begun.add(step.task)
            warn(step.task)


class _Bars:
    def __init__(self, stack: ExitStack) -> None:
        self._display = once(lambda: stack.enter_context(_display()))
        self._tasks: dict[str, bars.TaskID] = {}
        self._lock = threading.Lock()

    def __call__(self, step: Progress) -> None:
        display = self._display()
        with self._lock:
            if step.task not in self._tasks:
                self._tasks[step.task] = display.add_task(styled(step.task), amount="")
            task = self._tasks[step.task]
            if step.total is not None and step.done >= step.total:
                display.remove_task(self._tasks.pop(step.task))
            else:
                display.update(task, completed=step.done, total=step.total, amount=_amount(step))


def _display() -> "bars.Progress":
    from rich import progress as bars
    from rich.console import Console

    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[amount]}"),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )


def _amount(step: Progress) -> str:
    if not (step.done or step.total):
        return ""
    amounts = [step.done, *([step.total] if step.total else [])]
    if step.unit == "seconds":
        return " of ".join(map(clock, amounts))
    if step.unit == "bytes":
        return " of ".join(f"{amount / 1e6:.0f}" for amount in amounts) + " MB"
    return " of ".join(f"{amount:.0f}" for amount in amounts)
