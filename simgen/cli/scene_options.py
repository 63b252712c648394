"""The options that override a scene file, for the commands that take one."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from simgen.cli.shared import Names, assignment

Objects = Annotated[Names, Option(help="+ parts, ycb, a part's name, a mesh file or a folder.")]
Unit = Annotated[str | None, Option(help="mm, cm, m or in: for files that state none.")]
Layouts = Annotated[Names, Option("--layout", help="+ single, similar, random or clutter.")]
Trajectories = Annotated[
    Names,
    Option("--trajectory", help="+ top_down, orbit_45, ur5_snapshots, ur5_trajectory or shell."),
]
Cameras = Annotated[
    Names, Option("--camera", help="+ A name from `simgen list cameras`, or a YAML file.")
]
Scenes = Annotated[int | None, Option(help="How many scenes.")]
Engine = Annotated[str | None, Option(help="fast or blenderproc.")]
Samples = Annotated[int | None, Option(help="Paths a pixel, before denoising.")]
Device = Annotated[str | None, Option(help="auto, cpu or gpu.")]
Seed = Annotated[int | None, Option(help="The one seed.")]
Assignments = Annotated[
    Names, Option("--set", metavar="KEY=VALUE", help="+ Any key of the scene file.")
]


def overrides(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A command's `assignments`, and each parameter that is given and is named after a key."""
    from simgen.config import Config

    given = {
        key: parameters[key]
        for key in Config.model_fields
        if parameters.get(key) not in (None, (), [])
    }
    return dict(map(assignment, parameters["assignments"] or ())) | given
