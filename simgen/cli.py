"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from simgen.errors import SimgenError

if TYPE_CHECKING:
    from simgen.run import Summary

app = typer.Typer(
    help="Synthetic RGB-D datasets with exact 6-DoF labels for shiny industrial parts.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Names = list[str] | None
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


@app.command()
def render(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder for the dataset.")],
    scene: Annotated[str, Argument(help="A preset (demo, imd) or a YAML scene file.")] = "demo",
    objects: Annotated[
        Names, Option(help="+ parts, a part's name, a STEP file or a folder.")
    ] = None,
    layout: Annotated[Names, Option(help="+ single, similar, random or clutter.")] = None,
    trajectory: Annotated[Names, Option(help="+ top_down or orbit_45.")] = None,
    camera: Annotated[
        Names, Option(help="+ A name from `simgen list cameras`, or a YAML file.")
    ] = None,
    formats: Annotated[Names, Option("--format", help="+ imd or bop.")] = None,
    scenes: Annotated[int | None, Option(help="How many scenes.")] = None,
    frames: Annotated[int | None, Option(help="Frames a path, spread over all of it.")] = None,
    engine: Annotated[str | None, Option(help="fast or blenderproc.")] = None,
    samples: Annotated[int | None, Option(help="Paths a pixel, before denoising.")] = None,
    device: Annotated[str | None, Option(help="auto or cpu; both use the CPU.")] = None,
    sensor: Annotated[str | None, Option(help="real, or ideal: no noise, exact depth.")] = None,
    seed: Annotated[int | None, Option(help="The one seed.")] = None,
    assignments: Annotated[
        Names, Option("--set", metavar="KEY=VALUE", help="+ Any key of the scene file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Generate a dataset. Options override the scene file; those marked + can be repeated."""
    from simgen.config import load_config
    from simgen.run import run

    options = {
        "objects": objects,
        "layouts": layout,
        "trajectories": trajectory,
        "cameras": camera,
        "formats": formats,
        "scenes": scenes,
        "frames": frames,
        "engine": engine,
        "samples": samples,
        "device": device,
        "sensor": sensor,
        "seed": seed,
    }
    overrides = dict(map(_assignment, assignments or []))
    overrides |= {key: value for key, value in options.items() if value is not None}
    summary = run(load_config(scene, overrides), out)
    print(json.dumps(asdict(summary), default=str, indent=2) if as_json else _describe(summary))


@app.command("list")
def list_bundled(
    kind: Annotated[str, Argument(help="cameras, parts, scenes or materials.")],
    as_json: AsJson = False,
) -> None:
    """Show what comes with simgen."""
    from simgen.listing import bundled

    rows = bundled(kind)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    _print_table(rows)


@app.command()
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
            _print_table(rows)
            print()
        print(f"Look at: {report.plot}")
    if report.missed:
        raise typer.Exit(1)


def _print_table(rows: Sequence[Mapping[str, object]]) -> None:
    table = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _assignment(text: str) -> tuple[str, Any]:
    from simgen.settings_file import parse_yaml

    key, equals, value = text.partition("=")
    if not equals or not value.strip():
        raise SimgenError(f"--set takes KEY=VALUE, such as exposure_ms=8, not {text!r}")
    return key.strip(), parse_yaml(value)


def _describe(summary: "Summary") -> str:
    stages = ", ".join(f"{stage} {s:.0f}" for stage, s in summary.seconds_by_stage.items())
    return (
        f"Scenes: {summary.scenes}, videos: {summary.videos}, "
        f"object sequences: {summary.object_sequences}, frames: {summary.frames}\n"
        f"Parts cover {summary.part_pixels:.1%} of the pixels, "
        f"and {summary.valid_depth_on_parts:.0%} of those have depth\n"
        f"Took {summary.seconds:.0f} s (in stages that overlap: {stages})\n"
        f"Dataset: {', '.join(str(summary.out / name) for name in summary.formats)}\n"
        f"Look at: {summary.out / 'preview.jpg'}"
    )


def main() -> None:
    try:
        app(prog_name="simgen")
    except (SimgenError, OSError) as error:
        sys.exit(f"simgen: {error}")
