"""The task code: what one process does for a run, wherever that process is."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import takewhile

from simgen.plan import Planner, ScenePlan
from simgen.recorder import Recorder, Sight, side_threads
from simgen.render.blocks import BLOCK
from simgen.runs.estimate import Cost, measure
from simgen.runs.folder import open_dataset
from simgen.runs.identity import describe_differences, identify_setting
from simgen.runs.journal import Journal
from simgen.runs.scene_book import SceneBook
from simgen.runs.tasks import Block, Job, RunError, Task

_POLL_S = 0.2


class Studio:
    """Light and labels on the calling thread, camera and files on a pool, the journal on a clerk.

    Any number of studios may be given one task: they share its frames through locks.
    """

    def __init__(self, job: Job, planner: Planner, plans: Sequence[ScenePlan] = ()) -> None:
        """`plans` are scenes that have been planned already."""
        self._job, self._planner = job, planner
        self._planned = {plan.number: plan for plan in plans}
        self._check(describe_differences(job.identity, identify_setting(job.config, planner)))
        self._journal, self._dataset = Journal(job.out), open_dataset(job, planner, job.out)
        self._recorder = Recorder(job.config)
        self._pool, self._clerk = ThreadPoolExecutor(side_threads()), ThreadPoolExecutor(1)
        self._room_for_frames = threading.Semaphore(side_threads() + BLOCK)
        self.stopwatch, self.device = self._recorder.stopwatch, self._recorder.device

    def close(self) -> None:
        self._recorder.close()
        self._pool.shutdown()
        self._clerk.shutdown()

    def sample(self, scenes: Sequence[int]) -> list[Cost]:
        """What each of these scenes would cost. Leaves the output folder alone."""
        return measure(self._job, self._planner, self._recorder, scenes)

    def start(self, task: Task, on_frames: Callable[[int], object]) -> Future[None]:
        """Render a task's missing frames. The future ends once they are all in the journal.

        `on_frames` gets 1 for each frame, and 0 while waiting; it may raise to stop the task.
        """
        if self._journal.run() is None:
            raise RunError(
                f"a worker cannot see {self._job.out}. "
                "Choose a folder that all machines have under that same path."
            )
        book = SceneBook(self._plan(task.scene), self._journal, self._dataset)
        try:
            wanted = task.blocks(self._job.config, book.plan)
            while wanted := self._render_unclaimed(book, wanted, on_frames):
                # Others have claimed the rest. If one of them dies, its claims come free.
                self._clerk.submit(book.record_all).result()
                on_frames(0)
                time.sleep(_POLL_S)
        except Exception:
            self._recorder.close()  # the engine may be what failed
            raise
        finally:
            closed = self._clerk.submit(book.close)
        return closed

    def _render_unclaimed(
        self, book: SceneBook, blocks: Sequence[Block], on_frames: Callable[[int], object]
    ) -> list[Block]:
        """Gives the blocks that are in other hands."""
        claimed_by_others = []
        for block in blocks:
            if not (missing := list(filter(book.is_missing, block.numbers))):
                continue
            on_frames(0)
            self._recorder.set_up(book.plan)  # before the claim, so that no one waits for it
            # Whoever has the first of a block's frames is left the rest.
            claimed = list(takewhile(book.claim, missing))
            if claimed != missing:
                claimed_by_others.append(block)
            if not claimed:
                continue
            sights = self._recorder.sights(book.plan, block.take, block.indices)
            for number in claimed:
                sight = sights[block.numbers.index(number)]
                self._room_for_frames.acquire()
                book.writing.append(self._pool.submit(self._store, book, number, sight))
                book.raise_failed_write()
                on_frames(1)
        return claimed_by_others

    def _store(self, book: SceneBook, number: int, sight: Sight) -> None:
        try:
            frame = self._recorder.develop(sight)
            with self.stopwatch.timing("files"):
                book.write(number, sight.take, frame)
            # If this fails, the frames stay unrecorded, and closing the book meets the error again.
            self._clerk.submit(book.record_if_due)
        finally:
            self._room_for_frames.release()

    def _plan(self, scene: int) -> ScenePlan:
        with self.stopwatch.timing("room and dropping"):
            plan = self._planned.pop(scene, None) or self._planner.scene(scene)
        known = self._job.identity["object"]
        for part in plan.takes[0].video.parts:
            stated = known.get(part.model.name, {})
            # A bundled part is stated by its file's content instead.
            if "content" not in stated and stated.get("fingerprint") != part.model.fingerprint:
                self._check(f"object {part.model.name} has changed")
        return plan

    def _check(self, differences: str) -> None:
        if differences:
            raise RunError(
                f"a worker's inputs are not those that the run began with: {differences}. "
                "Give every machine the same simgen and the same files."
            )
