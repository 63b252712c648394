"""A Dask scheduler in this process, with workers in processes of their own.

Dask's own local cluster starts its workers by importing the caller's script again, which a plain
script does not survive, and opens HTTP ports. Here there is no HTTP, all listen on loopback,
and a certificate made for the run keeps the machine's other users out.
"""

import asyncio
import logging
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Scheduler, Security, SpecCluster, Worker

from simgen.child import python_command
from simgen.runs.tasks import RunError

_LOOPBACK = {"host": "127.0.0.1", "protocol": "tls", "dashboard": False}
_FALSE_STARTS = 3


class _Scheduler(Scheduler):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """There is none."""


class _Worker(Worker):
    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        """There is none."""


class LocalCluster(ExitStack):
    def __init__(self, workers: int) -> None:
        super().__init__()
        self._cores = share_cores(sorted(os.sched_getaffinity(0)), workers)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._false_starts = 0
        self._security = Security.temporary()
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="simgen-")))
            options = {**_LOOPBACK, "port": 0, "security": self._security}
            cluster = SpecCluster(
                scheduler={"cls": _Scheduler, "options": options},
                security=self._security,
                silence_logs=logging.CRITICAL,
            )
            stack.callback(cluster.close)
            stack.callback(self._kill_workers)
            self.client = Client(cluster, set_as_default=False)
            stack.callback(self.client.close)
            self.keep_up()
            self.push(stack.pop_all())

    def keep_up(self) -> int:
        """Start the workers that are not running. Gives their number."""
        for number in range(len(self._cores)):
            process = self._processes.get(number)
            if process and process.poll() is None:
                continue
            # A negative status is a signal's, and Dask blames the task for that.
            self._false_starts += bool(process and process.returncode >= 0)
            if self._false_starts > _FALSE_STARTS * len(self._cores):
                last_words = self._log(number).read_text(errors="replace").splitlines()[-5:]
                raise RunError("\n".join(["the workers keep stopping. One said:", *last_words]))
            self._start_worker(number)
        return len(self._cores)

    def _start_worker(self, number: int) -> None:
        with self._log(number).open("wb") as log:
            self._processes[number] = process = subprocess.Popen(
                python_command("-m", __name__),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, "TMPDIR": str(self._folder)},
                process_group=0,  # so that Ctrl-C reaches only the run, which then ends them
            )
        # Dr.Jit, the denoiser, OpenCV and Blender all size their pools by the cores they may use.
        os.sched_setaffinity(process.pid, self._cores[number])
        assert process.stdin and self.client.scheduler
        with suppress(BrokenPipeError), process.stdin:
            pickle.dump((self.client.scheduler.address, self._security), process.stdin)

    def _kill_workers(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.wait()

    def _log(self, number: int) -> Path:
        return self._folder / f"worker-{number}.log"


def share_cores(cores: list[int], workers: int) -> list[list[int]]:
    """Each worker's cores. They share only if there are too few."""
    if workers > len(cores):
        return [[cores[number % len(cores)]] for number in range(workers)]
    return [share.tolist() for share in np.array_split(cores, workers)]


async def _serve(address: str, security: Security) -> None:
    options: dict[str, Any] = {**_LOOPBACK, "nthreads": 1, "memory_limit": 0}
    async with _Worker(address, security=security, **options) as worker:
        await worker.finished()


if __name__ == "__main__":
    asyncio.run(_serve(*pickle.load(sys.stdin.buffer)))
