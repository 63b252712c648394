"""The scenes that the benchmarks share: one, five and 45 parts, seen along `orbit_45`."""

from typing import Any

from simgen.config import load_config
from simgen.plan import Planner, ScenePlan

LAYOUTS = {1: "single", 5: "random", 45: "clutter"}


def settings(parts: int, seed: int) -> dict[str, Any]:
    """Scene-file keys for one scene with this many parts."""
    layouts = [{"layout": LAYOUTS[parts], "parts": parts}]
    return {"layouts": layouts, "trajectories": ["orbit_45"], "frames": 200, "seed": seed}


def plan(parts: int, seed: int) -> ScenePlan:
    config = load_config("demo", settings(parts, seed))
    return Planner(config).scene(0)
