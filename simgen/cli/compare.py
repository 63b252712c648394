"""`simgen compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from simgen.cli import scene_options as options
from simgen.cli.shared import AsJson, Names
from simgen.errors import SimgenError

_DISTANCE = "+ Metres, for all cameras or for one. [default: what suits each]"
_SWEEP = "+ distance, finish or light, alone or with values, as in light=50,500,5000."


def compare(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="A folder for the page and the figures.")],
    scene: Annotated[str, Argument(help="A preset or a YAML file.")] = "compare",
    cameras: options.Cameras = None,
    objects: options.Objects = None,
    unit: options.Unit = None,
    distances: Annotated[Names, Option("--distance", metavar="[CAMERA=]M", help=_DISTANCE)] = None,
    sweep: Annotated[Names, Option(metavar="NAME[=A,B]", help=_SWEEP)] = None,
    sweep_scenes: Annotated[int, Option(help="How many of the scenes a sweep uses.")] = 6,
    tolerance_mm: Annotated[float, Option(help="A depth further off is grossly wrong.")] = 10,
    layouts: options.Layouts = None,
    trajectories: options.Trajectories = None,
    scenes: options.Scenes = None,
    frames: Annotated[
        int | None, Option(help="Successive frames of each path. [default: 3 to 6]")
    ] = None,
    engine: options.Engine = None,
    samples: options.Samples = None,
    device: options.Device = None,
    seed: options.Seed = None,
    assignments: options.Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Tell which camera suits these parts. Options marked + can be repeated."""
    from simgen.config import load_config
    from simgen.formats.files import to_json
    from simgen.report.compare import compare_config

    settings, own = options.overrides(context.params), {}
    for text in distances or ():
        camera, _, metres = (word.strip() for word in text.rpartition("="))
        if camera in own:
            raise SimgenError(
                "--distance is given twice. For several, use --sweep distance=0.3,0.6"
            )
        own[camera] = metres
    if "" in own:
        settings["distance"] = own.pop("")
    config = load_config(scene, settings)
    done = compare_config(config, out, own, _sweeps(sweep or []), sweep_scenes, tolerance_mm, True)
    if as_json:
        print(to_json(done.figures, indent=2))
    else:
        print(f"{done.report.to_text()}\n\nLook at: {done.page}")


def _sweeps(texts: list[str]) -> dict[str, Any]:
    """By name, the values as they were typed, or None for the usual ones."""
    sweeps: dict[str, Any] = {}
    for name, equals, values in (map(str.strip, text.partition("=")) for text in texts):
        words = values.strip("[]").replace(",", " ").split()
        sweeps[name] = (sweeps.get(name) or []) + words if equals else None
    return sweeps
