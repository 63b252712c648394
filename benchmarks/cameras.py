"""Time a frame of each camera on one scene, from one distance, and show what each of them sees."""

import argparse
import tempfile
from pathlib import Path

import cases
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import simgen
from simgen.sensors.profile import load_profile

CAMERAS = ("d405", "r200", "ensenso", "xtion", "astra", "kinect2", "pico_flexx", "basler_tof")
DISTANCE = 0.9  # every part is within every camera's limits
HALF_VIEW = (0.27, 0.18)  # of the picture's panels, as tangents
SET_UP = ("room and dropping", "scene set-up", "finishing")


def render(camera: str, out: Path, parts: int, seed: int, frames: int) -> float:
    """Seconds a frame, with light, labels, camera and files but without the scene's set-up."""
    settings = cases.settings(parts, seed) | {"frames": frames, "distance": DISTANCE}
    summary = simgen.generate(out=out, progress=False, cameras=camera, robot="none", **settings)
    return (summary.seconds - sum(summary.seconds_by_stage[stage] for stage in SET_UP)) / frames


def draw(datasets: dict[str, Path], path: Path) -> None:
    figure, axes = plt.subplots(4, 4, figsize=(14, 10.2), layout="constrained")
    colours = plt.get_cmap("turbo_r").with_extremes(bad="black")
    for (camera, out), (left, right) in zip(datasets.items(), axes.reshape(8, 2), strict=False):
        (video,), k = (out / "imd" / "videos").iterdir(), load_profile(camera).intrinsics
        colour, depth = (np.array(Image.open(video / f / "000000.png")) for f in ("rgb", "depth"))
        left.imshow(colour)
        shown = right.imshow(
            np.ma.masked_equal(depth, 0), colours, vmin=720, vmax=1120, interpolation="nearest"
        )
        left.set_title(camera, loc="left", weight="bold")
        x, y = HALF_VIEW[0] * k.fx, HALF_VIEW[1] * k.fy
        for panel in (left, right):
            panel.set(xlim=(k.cx - x, k.cx + x), ylim=(k.cy + y, k.cy - y))
            panel.set_axis_off()
    figure.colorbar(shown, ax=axes, shrink=0.4, pad=0.01, label="Depth, mm (black: none)")
    figure.savefig(path, dpi=110, pil_kwargs={"quality": 85})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", default=CAMERAS[1:], help="cameras beside the D405")
    parser.add_argument("--parts", type=int, choices=cases.LAYOUTS, default=45)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=16)
    parser.add_argument("--picture", type=Path, help="a JPEG to write")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        datasets = {camera: Path(folder, camera) for camera in ("d405", *options.others)}
        seconds = {}
        for camera, out in datasets.items():
            render(camera, out.with_suffix(".compiling"), 1, options.seed, frames=1)
            seconds[camera] = render(camera, out, options.parts, options.seed, options.frames)
            ratio = seconds[camera] / seconds["d405"]
            print(f"{camera}: {seconds[camera]:.3f} s a frame, {ratio:.2f}× the D405", flush=True)
        if options.picture:
            draw(datasets, options.picture)


if __name__ == "__main__":
    main()
