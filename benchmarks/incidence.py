"""Holes and wrong depth on metal by angle of incidence, in the 45-part clutter with mixed finishes.

    python benchmarks/incidence.py [CAMERA ...]

It counts as the study of real D415 frames that docs/stereo.md compares with: angles come from
smoothed true depth, the outer 3 px of the heap are left out, and shares are of all its pixels.
"""

import argparse
from collections.abc import Iterator

import cv2
import numpy as np
from cases import plan

from simgen.geometry import Intrinsics, look_at
from simgen.render.active import ActiveLight
from simgen.render.labels import Labeller
from simgen.scene.scene import Scene
from simgen.seeds import stream
from simgen.sensors.active_stereo import ActiveStereo
from simgen.sensors.profile import load_profile

BIN_DEG = 15
WRONG_PX = 1
CLEARANCE = 0.25  # metres beyond the camera's nearest distance, so that every part is in range
VIEWS_DEG = ((85, 0), (65, 120), (50, 240))  # elevation and azimuth


def incidence_deg(depth: np.ndarray, k: Intrinsics) -> np.ndarray:
    """(H, W) angles between each ray and the smoothed surface. Depth edges count as steep."""
    y, x = np.indices(depth.shape)
    rays = np.dstack([(x - k.cx) / k.fx, (y - k.cy) / k.fy, np.ones(depth.shape)])
    points = cv2.GaussianBlur(rays * depth[..., None], (5, 5), 1.5)
    normals = np.cross(*np.gradient(points, axis=(0, 1)))
    sine = np.linalg.norm(np.cross(normals, rays), axis=2)
    return np.degrees(np.arctan2(sine, abs(np.vecdot(normals, rays))))


def errors(
    sensor: ActiveStereo, scene: Scene, distance: float, samples: int | None, views: int
) -> Iterator[np.ndarray]:
    """For each view, (2, N) for the pixels on parts: incidence, and px of disparity or NaN."""
    light, labeller = ActiveLight(scene, samples), Labeller(scene)
    k, baseline = sensor.intrinsics, sensor.stereo.baseline
    for i, (up, around) in enumerate(np.radians(VIEWS_DEG[:views])):
        away = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
        T_world_sensor = look_at(distance * away, (0, 0, 0))
        T_world_sensor[:3, 3] -= T_world_sensor[:3, 0] * baseline / 2
        images = [
            light.trace(view, T_world_sensor, 10 * i + 2 * eye)
            for eye, view in enumerate(sensor.views(0))
        ]
        depth = sensor.measure(images, scene.room.illuminance_lux, stream(i, "noise"), 0).depth
        labels = labeller.label(k, T_world_sensor)
        metal = cv2.erode((labels.instances > 0).astype(np.uint8), np.ones((7, 7))) > 0
        measured = np.where(depth > 0, depth, np.nan)[metal]
        error_px = k.fx * baseline * (1 / measured - 1 / labels.depth[metal])
        yield np.stack([incidence_deg(labels.depth, k)[metal], error_px])


def summary(angle_deg: np.ndarray, error_px: np.ndarray) -> dict[str, str]:
    holes, wrong = np.isnan(error_px), abs(error_px) > WRONG_PX
    rows = {}
    for start in range(0, 90, BIN_DEG):
        inside = angle_deg // BIN_DEG == start // BIN_DEG
        shares = (f"{100 * kind[inside].mean():.1f}" for kind in (holes, wrong))
        rows[f"{start}–{start + BIN_DEG}°"] = " / ".join(shares)
    return rows | {
        "Holes in all": f"{holes.mean():.1%}",
        "Median error": f"{np.nanmedian(abs(error_px)):.2f} px",
        "Wrong depths behind": f"{np.mean(error_px[wrong] < 0):.0%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="*", default=["ensenso", "r200"])
    parser.add_argument("--samples", type=int)
    parser.add_argument("--scenes", type=int, default=2)
    parser.add_argument("--views", type=int, choices=(1, 2, 3), default=len(VIEWS_DEG))
    options = parser.parse_args()
    scenes = [plan(45, seed).scene for seed in range(options.scenes)]
    columns = {}
    for profile in map(load_profile, options.cameras):
        sensor = profile.sensor
        if not isinstance(sensor, ActiveStereo):
            parser.error(f"the {profile.name} is not an active stereo camera")
        distance = sensor.limits[0] + CLEARANCE
        views = [
            view
            for scene in scenes
            for view in errors(sensor, scene, distance, options.samples, options.views)
        ]
        columns[f"{profile.name}, {distance:.2f} m"] = summary(*np.hstack(views))
    print("| Holes % / wrong % |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for row in next(iter(columns.values())):
        print(f"| {row} |", " | ".join(column[row] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
