"""Belt pulleys and a rope sheave."""

from math import pi, radians, tan

from build123d import Part, Pos, extrude

from .machining import (
    Corner,
    bolt_circle,
    hole,
    hub_keyway,
    mirror_z,
    round_corner,
    set_screw_hole,
    stepped,
    turn,
)
from .teeth import polar, toothed


def _vee_groove(radius: float, z: float, width: float, depth: float) -> list[Corner]:
    """The corners of a 36° groove centred at height `z`, going up."""
    floor = width / 2 - depth * tan(radians(18))
    lips = (radius, z - width / 2, 0.4), (radius, z + width / 2, 0.4)
    return [lips[0], (radius - depth, z - floor), (radius - depth, z + floor), lips[1]]


def v_pulley(diameter: float = 90, bore: float = 19, width: float = 16) -> Part:
    r, hub, top = diameter / 2, bore / 2 + 8, width + 12
    rim, web = r - 15, (5, width - 5)
    lower = [(bore / 2, 0), (hub, 0), round_corner(hub, web[0], 2), round_corner(rim, web[0], 2)]
    outside = [(rim, 0), (r, 0), *_vee_groove(r, width / 2, 10, 11), (r, width), (rim, width)]
    upper = [
        round_corner(rim, web[1], 2),
        round_corner(hub, web[1], 2),
        (hub, top),
        (bore / 2, top),
    ]
    body = turn(lower + outside + upper, 0.7) - bolt_circle(hole(7, *web), rim + hub, 5, start=54)
    return body - hub_keyway(bore, 6, 2.8) - set_screw_hole(5, 2 * hub, width + 6)


def step_pulley(diameters: tuple[float, ...] = (68, 54, 40), bore: float = 12) -> Part:
    width = 12
    profile: list[Corner] = [(bore / 2, 0)]
    for i, diameter in enumerate(diameters):
        r, z = diameter / 2, i * width
        profile += [(r, z), *_vee_groove(r, z + width / 2, 7.5, 7.5), (r, z + width)]
    return turn([*profile, (bore / 2, len(diameters) * width)]) - hub_keyway(bore, 4, 1.8)


def timing_pulley(pitch: float = 5, teeth: int = 18, belt: float = 11, bore: float = 8) -> Part:
    r, hub = pitch * teeth / (2 * pi) - 0.42, 20
    flank = [polar(r - 1.7, -0.68 * pi / teeth), polar(r, -0.4 * pi / teeth)]
    flange = stepped((2 * r + 6, 1.3), edge=0.35)
    body = extrude(Pos(0, 0, 1) * toothed([flank], teeth), belt + 1) + flange
    body += Pos(0, 0, belt + 1.3) * flange + Pos(0, 0, belt) * stepped((hub, 11))
    screws = [set_screw_hole(3.3, hub, belt + 6.8, angle) for angle in (0, 90)]
    return body - hole(bore, 0, belt + 11) - screws


def idler_pulley(diameter: float = 36, belt: float = 16, bearing: float = 22) -> Part:
    r, lip, width = diameter / 2, diameter / 2 + 3, belt + 5
    seat = [(bearing / 2 - 2, 7), (bearing / 2, 7), (bearing / 2, 0)]
    lower = [*seat, (lip, 0), (lip, 1.7), (r, 2.5)]
    return turn(mirror_z(lower, width), 0.4)


def rope_sheave(diameter: float = 50, rope: float = 6, bore: float = 10) -> Part:
    r, hub, width = diameter / 2, bore / 2 + 4, rope + 7
    dish = [round_corner(hub + 1, 4, 1.5), round_corner(r - 9, 4, 1.5), (r - 7, 1)]
    lower = [(bore / 2, 0), (hub, 0), *dish, (r, 1), (r, 2.6, 0.3)]
    profile = mirror_z(lower, width)
    profile.insert(len(lower), round_corner(r - 9.5, width / 2, 0.42 * rope))
    return turn(profile)
