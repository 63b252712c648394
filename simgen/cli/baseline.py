"""`simgen baseline`."""

import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson


def baseline(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A dataset, real or synthetic.")],
    out: Annotated[Path, Option(metavar="PREDICTIONS", help="A new or empty folder.")],
    method: Annotated[
        str, Option(metavar="NAME", help="icp: poses from depth. sam2: masks from colour.")
    ] = "icp",
    protocol: Annotated[
        str, Option(metavar="NAME", help="tracking, or one-shot for poses.")
    ] = "tracking",
    models: Annotated[
        Path | None, Option(metavar="DIR", help="Meshes, for a dataset that has none.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="SAM 2's weights: a hub name or a folder. [default: facebook/sam2.1-hiera-small]",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Follow the first frame's objects with a depth tracker or SAM 2."""
    from simgen.evaluate.baseline import baseline as run
    from simgen.formats.files import to_json

    summary = run(dataset, out, method, protocol, models=models, model=model)
    if as_json:
        print(to_json(asdict(summary) | {"out": str(summary.out)}, indent=1))
        return
    for warning in summary.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    scoring = ["simgen", "eval", dataset, summary.out, *(["--models", models] if models else [])]
    print(
        *summary.notes,
        f"Method: {summary.method}, protocol: {summary.protocol}",
        f"Object sequences: {summary.sequences:,}, predictions: {summary.predictions:,}",
        f"Score them: {shlex.join(map(str, scoring))}",
        sep="\n",
    )
