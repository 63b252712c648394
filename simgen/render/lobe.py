"""Reflection from metal or paint, as Cycles' Principled BSDF does it with plain GGX."""

import drjit as dr

from simgen.render.rays import Lanes, Vector
from simgen.scene.materials import GRAZING_COSINE
from simgen.scene.surface import Surface


def scatter(u: Lanes, v: Lanes) -> Lanes:
    """A direction off a matte surface whose normal is z, drawn in proportion to the cosine."""
    sine, cosine = dr.sincos(2 * dr.pi * u)
    return Vector(dr.sqrt(v) * cosine, dr.sqrt(v) * sine, dr.sqrt(1 - v))


class Lobe:
    """The directions in which a surface reflects one arriving unit ray. World frame throughout."""

    def __init__(self, surface: Surface, arriving: Lanes) -> None:
        self._surface, self._matte = surface, surface.matte > 0
        along = dr.normalize(dr.cross(surface.normal, surface.across))
        self._axes = (dr.cross(along, surface.normal), along, surface.normal)
        self._alpha = Vector(surface.alpha_across, surface.alpha_along, 1)
        self._view = -self._local(arriving)
        self._view_length = dr.norm(self._view * self._alpha)

    def sample(self, u: Lanes, v: Lanes) -> Lanes:
        """Off a facet drawn as the ray sees them, by the caps of Dupuy and Benyoub (2023)."""
        stretched = self._view * self._alpha / self._view_length
        sine, cosine = dr.sincos(2 * dr.pi * u)
        z = dr.fma(1 - v, 1 + stretched.z, -stretched.z)
        ring = dr.safe_sqrt(1 - z * z)
        facet = dr.normalize((Vector(ring * cosine, ring * sine, z) + stretched) * self._alpha)
        scattered = scatter(u, v)
        leaving = dr.select(
            self._matte, scattered, 2 * dr.dot(self._view, facet) * facet - self._view
        )
        return sum(axis * share for axis, share in zip(self._axes, leaving, strict=True))

    def density(self, direction: Lanes) -> Lanes:
        """With which `sample` gives this direction, per steradian."""
        leaving = self._local(direction)
        halfway = leaving + self._view
        slope = dr.squared_norm(halfway * dr.rcp(self._alpha)) / dr.squared_norm(halfway)
        facets = dr.pi * self._alpha.x * self._alpha.y * dr.square(slope)
        mirrored = dr.rcp(facets * 2 * (self._view.z + self._view_length))
        return dr.select(self._matte, dr.maximum(leaving.z, 1e-6) / dr.pi, mirrored)

    def weight(self, direction: Lanes) -> Lanes:
        """The RGB reflectance times the cosine, over `density`."""
        view, leaving = self._view, self._local(direction)
        # Height-correlated Smith shadowing, over the masking that the density already has.
        hidden = leaving.z * self._view_length + view.z * dr.norm(leaving * self._alpha)
        unshadowed = leaving.z * (view.z + self._view_length) / hidden
        incidence = dr.safe_sqrt(0.5 + 0.5 * dr.dot(view, leaving))
        mirrored = dr.select(view.z > 0, self._fresnel(incidence) * unshadowed, 0)
        weight = dr.select(self._matte, self._surface.reflectance, mirrored)
        return dr.select(leaving.z > 0, weight, 0)

    def _local(self, direction: Lanes) -> Lanes:
        return Vector(*(dr.dot(direction, axis) for axis in self._axes))

    def _fresnel(self, cosine: Lanes) -> Lanes:
        """Schlick's curve, bent to pass through the true reflectance at a grazing angle."""
        head_on, tint = self._surface.reflectance, self._surface.grazing_tint
        at_grazing = dr.lerp(head_on, 1, (1 - GRAZING_COSINE) ** 5)
        dip = at_grazing * (1 - tint) / (GRAZING_COSINE * (1 - GRAZING_COSINE) ** 6)
        rest = 1 - cosine
        fifth = dr.square(dr.square(rest)) * rest
        return dr.clip(dr.lerp(head_on, 1, fifth) - dip * (cosine * fifth * rest), 0, 1)
