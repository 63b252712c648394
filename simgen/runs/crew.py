"""Who does a run's tasks. By default, this process alone."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Protocol

from simgen.errors import SimgenError
from simgen.runs.estimate import Cost
from simgen.runs.progress import Progress
from simgen.runs.studio import Studio
from simgen.runs.tasks import Task


class Crew(Protocol):
    def size(self) -> int:
        """How many processes work at once."""

    def device(self) -> str:
        """What one of them renders on, and why."""

    def sample(self, scenes: Sequence[int]) -> list[Cost]:
        """What each scene would cost one of them."""

    def work(self, tasks: Sequence[Task], frames_a_scene: int, progress: Progress) -> None:
        """Returns when each task is done, or has failed for good."""

    def close(self) -> None: ...


class ThisProcess:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio

    def size(self) -> int:
        return 1

    def device(self) -> str:
        return str(self._studio.device)

    def sample(self, scenes: Sequence[int]) -> list[Cost]:
        return self._studio.sample(scenes)

    def work(self, tasks: Sequence[Task], frames_a_scene: int, progress: Progress) -> None:
        waiting = deque(tasks)
        closing: deque[tuple[Task, Future[None]]] = deque()
        while waiting or closing:
            try:
                # A scene's last files are written while the next is set up.
                if waiting and len(closing) < 2 and not (closing and closing[0][1].done()):
                    task = waiting.popleft()
                    closing.append((task, self._studio.start(task, progress.on_frames)))
                else:
                    task, closed = closing.popleft()
                    closed.result()
                    progress.succeeded()
            except SimgenError as error:
                if progress.failed(task, error):
                    waiting.appendleft(task)
        progress.stopwatch.add(self._studio.stopwatch.take())

    def close(self) -> None:
        self._studio.close()
