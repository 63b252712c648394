"""Independent random streams, all derived from the run's one seed."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The generator for one purpose, such as `stream(seed, "drop", scene_name)`.

    Drawing more or less from one stream never changes another.
    """
    digest = hashlib.sha256("\0".join(map(str, (seed, *purpose))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def draw_seed(seed: int, *purpose: str | int) -> int:
    """A whole number for one purpose, for code that brings its own generator."""
    return int(stream(seed, *purpose).integers(2**30))
