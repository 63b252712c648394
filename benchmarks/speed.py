"""Time `simgen render` and its two engines against stock BlenderProc, in one run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from typing import Any

import cases
import numpy as np

from simgen.config import load_config
from simgen.plan import Planner, ScenePlan
from simgen.render.blender.engine import BlenderEngine
from simgen.render.engine import Engine
from simgen.render.fast.engine import FastEngine
from simgen.render.probe import room_probe

# The preset lights 8 rooms for 100 scenes, so twelve scenes pay for one.
TRAIN = {"scenes": 12, "room.count": 1, "layouts.parts": 15}


def time_command(preset: str, settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    """The whole command's seconds and its summary, with no room or mesh in its cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "simgen", "render", preset, "--json", f"--out={folder}/d"]
        command += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        environment = {**os.environ, "SIMGEN_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, json.loads(done.stdout)


def against_stock(title: str, preset: str, settings: dict[str, Any], stock_scenes: int) -> float:
    """Prints the ratio, and gives stock's seconds: the mean over the first scenes' first views."""
    seconds, summary = time_command(preset, settings)
    plans = map(Planner(load_config(preset, settings)).scene, range(stock_scenes))
    stock = float(np.mean([cases.call_stock("seconds_a_frame", plan) for plan in plans]))
    ours = seconds / summary["frames"]
    print(
        f"{title}, {summary['part_pixels']:.1%} metal: stock {stock:.1f} s, "
        f"simgen {ours:.3f} s a frame, {stock / ours:.1f}×"
    )
    stages = (
        f"{n} {1000 * s / summary['frames']:.0f}" for n, s in summary["seconds_by_stage"].items()
    )
    print("  ms a frame by stage:", ", ".join(stages), flush=True)
    return stock


def colour_seconds(engine: Engine, plan: ScenePlan) -> float:
    """For one eye of the first frame, with a 200-frame video's share of the scene's set-up."""
    take = plan.takes[0]
    intrinsics, pose = take.profile.intrinsics, take.trajectory.T_world_camera[:1]
    probe = room_probe(plan.scene.room)
    with closing(engine):
        start = time.perf_counter()
        engine.load(plan.scene, probe, 0)
        engine.render(intrinsics.resized(64, 36), pose, 0)
        ready = time.perf_counter()
        engine.render(intrinsics, pose, 0)
        return time.perf_counter() - ready + (ready - start) / take.video.frame_count


def main() -> None:
    names = [*map(str, cases.LAYOUTS), "train"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=names, default=names, help="parts, or train")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    time_command("demo", {**cases.settings(1, options.seed), "frames": 1})  # compiles the kernels
    for case in options.cases:
        if case == "train":
            against_stock(case, "train", {**TRAIN, "seed": options.seed}, stock_scenes=2)
            continue
        stock = against_stock(f"{case} parts", "demo", cases.settings(int(case), options.seed), 1)
        plan = cases.plan(int(case), options.seed)
        fast, cycles = (colour_seconds(engine(), plan) for engine in (FastEngine, BlenderEngine))
        print(
            f"  colour alone: blenderproc {cycles:.1f} s, {stock / cycles:.1f}× stock; "
            f"fast {fast:.3f} s, {cycles / fast:.1f}× blenderproc",
            flush=True,
        )


if __name__ == "__main__":
    main()
