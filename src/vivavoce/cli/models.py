"""`vivavoce models`: the catalogue and the cache."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from vivavoce.cli.console import progress_bars, say, show_table
from vivavoce.cli.options import with_options
from vivavoce.errors import OptionError
from vivavoce.options import Options

app = typer.Typer(help="List, fetch or remove models.", no_args_is_help=True)


@app.command("list")
def list_models(
    language: Annotated[str | None, typer.Option(help="Only those that serve it.")] = None,
    cached: Annotated[bool, typer.Option("--cached", help="Only those in the cache.")] = False,
) -> None:
    """Show each stage's models, the best first."""
    from rich.table import Column, Table

    from vivavoce.models.store import Store
    from vivavoce.text.languages import base, normalize

    store, code = Store(), language and base(normalize(language))
    headings = "Model", "Languages", "MB", "Licence", "Cached"
    table = Table(*(Column(h, overflow="fold") for h in headings), box=None, pad_edge=False)
    table.columns[0].max_width = 34
    stage = None
    for model in sorted(store.models(), key=lambda model: model.stage):
        held, serves = store.holds(model), (*model.languages, *model.details.get("accented", ()))
        if (held or not cached) and (not code or not model.languages or code in serves):
            if model.stage != stage:
                stage = model.stage
                table.add_row(f"{stage.capitalize()}s", style="bold")
            count = len(model.languages)
            spoken = " ".join(model.languages) if count <= 3 else f"{count} in all"
            spoken += _as_cast(model.details, code)
            size, licence = str(model.size_mb or ""), model.licence if model.files else ""
            table.add_row(f" {model.name}", spoken, size, licence, "yes" * held)
    show_table(table)
    say(f"The cache is {store.folder}; VIVAVOCE_MODELS chooses another folder.")


def _as_cast(voice: Mapping[str, Any], code: str | None) -> str:
    """What a person needs to know to choose a voice."""
    if "speakers" in voice:
        return f", {voice['speakers']} speakers"
    if "gender" not in voice:
        return ""
    accent = ", foreign accent" * (code in voice.get("accented", ()))
    return f", {'man' if voice['gender'] == 'm' else 'woman'}, {voice['pitch_hz']} Hz{accent}"


@app.command()
@with_options(only=["to", "language", "quality", "recognizer", "translator", "voice", "pack"])
def fetch(options: Options) -> None:
    """Download all that a job with these options needs, so that it can run offline."""
    from vivavoce.models.store import Store
    from vivavoce.pipeline import Pipeline

    with progress_bars() as report:
        store = Store(report=report, recheck=True)
        pipeline = Pipeline(options, store=store)
        names = pipeline.load() | pipeline.load_for_text()
    for stage, name in names.items():
        say(f"{stage}: {name}")
    say(f"Ready in {store.folder}")


@app.command()
def remove(
    names: Annotated[list[str], typer.Argument(help="As `models list` shows them.")],
) -> None:
    """Delete models from the cache."""
    from vivavoce.models.store import Store

    store = Store()
    known = store.models()
    for name in set(names) - {model.name for model in known}:
        raise OptionError(f"there is no model {name!r}; see `vivavoce models list`")
    for model in (model for model in known if model.name in names):
        say(f"Removed {model.name}" if store.remove(model) else f"{model.name} is not cached")
