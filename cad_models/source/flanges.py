"""Pipe, bearing and vacuum flanges."""

from build123d import Circle, GridLocations, Part, Pos, RectangleRounded

from .machining import (
    SHARP,
    bolt_circle,
    hole,
    hub_keyway,
    outline,
    plate,
    round_corner,
    set_screw_hole,
    stepped,
    turn,
)


def weld_neck_flange(diameter: float = 115, bore: float = 28.5, thickness: float = 16) -> Part:
    raised_face = [(bore / 2, 0), (33, 0), (35, 2)]
    disc = [(diameter / 2, 2), (diameter / 2, 2 + thickness), round_corner(23, 2 + thickness, 4)]
    neck = [round_corner(16.85, 34, 6), (16.85, 38), (bore / 2 + 0.8, 40), (bore / 2, 40, SHARP)]
    body = turn(raised_face + disc + neck, 1)
    return body - bolt_circle(hole(14, 2, 2 + thickness, 0.8), diameter - 30, 4)


def square_flange(side: float = 70, bearing: float = 35, thickness: float = 9) -> Part:
    top = thickness + 11
    boss = Pos(0, 0, 2) * stepped((bearing + 13, top - 2), edge=1)
    body = plate(RectangleRounded(side, side, 8), thickness, 0.7) + boss
    screw = hole(6.6, 0, thickness, counterbore=(11, 4))
    screws = [place * screw for place in GridLocations(side - 18, side - 18, 2, 2)]
    return body - hole(bearing - 6, 0, top, 0.7, counterbore=(bearing, 11)) - screws


def coupling_flange(diameter: float = 64, bore: float = 16, thickness: float = 8) -> Part:
    hub = 2 * bore
    body = stepped((diameter, thickness), (hub, 18), bore=bore, edge=0.8)
    body -= bolt_circle(hole(5.5, 0, thickness), (diameter + hub) / 2 + 1, 6, start=0)
    return body - hub_keyway(bore, 5, 2.3) - set_screw_hole(4.2, hub, thickness + 9)


def oval_flange(spacing: float = 44, bore: float = 17, thickness: float = 7) -> Part:
    x, y = spacing / 2 + 15, 21
    corners = [(x, 0, 7), (0, y, 18), (-x, 0, 7), (0, -y, 18)]
    body = plate(outline([round_corner(*corner) for corner in corners], SHARP), thickness, 0.6)
    body += Pos(0, 0, 2) * plate(Circle(bore / 2 + 5), thickness + 5, 0.6)
    screws = bolt_circle(hole(6.6, 0, thickness), spacing, 2, start=0)
    return body - hole(bore, 0, thickness + 7, 0.6) - screws


def vacuum_flange(diameter: float = 40, tube: float = 28, length: float = 20) -> Part:
    bore, recess = tube / 2 - 2, tube / 2 - 0.9
    face = [(bore, 2.5), (recess, 2.5), (recess, 0), (diameter / 2, 0), (diameter / 2, 3)]
    clamp_cone = round_corner(tube / 2, 3 + 0.268 * (diameter - tube) / 2, 1)  # 15°
    return turn([*face, clamp_cone, (tube / 2, length), (bore, length)], 0.35)
