"""Evenly spread random numbers that depend only on the seed, the pixel and the sample."""

from collections.abc import Callable, Iterator, Sequence

import drjit as dr
import numpy as np

from simgen.render.rays import Float, Lanes, LongUInt, UInt, column_and_row, uniform

_PATHS_AT_ONCE = 1 << 20


class Sampler:
    """The numbers of one sample: a point of the two-dimensional Sobol sequence for each use.

    Each use takes the points in another order and flips their bits at random. An order only swaps
    aligned runs, so any such run of 2ⁿ places is evenly spread. Nothing is looked up, as a table's
    cache misses cost more than this arithmetic.
    """

    def __init__(self, seed: Lanes, place: Lanes) -> None:
        self._reversed = dr.brev(UInt(place)) >> 16
        self._key = _mix(UInt(place >> 16) + _mix(seed))

    def pair(self, use: Lanes) -> tuple[Lanes, Lanes]:
        """Two numbers between 0 and 1. Uses 0 and 1 start a path; a bounce may take three more."""
        key = _mix(self._key + UInt(use) * 0x9E3779B9)
        # In Laine and Karras's (2011) hash, a bit depends only on those below it.
        u = self._reversed + key
        for factor in (0x6C50B47C, 0xB82F1E52, 0xC7AFE638, 0x8D22F6E6):
            u ^= u * factor
        v = UInt(u)
        for shift, mask in ((1, 0xAAAA), (2, 0xCCCC), (4, 0xF0F0), (8, 0xFF00)):
            v ^= (v << shift) & mask  # Pascal's triangle, modulo 2
        v ^= key >> 16
        return (Float(u & 0xFFFF) + 0.5) / 65536, (Float(v & 0xFFFF) + 0.5) / 65536


Sample = Callable[[Lanes, Lanes, Sampler], list[Lanes]]
"""Gives some numbers for one sample of the pixel (x, y)."""


def draw(
    sample: Sample, where: Sequence[np.ndarray] | np.ndarray, samples: int, seed: int
) -> Iterator[list[Lanes]]:
    """The numbers of every sample, in batches of whole pixels. A pixel's lie side by side.

    `where` is the pixels' rows and columns. They take their samples from one sequence in Z order,
    as Ahmed and Wonka (2020) do, so that neighbours' errors cancel and leave no blotches.
    """
    count, stride, opaque_seed = uniform([samples, 1 << (samples - 1).bit_length(), seed], UInt)
    pixels = where[0].astype(np.uint32) << 16 | where[1].astype(np.uint32)
    for batch in np.array_split(pixels, len(pixels) * samples // _PATHS_AT_ONCE + 1):
        number, slot = column_and_row(dr.arange(UInt, len(batch) * samples), count)
        pixel = dr.gather(UInt, UInt(batch), UInt(slot))
        x, y = pixel & 0xFFFF, pixel >> 16
        first = LongUInt(_spread_bits(x) | _spread_bits(y) << 1) * LongUInt(stride)
        values = sample(Float(x), Float(y), Sampler(opaque_seed, first + LongUInt(UInt(number))))
        dr.eval(values)
        yield values


def average(
    sample: Sample, where: Sequence[np.ndarray] | np.ndarray, samples: int, seed: int
) -> np.ndarray:
    """(N, C): the mean of the C numbers of `sample` at N pixels, summed in a fixed order."""
    sums = [
        np.column_stack([dr.block_sum(value, samples).numpy() for value in values])
        for values in draw(sample, where, samples, seed)
    ]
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
