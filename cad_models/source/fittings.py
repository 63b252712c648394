"""Pipe and hose fittings, with metric threads."""

from build123d import Box, Part, Plane, Pos, Torus

from .machining import ALONG_X, SHARP, Corner, block, hex_socket, hexagon, hole, stepped, turn
from .threads import external_thread


def _stud(thread: float, pitch: float, length: float) -> Part:
    """A threaded end with its tip at z = 0, and a millimetre more to sink into the body."""
    bar = stepped((thread, length + 1), edge=0.65 * pitch)
    return bar - external_thread(thread, pitch, 0, length)


def hex_nipple(thread: float = 16, pitch: float = 1.5, across_flats: float = 19) -> Part:
    length, total = 11, 29
    stud = _stud(thread, pitch, length)
    far_end = Pos(0, 0, total) * ALONG_X * ALONG_X * stud
    body = hexagon(across_flats, length, total - length) + stud + far_end
    return body - hole(thread - 7, 0, total, 0.9)


def hose_barb(hose: float = 10, thread: float = 14, pitch: float = 1.5, barbs: int = 4) -> Part:
    r, start, spacing = hose / 2, 21, 5
    profile: list[Corner] = [(0, 16), (r - 0.3, 16)]
    for z in range(start, start + barbs * spacing, spacing):
        profile += [(r - 0.3, z), (r + 0.8, z), (r + 0.8, z + 0.6)]
    top = start + barbs * spacing
    tail = turn([*profile, (r - 0.5, top), (0, top)], SHARP)
    body = hexagon(thread + 3, 10, 17) + _stud(thread, pitch, 10) + tail
    return body - hole(hose - 3.5, 0, top)


def pipe_elbow(tube: float = 21.3, wall: float = 2, bend: float = 28) -> Part:
    """A 90° bend with a socket at each end."""
    quadrant = Pos(bend, bend, 0) * Box(2 * bend, 2 * bend, 2 * tube)
    body = (Torus(bend, tube / 2) - Torus(bend, tube / 2 - wall)) & quadrant
    inner, outer = tube / 2 - wall, tube / 2 + 3
    cup = [
        (inner, 0, SHARP),
        (outer, 0, 1.5),
        (outer, 12),
        (tube / 2, 12),
        (tube / 2, 3),
        (inner, 3),
    ]
    socket = turn(cup, 0.6)
    ends = Plane((bend, 0, 0), z_dir=(0, -1, 0)), Plane((0, bend, 0), z_dir=(-1, 0, 0))
    return body + [end * socket for end in ends]


def tee_fitting(thread: float = 12, pitch: float = 1.5, reach: float = 19) -> Part:
    side, bore = thread + 6, thread - 6
    end = Pos(0, 0, -reach) * _stud(thread, pitch, reach - side / 2)
    body = Pos(0, 0, -side / 2) * block(side, side, side, 1)
    body += [end, ALONG_X * end, ALONG_X * ALONG_X * end]
    branch = ALONG_X * hole(bore - 1, -reach, 0, 1.2)
    return body - hole(bore, -reach, reach, 0.9) - branch


def port_plug(thread: float = 18, pitch: float = 1.5, socket: float = 8) -> Part:
    length, top = 11, 15
    body = _stud(thread, pitch, length) + Pos(0, 0, length) * stepped((thread + 5, top - length))
    return body - hex_socket(socket, 7, top)
