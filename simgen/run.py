"""Generate a dataset, from a scene file to a finished folder."""

import errno
import logging
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simgen.bars import progress_bar
from simgen.config import Config, load_config
from simgen.coverage import CHECKED_SCENES, check_coverage, check_splits
from simgen.errors import SimgenError
from simgen.formats.fat import check_classes
from simgen.plan import Planner, ScenePlan
from simgen.recorder import sees_room
from simgen.render.probe import room_probe
from simgen.runs.crew import Crew, ThisProcess
from simgen.runs.estimate import Cost, check_space
from simgen.runs.folder import Folder
from simgen.runs.identity import identify
from simgen.runs.progress import Progress
from simgen.runs.studio import Studio
from simgen.runs.tasks import Job, Shard, Task, plan_tasks
from simgen.sensors.kernel import guard_numba_cache
from simgen.stopwatch import Stopwatch
from simgen.storage import check_writable, expand_home
from simgen.system import check_system

MAX_WORKERS = 256
LONG_RUN_FRAMES = 500
"""From this many frames on, a run is sampled first, for its expected time and size."""


@dataclass(frozen=True)
class Summary:
    """The counts are of all finished scenes in the folder, whichever run made them."""

    out: Path
    formats: tuple[str, ...]
    whole: bool
    """False after a dry run that found work to do, or a shard that others have yet to follow."""
    scenes: int
    scenes_left: int
    videos: int
    object_sequences: int
    frames: int
    part_pixels: float
    """The share of all pixels that show a part."""
    valid_depth_on_parts: float
    """The share of those for which the camera gave a depth."""
    device: str | None
    """What this run rendered on, and why, if it rendered."""
    seconds: float
    seconds_by_stage: dict[str, float]
    """Stages and workers overlap, so these sum to more than `seconds`."""
    expected: Cost | None
    """For the work that was left at the start, if the run was long or dry."""
    warnings: tuple[str, ...]
    """They were also logged before rendering began."""


def generate(
    scene: str | Path = "demo",
    *,
    out: str | Path,
    progress: bool = True,
    workers: int = 1,
    scheduler: str | None = None,
    shard: str | tuple[int, int] | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> Summary:
    """Render a preset or a scene file into the folder `out`, or carry on with it there.

    `settings` replace keys of the scene file, as in `generate("imd", out="d", frames=10)`.
    `workers` is a number of local processes, `scheduler` the address of a Dask cluster, and `shard`
    one slice of the run, such as `"2/8"`. A `dry_run` only measures the expected time and size.
    """
    options = Options(progress, workers, scheduler, shard, dry_run)
    return run(load_config(scene, settings), Path(out), options)


@dataclass(frozen=True)
class Options:
    """How a run is done. None of this changes its files."""

    progress: bool = True
    workers: int = 1
    scheduler: str | None = None
    shard: str | tuple[int, int] | None = None
    dry_run: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.workers, int) or not 1 <= self.workers <= MAX_WORKERS:
            raise SimgenError(f"--workers takes 1 to {MAX_WORKERS}, not {self.workers!r}")
        if self.scheduler is not None and not self.scheduler.strip():
            raise SimgenError("--scheduler is empty. Give an address such as tcp://10.0.0.5:8786.")
        if self.scheduler and self.workers > 1:
            raise SimgenError("a scheduler brings its own workers. Give --scheduler or --workers.")


def run(config: Config, out: Path, options: Options) -> Summary:
    # BLAS may sum in another order with another number of threads.
    with threadpool_limits(1, "blas"), _explaining_a_full_disk(out):
        return _Run(config, expand_home(str(out)), options).run()


