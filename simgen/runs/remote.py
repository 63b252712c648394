"""What runs in a Dask worker."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from distributed import get_worker
from distributed.worker import thread_state
from threadpoolctl import threadpool_limits

from simgen.errors import SimgenError
from simgen.plan import Planner
from simgen.runs.estimate import Cost
from simgen.runs.studio import Studio
from simgen.runs.tasks import Job, RunError, Task
from simgen.sensors.kernel import guard_numba_cache
from simgen.system import check_system

_Result = TypeVar("_Result")

# However many threads a worker has, only this one renders, and only it touches `_studios`.
_renderer = ThreadPoolExecutor(1, "simgen")
_studios: dict[str, Studio] = {}


def device(run_id: str, job: Job) -> str:
    return _in_studio(run_id, job, lambda studio: str(studio.device))


def sample(run_id: str, job: Job, scenes: Sequence[int]) -> list[Cost]:
    return _in_studio(run_id, job, lambda studio: studio.sample(scenes))


def work(run_id: str, job: Job, task: Task) -> None:
    """Reports frames and seconds as events under `run_id`: a result would die with its worker."""
    worker, key = get_worker(), thread_state.key

    def in_studio(studio: Studio) -> None:
        def report(frames: int) -> None:
            worker.log_event(run_id, [task.scene, frames, studio.stopwatch.take()])

        def on_frames(frames: int) -> None:
            if frames:
                report(frames)
            # Dask cannot stop a running task, but marks it once no client wants it any more.
            if worker.state.tasks[key].state == "cancelled":
                raise CancelledError

        on_frames(0)
        studio.start(task, on_frames).result()
        report(0)

    with suppress(CancelledError):
        _in_studio(run_id, job, in_studio)


def leave(run_id: str) -> None:
    """Free what the run holds on a worker that outlives it."""

    def close() -> None:
        if studio := _studios.pop(run_id, None):
            studio.close()

    _renderer.submit(close)


def _in_studio(run_id: str, job: Job, use: Callable[[Studio], _Result]) -> _Result:
    def call() -> _Result:
        with threadpool_limits(1, "blas"):
            if run_id not in _studios:
                while _studios:
                    _studios.popitem()[1].close()
                _studios[run_id] = _open_studio(job)
            return use(_studios[run_id])

    return _renderer.submit(call).result()


def _open_studio(job: Job) -> Studio:
    guard_numba_cache()
    try:
        check_system()
        return Studio(job, Planner(job.config))
    except SimgenError as error:
        raise RunError(f"on a worker: {error}") from error
