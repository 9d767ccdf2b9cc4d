"""`vivavoce serve`."""

import gc
import re
import secrets
import socket
from pathlib import Path
from typing import Annotated

import typer

from vivavoce.cli.options import with_options
from vivavoce.errors import OptionError
from vivavoce.options import Options


@with_options(omit=("start", "end", "script", "translation"))
def serve(
    context: typer.Context,
    options: Options,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            envvar="VIVAVOCE_TOKEN", help="What clients must show. Needed beyond loopback."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where jobs and collections are kept.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(help="A PEM file, to serve HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(help="The certificate's private key.")] = None,
) -> None:
    """Run the live interpreter, the web app and the HTTP API."""
    import platformdirs

    from vivavoce.cli.console import progress_bars, say
    from vivavoce.pipeline import Pipeline
    from vivavoce.server.app import create_app, for_live_speech
    from vivavoce.server.guard import is_loopback
    from vivavoce.server.hosting import Server, rehearse
    from vivavoce.server.owner import knows_accounts, owner_token

    if token is None and not is_loopback(host):
        raise OptionError(
            f"other machines could reach {host}, so it needs a token; "
            f"add, for example, --token {secrets.token_hex(12)}"
        )
    if token is not None and not re.fullmatch(r"[\w.~-]+", token, re.ASCII):
        raise OptionError("a token is made of letters, digits and any of -._~")
    if "," in (options.to or ""):
        raise OptionError("a server begins with one target; a job on its Files page may have more")
    if key and not certificate:
        raise OptionError("--key goes with --certificate")
    folder = data or platformdirs.user_data_path("vivavoce", appauthor=False) / "server"
    with _listening(host, port) as listener:
        with progress_bars() as report:
            pipeline = Pipeline(options, report=report)
            source = context.get_parameter_source("quality")
            live = pipeline if source and source.name != "DEFAULT" else for_live_speech(pipeline)
            app = create_app(pipeline, folder.absolute(), live=live, token=token)
            server = Server(app, certificate, key)  # All is checked before the models are fetched.
            to = options.to or (None if options.pack else "en")
            pipeline.replace(to=to).load()
            rehearse(live.replace(to=to))
        gc.freeze()  # Going through the modules and models would stall a request for 0.1 s.
        scheme = "https" if certificate else "http"
        address = f"{scheme}://{_name(host)}:{listener.getsockname()[1]}/"
        with_token = f"{address}?token={token or owner_token(folder)}"
        if token or not knows_accounts():
            say(f"Open {with_token}")
        else:
            say(f"Open {address}")
            say(f"Other users of this computer need this address to see stored files: {with_token}")
        say(f"Jobs and collections are kept in {folder}. Ctrl-C stops the server.")
        server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = error.strerror or error
        raise OptionError(f"cannot listen there: {cause}; try another --host or --port") from error


def _name(host: str) -> str:
    """How a browser names the host."""
    if host in ("0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
