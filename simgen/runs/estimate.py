"""The time and space that a run will take, from a sample of its own frames."""

import os
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from simgen.formats.files import to_json
from simgen.plan import Planner, ScenePlan
from simgen.recorder import Recorder, sees_room, take_blocks
from simgen.render.probe import room_probe
from simgen.runs.folder import open_dataset
from simgen.runs.tasks import Job
from simgen.storage import nearest_existing
from simgen.takes import Take


@dataclass(frozen=True)
class Cost:
    frames: float = 0
    seconds: float = 0
    bytes: float = 0
    files: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def __mul__(self, factor: float) -> "Cost":
        return Cost(*(value * factor for value in vars(self).values()))

    def describe(self) -> str:
        minutes = self.seconds / 60
        duration = f"{minutes / 60:.1f} h" if minutes > 90 else f"{minutes:.0f} min"
        duration = f"{self.seconds:.0f} s" if self.seconds < 90 else duration
        return (
            f"Expect about {duration} and {_size(self.bytes)} in {_rounded(self.files):,} files "
            f"for the {self.frames:,.0f} frames that are left. "
            "This is scaled up from one scene of each layout, and may be out by a factor of two."
        )


def measure(job: Job, planner: Planner, recorder: Recorder, scenes: Sequence[int]) -> list[Cost]:
    """Each scene's cost, from its set-up and the middle frames of each of its videos."""
    costs: list[Cost] = []
    for scene in scenes:
        start = time.perf_counter()
        plan = planner.scene(scene)
        planning = time.perf_counter() - start
        # Rooms are cached and kernels compiled once a run, so neither may count for each scene.
        if sees_room(job.config, planner.cameras):
            room_probe(plan.scene.room)
        if not costs:
            trial = replace(plan)
            for take in {take.video.camera: take for take in plan.takes}.values():
                recorder.develop(recorder.sights(trial, take, _middle(job, plan, take))[0])
        start = time.perf_counter()
        recorder.set_up(plan)
        cost = Cost(seconds=planning + time.perf_counter() - start)
        for take in plan.takes:
            cost += _frame_cost(job, planner, recorder, plan, take) * take.video.frame_count
        costs.append(cost)
    recorder.stopwatch.take()
    return costs


def _frame_cost(
    job: Job, planner: Planner, recorder: Recorder, plan: ScenePlan, take: Take
) -> Cost:
    with tempfile.TemporaryDirectory(prefix="simgen-sample-") as folder:
        dataset = open_dataset(job, planner, Path(folder))
        start = time.perf_counter()
        sights = recorder.sights(plan, take, _middle(job, plan, take))
        seen = time.perf_counter()
        note = dataset.write_frame(take.video, recorder.develop(sights[0]))
        # In a run, the camera and the files overlap with the light, and spread over the cores.
        seconds = (time.perf_counter() - seen) / len(os.sched_getaffinity(0))
        seconds += (seen - start) / len(sights)
        files = [path.lstat() for path in Path(folder).rglob("*") if not path.is_dir()]
    sizes = {file.st_ino: 512 * file.st_blocks for file in files}
    return Cost(1, seconds, sum(sizes.values()) + len(to_json(note)), len(sizes))


def _middle(job: Job, plan: ScenePlan, take: Take) -> range:
    middle = take.video.frame_count // 2
    return next(block for block in take_blocks(job.config, plan, take) if middle in block)


def check_space(out: Path, cost: Cost) -> list[str]:
    """A warning if the disk looks too small."""
    disk = os.statvfs(nearest_existing(out))
    if cost.bytes > (free := disk.f_bavail * disk.f_frsize):
        lack = f"has {_size(free)} free, and the run needs about {_size(cost.bytes)}"
    elif disk.f_files and cost.files > disk.f_favail:
        lack = f"has room for {disk.f_favail:,} files, and the run needs {_rounded(cost.files):,}"
    else:
        return []
    return [f"the disk of {out} {lack}. If it fills, make room and run the same command again."]


def _size(count: float) -> str:
    return tqdm.format_sizeof(count, "B")


def _rounded(count: float) -> int:
    return int(float(f"{count:.2g}"))