class _Run:
    def __init__(self, config: Config, out: Path, options: Options) -> None:
        self._start, self._stopwatch = time.perf_counter(), Stopwatch()
        self._config, self._out, self._options = config, out, options
        self._shard = None if options.shard is None else Shard.parse(options.shard)
        self._planner = Planner(config)
        check_writable(out)
        if not options.scheduler:
            check_system()
        guard_numba_cache()
        self._job = Job(config, out.absolute(), identify(config, self._planner))
        self._folder = Folder(self._job)
        self._warnings: list[str] = []
        self._device: str | None = None
        self._expected: Cost | None = None
        self._first_of_layout: dict[str, int] = {}
        self._frames_a_scene = 0
        self._shard_frames: set[int] | None = None

    def run(self) -> Summary:
        asked, folder, dry = self._planner.scene_count, self._folder, self._options.dry_run
        scenes = folder.check(asked)
        if scenes > asked:
            self._warn(f"{self._out} already reaches to {scenes} scenes, and keeps them all.")
        with (
            self._crew(scenes) as crew,
            nullcontext(scenes) if dry else folder.opened(asked, self._shard) as scenes,
        ):
            if crew and (tasks := self._tasks(scenes)):
                if dry or sum(map(self._frames_left, tasks)) >= LONG_RUN_FRAMES:
                    self._estimate(crew, tasks)
                if not dry:
                    self._render(crew, tasks)
            if not dry:
                with self._stopwatch.timing("finishing"):
                    folder.finish(self._planner, scenes)
        summary = self._summary(scenes)
        if not (summary.whole or dry or self._shard):
            raise SimgenError(f"{self._out} is not whole yet. Run the same command again.")
        return summary

    def _tasks(self, scenes: int) -> list[Task]:
        return plan_tasks(scenes, self._shard, self._folder.journal.done_scenes())

    @contextmanager
    def _crew(self, scenes: int) -> Iterator[Crew | None]:
        """None if there is nothing to render."""
        options = self._options
        if not self._tasks(scenes):
            yield None
            return
        with self._stopwatch.timing("room and dropping"):
            plans = self._check_first_scenes(scenes)
        if options.scheduler or options.workers > 1:
            from simgen.runs.cluster import Cluster  # Dask is slow to import

            crew: Crew = Cluster(self._job, options.workers, options.scheduler)
        else:
            crew = ThisProcess(Studio(self._job, self._planner, plans))
        del plans  # the studio lets go of each once it is rendered
        with closing(crew):
            self._device = crew.device()
            self._say(f"Device: {self._device}")
            yield crew

    def _check_first_scenes(self, scenes: int) -> list[ScenePlan]:
        """Plan the first scenes and one of each layout, while Blender lights the first room."""
        config, planner = self._config, self._planner
        for scene in range(scenes):
            self._first_of_layout.setdefault(planner.layout(scene), scene)
        lit = sees_room(config, planner.cameras)
        background = ThreadPoolExecutor(1)
        here = lit and not self._options.scheduler
        lighting = background.submit(room_probe, planner.room(0)) if here else None
        background.shutdown(wait=False)
        planner.check_inputs()
        firsts = sorted({*range(min(scenes, CHECKED_SCENES)), *self._first_of_layout.values()})
        plans = list(map(planner.scene, self._bar("Dropping parts", "scene", iterable=firsts)))
        for plan in plans if "fat" in config.formats else ():
            check_classes(plan.takes[0].video)
        for warning in (*check_coverage(planner, plans), *check_splits(planner, scenes)):
            self._warn(warning)
        self._frames_a_scene = sum(take.video.frame_count for take in plans[0].takes)
        if lighting:
            lighting.result()
        return plans

    def _frames_left(self, task: Task) -> int:
        recorded = self._folder.journal.recorded_frames(task.scene)
        if task.step == 1:
            return self._frames_a_scene - len(recorded)
        if self._shard_frames is None:  # a shard that has part of a scene has no other task
            blocks = task.blocks(self._config, self._planner.scene(task.scene))
            self._shard_frames = {number for block in blocks for number in block.numbers}
        return len(self._shard_frames.difference(recorded))

    def _estimate(self, crew: Crew, tasks: Sequence[Task]) -> None:
        frames: Counter[str] = Counter()
        for task in tasks:
            frames[self._planner.layout(task.scene)] += self._frames_left(task)
        self._say("Timing a few frames")
        with self._stopwatch.timing("sample"):
            costs = crew.sample([self._first_of_layout[layout] for layout in frames])
        shares = zip(costs, frames.values(), strict=True)
        total = sum((cost * (left / cost.frames) for cost, left in shares), Cost())
        self._expected = replace(total, seconds=total.seconds / crew.size())
        if not self._options.dry_run:
            self._say(self._expected.describe())
        for warning in check_space(self._out, self._expected):
            self._warn(warning)

    def _render(self, crew: Crew, tasks: Sequence[Task]) -> None:
        with self._bar("Rendering", "frame", total=sum(map(self._frames_left, tasks))) as bar:
            progress = Progress(self._planner.name, bar.update, self._stopwatch)
            crew.work(tasks, self._frames_a_scene, progress)
        progress.raise_failures()

    def _summary(self, scenes: int) -> Summary:
        journal = self._folder.journal
        done, counts = journal.done_scenes(), Counter[str]()
        for scene in done:
            counts.update(journal.counts(scene))
        return Summary(
            out=self._out,
            formats=self._config.formats,
            whole=self._folder.is_whole() and len(done) == scenes,
            scenes=len(done),
            scenes_left=scenes - len(done),
            videos=counts["videos"],
            object_sequences=counts["object_sequences"],
            frames=counts["frames"],
            part_pixels=counts["on_parts"] / max(counts["pixels"], 1),
            valid_depth_on_parts=counts["with_depth"] / max(counts["on_parts"], 1),
            device=self._device,
            seconds=time.perf_counter() - self._start,
            seconds_by_stage=self._stopwatch.take(),
            expected=self._expected,
            warnings=tuple(self._warnings),
        )

    def _bar(self, title: str, unit: str, **extent: Any) -> tqdm:
        return progress_bar(title, unit, self._options.progress, **extent)

    def _say(self, message: str) -> None:
        if self._options.progress:
            print(message, file=sys.stderr)

    def _warn(self, warning: str) -> None:
        self._warnings.append(warning)
        logging.getLogger("simgen").warning("Warning: %s", warning)


@contextmanager
def _explaining_a_full_disk(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise SimgenError(
            f"no room to write in {Path(error.filename).parent if error.filename else out} "
            f"({error.strerror}). Make room and run the same command again: finished work is kept."
        ) from error
