"""Brackets and supports, each standing on z = 0."""

from build123d import Box, GridLocations, Part, Pos, SlotOverall, chamfer, extrude

from .machining import ALONG_X, ALONG_Y, hole, mirror_x, round_corner, section


def _angle(foot: float, height: float, width: float, wall: float) -> Part:
    root = round_corner(wall, wall, 0.7 * wall)
    return section([(0, 0), (foot, 0), (foot, wall), root, (wall, height), (0, height)], width, 0.6)


def _slotted(body: Part, x: float, ys: tuple[float, ...], length: float, width: float) -> Part:
    """Mill and chamfer adjusting slots along x, through the foot."""
    for y in ys:
        cut = body - Pos(x, y, -1) * extrude(SlotOverall(length, width), 12)
        rims = [
            edge
            for edge in cut.edges()
            if abs(edge.center().X - x) < length / 2 + 0.1
            and abs(edge.center().Y - y) < width / 2 + 0.1
            and abs(edge.tangent_at().Z) < 0.1
        ]
        body = chamfer(rims, 0.4)
    return body


def angle_bracket(leg: float = 36, width: float = 28, wall: float = 5) -> Part:
    body = _slotted(_angle(leg, leg, width, wall), 0.62 * leg, (0,), 17, 6.6)
    return body - [Pos(0, y, leg - 11) * ALONG_X * hole(5.5, 0, wall) for y in (-7, 7)]


def gusset_bracket(foot: float = 48, height: float = 60, width: float = 42) -> Part:
    wall = 7
    rib = section([(2, 2), (foot - 3, 2), (foot - 3, 5), (5, height - 4), (2, height - 4)], 6)
    body = _angle(foot, height, width, wall) + rib
    for y in (-0.3 * width, 0.3 * width):
        body -= Pos(foot - 14, y, 0) * hole(6.6, 0, wall, counterbore=(11, 3))
        body -= [Pos(0, y, z) * ALONG_X * hole(6.6, 0, wall) for z in (height - 12, height - 34)]
    return body


def clevis_bracket(base: float = 50, width: float = 24, pin: float = 10, gap: float = 14) -> Part:
    foot, ear, pin_z = 7, 6, 25
    x, half = width / 2 - 2, base / 2
    corners = [(-width / 2, 0), (width / 2, 0), (width / 2, foot), (-width / 2, foot)]
    top = [round_corner(side * x, pin_z + x, x - 0.5) for side in (1, -1)]
    lug = section([(-x, 2), (x, 2), *top], ear) - Pos(0, 0, pin_z) * ALONG_Y * hole(pin, -3, 3)
    body = section(corners, base, 0.6) + [Pos(0, s * (gap + ear) / 2, 0) * lug for s in (-1, 1)]
    return body - [Pos(0, side * (half - 6), 0) * hole(5.5, 0, foot) for side in (-1, 1)]


def shaft_support(bore: float = 12, base: float = 42, height: float = 37.5) -> Part:
    foot, post, centre = 6, bore / 2 + 4, 23
    right = [(base / 2, 0), (base / 2, foot), round_corner(post, foot, 1), (post, height, 1.5)]
    body = section(mirror_x(right), 14)
    body -= Pos(0, 0, centre) * ALONG_Y * hole(bore, -7, 7, 0.5)
    body -= Pos(0, 0, height) * Box(1.4, 20, 2 * (height - centre))
    body -= Pos(0, 0, height - 4.6) * ALONG_X * hole(3.4, -post, post, 0.3, counterbore=(5.4, 3))
    return body - [Pos(side * (base / 2 - 5), 0, 0) * hole(5.5, 0, foot) for side in (-1, 1)]


def motor_bracket(width: float = 50, screws: float = 31, pilot: float = 23) -> Part:
    """Bent from sheet, for a 42 mm stepper motor."""
    wall, foot, height, axis = 3, 50, 53, 30
    bend = [round_corner(0, 0, 2 * wall), (foot, 0), (foot, wall)]
    upright = [round_corner(wall, wall, wall), (wall, height), (0, height)]
    body = _slotted(section(bend + upright, width, 0.4), 28, (-15, 15), 30, 4.5)
    face = Pos(0, 0, axis) * ALONG_X
    holes = [
        face * place * hole(3.4, 0, wall, 0.3) for place in GridLocations(screws, screws, 2, 2)
    ]
    return body - face * hole(pilot, 0, wall) - holes
