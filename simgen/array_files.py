"""Read NumPy's files, from any thread."""

import threading
from pathlib import Path

import numpy as np

# NumPy reads a header with `ast`, which in Python 3.11.7 can fail if two threads are in it.
_ONE_AT_A_TIME = threading.Lock()


def read_npy(path: Path, mapped: bool = False) -> np.ndarray:
    with _ONE_AT_A_TIME:
        return np.load(path, mmap_mode="r" if mapped else None)


def read_npz(path: Path) -> dict[str, np.ndarray]:
    with _ONE_AT_A_TIME, path.open("rb") as file:
        return dict(np.load(file))
