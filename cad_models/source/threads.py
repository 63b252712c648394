"""Right-handed helical threads about the z axis, with the 60° basic profile of ISO 68-1."""

from itertools import pairwise
from math import cos, radians, sin, tan, tau

import numpy as np
from build123d import Edge, Face, Part, Shell, Solid, Vector, Wire

from .machining import hole

DEPTH = 5 / 8 * cos(radians(30))
"""From crest to root, in pitches."""
# The cutter stands this many pitches clear of the crests, so that no two faces coincide.
CLEARANCE = 0.04
# Keeps the cutter's joints off the seams of turned faces.
START_ANGLE = radians(17)
POINTS_PER_HALF_TURN = 9


def external_thread(diameter: float, pitch: float, tip: float, end: float) -> Solid:
    """The cutter for a thread that starts at a stud's tip and has run out by z = `end`."""
    lead = pitch if end > tip else -pitch
    half_turns = int(2 * abs(end - tip) / pitch)
    groove = _groove(diameter / 2, -DEPTH * pitch, pitch / 4, pitch)
    return _sweep(groove, tip - lead / 2, lead, half_turns, run_out=(DEPTH + 0.1) * pitch)


def tapped(body: Part, diameter: float, pitch: float, height: float) -> Part:
    """`body`, which stands on z = 0, drilled, countersunk and threaded right through."""
    minor = diameter - 2 * DEPTH * pitch
    groove = _groove(minor / 2, DEPTH * pitch, pitch / 8, pitch)
    tap = _sweep(groove, -0.7 * pitch, pitch, int(2 * height / pitch) + 4, run_out=0)
    return body - hole(minor, 0, height, 0.65 * pitch) - tap


def _groove(crest: float, depth: float, flat: float, pitch: float) -> list[tuple[float, float]]:
    """The (radius, z) corners of the groove's section. `depth` is negative inwards."""
    root, mouth = crest + depth, crest - np.sign(depth) * CLEARANCE * pitch
    half = flat / 2 + abs(root - mouth) * tan(radians(30))
    return [(root, -flat / 2), (mouth, -half), (mouth, half), (root, flat / 2)]


def _sweep(
    groove: list[tuple[float, float]], start: float, lead: float, half_turns: int, run_out: float
) -> Solid:
    """Ruled faces between the corners' helices, half a turn each: a pipe sweep cuts unreliably."""

    def point(corner: tuple[float, float], turns: float) -> Vector:
        last_half_turn = max(0, 2 * turns - half_turns + 1)
        radius = corner[0] + run_out * last_half_turn**2
        angle = START_ANGLE + np.sign(lead) * tau * turns
        return Vector(radius * cos(angle), radius * sin(angle), start + corner[1] + lead * turns)

    def helix(corner: tuple[float, float], span: np.ndarray, step: float = 1e-6) -> Edge:
        tangents = [
            (point(corner, t + step) - point(corner, t - step)) / (2 * step) for t in span[[0, -1]]
        ]
        points = [point(corner, t) for t in span]
        return Edge.make_spline(points, tangents, parameters=list(span), scale=False)

    ends = (0, half_turns / 2)
    faces = [Face(Wire.make_polygon([point(corner, t) for corner in groove])) for t in ends]
    for i in range(half_turns):
        span = np.linspace(i / 2, (i + 1) / 2, POINTS_PER_HALF_TURN)
        rails = [helix(corner, span) for corner in groove]
        faces += [Face.make_surface_from_curves(*pair) for pair in pairwise([*rails, rails[0]])]
    return Solid(Shell(faces))
