"""The light on the table: a map that is finest under the parts and coarsens away from them."""

from dataclasses import dataclass

import drjit as dr
import numpy as np

from simgen.render.maps import ColourMap
from simgen.render.rays import Lanes, uniform


@dataclass(frozen=True)
class Focus:
    """Squeezes the whole plane into the unit square, least near `centre`."""

    centre: tuple[Lanes, Lanes]
    scale: Lanes
    """Near the centre, the square's side stands for twice this many metres."""

    @classmethod
    def on(cls, centre: np.ndarray, scale: float) -> "Focus":
        x, y, opaque_scale = uniform([*centre, scale])
        return cls((x, y), opaque_scale)

    def to_map(self, x: Lanes, y: Lanes) -> list[Lanes]:
        offsets = (x - self.centre[0], y - self.centre[1])
        return [0.5 + 0.5 * d * dr.rsqrt(d * d + self.scale**2) for d in offsets]

    def to_table(self, u: Lanes, v: Lanes) -> list[Lanes]:
        squeezed = zip(self.centre, (2 * u - 1, 2 * v - 1), strict=True)
        return [c + self.scale * s * dr.rsqrt(dr.maximum(1 - s * s, 1e-6)) for c, s in squeezed]


class TableLight:
    """The radiance that a white table would have. Its texture is applied pixel by pixel."""

    def __init__(self, focus: Focus, image: np.ndarray) -> None:
        self._focus, self._map = focus, ColourMap(image)

    def at(self, x: Lanes, y: Lanes) -> Lanes:
        return self._map.at(*self._focus.to_map(x, y))
