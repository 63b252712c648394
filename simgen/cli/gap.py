"""`simgen gap`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson, Names, assignment
from simgen.errors import SimgenError

if TYPE_CHECKING:
    from simgen.geometry import Intrinsics


def gap(
    real: Annotated[
        Path, Argument(metavar="REAL", help="A dataset with poses, or colour and depth images.")
    ],
    camera: Annotated[
        str, Option(metavar="NAME", help="The camera that recorded it, or a profile's path.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the twin, the page and the JSON.")],
    models: Annotated[
        Path | None, Option(metavar="DIR", help="Meshes, for a dataset that has none.")
    ] = None,
    fit: Annotated[
        bool, Option("--fit", help="Tune the profile and finish, and write them as YAML.")
    ] = False,
    frames: Annotated[int, Option(help="The most to compare; a longer capture is sampled.")] = 16,
    finish: Annotated[str | None, Option(help="Of meshes without a texture.")] = None,
    metal: Annotated[str | None, Option(help="Likewise.")] = None,
    intrinsics: Annotated[
        Names,
        Option(metavar="W,H,FX,FY,CX,CY", help="+ For images without poses; one for each size."),
    ] = None,
    depth_unit: Annotated[
        float | None, Option(metavar="METRES", help="For images without poses: one depth count.")
    ] = None,
    baseline: Annotated[
        Names, Option(metavar="NAME", help="+ tracker (the default), sam2 or none.")
    ] = None,
    predictions: Annotated[
        tuple[Path, Path] | None,
        Option(metavar="ON_REAL ON_TWIN", help="Your method's results, as `simgen eval` takes."),
    ] = None,
    samples: Annotated[int | None, Option(help="Paths a pixel, before denoising.")] = None,
    seed: Annotated[int | None, Option(help="The one seed.")] = None,
    assignments: Annotated[
        Names,
        Option("--set", metavar="KEY=VALUE", help="+ A scene file's key, such as table.albedo."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Render the twin of a real capture, and measure the difference."""
    from simgen.evaluate.gap import measure_gap
    from simgen.formats.files import to_json
    from simgen.report.gap import gap_report, write_gap_page

    options = {"finish": finish, "metal": metal, "samples": samples, "seed": seed}
    settings = dict(map(assignment, assignments or []))
    settings |= {key: value for key, value in options.items() if value is not None}
    result = measure_gap(
        real,
        camera=camera,
        out=out,
        models=models,
        fit=fit,
        frames=frames,
        intrinsics=list(map(_intrinsics, intrinsics or [])),
        depth_unit=depth_unit,
        baselines=[name for name in baseline or ["tracker"] if name != "none"],
        predictions=predictions,
        progress=True,
        settings=settings,
    )
    page = write_gap_page(result)
    if as_json:
        print(to_json(result.figures, indent=1))
    else:
        print(f"{gap_report(result).to_text()}\n\nTwin: {out / 'twin'}\nLook at: {page}")


def _intrinsics(text: str) -> "Intrinsics":
    from simgen.geometry import Intrinsics

    try:
        numbers = [float(word) for word in text.replace(",", " ").split()]
        width, height, fx, fy, cx, cy = numbers
        if not all(map(math.isfinite, numbers)) or min(numbers[:4]) <= 0 or width % 1 or height % 1:
            raise ValueError(text)
    except ValueError:
        raise SimgenError(
            "--intrinsics takes width, height, fx, fy, cx and cy in pixels, such as "
            f"640,480,390,390,319.5,239.5, not {text!r}"
        ) from None
    return Intrinsics(int(width), int(height), fx, fy, cx, cy)
