"""The scenes that the benchmarks share: one, five and 45 parts, seen along `orbit_45`."""

import os
from pathlib import Path
from typing import Any

from simgen.config import load_config
from simgen.plan import Planner, ScenePlan
from simgen.render.blender.process import BlenderProcess
from simgen.render.probe import room_probe

LAYOUTS = {1: "single", 5: "random", 45: "clutter"}


def settings(parts: int, seed: int) -> dict[str, Any]:
    """Scene-file keys for one scene with this many parts."""
    layouts = [{"layout": LAYOUTS[parts], "parts": parts}]
    return {"layouts": layouts, "trajectories": ["orbit_45"], "frames": 200, "seed": seed}


def plan(parts: int, seed: int) -> ScenePlan:
    config = load_config("demo", settings(parts, seed))
    return Planner(config).scene(0)


def call_stock(function: str, plan: ScenePlan, *view: Any) -> Any:
    """A function of `stock.py`, in a fresh BlenderProc. The view is by default the first frame."""
    take = plan.takes[0]
    view = view or (take.profile.intrinsics, take.trajectory.T_world_camera[0])
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    with BlenderProcess() as blender:
        return blender.call(f"stock:{function}", plan.scene, room_probe(plan.scene.room), *view)
