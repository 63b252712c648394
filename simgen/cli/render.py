"""`simgen render`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from simgen.cli.shared import AsJson, Names, assignment
from simgen.cli.stopping import stopping_at_once

if TYPE_CHECKING:
    from simgen.run import Summary


def render(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or a run's own to carry on.")],
    scene: Annotated[
        str, Argument(help="A preset (demo, imd, ycbm, train) or a YAML file.")
    ] = "demo",
    objects: Annotated[
        Names, Option(help="+ parts, ycb, a part's name, a mesh file or a folder.")
    ] = None,
    unit: Annotated[str | None, Option(help="mm, cm, m or in: for files that state none.")] = None,
    layout: Annotated[Names, Option(help="+ single, similar, random or clutter.")] = None,
    trajectory: Annotated[
        Names, Option(help="+ top_down, orbit_45, ur5_snapshots, ur5_trajectory or shell.")
    ] = None,
    camera: Annotated[
        Names, Option(help="+ A name from `simgen list cameras`, or a YAML file.")
    ] = None,
    formats: Annotated[Names, Option("--format", help="+ imd, fat, bop, coco or yolo.")] = None,
    scenes: Annotated[int | None, Option(help="How many scenes.")] = None,
    frames: Annotated[int | None, Option(help="Frames a path, spread over all of it.")] = None,
    engine: Annotated[str | None, Option(help="fast or blenderproc.")] = None,
    samples: Annotated[int | None, Option(help="Paths a pixel, before denoising.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu or gpu.")] = None,
    sensor: Annotated[str | None, Option(help="real, or ideal: no noise, exact depth.")] = None,
    seed: Annotated[int | None, Option(help="The one seed.")] = None,
    assignments: Annotated[
        Names, Option("--set", metavar="KEY=VALUE", help="+ Any key of the scene file.")
    ] = None,
    workers: Annotated[int, Option(help="Local processes that share the cores.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask cluster to run on.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="One slice of the run, for a job array.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only measure the expected time and size.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Generate a dataset. Options override the scene file; those marked + can be repeated."""
    options = {
        "objects": objects,
        "unit": unit,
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
    overrides = dict(map(assignment, assignments or []))
    overrides |= {key: value for key, value in options.items() if value is not None}
    with stopping_at_once():
        from simgen.config import load_config
        from simgen.run import Options, run

        how = Options(workers=workers, scheduler=scheduler, shard=shard, dry_run=dry_run)
        summary = run(load_config(scene, overrides), out, how)
    if as_json:
        print(json.dumps(asdict(summary), default=str, indent=2))
    elif dry_run:
        print(summary.expected.describe() if summary.expected else "Nothing is left to render.")
    elif not summary.whole:
        print(
            f"This shard is done. Scenes finished: {summary.scenes}, left: {summary.scenes_left}\n"
            "The last shard to end finishes the dataset. "
            "If one fails, run it again, or run the command without --shard."
        )
    else:
        print(_describe(summary))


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
