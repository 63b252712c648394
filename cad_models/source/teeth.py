"""Toothed outlines in the xy plane."""

from math import acos, cos, pi, radians, tan

import numpy as np
from build123d import Axis, Edge, Face, Vector, Wire


def polar(radius: float, angle: float) -> Vector:
    """The point at `angle` radians from +x."""
    return Vector(radius * np.cos(angle), radius * np.sin(angle))


def toothed(flank: list[list[Vector]], count: int) -> Face:
    """A wheel from one flank, given root to tip as runs of points just below the +x axis.

    A run of two points is a line, of three an arc, and of more a spline.
    """
    other = [[Vector(p.X, -p.Y) for p in reversed(run)] for run in reversed(flank)]
    root, tip = flank[0][0], flank[-1][-1]
    land = [tip, polar(tip.length, 0), other[0][0]]
    gap = [other[-1][-1], polar(root.length, pi / count), root.rotate(Axis.Z, 360 / count)]
    runs = [*flank, land, *other, gap]
    turned = [
        [point.rotate(Axis.Z, 360 * i / count) for point in run]
        for i in range(count)
        for run in runs
    ]
    return Face(Wire([_curve(run) for run in turned]))


def _curve(points: list[Vector]) -> Edge:
    if len(points) == 2:
        return Edge.make_line(*points)
    return Edge.make_three_point_arc(*points) if len(points) == 3 else Edge.make_spline(points)


def involute(module: float, count: int, pressure_angle: float = 20, height: float = 1) -> Face:
    """Involute teeth, `height` modules above the pitch circle and 1.25 times that below.

    The tips are left a little long, for the turned blank to trim.
    """
    pitch = module * count / 2
    base = pitch * cos(radians(pressure_angle))
    root, tip = pitch - 1.25 * height * module, pitch + 1.1 * height * module

    def roll(radius: float) -> float:
        angle = acos(base / radius)
        return tan(angle) - angle

    def point(radius: float) -> Vector:
        return polar(radius, roll(radius) - roll(pitch) - pi / (2 * count))

    start = max(base, root)
    curve = [point(start + (tip - start) * t**1.5) for t in np.linspace(0, 1, 5)]
    below_base = [[curve[0] * (root / base), curve[0]]] if root < base else []
    return toothed([*below_base, curve], count)
