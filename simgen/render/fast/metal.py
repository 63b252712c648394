"""Reflection from a rough conductor, as Cycles' Principled BSDF does it with plain GGX."""

import drjit as dr

from simgen.render.rays import Lanes, Vector
from simgen.scene.materials import GRAZING_COSINE
from simgen.scene.surface import Surface


def reflect(surface: Surface, arriving: Lanes, u: Lanes, v: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Bounce a unit ray: its new direction, its RGB weight and that direction's density.

    Facets are drawn as the ray sees them, by the spherical caps of Dupuy and Benyoub (2023).
    """
    normal = surface.normal
    along = dr.normalize(dr.cross(normal, surface.across))
    across = dr.cross(along, normal)
    alpha = Vector(surface.alpha_across, surface.alpha_along, 1)
    view = -Vector(dr.dot(arriving, across), dr.dot(arriving, along), dr.dot(arriving, normal))

    view_length = dr.norm(view * alpha)
    stretched = view * alpha / view_length
    sine, cosine = dr.sincos(2 * dr.pi * u)
    z = dr.fma(1 - v, 1 + stretched.z, -stretched.z)
    ring = dr.safe_sqrt(1 - z * z)
    facet = dr.normalize((Vector(ring * cosine, ring * sine, z) + stretched) * alpha)
    incidence = dr.dot(view, facet)
    leaving = 2 * incidence * facet - view

    # Height-correlated Smith shadowing, over the masking that the sampling already has.
    leaving_length = dr.norm(leaving * alpha)
    unshadowed = (
        leaving.z * (view.z + view_length) / (leaving.z * view_length + view.z * leaving_length)
    )
    weight = _fresnel(surface, incidence) * unshadowed
    facets = 1 / (dr.pi * alpha.x * alpha.y * dr.square(dr.squared_norm(facet / alpha)))
    return (
        across * leaving.x + along * leaving.y + normal * leaving.z,
        dr.select((view.z > 0) & (leaving.z > 0), weight, 0),
        facets / (2 * (view.z + view_length)),
    )


def _fresnel(surface: Surface, cosine: Lanes) -> Lanes:
    """Schlick's curve, bent to pass through the metal's true reflectance at a grazing angle."""
    head_on = surface.reflectance
    at_grazing = dr.lerp(head_on, 1, (1 - GRAZING_COSINE) ** 5)
    dip = at_grazing * (1 - surface.grazing_tint) / (GRAZING_COSINE * (1 - GRAZING_COSINE) ** 6)
    rest = 1 - cosine
    fifth = dr.square(dr.square(rest)) * rest
    return dr.clip(dr.lerp(head_on, 1, fifth) - dip * (cosine * fifth * rest), 0, 1)
