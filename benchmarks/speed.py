"""Time `simgen render` against stock BlenderProc, in one run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cases

from simgen.render.blender.process import BlenderProcess
from simgen.render.probe import room_probe


def time_command(settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    """The whole command's seconds and its summary, with no room or mesh in its cache."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "simgen", "render", "--json", "--out", f"{folder}/out"]
        command += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        environment = {**os.environ, "SIMGEN_CACHE": f"{folder}/cache"}
        start = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    return seconds, json.loads(done.stdout)


def time_stock(parts: int, seed: int) -> float:
    plan = cases.plan(parts, seed)
    take, probe = plan.takes[0], room_probe(plan.scene.room)
    view = take.profile.intrinsics, take.trajectory.T_world_camera[0]
    with BlenderProcess() as blender:
        return blender.call("stock:seconds_a_frame", plan.scene, probe, *view)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, nargs="+", choices=cases.LAYOUTS, default=[1, 5, 45])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    time_command({**cases.settings(1, options.seed), "frames": 1})  # compiles the kernels
    for parts in options.parts:
        seconds, summary = time_command(cases.settings(parts, options.seed))
        ours, stock = seconds / summary["frames"], time_stock(parts, options.seed)
        print(
            f"{parts} parts, {summary['part_pixels']:.1%} metal: stock {stock:.1f} s, "
            f"simgen {ours:.3f} s a frame, {stock / ours:.1f}×"
        )
        stages = summary["seconds_by_stage"].items()
        print("  seconds by stage:", ", ".join(f"{n} {s:.1f}" for n, s in stages), flush=True)


if __name__ == "__main__":
    main()
