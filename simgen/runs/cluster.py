"""A run's tasks on Dask."""

import logging
import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, Future, KilledWorker

from simgen.errors import SimgenError
from simgen.runs import remote
from simgen.runs.estimate import Cost
from simgen.runs.local_cluster import LocalCluster
from simgen.runs.progress import Progress
from simgen.runs.tasks import Job, RunError, Task

_POLL_S = 0.1
_CONNECT_S = 10


class Cluster:
    """Each worker gets a scene. Once none is left to begin, idle workers join the longest."""

    def __init__(self, job: Job, workers: int, scheduler: str | None) -> None:
        """Joins the `scheduler` or, without one, starts that many local `workers`."""
        self._job, self._id = job, f"simgen-{uuid.uuid4().hex}"
        self._running: dict[Task, list[Future]] = {}
        self._frames_done: Counter[int] = Counter()
        with ExitStack() as stack:
            if scheduler:
                self._local = None
                self._client = stack.enter_context(_connect(scheduler))
                stack.callback(self._leave)
                if not self._client.nthreads():
                    logging.getLogger("simgen").warning(f"Waiting for workers on {scheduler}")
            else:
                self._local = stack.enter_context(LocalCluster(workers))
                self._client = self._local.client
            self.close = stack.pop_all().close

    def size(self) -> int:
        if self._local:
            return self._local.keep_up()
        with suppress(OSError):
            if self._client.status == "running":
                return max(len(self._client.nthreads()), 1)
        raise RunError("the Dask scheduler has gone. Run the same command again to carry on.")

    def device(self) -> str:
        return self._ask(remote.device)

    def sample(self, scenes: Sequence[int]) -> list[Cost]:
        return self._ask(remote.sample, scenes)

    def work(self, tasks: Sequence[Task], frames_a_scene: int, progress: Progress) -> None:
        def on_event(event: tuple[float, Any]) -> None:
            scene, frames, seconds = event[1]
            self._frames_done[scene] += frames
            progress.on_frames(frames)
            progress.stopwatch.add(seconds)

        self._client.subscribe_topic(self._id, on_event)
        waiting = deque(tasks)
        while waiting or self._running:
            for _ in range(self.size() - sum(map(len, self._running.values()))):
                if task := waiting.popleft() if waiting else self._most_behind(frames_a_scene):
                    self._running.setdefault(task, []).append(self._submit(remote.work, task))
            time.sleep(_POLL_S)
            waiting.extendleft(self._collect(progress))

    def _most_behind(self, frames_a_scene: int) -> Task | None:
        def frames_each(task: Task) -> float:
            left = frames_a_scene / task.step - self._frames_done[task.scene]
            return left / len(self._running[task])

        task = max(self._running, key=frames_each)
        return task if frames_each(task) > 1 else None

    def _collect(self, progress: Progress) -> list[Task]:
        """Settle the tasks on which any worker has ended. Gives those to try again."""
        again = []
        for task, futures in list(self._running.items()):
            if not (ended := next((future for future in futures if future.done()), None)):
                continue
            if (error := _error(ended)) is None:
                progress.succeeded()
            elif isinstance(error, KilledWorker):  # Dask has tried it on several already
                progress.failed(task, _killed(error), final=True)
            elif progress.failed(task, error):
                again.append(task)
            self._client.cancel(self._running.pop(task))
        return again

    def _ask(self, function: Any, *arguments: Any) -> Any:
        future = self._submit(function, *arguments)
        # Never wait for long: the worker may have died, and only `size` starts another.
        while not (error := _error(future)):
            self.size()
            with suppress(TimeoutError, KilledWorker):
                return future.result(timeout=1)
        raise _killed(error) if isinstance(error, KilledWorker) else error

    def _submit(self, function: Any, *arguments: Any) -> Future:
        return self._client.submit(function, self._id, self._job, *arguments, pure=False)

    def _leave(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel([f for futures in self._running.values() for f in futures])
                self._client.run(remote.leave, self._id, on_error="ignore")


def _connect(scheduler: str) -> Client:
    try:
        return Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SimgenError(
            f"cannot reach a Dask scheduler at {scheduler} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
        ) from error


def _error(future: Future) -> BaseException | None:
    if future.cancelled():
        return SimgenError("the scheduler dropped its task")
    return future.exception() if future.status == "error" else None


def _killed(error: KilledWorker) -> SimgenError:
    return SimgenError(
        f"{error.allowed_failures + 1} workers died on it. "
        "If they ran out of memory, use fewer on each machine."
    )
