"""Seconds by stage."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Safe to use from threads, whose stages then sum to more than the time that passed."""

    def __init__(self) -> None:
        self._seconds: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add({stage: time.perf_counter() - start})

    def add(self, seconds: dict[str, float]) -> None:
        with self._lock:
            self._seconds.update(seconds)

    def take(self) -> dict[str, float]:
        """The seconds since the last call."""
        with self._lock:
            seconds, self._seconds = self._seconds, Counter()
        return dict(seconds)
