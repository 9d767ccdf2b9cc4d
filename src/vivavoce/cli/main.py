"""The `vivavoce` command. Its modules import the pipeline only when a command runs."""

import ctypes
import gc
import io
import logging
import os
import signal
import sys
import threading
from typing import Annotated

import typer

from vivavoce.cli import evaluate, export, models, render, serve, speak, train, translate
from vivavoce.cli.console import NoticeHandler, warn
from vivavoce.errors import OptionError, VivavoceError

_M_ARENA_MAX = -8
_INTERRUPTED = 130
_GRACE_S = 3.0

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(translate.translate)
app.command()(translate.transcribe)
app.command()(render.render)
app.command()(speak.speak)
app.command(cls=evaluate.Command)(evaluate.evaluate)
app.command()(serve.serve)
app.command()(export.export)
app.add_typer(train.app, name="train")
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"vivavoce {version('vivavoce')}")
        raise typer.Exit


@app.callback()
def _before_any(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Offline speech-to-speech translation that keeps how a thing was said."""
    logging.getLogger("vivavoce").handlers[:] = [NoticeHandler()]


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin.
    if sys.platform == "linux":  # A heap for each thread keeps 200 MB that no other can reuse.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would pipe in a legacy code page.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="vivavoce")
    except VivavoceError as error:
        warn(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except SystemExit as end:
        if end.code == _INTERRUPTED:
            _leave_soon()
        raise
    finally:
        gc.freeze()  # or Python ends by taking the models apart, object by object


def _leave_soon() -> None:
    """Threads may tidy up, but a download is not waited for: all work survives being killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout.flush()
    deadline = threading.Timer(_GRACE_S, os._exit, [_INTERRUPTED])
    deadline.daemon = True
    deadline.start()
