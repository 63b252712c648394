"""The pixels of one view that show parts, and the sums of the samples that land on them."""

from collections.abc import Sequence

import drjit as dr
import numba
import numpy as np

from simgen.geometry import Intrinsics, invert, transform
from simgen.render.rays import (
    Camera,
    Lanes,
    Triangles,
    UInt,
    Vector,
    every_pixel,
    pixel_to_ray,
    pixels_around,
    pixels_near,
    uniform,
    upload,
)

GUIDES = 9
"""How many numbers a sample has besides its light."""
_MARGIN = 6  # pixels of table that the denoiser sees round the parts


class Film:
    """Covers a crop round the parts. Its pixels on or beside one have slots, counted from 1."""

    def __init__(
        self, k: Intrinsics, T_world_eye: np.ndarray, parts: Triangles, outline: np.ndarray
    ) -> None:
        T_eye_world, whole = invert(T_world_eye), (0, 0, k.width, k.height)
        x0, y0, x1, y1 = pixels_around(k, transform(T_eye_world, outline), whole)
        x0, y0 = max(x0 - _MARGIN, 0), max(y0 - _MARGIN, 0)
        width, height = min(x1 + _MARGIN, k.width) - x0, min(y1 + _MARGIN, k.height) - y0
        self.crop = np.s_[y0 : y0 + height, x0 : x0 + width]
        self.camera = Camera(uniform(pixel_to_ray(k, T_world_eye))).from_pixel(*uniform([x0, y0]))
        to_crop = (k.matrix - np.outer([x0, y0, 0], [0, 0, 1])) @ T_eye_world[:3, :3]
        self._to_crop = [Vector(*uniform(row)) for row in to_crop]
        self._width, self._height = uniform([width, height])

        x, y = every_pixel(width, height)
        hit = parts.first_hit(self.camera.origin, self.camera.direction(x, y))
        self.pixels = pixels_near(np.array(dr.isfinite(hit.t)).reshape(height, width))
        """Their rows and columns in the crop, slot by slot."""
        self.size = len(self.pixels[0])
        slots = np.zeros((height, width), np.uint32)
        slots[self.pixels] = np.arange(1, self.size + 1)
        self._slots = upload(slots, UInt)
        self._sums = np.zeros((self.size + 1, 4 + GUIDES), np.float32)

    def slot(self, x: Lanes, y: Lanes) -> Lanes:
        """Of the pixel that holds this place in the crop; 0 if it has none."""
        x, y = x + 0.5, y + 0.5
        inside = (x >= 0) & (x < self._width) & (y >= 0) & (y < self._height)
        return dr.gather(UInt, self._slots, UInt(y) * UInt(self._width) + UInt(x), inside)

    def project(self, point: Lanes, normal: Lanes) -> tuple[Lanes, Lanes]:
        """A surface point's slot, and in proportion how many pixels a unit of area there fills."""
        offset = point - self.camera.origin
        x, y, z = (dr.dot(row, offset) for row in self._to_crop)
        per_z = dr.rcp(z)
        slot = dr.select(z > 0, self.slot(x * per_z, y * per_z), 0)
        return slot, abs(dr.dot(normal, offset)) * per_z**3

    def add(self, share: Sequence[np.ndarray], guides: Sequence[np.ndarray]) -> None:
        """`share` is the samples' slots, their weights, and their RGB light with its weight in."""
        slots, weights, *light = share
        _add(self._sums, slots, weights, tuple(light), tuple(guides))

    def means(self) -> np.ndarray:
        """For each slot, its RGB light and then its guides."""
        return self._sums[1:, 1:] / self._sums[1:, :1]


@numba.njit(cache=True, nogil=True)
def _add(
    sums: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    light: tuple[np.ndarray, ...],
    guides: tuple[np.ndarray, ...],
) -> None:
    """Sample by sample, since sums from several threads would round differently in every run."""
    for i in range(len(slots)):
        slot, weight = slots[i], weights[i]
        sums[slot, 0] += weight
        for channel in range(3):
            sums[slot, 1 + channel] += light[channel][i]
        for channel in range(GUIDES):
            sums[slot, 4 + channel] += weight * guides[channel][i]
