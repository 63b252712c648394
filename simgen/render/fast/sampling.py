"""Evenly spread random numbers that depend only on the seed, the pixel and the sample."""

from collections.abc import Callable

import drjit as dr
import numpy as np

from simgen.render.engine import MAX_BOUNCES
from simgen.render.rays import Float, Lanes, UInt, column_and_row, uniform
from simgen.seeds import stream

_PAIRS = MAX_BOUNCES + 3
_PATHS_AT_ONCE = 1 << 21


class Pattern:
    """The first `count` points of the two-dimensional Sobol sequence, reordered for each use."""

    last_use = _PAIRS - 1
    """Free for the caller, as is use 0. Bounce n takes use n."""

    def __init__(self, count: int) -> None:
        index = np.arange(count, dtype=np.uint32)
        points = np.zeros(count, np.uint32)
        column = 1 << 15
        for bit in range(16):
            points ^= (index >> bit & 1) * np.uint32(1 << (31 - bit) | column)
            column ^= column >> 1
        rng = stream(0, "sample order")
        self.count = count
        self.size = uniform(count, UInt)[0]
        self.points = UInt(np.concatenate([rng.permutation(points) for _ in range(_PAIRS)]))


class Sampler:
    """The numbers of one sample of one pixel. Flipping bits at random keeps the even spread."""

    def __init__(self, pattern: Pattern, seed: Lanes, pixel: Lanes, sample: Lanes) -> None:
        self._pattern, self._sample = pattern, sample
        self._key = _mix(pixel + _mix(seed))

    def pair(self, use: Lanes) -> tuple[Lanes, Lanes]:
        """Two numbers between 0 and 1. Each decision along a path has its own `use`."""
        point = dr.gather(UInt, self._pattern.points, self._pattern.size * use + self._sample)
        point ^= _mix(self._key + UInt(use) * 0x9E3779B9)
        return (Float(point >> 16) + 0.5) / 65536, (Float(point & 0xFFFF) + 0.5) / 65536


def average(
    sample: Callable[[Lanes, Sampler], list[Lanes]],
    pixels: np.ndarray,
    pattern: Pattern,
    seed: Lanes,
) -> np.ndarray:
    """(len(pixels), C): each pixel's mean of the C numbers that `sample` gives.

    A pixel's samples run side by side, and are summed in a fixed order.
    """
    means = []
    for batch in np.array_split(pixels, len(pixels) * pattern.count // _PATHS_AT_ONCE + 1):
        number, slot = column_and_row(dr.arange(UInt, len(batch) * pattern.count), pattern.size)
        pixel = dr.gather(UInt, UInt(batch.astype(np.uint32)), UInt(slot))
        values = sample(pixel, Sampler(pattern, seed, pixel, UInt(number)))
        dr.eval(values)
        means.append(np.column_stack([dr.block_sum(v, pattern.count).numpy() for v in values]))
    return np.concatenate(means) / np.float32(pattern.count)


def _mix(x: Lanes) -> Lanes:
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)
