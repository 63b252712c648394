"""`simgen eval`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson, Names


def evaluate(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A dataset, real or synthetic.")],
    predictions: Annotated[
        Path,
        Argument(
            metavar="PREDICTIONS",
            help="A folder of masks, ob_in_cam/ or poses/ folders or DOPE's JSON; or a BOP CSV.",
        ),
    ],
    models: Annotated[
        Path | None, Option(metavar="DIR", help="Meshes, for a dataset that has none.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the page, the JSON and each error.")
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="tracking, one-shot, davis, ycbm or bop. [default: by the kind of predictions]",
        ),
    ] = None,
    align: Annotated[
        str,
        Option(
            metavar="HOW",
            help="Align a tracker's poses on its first: first, none or auto (if like BundleSDF's).",
        ),
    ] = "auto",
    camera: Annotated[
        Names, Option(metavar="NAME", help="Score only this camera; can be repeated.")
    ] = None,
    objects: Annotated[
        Names, Option("--object", metavar="NAME", help="Score only this class; can be repeated.")
    ] = None,
    vsd: Annotated[bool, Option(help="Include BOP's VSD, which renders every pose.")] = True,
    exact: Annotated[
        bool, Option("--exact", help="Take ADD-S over every vertex, however many poses there are.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="Show the papers' own figures alongside.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score predicted poses or masks as IMD, YCB-M and BOP do."""
    from simgen.evaluate.scores import evaluate_predictions
    from simgen.formats.files import to_json
    from simgen.report.scores import scores_report, write_targets

    scores = evaluate_predictions(
        dataset,
        predictions,
        protocol,
        models=models,
        cameras=camera or (),
        objects=objects or (),
        align=align,
        vsd=vsd,
        exact=exact,
    )
    report = scores_report(scores, published, plots=out is not None)
    if out is not None:
        from simgen.report.page import write_report
        from simgen.storage import expand_home

        out = expand_home(str(out))
        write_targets(out / "targets.csv", scores)
        page = write_report(out, report, scores.figures)
    print(to_json(scores.figures, indent=1) if as_json else report.to_text())
    if out is not None and not as_json:
        print(f"\nLook at: {page}")
