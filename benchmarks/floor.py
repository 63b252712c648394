"""Time what no D405 frame can do without: primary rays, matching and encoding its two images."""

import argparse
import timeit
from collections.abc import Callable

import cases
import cv2

from simgen.config import load_config
from simgen.formats import png
from simgen.recorder import Recorder
from simgen.render import rays
from simgen.sensors.stereo import stereo_depth


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=5))


def floor(parts: int, seed: int) -> dict[str, float]:
    plan = cases.plan(parts, seed)
    take = plan.takes[0]
    with Recorder(load_config("demo", {"samples": 4, "raw": True})) as recorder:
        frame = recorder.develop(recorder.look(plan, take, 0))
    triangles, k = rays.PlacedTriangles(plan.scene.parts), take.profile.intrinsics

    def cast() -> None:
        for T_camera_eye in take.profile.eyes:
            pose = frame.T_world_camera @ T_camera_eye
            camera = rays.Camera(rays.uniform(rays.pixel_to_ray(k, pose)))
            x, y = rays.every_pixel(k.width, k.height)
            triangles.first_hit(camera.origin, camera.direction(x, y)).t.numpy()

    greys = (cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY) for image in frame.raw.values())
    pair = [4 * grey.astype("uint16") for grey in greys]
    images = frame.colour, (frame.depth * 1e4).astype("uint16")
    return {
        "primary rays": best_seconds(cast),
        "matching": best_seconds(lambda: stereo_depth(take.profile, *pair)),
        "encoding": best_seconds(lambda: [png.encode(image) for image in images]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    for parts in cases.LAYOUTS:
        seconds = floor(parts, seed)
        each = ", ".join(f"{name} {1000 * s:.0f}" for name, s in seconds.items())
        print(f"{parts} parts: {1000 * sum(seconds.values()):.0f} ms a frame ({each})", flush=True)


if __name__ == "__main__":
    main()
