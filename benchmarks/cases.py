"""The scenes that the benchmarks share: one, five and 45 parts, seen along `orbit_45`."""

from typing import Any

from simgen.assets.catalogue import find_objects
from simgen.config import load_config
from simgen.plan import ScenePlan, plan_cameras, plan_scenes

LAYOUTS = {1: "single", 5: "random", 45: "clutter"}


def settings(parts: int, seed: int) -> dict[str, Any]:
    """Scene-file keys for one scene with this many parts."""
    layouts = [{"layout": LAYOUTS[parts], "parts": parts}]
    return {"layouts": layouts, "trajectories": ["orbit_45"], "frames": 200, "seed": seed}


def plan(parts: int, seed: int) -> ScenePlan:
    config = load_config("demo", settings(parts, seed))
    return next(plan_scenes(config, find_objects(config.objects), plan_cameras(config)))
