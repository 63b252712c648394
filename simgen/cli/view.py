"""`simgen view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.check import Models
from simgen.cli.shared import Names


def view(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A run's output, or any dataset.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the page. [default: DIR/view for a run, else ./DIR_view]"),
    ] = None,
    models: Models = None,
    frames: Annotated[int, Option(metavar="N", help="The most frames to show, in all.")] = 120,
    video: Annotated[
        Names, Option(metavar="TEXT", help="Only videos whose name holds this; can be repeated.")
    ] = None,
    depth_unit: Annotated[
        float | None, Option(metavar="METRES", help="Of one count, in a capture without poses.")
    ] = None,
) -> None:
    """Make a page for browsing a dataset. It works offline."""
    from simgen.report.view import view as make_page

    page = make_page(
        dataset,
        out,
        models,
        frames=frames,
        videos=video or (),
        depth_unit=depth_unit,
        progress=True,
    )
    print(f"Look at: {page}")
