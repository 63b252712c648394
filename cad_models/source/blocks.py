"""Milled blocks, each standing on z = 0."""

from build123d import GridLocations, Location, Part, Pos, SlotOverall, chamfer, extrude

from .machining import ALONG_X, ALONG_Y, SHARP, blind_hole, block, hole, mirror_x, section
from .threads import tapped


def hollow_cube(side: float = 40, bore: float = 26) -> Part:
    """A shell with a round window in each face."""
    half, wall = side / 2, 4
    inside = side - 2 * wall
    cube = Pos(0, 0, -half) * block(side, side, side, 1)
    cube -= Pos(0, 0, wall - half) * block(inside, inside, inside, 2)
    for axis in (Location(), ALONG_X, ALONG_Y):
        cube -= axis * hole(bore, -half, half, 0.8)
    return Pos(0, 0, half) * cube


def v_block(length: float = 45, width: float = 40, height: float = 34) -> Part:
    x, vee = width / 2, 0.33 * width
    clamp_groove = [(x, 11), (x - 3.5, 11), (x - 3.5, 17), (x, 17)]
    relief = [(1.2, height - vee + 1.2), (1.2, height - vee - 2)]
    right = [(x, 0), *clamp_groove, (x, height), (vee, height), *relief]
    return section(mirror_x(right), length, 0.6)


def manifold_block(ports: int = 4, spacing: float = 20, width: float = 32) -> Part:
    length, height = ports * spacing + 12, 24
    body = block(length, width, height, 0.8)
    body -= Pos(0, 3, 10) * ALONG_X * hole(11.5, -length / 2, length / 2, 0.9)
    for place in GridLocations(spacing, 0, ports, 1):
        body -= place * Pos(0, 3, 0) * hole(8.6, 10, height, counterbore=(15, 1))
    for x in (-spacing, spacing):
        body -= Pos(x, -10, 0) * hole(4.5, 0, height, counterbore=(8, 5))
    return body - Pos(0, 0, 10) * ALONG_Y * blind_hole(6.8, 12, width / 2, 0.7)


def t_slot_nut(slot: float = 14, thread: float = 12, pitch: float = 1.75) -> Part:
    width, height = slot + 8, 16
    right = [(width / 2, 0, 1.6), (width / 2, 8), (slot / 2 + 0.3, 8), (slot / 2 + 0.3, height)]
    return tapped(section(mirror_x(right), width, 0.4), thread, pitch, height)


def step_clamp(length: float = 76, width: float = 26, height: float = 14) -> Part:
    step, count = 2, 5
    stairs = [
        (length - step * (count - i), step * (i + 1) - dz, SHARP)
        for i in range(count)
        for dz in (step, 0)
    ]
    back = [(length, step * count), (length, height), (16, height), (0, 5)]
    body = section([(0, 0), *stairs, *back], width, 0.4)
    body -= Pos(0.52 * length, 0, -1) * extrude(SlotOverall(32, 11), height + 2)
    rims = [edge for face in body.faces() for wire in face.inner_wires() for edge in wire.edges()]
    return chamfer(rims, 0.7)
