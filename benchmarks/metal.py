"""How each camera fares on the same parts in paint and in metal, and with 16 times the samples."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import cases
import numpy as np

from simgen.geometry import look_at
from simgen.render.active import tracer
from simgen.render.fast import engine
from simgen.render.labels import Labeller
from simgen.render.probe import room_probe
from simgen.scene.scene import Scene
from simgen.seeds import stream
from simgen.sensors.camera import capture
from simgen.sensors.profile import CameraProfile, bundled_profiles, load_profile

CLEARANCE = 0.25  # metres beyond the camera's nearest distance
WRONG = 0.02  # of the true depth


def depths(
    profile: CameraProfile, scene: Scene, effort: int, poses: list[np.ndarray]
) -> Iterator[np.ndarray]:
    """The sensor's own depth from each pose, with `effort` times the default samples."""
    rng = stream(0, "noise")
    if sensor := profile.sensor:
        light = tracer.ActiveLight(scene, effort * tracer.DEFAULT_SAMPLES)
        for pose in poses:
            images = [light.trace(view, pose, 2 * i) for i, view in enumerate(sensor.views(0))]
            yield sensor.measure(images, scene.room.illuminance_lux, rng, 0).depth
    else:
        fast = engine.FastEngine(effort * engine.DEFAULT_SAMPLES)
        fast.load(scene, room_probe(scene.room), 0)
        for pose in poses:
            radiance = fast.render(profile.intrinsics, [pose @ eye for eye in profile.eyes], 0)
            yield capture(profile, radiance, rng, 0).depth


def holes_and_wrong(profile: CameraProfile, scene: Scene, effort: int, views: int) -> np.ndarray:
    """Their shares of the pixels on parts, seen from all round at 60° above the table."""
    distance, angles = profile.limits[0] + CLEARANCE, 2 * np.pi * np.arange(views) / views
    poses = [
        look_at(distance * np.array([np.sin(a) / 2, -np.cos(a) / 2, 0.866]), (0, 0, 0))
        for a in angles
    ]
    labeller, ratios = Labeller(scene), []
    for pose, depth in zip(poses, depths(profile, scene, effort, poses), strict=True):
        labels = labeller.label((profile.sensor or profile).intrinsics, pose)
        ratios.append((depth / labels.depth)[labels.instances > 0])
    return holes_and_wrong_of(np.concatenate(ratios))


def holes_and_wrong_of(ratio: np.ndarray) -> np.ndarray:
    """Their shares, from the sensed depth over the true one."""
    return np.array([np.mean(ratio == 0), np.mean((ratio > 0) & (abs(ratio - 1) > WRONG))])


def finished(scene: Scene, finish: str) -> Scene:
    return replace(scene, parts=tuple(replace(part, finish=finish) for part in scene.parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="*", default=bundled_profiles())
    parser.add_argument("--parts", type=int, choices=cases.LAYOUTS, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--views", type=int, default=4)
    options = parser.parse_args()
    mixed = cases.plan(options.parts, options.seed).scene
    polished = finished(mixed, "polished")
    columns = {
        "Painted": (finished(mixed, "painted"), 1),
        "Own finishes": (mixed, 1),
        "Own, 16× samples": (mixed, 16),
        "Polished": (polished, 1),
        "Polished, 16× samples": (polished, 16),
    }
    print("Holes / wrong depth, % of the pixels on parts")
    print("| Camera |", " | ".join(columns), "|")
    for profile in map(load_profile, options.cameras):
        shares = (
            100 * holes_and_wrong(profile, *column, options.views) for column in columns.values()
        )
        cells = (f"{holes:.1f} / {wrong:.1f}" for holes, wrong in shares)
        print(f"| `{profile.name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
