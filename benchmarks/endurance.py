"""Kill a run at random moments, and watch a run of many scenes. Exits with 1 if either fails."""

import argparse
import hashlib
import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from simgen.formats.dataset import FORMATS
from simgen.runs.journal import Journal

OPEN_FILES = 256
TOLERANCE = 0.1


def start(out: Path, workers: int = 1, **settings: Any) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", "simgen", "render", f"--out={out}", f"--workers={workers}"]
    command += [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    with out.with_suffix(".log").open("w") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, text=True)


def finish(process: subprocess.Popen[str], out: Path) -> None:
    if process.wait():
        sys.exit(out.with_suffix(".log").read_text())


def tree(root: Path) -> dict[Path, object]:
    def content(path: Path) -> object:
        if path.is_symlink():
            return path.readlink()
        return path.is_dir() or hashlib.sha256(path.read_bytes()).digest()

    return {path.relative_to(root): content(path) for path in root.rglob("*")}


def kills(folder: Path, count: int, workers: int, seed: int) -> bool:
    """Each kill hits the rerun after the last. A dataset that gets finished is begun again."""
    settings = {"layouts": ["single", "random"], "scenes": 4, "frames": 12, "samples": 2}
    settings |= {"resolution": [320, 180], "formats": FORMATS}
    unbroken, out, rng = folder / "unbroken", folder / "killed", random.Random(seed)
    for _ in range(2):  # the first fills the caches
        shutil.rmtree(unbroken, ignore_errors=True)
        began = time.monotonic()
        finish(start(unbroken, **settings), unbroken)
        seconds = time.monotonic() - began
    expected, killed, differences = tree(unbroken), 0, []
    while killed < count or out.exists():
        process = start(out, workers, **settings)
        try:
            process.wait(rng.uniform(0, seconds) if killed < count else None)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
            killed += 1
            print(f"kill {killed}: {len(Journal(out).done_scenes())} scenes done", flush=True)
            continue
        finish(process, out)
        differences.append({path for path, _ in expected.items() ^ tree(out).items()})
        shutil.rmtree(out)
    wrong = sorted(set().union(*differences))
    print(
        f"{killed} kills over {len(differences)} datasets: "
        f"{len(wrong)} of {len(expected)} paths differ from an unbroken run's",
        *wrong[:10],
    )
    return not wrong


def flat(folder: Path, scenes: int) -> bool:
    """Compares the last fifth of the scenes with as many that follow the first twentieth."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    out = folder / "many"
    # One part throughout, so that early and late scenes are the same work.
    settings = {"objects": "hollow_cube", "layouts": "single", "frames": 2, "samples": 2}
    process = start(out, scenes=scenes, resolution=[64, 48], formats=FORMATS, **settings)
    watched, marks = psutil.Process(process.pid), []
    while len(marks) < scenes and process.poll() is None:
        if Journal(out).is_done(len(marks)):
            clocks = time.monotonic(), sum(watched.cpu_times()[:2])
            marks.append((*clocks, watched.memory_info().rss / 1e6, watched.num_fds()))
        time.sleep(0.005)
    finish(process, out)

    def figures(first: int) -> list[float]:
        wall, cpu, memory, files = zip(*marks[first : first + span + 1], strict=True)
        rates = [(clock[-1] - clock[0]) / span for clock in (wall, cpu)]
        return [*rates, statistics.median(memory), statistics.median(files)]

    span = scenes // 5
    early, late = figures(scenes // 20 + 1), figures(len(marks) - span - 2)
    names = "seconds a scene", "CPU seconds a scene", "MB", "open files"
    for name, a, b in zip(names, early, late, strict=True):
        print(f"{name}: {a:.3g} early, {b:.3g} late ({b / a - 1:+.1%})")
    return all(b <= a * (1 + TOLERANCE) for a, b in zip(early[:3], late[:3], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20, help="0 skips them")
    parser.add_argument("--workers", type=int, default=1, help="of the runs that are killed")
    parser.add_argument("--scenes", type=int, default=200, help="at least 10; 0 skips them")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        same = not options.kills or kills(Path(name), options.kills, options.workers, options.seed)
        steady = not options.scenes or flat(Path(name), options.scenes)
    sys.exit(not (same and steady))


if __name__ == "__main__":
    main()
