"""Evenly spread random numbers that depend only on the seed, the pixel and the sample."""

from collections.abc import Callable, Sequence
from functools import cache

import drjit as dr
import numpy as np

from simgen.render.engine import MAX_BOUNCES, MAX_SAMPLES
from simgen.render.rays import Float, Lanes, LongUInt, UInt, column_and_row, uniform, upload
from simgen.seeds import stream

_PAIRS = 2 + 3 * (MAX_BOUNCES + 1)
_PATHS_AT_ONCE = 1 << 20


@cache
def _points() -> Lanes:
    """The two-dimensional Sobol sequence, 16 bits each way, in another order for each use.

    Each order only swaps aligned runs, so its first 2ⁿ points are always evenly spread.
    """
    rng, bits = stream(0, "sample order"), MAX_SAMPLES.bit_length() - 1
    index = np.tile(np.arange(MAX_SAMPLES, dtype=np.uint32), (_PAIRS, 1))
    points = np.zeros_like(index)
    column = 1 << 15
    for bit in range(bits):
        swaps = rng.integers(2, size=(_PAIRS, MAX_SAMPLES >> (bit + 1)), dtype=np.uint32)
        is_set = (index >> bit & 1) ^ swaps.repeat(2 << bit, axis=1)
        points ^= is_set * np.uint32(1 << (31 - bit) | column)
        column ^= column >> 1
    return upload(points, UInt)


class Sampler:
    """The numbers of one sample. Flipping bits at random keeps their even spread."""

    def __init__(self, seed: Lanes, place: Lanes) -> None:
        self._points, self._sample = _points(), UInt(place % MAX_SAMPLES)
        self._key = _mix(UInt(place // MAX_SAMPLES) + _mix(seed))

    def pair(self, use: Lanes) -> tuple[Lanes, Lanes]:
        """Two numbers between 0 and 1. Uses 0 and 1 start a path; a bounce may take three more."""
        point = dr.gather(UInt, self._points, UInt(use) * MAX_SAMPLES + self._sample)
        point ^= _mix(self._key + UInt(use) * 0x9E3779B9)
        return (Float(point >> 16) + 0.5) / 65536, (Float(point & 0xFFFF) + 0.5) / 65536


def average(
    sample: Callable[[Lanes, Lanes, Sampler], list[Lanes]],
    where: Sequence[np.ndarray] | np.ndarray,
    samples: int,
    seed: int,
) -> np.ndarray:
    """(N, C): the mean of the C numbers that `sample(x, y, sampler)` gives, at N pixels.

    `where` is their rows and their columns. Pixels take their samples from one sequence in Z
    order, as Ahmed and Wonka (2020) do, so that neighbours' errors cancel and leave no blotches.
    A pixel's samples run side by side, and are summed in a fixed order.
    """
    count, stride, opaque_seed = uniform([samples, 1 << (samples - 1).bit_length(), seed], UInt)
    pixels = where[0].astype(np.uint32) << 16 | where[1].astype(np.uint32)
    sums = []
    for batch in np.array_split(pixels, len(pixels) * samples // _PATHS_AT_ONCE + 1):
        number, slot = column_and_row(dr.arange(UInt, len(batch) * samples), count)
        pixel = dr.gather(UInt, UInt(batch), UInt(slot))
        x, y = pixel & 0xFFFF, pixel >> 16
        place = LongUInt(_spread_bits(x) | _spread_bits(y) << 1) * LongUInt(stride) + LongUInt(
            UInt(number)
        )
        values = sample(Float(x), Float(y), Sampler(opaque_seed, place))
        dr.eval(values)
        sums.append(np.column_stack([dr.block_sum(value, samples).numpy() for value in values]))
    return np.concatenate(sums) / np.float32(samples)


def _spread_bits(x: Lanes) -> Lanes:
    """Puts a zero before each of 16 bits."""
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        x = (x | x << shift) & mask
    return x


def _mix(x: Lanes) -> Lanes:
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)
