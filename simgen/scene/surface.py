"""How a machined surface looks at one point: tool marks, grain, scratches and smudges."""

from functools import cache
from typing import NamedTuple

import numpy as np

from simgen.scene.noise import tiling_noise, tiling_strokes, to_bytes
from simgen.scene.shading import Operations, Value
from simgen.seeds import stream

_MAP_TEXELS = 1024
_MARKS_TILE = (0.2, 0.07)  # m, along and across the marks
_WEAR_TILE = 0.11  # m
_CUTTER_RADIUS = 0.0125
_STEP_OVER = 0.018


class Patch(NamedTuple):
    """Triangles of one part that share a flat chart (x, y) and a finish. World frame."""

    x_axis: Value
    y_axis: Value
    reflectance: Value
    """Head on, at three wavelengths."""
    grazing_tint: Value
    x_offset: Value
    y_offset: Value
    alpha_along: Value
    alpha_across: Value
    concentric: Value
    arcs: Value
    """Each 0 or 1. With both 0 the marks run straight along x."""
    marks: Value
    grain: Value
    matte: Value
    wear_u: Value
    wear_v: Value


PATCH_WIDTHS = (3,) * 4 + (1,) * 11
"""How many numbers each field of a `Patch` has."""


class Surface(NamedTuple):
    """An anisotropic GGX conductor or, where `matte` is 1, a Lambertian surface."""

    normal: Value
    across: Value
    """Points across the marks; not yet perpendicular to the normal."""
    alpha_along: Value
    alpha_across: Value
    reflectance: Value
    grazing_tint: Value
    matte: Value


def machined_surface(ops: Operations, patch: Patch, position: Value, normal: Value) -> Surface:
    """The surface at a world `position` with this smooth, unit `normal`."""
    x = ops.dot(position, patch.x_axis) + patch.x_offset
    y = ops.dot(position, patch.y_axis) + patch.y_offset
    along, across, direction = _mark_coordinates(ops, patch, x, y)
    streak, tilt, band = ops.texel(
        _marks_map(), along / _MARKS_TILE[0] + patch.wear_u, across / _MARKS_TILE[1] + patch.wear_v
    )
    smudge, scratch, grain = ops.texel(
        _wear_map(), x / _WEAR_TILE + patch.wear_u, y / _WEAR_TILE + patch.wear_v
    )
    texture = 1 + patch.marks * (band - 0.5) * 0.3
    haze = smudge * 0.04 + scratch * 0.06
    shade = 1 - patch.marks * streak * 0.3 - patch.grain * grain * 0.2 - smudge * 0.2
    shade = shade * (1 - scratch * 0.3)
    return Surface(
        normal=ops.normalize(normal + direction * (patch.marks * (tilt - 0.5) * 0.03)),
        across=direction,
        alpha_along=patch.alpha_along * texture + haze,
        alpha_across=patch.alpha_across * texture + haze,
        reflectance=patch.reflectance * shade,
        grazing_tint=patch.grazing_tint,
        matte=patch.matte,
    )


def repeated(ops: Operations, coordinate: Value) -> Value:
    """A texture coordinate brought between 0 and 1. Both ends stay, even if rounded outwards."""
    return coordinate - ops.floor(coordinate * (1 - 2e-5) + 1e-5)


def _mark_coordinates(
    ops: Operations, patch: Patch, x: Value, y: Value
) -> tuple[Value, Value, Value]:
    """Distances along and across the tool marks, and the world direction across them."""
    radius = ops.sqrt(x * x + y * y + 1e-12)
    lane = ops.floor(y / _STEP_OVER + 0.5)
    aside = y - lane * _STEP_OVER
    ahead = ops.sqrt(_CUTTER_RADIUS**2 - aside * aside)
    straight = 1 - patch.concentric - patch.arcs
    along = straight * x + patch.concentric * 0.3 * x + patch.arcs * y
    across = straight * y + patch.concentric * radius + patch.arcs * (x + ahead + lane * 0.013)
    to_x = patch.concentric * x / radius + patch.arcs * ahead / _CUTTER_RADIUS
    to_y = patch.concentric * y / radius - patch.arcs * aside / _CUTTER_RADIUS + straight
    return along, across, patch.x_axis * to_x + patch.y_axis * to_y


@cache
def _marks_map() -> np.ndarray:
    """Streaks along x: their darkness, their slope, and bands of roughness."""
    rng = stream(0, "tool marks")
    streak = tiling_noise(rng, _MAP_TEXELS, (0.16, 30, 1.5), (0.1, 90, 7))
    tilt = tiling_noise(rng, _MAP_TEXELS, (0.15, 50, 2), (0.05, 120, 8))
    band = tiling_noise(rng, _MAP_TEXELS, (0.1, 60, 3), (0.13, 150, 16))
    return to_bytes(np.dstack([streak, tilt, band]) + 0.5)


@cache
def _wear_map() -> np.ndarray:
    """Smudges, scratches and grain."""
    rng = stream(0, "wear")
    blots = tiling_noise(rng, _MAP_TEXELS, (0.33, 45, 45), (0.16, 12, 12), (0.08, 2.5, 2.5))
    scratches = tiling_strokes(rng, _MAP_TEXELS, count=420, length=60)
    grain = tiling_noise(rng, _MAP_TEXELS, (0.18, 1.2, 1.2), (0.05, 10, 10))
    return to_bytes(np.dstack([blots, scratches, grain + 0.5]))
