"""Workshop operations that the families share. Every one leaves its edges chamfered."""

from collections.abc import Sequence
from math import cos, radians, tan

from build123d import (
    Axis,
    Box,
    Face,
    Location,
    Part,
    Plane,
    PolarLocations,
    Pos,
    RegularPolygon,
    Rot,
    Sketch,
    SlotOverall,
    Vector,
    Wire,
    chamfer,
    extrude,
    revolve,
)

Corner = tuple[float, ...]
"""(x, y), or (x, y, size) for a chamfer of that size. `round_corner` gives a radius instead."""

SHARP = 0.0
# These turn a tool or a part so that its z axis lies along x or y.
ALONG_X = Rot(0, 90, 0)
ALONG_Y = Rot(-90, 0, 0)


def round_corner(x: float, y: float, radius: float) -> Corner:
    return (x, y, -radius)


def mirror_x(right: Sequence[Corner]) -> list[Corner]:
    """A whole outline from its half at x > 0."""
    return [*right, *((-x, *rest) for x, *rest in reversed(right))]


def mirror_z(lower: Sequence[Corner], width: float) -> list[Corner]:
    """A whole profile, from z = 0 to `width`, from its lower half."""
    return [*lower, *((r, width - z, *size) for r, z, *size in reversed(lower))]


def outline(corners: Sequence[Corner], edge: float) -> Face:
    """An anticlockwise polygon whose outside corners get a chamfer of `edge`, or their own."""
    points = [Vector(*corner[:2]) for corner in corners]
    path, rounds = [], []
    for i, (corner, point) in enumerate(zip(corners, points, strict=True)):
        back = (points[i - 1] - point).normalized()
        ahead = (points[(i + 1) % len(points)] - point).normalized()
        # Corners that turn by 45° or less are as good as chamfered already.
        needs_chamfer = ahead.cross(back).Z > 0 and ahead.dot(back) > -0.7
        size = corner[2] if len(corner) == 3 else edge * needs_chamfer
        path += [point + back * size, point + ahead * size] if size > 0 else [point]
        if size < 0:
            rounds.append((point, -size))
    face = Face(Wire.make_polygon(path))
    for point, radius in rounds:
        face = face.fillet_2d(radius, [face.vertices().sort_by_distance(point)[0]])
    return face


def turn(profile: Sequence[Corner], edge: float = 0.5) -> Part:
    """Revolve an anticlockwise profile of (radius, z) corners about the z axis."""
    corners = [(0, corner[1], SHARP) if corner[0] == 0 else corner for corner in profile]
    return revolve(Plane.XZ * outline(corners, edge), Axis.Z)


def stepped(*steps: tuple[float, float], bore: float = 0, edge: float = 0.5) -> Part:
    """A turned part from its (diameter, length) steps, stacked upwards from z = 0."""
    profile, z = [(bore / 2, 0.0)], 0.0
    for diameter, length in steps:
        profile += [(diameter / 2, z), (diameter / 2, z + length)]
        z += length
    return turn([*profile, (bore / 2, z)], edge)


def plate(shape: Face | Sketch, thickness: float, edge: float = 0.5) -> Part:
    """A shape in the xy plane, raised from z = 0 and chamfered round both faces."""
    body = extrude(shape, thickness, dir=(0, 0, 1))
    faces = body.faces().sort_by(Axis.Z)
    return chamfer([*faces[0].edges(), *faces[-1].edges()], edge)


def section(corners: Sequence[Corner], width: float, edge: float = 0.5) -> Part:
    """A bar with an anticlockwise section of (x, z) corners, centred on y = 0."""
    return Plane.XZ * Pos(0, 0, -width / 2) * plate(outline(corners, edge), width, edge)


def block(length: float, width: float, height: float, edge: float = 0.5) -> Part:
    """A box that stands on z = 0."""
    return chamfer((Pos(0, 0, height / 2) * Box(length, width, height)).edges(), edge)


def hexagon(across_flats: float, bottom: float, top: float) -> Part:
    """A hexagon whose corners are turned off at 30°, as on a nut."""
    inner, outer = 0.47 * across_flats, 0.6 * across_flats
    drop = (outer - inner) * tan(radians(30))
    envelope = [(inner, bottom), (outer, bottom + drop), (outer, top - drop), (inner, top)]
    bar = _hex_bar(across_flats, bottom - 1, top + 1)
    return bar & turn([(0, bottom), *envelope, (0, top)], SHARP)


def _hex_bar(across_flats: float, bottom: float, top: float) -> Part:
    shape = RegularPolygon(across_flats / 2 / cos(radians(30)), 6, rotation=30)
    return Pos(0, 0, bottom) * extrude(shape, top - bottom)


def hex_socket(across_flats: float, depth: float, top: float) -> Part:
    """The cutter for a countersunk hexagon socket, down from z = `top`."""
    cone = [(across_flats / 2 - 0.2, top - 1), (0.6 * across_flats, top)]
    return _hex_bar(across_flats, top - depth, top + 1) + turn(
        [(0, top - 1), *cone, (0, top)], SHARP
    )


def hole(
    diameter: float,
    bottom: float,
    top: float,
    edge: float = 0.4,
    counterbore: tuple[float, float] | None = None,
) -> Part:
    """The cutter for a through hole, with a (diameter, depth) counterbore at the top if given."""
    r = diameter / 2
    profile = [(0, bottom), (r + edge, bottom), (r, bottom + edge)]
    if counterbore:
        floor = top - counterbore[1]
        profile += [(r, floor), (counterbore[0] / 2, floor)]
        r = counterbore[0] / 2
    return turn([*profile, (r, top - edge), (r + edge, top), (0, top)], SHARP)


def blind_hole(diameter: float, depth: float, top: float, edge: float = 0.4) -> Part:
    """The cutter for a hole drilled down from z = `top`, with a twist drill's 118° point."""
    r, floor = diameter / 2, top - depth
    tip = floor - r / tan(radians(59))
    return turn([(0, tip), (r, floor), (r, top - edge), (r + edge, top), (0, top)], SHARP)


def bolt_circle(cutter: Part, diameter: float, count: int, start: float = 45) -> list[Part]:
    return [place * cutter for place in PolarLocations(diameter / 2, count, start)]


def hub_keyway(bore: float, width: float, depth: float) -> Part:
    """The cutter for a keyway broached through a bore, on its +y side."""
    return Pos(0, (bore / 2 + depth) / 2, 0) * Box(width, bore / 2 + depth, 200)


def shaft_keyway(diameter: float, width: float, depth: float, z: float, length: float) -> Part:
    """The cutter for a round-ended keyway centred at height `z`, on a shaft's +y side."""
    slot = extrude(SlotOverall(length, width, rotation=90), depth + 1)
    return Pos(0, diameter / 2 - depth, z) * ALONG_Y * slot


def radial(z: float, angle: float = 0) -> Location:
    """Points a cutter's z axis outwards from the part's axis, `angle` round from +y."""
    return Pos(0, 0, z) * Rot(0, 0, angle) * ALONG_Y


def set_screw_hole(diameter: float, hub: float, z: float, angle: float = 0) -> Part:
    """The cutter for a countersunk hole from the outside of a hub to its axis."""
    r, mouth = diameter / 2, hub / 2 - 0.25 * diameter
    profile = [(0, 0), (r, 0), (r, mouth), (r + 0.3 * diameter, mouth + 0.3 * diameter)]
    return radial(z, angle) * turn([*profile, (0, profile[-1][1])], SHARP)
