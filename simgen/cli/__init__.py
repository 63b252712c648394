"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from simgen.cli.baseline import baseline
from simgen.cli.check import check
from simgen.cli.compare import compare
from simgen.cli.gap import gap
from simgen.cli.listing import list_bundled
from simgen.cli.render import render
from simgen.cli.scores import evaluate
from simgen.cli.validate import validate
from simgen.cli.view import view
from simgen.errors import SimgenError

app = typer.Typer(
    help="Synthetic RGB-D datasets with exact 6-DoF labels for shiny industrial parts.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(render)
app.command()(check)
app.command()(view)
app.command()(baseline)
app.command("eval")(evaluate)
app.command()(gap)
app.command()(compare)
app.command("list")(list_bundled)
app.command()(validate)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"simgen {version('simgen')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="simgen")
    except (SimgenError, OSError) as error:
        sys.exit(f"simgen: {error}")
