"""`simgen render`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from simgen.cli import scene_options as options
from simgen.cli.shared import AsJson, Names
from simgen.cli.stopping import stopping_at_once

if TYPE_CHECKING:
    from simgen.run import Summary


def render(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or a run's own to carry on.")],
    scene: Annotated[
        str, Argument(help="A preset (demo, imd, ycbm, train) or a YAML file.")
    ] = "demo",
    objects: options.Objects = None,
    unit: options.Unit = None,
    layouts: options.Layouts = None,
    trajectories: options.Trajectories = None,
    cameras: options.Cameras = None,
    formats: Annotated[Names, Option("--format", help="+ imd, fat, bop, coco or yolo.")] = None,
    scenes: options.Scenes = None,
    frames: Annotated[int | None, Option(help="Frames a path, spread over all of it.")] = None,
    engine: options.Engine = None,
    samples: options.Samples = None,
    device: options.Device = None,
    sensor: Annotated[str | None, Option(help="real, or ideal: no noise, exact depth.")] = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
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
    with stopping_at_once():
        from simgen.config import load_config
        from simgen.run import Options, run

        how = Options(workers=workers, scheduler=scheduler, shard=shard, dry_run=dry_run)
        summary = run(load_config(scene, options.overrides(context.params)), out, how)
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
