"""Time what users call, at the usual size and at ten times it. Each run is a new process.

CPU time includes child processes, and memory is that of the largest one. `kernels` counts what
Dr.Jit and Numba added to their caches: none, once the same cases have run with any other seed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

# Nothing heavy is imported here: a child's peak memory starts from its parent's.
import simgen

SIMGEN = (sys.executable, "-m", "simgen")
FORMATS = ("imd", "fat", "bop", "coco", "yolo")
CAMERAS = ("d405", "r200", "ensenso", "xtion", "astra", "kinect2", "basler_tof", "pico_flexx")
SMALL = {"resolution": [160, 90], "samples": 2, "trajectories": "orbit_45", "frames": 2}
SMALL |= {"sensor": "ideal"}
READ_ALL = """
import sys, simgen
for frame in simgen.open(sys.argv[1]):
    frame.colour, frame.depth, [label.mask() for label in frame.objects]
"""
GENERATE = "import json, sys, simgen; simgen.generate(out=sys.argv[1], **json.loads(sys.argv[2]))"

Command = list[str | Path]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    kernels: int


@dataclass(frozen=True)
class Bench:
    """Builds commands, and makes their inputs the first time that they are needed."""

    folder: Path
    seed: int

    def measure(self, command: Command) -> Cost:
        log, before, start = self.folder / "log.txt", kernel_files(), time.perf_counter()
        with log.open("w") as file:
            process = subprocess.Popen(command, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read_text()[-2000:]}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Cost(wall_s, cpu_s, usage.ru_maxrss / 1024, len(kernel_files() - before))

    def made(self, kind: str, size: int) -> Path:
        path = self.folder / f"{kind}_{size}_{self.seed}"
        if not path.exists():
            script = Path(__file__).with_name("scale_inputs.py")
            self.measure([sys.executable, script, kind, path, str(size), str(self.seed)])
        return path

    def fresh(self, name: str = "out") -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def render(self, out: str = "out", **settings: Any) -> Command:
        settings = SMALL | {"seed": self.seed} | settings
        options = (f"--set={key}={json.dumps(value)}" for key, value in settings.items())
        return [*SIMGEN, "render", "--out", self.fresh(out), *options]

    def render_video(self, frames: int) -> Command:
        return self.render(f"video_{frames}", layouts="single", frames=frames)

    def video(self, frames: int) -> Path:
        if not (self.folder / f"video_{frames}/manifest.json").exists():
            self.measure(self.render_video(frames))
        return self.folder / f"video_{frames}"


def kernel_files() -> set[Path]:
    numba = Path(os.environ.get("NUMBA_CACHE_DIR", Path(simgen.__file__).parent))
    return {*Path.home().glob(".drjit/*.bin"), *numba.rglob("*.nbc")}


def layout(name: str, bench: Bench, scenes: int) -> Command:
    entry = {"layout": name, "parts": 15} if name == "clutter" else name  # `objects` has more
    return bench.render(layouts=[entry], scenes=scenes)


def file_format(name: str, bench: Bench, frames: int) -> Command:
    return bench.render(layouts="random", frames=frames, formats=name)


def camera(name: str, bench: Bench, frames: int) -> Command:
    in_range = {"distance": 0.9, "robot": "none", "resolution": None, "sensor": "real"}
    return bench.render(layouts="random", frames=frames, cameras=name, **in_range)


def pile(bench: Bench, count: int, **settings: Any) -> Command:
    entry = {"layout": "clutter", "parts": count, "copies": max(count // 45, 1)}
    formats = [name for name in FORMATS if name != "fat"]  # which holds 255 objects
    room = {"table.work_radius": 0.6, "robot": "none", "formats": formats}
    return bench.render(**{"layouts": [entry], **room, **settings})


def objects(bench: Bench, count: int) -> Command:
    return pile(
        bench, count, objects=str(bench.made("prisms", count)), unit="mm", layouts="clutter"
    )


def mesh(bench: Bench, triangles: int) -> Command:
    heap = [{"layout": "clutter", "parts": 3, "copies": 3}]
    return pile(bench, 3, objects=str(bench.made("ring", triangles)), unit="mm", layouts=heap)


def generate(bench: Bench, scenes: int) -> Command:
    settings = SMALL | {"seed": bench.seed, "layouts": "random", "scenes": scenes}
    return [sys.executable, "-c", GENERATE, bench.fresh(), json.dumps(settings)]


def evaluate(bench: Bench, count: int) -> Command:
    dataset = bench.made("labels", count)
    return [*SIMGEN, "eval", dataset, dataset / "results.csv", "--no-vsd", "--out", bench.fresh()]


class Case(NamedTuple):
    command: Callable[[Bench, int], Command]
    usual: int
    unit: str


CASES = {
    **{
        f"layout-{name}": Case(partial(layout, name), 1, "scenes")
        for name in ("single", "similar", "random", "clutter")
    },
    **{f"format-{name}": Case(partial(file_format, name), 10, "frames") for name in FORMATS},
    "objects": Case(objects, 45, "objects"),
    "mesh": Case(mesh, 100_000, "triangles"),
    "frames": Case(Bench.render_video, 200, "frames"),
    "open": Case(lambda b, n: [sys.executable, "-c", READ_ALL, b.video(n)], 200, "frames"),
    "check": Case(lambda b, n: [*SIMGEN, "check", b.video(n)], 200, "frames"),
    "view": Case(lambda b, n: [*SIMGEN, "view", b.video(n), "--out", b.fresh()], 200, "frames"),
    "baseline": Case(
        lambda b, n: [*SIMGEN, "baseline", b.video(n), "--out", b.fresh()], 200, "frames"
    ),
    "eval": Case(evaluate, 100_000, "poses"),
}
ONLY_BY_NAME = {
    "copies": Case(pile, 45, "parts"),
    "generate": Case(generate, 1, "scenes"),
    **{f"camera-{name}": Case(partial(camera, name), 2, "frames") for name in CAMERAS},
}


def print_quick_commands(bench: Bench) -> None:
    """These have no size."""
    listing = subprocess.check_output([*SIMGEN, "--help"], text=True).partition("Commands:\n")[2]
    helps = [f"{line.split()[0]} --help" for line in listing.splitlines()]
    for words in ("--help", *helps, "list parts", "list cameras"):
        cost = bench.measure([*SIMGEN, *words.split()])
        print(
            f"simgen {words:16} {cost.wall_s:.2f} s, CPU {cost.cpu_s:.2f} s, {cost.peak_mb:.0f} MB"
        )


def print_case(bench: Bench, name: str, case: Case) -> None:
    sizes = case.usual, 10 * case.usual
    usual, large = (bench.measure(case.command(bench, size)) for size in sizes)
    cells = [
        f"{a:.{digits}f} → {b:.{digits}f} (×{b / a:.1f})"
        for a, b, digits in zip(usual[:3], large[:3], (1, 1, 0), strict=True)
    ]
    work = f"{sizes[0]:,} → {sizes[1]:,} {case.unit}"
    print(f"| {name}", work, *cells, f"{usual.kernels}, {large.kernels} |", sep=" | ", flush=True)


def main() -> None:
    known = CASES | ONLY_BY_NAME
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"help, {', '.join(known)}")
    parser.add_argument("cases", nargs="*", default=["help", *CASES], help="names or patterns")
    parser.add_argument("--seed", type=int, default=7919)
    parser.add_argument("--keep", type=Path, help="a folder in which inputs and caches stay")
    options = parser.parse_args()
    names = [n for n in ("help", *known) if any(fnmatchcase(n, p) for p in options.cases)]
    if not names:
        parser.error(f"the cases are help, {', '.join(known)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.keep or Path(scratch)).absolute(), options.seed)
        bench.folder.mkdir(parents=True, exist_ok=True)
        os.environ["SIMGEN_CACHE"] = str(bench.folder / "cache")
        if "help" in names:
            print_quick_commands(bench)
        if not (names := [name for name in names if name != "help"]):
            return
        first = bench.measure(bench.render(layouts="random"))
        print(f"A first run, which lights the room if the cache lacks it: {first.wall_s:.1f} s")
        print("\n| case | work | seconds | CPU seconds | peak MB | kernels |\n" + "|---" * 6 + "|")
        for name in names:
            print_case(bench, name, known[name])


if __name__ == "__main__":
    main()
