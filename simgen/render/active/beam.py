"""A source at one pose: how much it lights a point, and how a sensor weighs that light."""

from functools import lru_cache

import drjit as dr
import numpy as np

from simgen.geometry import invert
from simgen.render.colours import Band
from simgen.render.maps import FactorMap
from simgen.render.rays import Float, Lanes, Records, UInt, Vector, uniform
from simgen.render.source import ActiveView, Responses, Source

# Soft light is traced no more finely than for a camera of this focal length, and then blurred.
_SOFT_FOCAL_PX = 400
_SOFT_BLUR_PX = 2.0


@lru_cache(maxsize=16)
def _slide(source: Source) -> FactorMap:
    return FactorMap(source.slide)


@lru_cache(maxsize=16)
def _weights(responses: Responses) -> Records:
    return Records(np.vstack([responses.weights, responses.weights[-1]]))


class Beam:
    def __init__(self, view: ActiveView, T_world_sensor: np.ndarray) -> None:
        T_world_source = T_world_sensor @ view.source.T_sensor_source
        self._position = Vector(*uniform(T_world_source[:3, 3]))
        # These rows take a direction to the slide's coordinates, which are 1 across.
        rows = invert(T_world_source)[:3, :3] / [[2 * h] for h in (*view.source.half_size, 0.5)]
        self._rows = [Vector(*uniform(row)) for row in rows]
        self._slide, self._responses = _slide(view.source), view.responses
        self.band = Band(view.source.wavelength_nm)
        coarseness = max(view.intrinsics.fx / _SOFT_FOCAL_PX, 1)
        # The power is fitted, so that the Ensenso's holes stop depending on the samples.
        self.soft_blur_px = _SOFT_BLUR_PX * coarseness ** (1 if view.responses else 1.5)
        # A ToF pixel ranges on soft light as on any other, so it needs every path.
        (self.soft_share,) = uniform(1 if view.responses else coarseness**-2)
        """The share of the eye's paths that go on once all the light ahead of them is soft."""
        self.channels = 1
        """Of `weigh`: the plain signal, then each response."""
        if view.responses is not None:
            bins, count = view.responses.weights.shape
            self.channels += count
            self._last_bin, self._bins_a_metre = uniform(
                [bins - 1, (bins - 1) / (2 * view.responses.max_range)]
            )

    def reaching(self, point: Lanes, blur: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The unit direction to the source, its distance, and its light on a surface facing it.

        The slide is averaged over `blur` metres at the point.
        """
        offset = point - self._position
        distance = dr.norm(offset)
        x, y, z = (dr.dot(row, offset) for row in self._rows)
        in_beam = (abs(x) < 0.5 * z) & (abs(y) < 0.5 * z)
        u, v = (dr.select(in_beam, c / z, 0) + 0.5 for c in (x, y))
        level = self._slide.blur(blur * dr.norm(self._rows[0]) / abs(z))
        light = self._slide.at(u, v, level) / (2 * distance**2)
        return -offset / distance, distance, dr.select(in_beam, light, 0)

    def weigh(self, signal: Lanes, length: Lanes) -> list[Lanes]:
        """Each channel's share of a signal that came along a path of this whole length."""
        if self._responses is None:
            return [signal]
        place = length * self._bins_a_metre
        timely = place <= self._last_bin
        index = UInt(dr.select(timely, place, 0))
        weights = _weights(self._responses)
        between = zip(weights.fetch(index), weights.fetch(index + 1), strict=True)
        blended = (dr.lerp(a, b, place - Float(index)) for a, b in between)
        return [dr.select(timely, signal * weight, 0) for weight in (1, *blended)]
