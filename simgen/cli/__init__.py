"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from simgen.cli.baseline import baseline
from simgen.cli.check import check
from simgen.cli.gap import gap
from simgen.cli.compare import compare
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


def main() -> None:
    try:
        app(prog_name="simgen")
    except (SimgenError, OSError) as error:
        sys.exit(f"simgen: {error}")
