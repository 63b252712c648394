"""Shafts and pins."""

from build123d import Box, Cylinder, Part, Pos, extrude

from .machining import blind_hole, radial, shaft_keyway, stepped, turn
from .teeth import involute
from .threads import external_thread


def _centre_drilled(shaft: Part, length: float) -> Part:
    centre = blind_hole(2, 4, 0, edge=1.1)
    return shaft - Pos(0, 0, length) * centre - centre.mirror()


def drive_shaft(length: float = 131, journal: float = 20) -> Part:
    ends = [(journal - 3, 30), (journal, 16)], [(journal, 16), (journal - 3, 12)]
    middle = [(journal + 8, 6), (journal + 4, length - 80)]
    shaft = stepped(*ends[0], *middle, *ends[1], edge=0.8)
    shaft -= shaft_keyway(journal - 3, 5, 3, 15, 22)
    shaft -= shaft_keyway(journal + 4, 8, 4, length / 2 + 12, 32)
    shaft -= Pos(0, 0, length - 5) * stepped((journal, 1.1), bore=journal - 4.2, edge=0)
    return _centre_drilled(shaft, length)


def splined_shaft(length: float = 96, module: float = 1.25, teeth: int = 14) -> Part:
    diameter, splined = module * (teeth + 1), 30
    neck = diameter - 4
    shaft = stepped((diameter, splined), (neck, 5), (24, 8), (20, length - 68), (16, 25), edge=0.7)
    spline = extrude(Pos(0, 0, -1) * involute(module, teeth, 30, height=0.5), splined + 4)
    shaft -= Pos(0, 0, splined / 2) * Cylinder(diameter, splined + 2) - spline
    return _centre_drilled(shaft - shaft_keyway(16, 5, 3, length - 12.5, 18), length)


def threaded_axle(length: float = 78, thread: float = 12, pitch: float = 1.75) -> Part:
    shaft = stepped((thread, 18), (15, length - 40), (22, 10), (15, 12), edge=1.1)
    flats = [Pos(side * 14.5, 0, length - 17) * Box(10, 30, 12) for side in (-1, 1)]
    return shaft - external_thread(thread, pitch, 0, 17) - flats


def eccentric_shaft(length: float = 62, journal: float = 12, throw: float = 4) -> Part:
    shaft = stepped((journal, 22), (journal + 4, 24), (journal, length - 46), edge=0.6)
    shaft += Pos(throw, 0, 28) * stepped((journal + 16, 12), edge=0.8)
    return _centre_drilled(shaft - shaft_keyway(journal, 4, 2.5, 10, 14), length)


def clevis_pin(diameter: float = 10, length: float = 32) -> Part:
    r, head, top = diameter / 2, 0.8 * diameter, length + 4
    profile = [(0, 0), (head, 0, 1), (head, 4), (r, 4), (r, top - 2), (r - 1.1, top), (0, top)]
    return turn(profile, 0.3) - radial(top - 5.5) * Cylinder(1.6, 2 * diameter)
