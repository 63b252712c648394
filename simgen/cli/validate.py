"""`simgen validate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from simgen.cli.shared import AsJson, Names, print_table


def validate(
    out: Annotated[Path, Option(metavar="DIR", help="A folder for the plot and the figures.")],
    camera: Annotated[
        Names, Option(metavar="NAME", help="Or a profile's path; can be repeated. [default: all]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure cameras on flat targets, beside published figures. Exits with 1 if one is missed."""
    from simgen.evaluate.validation import validate_cameras

    report = validate_cameras(out, camera or ())
    if as_json:
        print(report.to_json())
    else:
        for title, rows in report.tables().items():
            print(title)
            print_table(rows)
            print()
        print(f"Look at: {report.plot}")
    if report.missed:
        raise typer.Exit(1)
