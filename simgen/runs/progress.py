"""How a run is going: its frames, its seconds, and the scenes that fail."""

from collections import Counter
from collections.abc import Callable

from simgen.errors import SimgenError
from simgen.runs.tasks import RunError, Task
from simgen.stopwatch import Stopwatch

ATTEMPTS = 3
_FAILURES_IN_A_ROW = 8
_SHOWN = 5


class Progress:
    def __init__(
        self, name: Callable[[int], str], on_frames: Callable[[int], object], stopwatch: Stopwatch
    ) -> None:
        """`name` gives a scene's name from its number."""
        self._name, self.on_frames, self.stopwatch = name, on_frames, stopwatch
        self._attempts: Counter[int] = Counter()
        self._failures: dict[int, str] = {}
        self._in_a_row = 0

    def succeeded(self) -> None:
        self._in_a_row = 0

    def failed(self, task: Task, error: BaseException, final: bool = False) -> bool:
        """Whether to try the task again. Raises if there is no sense in going on."""
        if isinstance(error, RunError | OSError):
            raise error
        self._attempts[task.scene] += 1
        if self._attempts[task.scene] < ATTEMPTS and not final:
            return True
        reason = str(error) if isinstance(error, SimgenError) else repr(error)
        self._failures[task.scene] = reason.removeprefix(f"scene {self._name(task.scene)}: ")
        self._in_a_row += 1
        if self._in_a_row == _FAILURES_IN_A_ROW:
            self.raise_failures()
        return False

    def raise_failures(self) -> None:
        if not self._failures:
            return
        failures = [(self._name(scene), why) for scene, why in sorted(self._failures.items())]
        lines = [f"scene {name} keeps failing: {why}" for name, why in failures[:_SHOWN]]
        if others := [name for name, _ in failures[_SHOWN:]]:
            lines.append(f"So do {', '.join(others)}.")
        lines.append("The dataset is not whole. Run the same command to try what is missing again.")
        raise SimgenError("\n".join(lines))
