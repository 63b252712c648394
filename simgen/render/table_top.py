"""The table's albedo at any point: its belt or cover, and the board that lies on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import drjit as dr
import numpy as np

from simgen.render.colours import AlbedoImages, pyramid
from simgen.render.maps import FactorMap, nearest_level
from simgen.render.rays import Float, Lanes, Vector, uniform
from simgen.scene.table import (
    GRAIN_TILE,
    PICTURE_GRAIN,
    WEAR_TILE,
    Picture,
    Table,
    grain_map,
    wear_map,
)

_NO_PICTURE = Picture(np.zeros((2, 2, 3), np.uint8), 1.0)


class TableTop:
    """Every table runs the same kernel, which branches round the pictures that are not there."""

    def __init__(self, table: Table) -> None:
        self._colour, self._shift = Vector(*uniform(table.colour)), uniform(table.shift)
        self._grain, self._wear = _belt()
        self._cover, self._board = _Layer(table.cover, True), _Layer(table.board, False)

    def grain(self, x: Lanes, y: Lanes, blur: Lanes) -> Lanes:
        """The belt's fine texture, a factor near 1, averaged over `blur` metres."""
        return self._mean_grain([(x, y)], blur)

    def albedo(
        self, x: Lanes, y: Lanes, blur: Lanes, taps: Sequence[tuple[Lanes, Lanes]] = ((0, 0),)
    ) -> Lanes:
        """Linear RGB: the mean over `taps`, steps from (x, y) that are each `blur` metres wide."""
        points = [(x + step_x, y + step_y) for step_x, step_y in taps]
        grain = self._mean_grain(points, blur)
        u, v = (x + self._shift[0]) / WEAR_TILE, (y + self._shift[1]) / WEAR_TILE
        albedo = self._colour * (grain * self._wear.at(u, v, self._wear.blur(blur / WEAR_TILE)))
        # Print has far more contrast than grain, and would alias in the gaps between taps.
        wider = 1.4 * blur if len(taps) > 1 else blur
        for layer in (self._cover, self._board):
            albedo = layer.over(albedo, points, wider, dr.lerp(1, grain, PICTURE_GRAIN))
        return albedo

    def _mean_grain(self, points: Sequence[tuple[Lanes, Lanes]], blur: Lanes) -> Lanes:
        level, (right, up) = self._grain.blur(blur / GRAIN_TILE), self._shift
        return sum(
            self._grain.at((x + right) / GRAIN_TILE, (y + up) / GRAIN_TILE, level)
            for x, y in points
        ) / len(points)


class _Layer:
    """A picture on the table, or none."""

    def __init__(self, picture: Picture | None, repeats: bool) -> None:
        shown = picture or _NO_PICTURE
        self._repeats = repeats
        self._levels, count = _levels(_Same(shown.image), repeats)
        self._top_level, self._texels_a_metre, self._width, self._height = uniform(
            [count - 1, shown.image.shape[1] / shown.width, shown.width, shown.height]
        )
        reach = (1e9, 1e9) if repeats else (shown.width / 2, shown.height / 2)
        self._reach = uniform(reach if picture else (-1e9, -1e9))

    def over(
        self, below: Lanes, points: Sequence[tuple[Lanes, Lanes]], blur: Lanes, grain: Lanes
    ) -> Lanes:
        inside = [dr.minimum(self._reach[0] - abs(x), self._reach[1] - abs(y)) for x, y in points]

        def lay(below: Lanes) -> Lanes:
            level = nearest_level(blur * self._texels_a_metre, self._top_level)
            total = Vector(0)
            for (x, y), depth in zip(points, inside, strict=True):
                u, v = 0.5 + x / self._width, 0.5 - y / self._height
                if self._repeats:
                    u, v = u - dr.floor(u), v - dr.floor(v)
                coverage = dr.clip(0.5 + depth / (blur + 1e-9), 0, 1)
                total += dr.lerp(below, self._levels.at(level, u, v) * grain, coverage)
            return total / len(points)

        deepest = Float(inside[0])
        for depth in inside[1:]:
            deepest = dr.maximum(deepest, depth)
        return dr.if_stmt((below,), deepest > -blur, lay, lambda below: below)


@dataclass(frozen=True, eq=False)
class _Same:
    """Makes a cache key of an array's identity, so that a cover is uploaded once at any width."""

    image: np.ndarray

    def __hash__(self) -> int:
        return id(self.image)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.image is self.image


@lru_cache(maxsize=8)
def _levels(key: _Same, repeats: bool) -> tuple[AlbedoImages, int]:
    levels = pyramid(key.image)
    return AlbedoImages(levels, wrap=repeats), len(levels)


@cache
def _belt() -> tuple[FactorMap, FactorMap]:
    return FactorMap(grain_map()), FactorMap(wear_map())
