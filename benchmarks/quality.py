"""Compare both engines at their defaults, and stock BlenderProc, with converged Cycles."""

import argparse
import sys
from contextlib import closing

import cases
import numpy as np

from simgen.render.blender.engine import BlenderEngine
from simgen.render.blocks import BLOCK
from simgen.render.fast.engine import FastEngine
from simgen.render.labels import Labeller
from simgen.render.probe import room_probe
from simgen.sensors.camera import ideal_capture


def compare(parts: int, seed: int, frame: int, size: list[int], converged_samples: int) -> bool:
    """Prints one view's figures. True if the fast engine meets the floor."""
    plan = cases.plan(parts, seed)
    take, probe = plan.takes[0], room_probe(plan.scene.room)
    profile, pose = take.profile.at_resolution(*size), take.trajectory.T_world_camera[frame]
    labels = Labeller(plan.scene).label(profile.intrinsics, pose)
    on_parts = labels.instances > 0

    def render(engine, seed):
        with closing(engine):
            engine.load(plan.scene, probe, seed)
            return engine.render(profile.intrinsics, [pose], seed)[0]

    converged = render(BlenderEngine(converged_samples), 1)
    truth = ideal_capture(profile, converged, labels.depth)

    def psnr(radiance: np.ndarray, where: np.ndarray) -> float:
        colour = ideal_capture(profile, radiance, labels.depth, truth.exposure_ms).colour
        error = colour[where].astype(float) - truth.colour[where]
        return float(10 * np.log10(255**2 / np.mean(error**2)))

    fast, cycles = render(FastEngine(), 2), render(BlenderEngine(16), 3)
    with closing(FastEngine()) as engine:
        engine.load(plan.scene, probe, 2)
        block = list(take.trajectory.T_world_camera[frame : frame + BLOCK])
        shared = engine.render(profile.intrinsics, block, 4, together=True)[0]
    stock = cases.call_stock("radiance", plan, profile.intrinsics, pose)
    brightness = [x[on_parts].mean() / converged[on_parts].mean() - 1 for x in (fast, shared)]
    print(
        f"{parts} parts, seed {seed}, frame {frame}, {on_parts.mean():.1%} metal: "
        f"fast {psnr(fast, on_parts):.2f} dB, in a block {psnr(shared, on_parts):.2f} dB, "
        f"Cycles {psnr(cycles, on_parts):.2f} dB, stock {psnr(stock, on_parts):.2f} dB, "
        f"brightness {brightness[0]:+.1%} and {brightness[1]:+.1%}; "
        f"elsewhere fast {psnr(fast, ~on_parts):.1f} dB, Cycles {psnr(cycles, ~on_parts):.1f} dB",
        flush=True,
    )
    worse = min(psnr(fast, on_parts), psnr(shared, on_parts))
    return worse >= psnr(cycles, on_parts) and np.abs(brightness).max() <= 0.03


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, nargs="+", choices=cases.LAYOUTS, default=[1, 5, 45])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frame", type=int, default=60, help="the first of a block")
    parser.add_argument("--size", type=int, nargs=2, default=[640, 360])
    parser.add_argument("--converged", type=int, default=400, help="samples of the reference")
    o = parser.parse_args()
    met = [compare(parts, o.seed, o.frame, o.size, o.converged) for parts in o.parts]
    sys.exit(0 if all(met) else "The fast engine is below the quality floor.")


if __name__ == "__main__":
    main()
