"""Screws and nuts, with metric coarse threads."""

from math import pi

from build123d import Box, Part, Pos, Rot, extrude

from .machining import SHARP, hex_socket, hexagon, stepped
from .teeth import polar, toothed
from .threads import external_thread, tapped


def _shank(thread: float, pitch: float, length: float, threaded: float) -> Part:
    """Hangs below z = 0, and reaches a little into the head above."""
    bar = Pos(0, 0, -length) * stepped((thread, length + 2), edge=0.65 * pitch)
    return bar - external_thread(thread, pitch, -length, threaded - length)


def hex_bolt(thread: float = 12, pitch: float = 1.75, length: float = 45) -> Part:
    head = hexagon(1.5 * thread, 0.5, 0.625 * thread) + stepped((1.38 * thread, 1), edge=SHARP)
    return head + _shank(thread, pitch, length, 2 * thread + 6)


def socket_screw(thread: float = 8, pitch: float = 1.25, length: float = 16) -> Part:
    socket, top = 0.75 * thread, thread
    head = stepped((1.5 * thread + 1, top), edge=0.6) - hex_socket(socket, top / 2, top)
    return head + _shank(thread, pitch, length, length - 1)


def hex_nut(thread: float = 10, pitch: float = 1.5, across_flats: float = 16) -> Part:
    height = 0.8 * thread
    return tapped(hexagon(across_flats, 0, height), thread, pitch, height)


def castle_nut(thread: float = 16, pitch: float = 2, across_flats: float = 24) -> Part:
    body, height = 13, 19
    crown = Pos(0, 0, 2) * stepped((across_flats - 2, height - 2), edge=0.6)
    nut = tapped(hexagon(across_flats, 0, body) + crown, thread, pitch, height)
    slot = Pos(0, 0, height + 0.4) * Box(2 * across_flats, 4.5, 2 * (height - body))
    for angle in (0, 60, 120):
        nut -= Rot(0, 0, angle) * slot
    return nut


def thumb_screw(thread: float = 6, pitch: float = 1, length: float = 10, ridges: int = 40) -> Part:
    r, collar, rim = 2 * thread, 10, 5
    flank = [polar(r - 0.55, -0.85 * pi / ridges), polar(r + 0.05, -0.1 * pi / ridges)]
    knurl = extrude(Pos(0, 0, -1) * toothed([flank], ridges), collar + rim + 2)
    head = stepped((2 * thread, collar), (2 * r, rim), edge=0.8) & knurl
    return head + _shank(thread, pitch, length, length - 0.5)
