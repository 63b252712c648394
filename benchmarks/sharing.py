"""The D405's errors on metal in frames that share their paths, and in frames that do not."""

import argparse
from collections.abc import Sequence

import cases
import numpy as np
from metal import finished, holes_and_wrong_of

from simgen.render.blocks import BLOCK
from simgen.render.fast.engine import DEFAULT_SAMPLES, FastEngine
from simgen.render.labels import Labeller
from simgen.render.probe import room_probe
from simgen.scene.scene import Scene
from simgen.seeds import stream
from simgen.sensors.camera import capture
from simgen.sensors.profile import CameraProfile

# Times the default samples, and whether paths are shared.
COLUMNS = {"Alone": (1, False), "In a block": (1, True), "Alone, 16× samples": (16, False)}


def errors(
    profile: CameraProfile, scene: Scene, blocks: Sequence[np.ndarray], effort: int, together: bool
) -> np.ndarray:
    """Holes and wrong depths in each block's first frame, which is furthest from the others."""
    engine, labeller, k = FastEngine(effort * DEFAULT_SAMPLES), Labeller(scene), profile.intrinsics
    engine.load(scene, room_probe(scene.room), 0)
    ratios = []
    for poses in blocks:
        views = (list(poses[: BLOCK if together else 1] @ eye) for eye in profile.eyes)
        pair = [engine.render(k, view, 10 * i, together)[0] for i, view in enumerate(views)]
        depth, labels = (
            capture(profile, pair, stream(0, "noise"), 0).depth,
            labeller.label(k, poses[0]),
        )
        ratios.append((depth / labels.depth)[labels.instances > 0])
    return holes_and_wrong_of(np.concatenate(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, choices=cases.LAYOUTS, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, nargs="+", default=[40, 80, 120, 160])
    options = parser.parse_args()
    plan = cases.plan(options.parts, options.seed)
    take, scenes = plan.takes[0], {"Own": plan.scene, "Polished": finished(plan.scene, "polished")}
    blocks = [take.trajectory.T_world_camera[frame : frame + BLOCK] for frame in options.frames]
    print("Holes / wrong depth, % of the pixels on parts")
    print("| Finishes |", " | ".join(COLUMNS), "|")
    for name, scene in scenes.items():
        shares = (100 * errors(take.profile, scene, blocks, *way) for way in COLUMNS.values())
        print(f"| {name} |", " | ".join(f"{h:.1f} / {w:.1f}" for h, w in shares), "|", flush=True)


if __name__ == "__main__":
    main()
